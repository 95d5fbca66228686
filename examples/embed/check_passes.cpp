//===- check_passes.cpp - Finds the pass that breaks a kernel -------------===//
//
// Usage: check_passes PROGRAM [INPUT...]
//
//===----------------------------------------------------------------------===//

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Pipeline/Checks.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/Passes.h"

namespace {
/// An optimisation that is wrong.
struct DropBarriers
    : mlir::PassWrapper<DropBarriers, mlir::OperationPass<mlir::ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DropBarriers)

  llvm::StringRef getArgument() const override { return "drop-barriers"; }

protected:
  void runOnOperation() override {
    getOperation().walk([](mlir::Operation *op) {
      if (op->getName().getStringRef() == "gpu.barrier")
        op->erase();
    });
  }
};
} // namespace

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mgpu::registerDialects(registry);
  mlir::MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  auto module =
      mlir::parseSourceFile<mlir::ModuleOp>(argc > 1 ? argv[1] : "-", &context);
  if (!module)
    return 1;

  mlir::PassManager passes(&context);
  passes.addPass(mlir::createCanonicalizerPass());
  passes.addPass(std::make_unique<DropBarriers>());
  passes.addPass(mlir::createCSEPass());
  auto stages = mgpu::interpretAfterEachPass(
      passes, {.inputs = {argv + std::min(argc, 2), argv + argc}});
  if (!stages) {
    llvm::errs() << llvm::toString(stages.takeError()) << "\n";
    return 1;
  }
  if (mlir::failed(passes.run(*module)))
    llvm::outs() << "the first wrong pass is " << (*stages)->culprit << "\n";
}
