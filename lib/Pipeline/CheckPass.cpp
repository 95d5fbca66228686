//===- CheckPass.cpp - A pass that runs its module ------------------------===//

#include "mgpu/Pipeline/Checks.h"

#include "Escape.h"
#include "Trial.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Transforms/Passes.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mgpu;
using llvm::cl::desc;

namespace {
class CheckPass : public PassWrapper<CheckPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CheckPass)

  explicit CheckPass(const CheckOptions &options = {}) {
    entry = options.entry;
    inputs = options.inputs;
    settings = options.settings;
    tolerance = options.tolerance.value_or(-1);
  }
  /// The pass manager copies the options.
  CheckPass(const CheckPass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "mgpu-check"; }
  StringRef getDescription() const override {
    return "Run the module on a CPU, and check its synchronisation";
  }
  void getDependentDialects(DialectRegistry &registry) const override;

protected:
  void runOnOperation() override;

private:
  CheckOptions getOptions() const;
  /// These return whether all is well.
  llvm::Expected<bool> checkModule();
  llvm::Expected<bool> checkPipeline();

  Option<std::string> entry{*this, "entry", desc("The function or kernel")};
  ListOption<std::string> inputs{*this, "input", desc("The arguments")};
  ListOption<std::string> settings{
      *this, "set", desc("Other flags of mgpu-opt, each as NAME=VALUE")};
  Option<std::string> pipeline{
      *this, "after-each-pass",
      desc("Passes to run, with a run of the module after each")};
  Option<double> tolerance{*this, "tolerance",
                           desc("How far a float may move between them"),
                           llvm::cl::init(-1)};
};
} // namespace

void CheckPass::getDependentDialects(DialectRegistry &registry) const {
  getInterpreterDialects(registry);
  OpPassManager inner(ModuleOp::getOperationName(),
                      OpPassManager::Nesting::Implicit);
  if (pipeline.empty() ||
      failed(parsePassPipeline(pipeline, inner, llvm::nulls())))
    return;
  inner.getDependentDialects(registry);
  // That is the last moment at which a context's threads may be turned off.
  registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
    context->disableMultithreading();
  });
}

CheckOptions CheckPass::getOptions() const {
  return {entry,
          {inputs.begin(), inputs.end()},
          {settings.begin(), settings.end()},
          tolerance < 0 ? std::nullopt : std::optional<double>(tolerance)};
}

llvm::Expected<bool> CheckPass::checkModule() {
  markAllAnalysesPreserved();
  llvm::Expected<Trial> trial = Trial::create(getOptions());
  if (!trial)
    return trial.takeError();
  llvm::Expected<Observation> seen = trial->run(getOperation());
  if (!seen)
    return seen.takeError();
  // The standard output is the module's.
  llvm::errs() << escapeControls(seen->printed, "\t\n");
  seen->run.emitExplained();
  rt::Verdict verdict = seen->run.outcome.verdict;
  if (verdict == rt::Verdict::Failed || verdict == rt::Verdict::Incomplete)
    return llvm::createStringError(seen->summarize());
  emitRemark(UnknownLoc::get(&getContext()), seen->summarize());
  return true;
}

llvm::Expected<bool> CheckPass::checkPipeline() {
  PassManager inner(&getContext(), ModuleOp::getOperationName(),
                    OpPassManager::Nesting::Implicit);
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (failed(parsePassPipeline(pipeline, inner, stream)))
    return llvm::createStringError(StringRef(complaint).trim());
  auto stages = interpretAfterEachPass(inner, getOptions());
  if (!stages)
    return stages.takeError();
  if (failed(inner.run(getOperation())))
    return false;
  if ((*stages)->checked == 0)
    return llvm::createStringError("no stage could run");
  return true;
}

void CheckPass::runOnOperation() {
  llvm::Expected<bool> isSound =
      pipeline.empty() ? checkModule() : checkPipeline();
  if (isSound && *isSound)
    return;
  if (!isSound)
    emitError(UnknownLoc::get(&getContext()),
              escapeControls(toString(isSound.takeError()), "\n"));
  signalPassFailure();
}

std::unique_ptr<Pass> mgpu::createCheckPass(const CheckOptions &options) {
  return std::make_unique<CheckPass>(options);
}

void mgpu::registerAllMGPUPasses() {
  registerMGPUPasses();
  registerMGPUTransformsPasses();
  PassRegistration<CheckPass>();
}
