//===- Tensors.cpp - Gives a program's tensors memory ---------------------===//

#include "GPUToMGPU/Preparation.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mgpu;

static bool takesOrGivesTensors(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

bool mgpu::hasTiles(ModuleOp module) {
  return module
      .walk([](Operation *op) {
        bool isOwn = isa_and_present<MGPUDialect>(op->getDialect());
        return isa<LaunchOp>(op) || (isOwn && takesOrGivesTensors(op))
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Upstream decomposes it only on tensors.
static void decomposeSoftmax(RewriterBase &rewriter, linalg::SoftmaxOp op) {
  Location loc = op.getLoc();
  Value target = op.getOutput();
  bool isOnMemRefs = isa<MemRefType>(target.getType());
  if (isOnMemRefs) {
    Value input = bufferization::ToTensorOp::create(
        rewriter, loc,
        memref::getTensorTypeFromMemRefType(op.getInput().getType()),
        op.getInput(), /*restrict=*/true, /*writable=*/false);
    Value empty = tensor::EmptyOp::create(
        rewriter, loc, memref::getMixedSizes(rewriter, loc, target),
        getElementTypeOrSelf(target));
    op->setOperands({input, empty});
  }
  SmallVector<Value> results = *op.decomposeOperation(rewriter);
  if (!isOnMemRefs)
    return rewriter.replaceOp(op, results);
  bufferization::MaterializeInDestinationOp::create(
      rewriter, loc, TypeRange(), results.front(), target, /*restrict=*/false,
      /*writable=*/true);
  rewriter.eraseOp(op);
}

void mgpu::decomposeStructuredOps(ModuleOp module) {
  if (hasTiles(module))
    return;
  IRRewriter rewriter(module.getContext());
  module.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
      decomposeSoftmax(rewriter, softmax);
    else if (auto pack = dyn_cast<linalg::PackOp>(op))
      std::ignore = linalg::lowerPack(rewriter, pack);
    else if (auto unpack = dyn_cast<linalg::UnPackOp>(op))
      std::ignore = linalg::lowerUnPack(rewriter, unpack);
    // A pass that has bufferized only in part leaves that out.
    else if (auto cast = dyn_cast<bufferization::ToTensorOp>(op))
      cast.setRestrict(true);
  });
}

void mgpu::addBufferization(OpPassManager &passes) {
  passes.addPass(createConvertElementwiseToLinalgPass());
  bufferization::OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  options.allowUnknownOps = true;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  passes.addPass(bufferization::createOneShotBufferizePass(options));
}

bool mgpu::needsBufferization(ModuleOp module) {
  auto visit = [](Operation *op) {
    return takesOrGivesTensors(op) ? WalkResult::interrupt()
                                   : WalkResult::advance();
  };
  return !hasTiles(module) && module.walk(visit).wasInterrupted();
}
