//===- AdviceRuns.cpp - Runs the programs that advice tries ---------------===//

#include "AdviceRuns.h"

#include "Errors.h"
#include "FrontEnds.h"
#include "mgpu/Advice/Advice.h"

#include <cstring>

using namespace mlir;
using namespace mgpu;

static bool haveSameBits(const rt::Array &a, const rt::Array &b) {
  return a.shape == b.shape &&
         (!a.data || !b.data ||
          std::memcmp(a.data.get(), b.data.get(), a.byteSize()) == 0);
}

namespace {
/// The contents of the inputs at one time.
class Snapshot {
public:
  /// Shares what it can with `earlier`. Returns nothing if memory runs out.
  static std::optional<Snapshot> take(ArrayRef<Input> inputs,
                                      const Snapshot *earlier = nullptr) {
    Snapshot snapshot;
    for (auto [index, input] : llvm::enumerate(inputs)) {
      rt::Array copy = input.array;
      if (earlier && haveSameBits(earlier->arrays[index], copy)) {
        copy = earlier->arrays[index];
      } else if (copy.data) {
        copy.data = rt::allocateBytes(copy.byteSize());
        if (!copy.data)
          return std::nullopt;
        std::memcpy(copy.data.get(), input.array.data.get(), copy.byteSize());
      }
      snapshot.arrays.push_back(std::move(copy));
    }
    return snapshot;
  }

  /// An input that no run has changed is not written, and so may be read-only.
  void restore(ArrayRef<Input> inputs) const {
    for (auto [saved, input] : llvm::zip(arrays, inputs))
      if (!haveSameBits(saved, input.array))
        std::memcpy(input.array.data.get(), saved.data.get(), saved.byteSize());
  }

  bool matches(ArrayRef<Input> inputs) const {
    return llvm::equal(arrays, inputs, [](auto &saved, const Input &input) {
      return haveSameBits(saved, input.array);
    });
  }

private:
  std::vector<rt::Array> arrays;
};
} // namespace

static bool shareMemory(ArrayRef<Input> inputs) {
  for (auto [index, input] : llvm::enumerate(inputs))
    for (const Input &earlier : inputs.take_front(index))
      if (overlap(earlier.array, input.array))
        return true;
  return false;
}

/// Runs an edited copy of the module of `entry`, from the inputs `before`.
static Run rerun(const Entry &entry, ModuleOp module, ArrayRef<Input> inputs,
                 const Snapshot &before, const rt::Options &own) {
  Entry edited = entry;
  edited.function =
      module.lookupSymbol(SymbolTable::getSymbolName(entry.function));
  edited.severities = {};
  Program program(edited);
  std::vector<Input> needed = inputs;
  if (own.syncOnly && !shareMemory(inputs))
    for (auto [index, input] : llvm::enumerate(needed))
      if (!program.needsValues(index) &&
          isa<MemRefType>(entry.arguments[index].type))
        input.array.data = nullptr;
  before.restore(needed);
  return program.run(needed, own);
}

static Run giveUp(Run run, std::string reason) {
  run.outcome.findings.push_back(
      {rt::Check::RunLimit, rt::noSite, std::move(reason)});
  run.outcome.findings.back().severity =
      rt::getInfo(rt::Check::RunLimit).severity;
  run.outcome.verdict = rt::Verdict::Incomplete;
  return run;
}

Run mgpu::runWithAdvice(const Program &program, const Entry &entry,
                        ArrayRef<Input> inputs, rt::Options options,
                        std::mutex &irMutex) {
  options.advises = false;
  std::optional<Snapshot> before = Snapshot::take(inputs);
  Run run = program.run(inputs, options);
  if (run.outcome.verdict != rt::Verdict::Verified)
    return run;
  if (hasLanes(entry))
    return giveUp(std::move(run),
                  "advice is not modelled for kernels that run lane by lane");
  std::optional<Snapshot> after =
      before ? Snapshot::take(inputs, &*before) : std::nullopt;
  if (!after)
    return giveUp(std::move(run), "advice needs a copy of the arguments, and "
                                  "there is not enough memory");

  std::scoped_lock lock(irMutex);
  auto runTrial = [&](ModuleOp module, const rt::Options &own) {
    auto trial =
        std::make_shared<Run>(rerun(entry, module, inputs, *before, own));
    return TrialRun{std::move(trial->outcome),
                    [trial](rt::Site site) { return trial->getLocation(site); },
                    !own.syncOnly && after->matches(inputs) &&
                        llvm::equal(trial->results, run.results, haveSameBits)};
  };
  std::vector<AdviceStep> steps = findAdvice(
      entry.function->getParentOfType<ModuleOp>(),
      entry.frontEnd.value_or(rt::Language::Mgpu), options, runTrial);
  after->restore(inputs);
  if (options.monitor && options.monitor->isInterrupted)
    return giveUp(std::move(run), "the search for advice was interrupted");
  run.outcome.advice.emplace();
  for (AdviceStep &step : steps) {
    run.outcome.advice->push_back({step.action,
                                   static_cast<rt::Site>(run.sites.size()),
                                   std::move(step.message)});
    run.sites.push_back(step.location);
  }
  return run;
}
