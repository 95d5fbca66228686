//===- StageChecks.cpp - Runs a module after each pass --------------------===//

#include "mgpu/Pipeline/Checks.h"

#include "Differences.h"
#include "Escape.h"
#include "Trial.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"

#include <set>

using namespace mlir;
using namespace mgpu;

namespace {
class StageChecker : public PassInstrumentation {
public:
  StageChecker(Trial trial, std::optional<double> tolerance)
      : trial(std::move(trial)), tolerance(tolerance) {}

  void runBeforePass(Pass *pass, Operation *op) override {
    if (!last)
      check(pass, op, /*isBefore=*/true);
  }
  void runAfterPass(Pass *pass, Operation *op) override {
    check(pass, op, /*isBefore=*/false);
  }

  std::shared_ptr<Stages> stages = std::make_shared<Stages>();

private:
  void check(Pass *pass, Operation *op, bool isBefore);
  /// Returns whether the stage is sound.
  bool judge(ModuleOp module, const std::string &stage, Observation seen);
  std::optional<std::string> compare(const Observation &seen) const;

  Trial trial;
  std::optional<double> tolerance;
  std::optional<OperationFingerPrint> last;
  /// Those of the first stage that could run.
  std::optional<Observation> first;
  bool firstTakesTensors = false;
  std::set<std::string_view> knownRules;
  /// The stages since the last that ran, any of which may be to blame.
  SmallVector<std::string> unchecked;
};
} // namespace

std::optional<std::string>
StageChecker::compare(const Observation &seen) const {
  if (seen.run.results.size() != first->run.results.size())
    return "the number of results differs";
  for (auto [i, old, result] :
       llvm::enumerate(first->run.results, seen.run.results))
    if (std::optional<std::string> difference =
            findDifference(old, result, tolerance))
      return "result " + std::to_string(i) + " " + *difference;
  for (auto [i, input, old, argument] :
       llvm::enumerate(trial.getInputs(), first->arguments, seen.arguments)) {
    // Bufferization may compute in the memory of a tensor.
    if (firstTakesTensors && !findDifference(input, old, 0))
      continue;
    if (std::optional<std::string> difference =
            findDifference(old, argument, tolerance))
      return "input " + std::to_string(i) + ", after the run, " + *difference;
  }
  if (auto difference = findDifference(first->printed, seen.printed, tolerance))
    return "what it prints " + *difference;
  return std::nullopt;
}

static bool takesTensors(ModuleOp module) {
  return llvm::any_of(module.getOps<FunctionOpInterface>(), [](auto function) {
    return llvm::any_of(function.getArgumentTypes(), llvm::IsaPred<TensorType>);
  });
}

bool StageChecker::judge(ModuleOp module, const std::string &stage,
                         Observation seen) {
  Location nowhere = UnknownLoc::get(module.getContext());
  auto blame = [&](const std::string &what) {
    InFlightDiagnostic error = emitError(nowhere, stage + ": " + what);
    for (const std::string &other : unchecked)
      error.attachNote() << "the cause may lie earlier, since the module could "
                            "not run "
                         << other;
    return false;
  };
  bool hasNews = false;
  for (const rt::Finding &finding : seen.run.outcome.findings)
    hasNews |= knownRules.insert(rt::getInfo(finding.check).rule).second;
  bool fails = seen.run.outcome.verdict == rt::Verdict::Failed;
  if (hasNews || fails)
    seen.run.emitExplained();
  if (fails)
    return blame((first ? "this pass brings in an error; " : "") +
                 seen.summarize());
  if (std::optional<std::string> difference =
          first ? compare(seen) : std::nullopt)
    return blame("this pass changes the outputs: " +
                 escapeControls(*difference));
  if (hasNews && first)
    emitWarning(nowhere, stage + ": this pass brings in a warning");
  emitRemark(nowhere,
             stage + (first ? ": same outputs; " : ": ") + seen.summarize());
  if (!first) {
    first = std::move(seen);
    firstTakesTensors = takesTensors(module);
  }
  return true;
}

static std::string explainIncomplete(const rt::Outcome &outcome) {
  for (const rt::Finding &finding : outcome.findings)
    if (finding.check == outcome.stoppedBy)
      return finding.message;
  return "its run is incomplete";
}

void StageChecker::check(Pass *pass, Operation *op, bool isBefore) {
  while (op->getParentOp())
    op = op->getParentOp();
  OperationFingerPrint now(op);
  if (stages->hasFailed || std::exchange(last, now) == now)
    return;
  std::string name =
      (pass->getArgument().empty() ? pass->getName() : pass->getArgument())
          .str();
  std::string stage = isBefore ? "before any pass" : "after '" + name + "'";
  auto module = dyn_cast<ModuleOp>(op);
  llvm::Expected<Observation> seen =
      module ? trial.run(module) : llvm::createStringError("it is no 'module'");
  if (!seen || seen->run.outcome.verdict == rt::Verdict::Incomplete) {
    ++stages->skipped;
    unchecked.push_back(stage);
    std::string reason = seen ? explainIncomplete(seen->run.outcome)
                              : toString(seen.takeError());
    emitRemark(UnknownLoc::get(op->getContext()))
        << stage << ": skipped, since it cannot run: "
        << escapeControls(StringRef(reason).split('\n').first);
    return;
  }
  ++stages->checked;
  if (!judge(module, stage, std::move(*seen))) {
    stages->hasFailed = true;
    stages->culprit = isBefore ? "" : name;
    signalPassFailure(pass);
  }
  unchecked.clear();
}

llvm::Expected<std::shared_ptr<const Stages>>
mgpu::interpretAfterEachPass(PassManager &passes, const CheckOptions &options) {
  if (llvm::is_contained(options.settings, "sync-only=true"))
    return llvm::createStringError("a sync-only run has no outputs to compare");
  llvm::Expected<Trial> trial = Trial::create(options);
  if (!trial)
    return trial.takeError();
  MLIRContext &context = *passes.getContext();
  if (context.isMultithreadingEnabled())
    context.disableMultithreading();
  // None can be loaded while a pass runs.
  DialectRegistry dialects;
  getInterpreterDialects(dialects);
  context.appendDialectRegistry(dialects);
  for (StringRef name : dialects.getDialectNames())
    context.getOrLoadDialect(name);
  auto checker =
      std::make_unique<StageChecker>(std::move(*trial), options.tolerance);
  std::shared_ptr<const Stages> stages = checker->stages;
  passes.addInstrumentation(std::move(checker));
  return stages;
}
