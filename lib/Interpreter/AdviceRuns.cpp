//===- AdviceRuns.cpp - Runs the programs that advice tries ---------------===//

#include "AdviceRuns.h"

#include "Errors.h"
#include "mgpu/Advice/Advice.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Interpreter/Source.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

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

/// Returns a copy of what `entry` can reach, with its thread code as
/// `mgpu.ptx`. Edits then need to know only that form. Returns null if it
/// cannot be made.
static OwningOpRef<ModuleOp> copyAsInstructions(const Entry &entry) {
  OwningOpRef<ModuleOp> module =
      entry.function->getParentOfType<ModuleOp>().clone();
  for (auto function : module->getOps<func::FuncOp>())
    function.setVisibility(function.getName() ==
                                   SymbolTable::getSymbolName(entry.function)
                               ? SymbolTable::Visibility::Public
                               : SymbolTable::Visibility::Private);
  auto runPass = [&](std::unique_ptr<Pass> pass) {
    PassManager passes(module->getContext());
    passes.addPass(std::move(pass));
    return succeeded(passes.run(*module));
  };
  if (!entry.frontEnd)
    markOrigins(*module);
  bool isMade = false;
  runOnDeepStack([&] {
    isMade = runPass(createSymbolDCEPass()) &&
             (!usesGPUDialects(*module) || runPass(createConvertGPUToMGPU()));
  });
  return isMade ? std::move(module) : nullptr;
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
  // Many programs give their results only as text.
  std::string printed;
  rt::Options first = options;
  first.print = [&](std::string_view text) {
    printed += text;
    if (options.print)
      options.print(text);
  };
  Run run = program.run(inputs, first);
  if (run.outcome.verdict != rt::Verdict::Verified)
    return run;
  std::optional<Snapshot> after =
      before ? Snapshot::take(inputs, &*before) : std::nullopt;
  if (!after)
    return giveUp(std::move(run), "advice needs a copy of the arguments, and "
                                  "there is not enough memory");

  std::scoped_lock lock(irMutex);
  OwningOpRef<ModuleOp> original = copyAsInstructions(entry);
  if (!original)
    return giveUp(std::move(run), "advice cannot convert this program");
  auto runTrial = [&](ModuleOp module, rt::Options own) {
    std::string printedAgain;
    own.print = [&](std::string_view text) { printedAgain += text; };
    auto trial =
        std::make_shared<Run>(rerun(entry, module, inputs, *before, own));
    return TrialRun{std::move(trial->outcome),
                    [trial](rt::Site site) { return trial->getLocation(site); },
                    !own.syncOnly && printedAgain == printed &&
                        after->matches(inputs) &&
                        llvm::equal(trial->results, run.results, haveSameBits)};
  };
  std::vector<AdviceStep> steps =
      findAdvice(*original, entry.frontEnd.value_or(rt::Language::Mgpu),
                 options, runTrial);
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
