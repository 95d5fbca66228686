//===- GPUToMGPU.cpp - The conversion pass --------------------------------===//

#include "GPUToMGPU/Flattener.h"
#include "GPUToMGPU/Preparation.h"
#include "NVVMToMGPU/NVVMToMGPU.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"

namespace mgpu {
#define GEN_PASS_DEF_CONVERTGPUTOMGPU
#include "mgpu/Conversion/Passes.h.inc"
} // namespace mgpu

using namespace mlir;
using namespace mgpu;

bool mgpu::usesGPUDialects(ModuleOp module) {
  bool isUsed = false;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    isUsed |= isa<LLVM::InlineAsmOp>(op) ||
              llvm::is_contained({"gpu", "nvgpu", "nvvm"},
                                 op->getName().getDialectNamespace());
    // A kernel of warpgroups has no lanes to give such ops a meaning.
    return isa<LaunchOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return isUsed;
}

bool mgpu::needsScalars(ModuleOp module) {
  bool isNeeded = usesGPUDialects(module);
  auto isOnHost = [](Operation *op) {
    return !op->getParentOfType<LaunchOp>();
  };
  module.walk([&](Operation *op) {
    isNeeded |= isa<scf::ParallelOp, scf::ForallOp>(op) && isOnHost(op);
  });
  if (isNeeded)
    return true;
  // Beside tiles, only host code can gain.
  bool keepsTiles = hasTiles(module);
  findUnsupportedOps(module, [&](Operation *op, const std::string &) {
    StringRef dialect = op->getName().getDialectNamespace();
    isNeeded |= keepsTiles
                    ? isOnHost(op) &&
                          llvm::is_contained(
                              {"affine", "complex", "llvm", "vector"}, dialect)
                    : op->isRegistered() && dialect != "mgpu";
  });
  return isNeeded;
}

/// Taking values apart leaves many scalars that nothing uses.
/// Other code is left alone, since the runtime must see its unused accesses.
static void simplifyKernel(LaunchLanesOp launch) {
  launch.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<arith::ArithDialect>(op->getDialect()) && op->use_empty())
      op->erase();
  });
  IRRewriter rewriter(launch.getContext());
  DominanceInfo dominance;
  // That also drops what has no effect, although a loop may never end.
  SmallVector<Operation *> effects;
  launch.walk([&](scf::WhileOp loop) {
    rewriter.setInsertionPointToStart(loop.getBeforeBody());
    effects.push_back(UnsupportedOp::create(
        rewriter, loop.getLoc(), rewriter.getStringAttr(""), UnitAttr()));
  });
  eliminateCommonSubExpressions(rewriter, dominance, launch);
  for (Operation *effect : effects)
    effect->erase();
}

namespace {
struct ConvertGPUToMGPUPass
    : mgpu::impl::ConvertGPUToMGPUBase<ConvertGPUToMGPUPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    getLoweringDialects(registry);
    OpPassManager upstream;
    addUpstreamLowerings(nullptr, upstream);
    upstream.getDependentDialects(registry);
  }

protected:
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(importBinaries(module)))
      return signalPassFailure();
    decomposeStructuredOps(module);
    probeIndexedAccesses(module);
    Rules rules;
    OpPassManager upstream(ModuleOp::getOperationName());
    addUpstreamLowerings(module, upstream);
    OwningOpRef<ModuleOp> flat = ModuleOp::create(module.getLoc());
    if (failed(checkForUpstream(module)) ||
        (!upstream.empty() && failed(runPipeline(upstream, module))) ||
        failed(prepare(module, [&](Operation *op) { return rules.find(op); })))
      return signalPassFailure();
    if (failed(Flattener(module, *flat, rules).run()))
      return signalPassFailure();
    module.getBodyRegion().takeBody(flat->getBodyRegion());
    module->removeAttr("gpu.container_module");
    sinkUndefinedValues(module);
    module.walk(simplifyKernel);
  }
};
} // namespace
