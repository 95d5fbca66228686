// Tries every interleaving of each program on standard input.
//
// Each line gets one back: the answer, the number of states visited and, for an
// error, the steps that lead to it.

#include "Machine.h"

#include <iostream>
#include <string_view>
#include <unordered_set>

using namespace oracle;

namespace {

constexpr size_t maxStates = 200'000;
constexpr Fault tooLarge = "too-large";

class Search {
public:
  explicit Search(const Program &program) : program(program) {}

  /// Gives the first error that can be reached from the machine's state.
  Fault explore(const Machine &machine);

  size_t numStates() const { return visited.size(); }
  const std::string &getWitness() const { return witness; }

private:
  uint64_t fingerprint(const State &state) const;

  const Program &program;
  /// Two of this many fingerprints collide in one search out of a billion.
  std::unordered_set<uint64_t> visited;
  std::string witness;
};

} // namespace

/// Covers the parts of the state that the program has.
uint64_t Search::fingerprint(const State &state) const {
  uint64_t hash = 0;
  auto mix = [&](const auto *items, size_t count) {
    std::string_view bytes(reinterpret_cast<const char *>(items),
                           count * sizeof(*items));
    hash = std::rotl(hash, 7) * 3 + std::hash<std::string_view>()(bytes);
  };
  mix(&state.live, 1);
  mix(&state.begun, 1);
  mix(&state.running, 1);
  mix(&state.blocks, 1);
  mix(&state.cluster, 1);
  mix(state.agents.data(), program.numAgents());
  mix(state.mbarriers.data(), size_t{mbarriersPerBlock} * program.blocks);
  mix(state.named.data(), size_t{namedBarriersPerBlock} * program.blocks);
  mix(&state.words, 1);
  mix(state.tasks.data(), program.tasks.size());
  return hash;
}

Fault Search::explore(const Machine &machine) {
  if (!visited.insert(fingerprint(machine.getState())).second)
    return nullptr;
  if (visited.size() > maxStates)
    return tooLarge;

  bool isStuck = true;
  for (int actor = 0; actor < machine.numActors(); ++actor) {
    if (!machine.canStep(actor))
      continue;
    isStuck = false;
    Machine next = machine;
    next.step(actor);
    next.checkPolls();
    if (Fault fault = next.getFault() ? next.getFault() : explore(next)) {
      witness = machine.describe(actor) + "; " + witness;
      return fault;
    }
  }
  return isStuck && !machine.haveAllExited() ? "deadlock" : nullptr;
}

static std::string judge(const std::string &line) {
  std::optional<Program> program = parseProgram(line);
  if (!program)
    return "malformed 0";
  if (!listEffects(*program))
    return std::string(tooLarge) + " 0";
  Search search(*program);
  Fault fault = search.explore(Machine(*program));
  return std::string(fault ? fault : "clean") + " " +
         std::to_string(search.numStates()) + " " + search.getWitness();
}

int main() {
  for (std::string line; std::getline(std::cin, line);)
    std::cout << judge(line) << '\n' << std::flush;
}
