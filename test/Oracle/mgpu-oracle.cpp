// Tries every interleaving of each program on standard input.
//
// Each line gets one back: the answer, the number of states visited, and then
// the steps that lead to an error or the assumptions that a clean program
// needs.

#include "Assumptions.h"
#include "Machine.h"

#include <iostream>
#include <string_view>
#include <unordered_set>

using namespace oracle;

namespace {

constexpr size_t maxStates = 200'000;
constexpr Fault tooLarge = "too-large";
constexpr Fault unsettled = "unsettled";

class Search {
public:
  explicit Search(const Program &program) : program(program) {
    for (const Access &access : program.accesses) {
      if (access.space == Space::Word)
        usedWords = std::max(usedWords, access.cell + 1);
      if (access.code == Opcode::Init)
        usesMbarriers = true;
    }
  }

  /// Gives the first error that can be reached from the machine's state.
  Fault explore(const Machine &machine);

  size_t numStates() const { return visited.size(); }
  AgentSet getSkippers() const { return skippers; }
  const std::string &getWitness() const { return witness; }

private:
  uint64_t fingerprint(const State &state) const;

  const Program &program;
  int usedWords = 0;
  bool usesMbarriers = false;
  AgentSet skippers = 0;
  /// Two of this many fingerprints collide in one search out of a billion.
  std::unordered_set<uint64_t> visited;
  std::string witness;
};

struct Answer {
  Fault fault = nullptr;
  size_t states = 0;
  std::string detail;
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
  mix(&state.settled, 1);
  mix(&state.blocks, 1);
  mix(&state.cluster, program.isCluster ? 1 : 0);
  mix(state.agents.data(), program.numAgents());
  mix(state.mbarriers.data(),
      usesMbarriers ? size_t{mbarriersPerBlock} * program.blocks : 0);
  mix(state.named.data(), size_t{namedBarriersPerBlock} * program.blocks);
  mix(state.words.data(), usedWords);
  mix(state.tasks.data(), program.tasks.size());
  return hash;
}

Fault Search::explore(const Machine &machine) {
  skippers |= machine.getState().skippers;
  if (!visited.insert(fingerprint(machine.getState())).second)
    return nullptr;
  if (visited.size() > maxStates)
    return tooLarge;

  // A step that nobody can notice may as well come first.
  int first = 0;
  int end = machine.numActors();
  for (int actor = 0; actor < end; ++actor) {
    if (machine.stepsAlone(actor)) {
      first = actor;
      end = actor + 1;
    }
  }

  bool isStuck = true;
  for (int actor = first; actor < end; ++actor) {
    if (!machine.canStep(actor))
      continue;
    isStuck &= !machine.isOwedProgress(actor);
    Machine next = machine;
    next.step(actor);
    next.checkPolls();
    if (Fault fault = next.getFault() ? next.getFault() : explore(next)) {
      witness = machine.describe(actor) + "; " + witness;
      return fault;
    }
  }
  if (!isStuck || machine.haveAllExited())
    return nullptr;
  Machine parted = machine;
  return parted.partWarps() ? explore(parted) : "deadlock";
}

static bool isSetAside(Fault fault) {
  return fault == tooLarge || fault == unsettled;
}

static Answer searchUnder(const Program &given, AssumptionSet assumed) {
  Program program = rewrite(given, assumed);
  if (!listEffects(program))
    return {tooLarge, 0, ""};
  Search search(program);
  Fault fault = search.explore(Machine(program));
  // Whether a lane has returned early or only skipped an op (LN1) depends on
  // the instructions of its accesses, which a program does not fix.
  if (!fault && program.select([&](const Access &access) {
        return search.getSkippers() >> access.agent & 1;
      }))
    fault = unsettled;
  return {fault, search.numStates(), search.getWitness()};
}

/// A program is clean if it is so by the letter of PTX, or else under the
/// assumptions. It needs each that it is not clean without.
static Answer judge(const Program &program) {
  Answer strict = searchUnder(program, {});
  AssumptionSet all = findAssumptions(program);
  if (!strict.fault || isSetAside(strict.fault) || all.none())
    return strict;
  if (hasUnevenJointWaits(program))
    return {unsettled, strict.states, ""};
  Answer lenient = searchUnder(program, all);
  for (size_t i = 0; i < all.size() && !lenient.fault; ++i) {
    if (!all[i])
      continue;
    Answer without = searchUnder(program, AssumptionSet(all).reset(i));
    if (isSetAside(without.fault))
      return without;
    if (without.fault)
      lenient.detail += std::string(getAssumptionId(i)) + " ";
  }
  return lenient;
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::optional<Program> program = parseProgram(line);
    Answer answer = program ? judge(*program) : Answer{"malformed", 0, ""};
    std::cout << (answer.fault ? answer.fault : "clean") << ' ' << answer.states
              << ' ' << answer.detail << '\n'
              << std::flush;
  }
}
