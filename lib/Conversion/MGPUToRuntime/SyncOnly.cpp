//===- SyncOnly.cpp - Skips the values that no finding depends on ---------===//

#include "MGPUToRuntime/NeedAnalysis.h"
#include "MGPUToRuntime/Stages.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mgpu;

/// Returns something cheap to stand where `value` is used.
static Value makeStandIn(Operation *user, Type type) {
  ImplicitLocOpBuilder b(user->getLoc(), user);
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile)
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  auto empty =
      tensor::EmptyOp::create(b, tile.getShape(), tile.getElementType());
  empty->setAttr(skippedAttrName, b.getUnitAttr());
  return empty;
}

/// An op's guard, or an op with an effect in its body, must stay.
static bool isRemovable(Operation *op, const NeedAnalysis &analysis) {
  auto isNeeded = [&](Value value) { return analysis.isNeeded(value); };
  return !op->walk([&](Operation *inner) {
              bool isGuarded =
                  isUnsafeDivision(inner) ||
                  isa<tensor::ExtractOp, tensor::InsertOp, tensor::DimOp,
                      tensor::ExtractSliceOp, tensor::InsertSliceOp>(inner);
              return !isArithmetic(inner) || isGuarded ||
                             llvm::any_of(inner->getResultTypes(),
                                          isHandleType) ||
                             llvm::any_of(inner->getResults(), isNeeded)
                         ? WalkResult::interrupt()
                         : WalkResult::advance();
            }).wasInterrupted();
}

SmallVector<Value> mgpu::skipUnneededValues(ModuleOp module) {
  NeedAnalysis analysis(module);
  SmallVector<Operation *> kept, removed;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool removes = !op->hasTrait<OpTrait::IsTerminator>() && isArithmetic(op) &&
                   isRemovable(op, analysis);
    (removes ? removed : kept).push_back(op);
    return removes ? WalkResult::skip() : WalkResult::advance();
  });

  SmallVector<Value> skippedRefs;
  auto addIfSkipped = [&](Value value) {
    if (isHandleType(value.getType()) && !analysis.isNeeded(value))
      skippedRefs.push_back(value);
  };
  for (Operation *op : kept) {
    if (isa<AtomicRmwOp, PtxOp>(op) && !op->use_empty())
      op->setAttr(usedAttrName, UnitAttr::get(module.getContext()));
    if (isa<SmemAllocOp, RegsAllocOp, TmemViewOp, memref::AllocOp,
            memref::AllocaOp>(op))
      addIfSkipped(op->getResult(0));
    else if (auto function = dyn_cast<func::FuncOp>(op);
             function && function.isPublic())
      llvm::for_each(function.getArguments(), addIfSkipped);
  }
  for (Operation *op : kept)
    for (OpOperand &use : op->getOpOperands())
      if (!isHandleType(use.get().getType()) && !analysis.isNeeded(use.get()))
        use.set(makeStandIn(op, use.get().getType()));
  for (Operation *op : llvm::reverse(removed))
    op->erase();
  return skippedRefs;
}

void mgpu::announceSkipped(ModuleCalls &calls, ArrayRef<Value> refs) {
  OpBuilder builder(calls.module);
  for (Value ref : refs) {
    builder.setInsertionPointAfterValue(ref);
    CallBuilder(calls, builder, ref.getLoc()).call(MGPUI(skip_values), {ref});
    if (auto argument = dyn_cast<BlockArgument>(ref))
      cast<func::FuncOp>(argument.getOwner()->getParentOp())
          .setArgAttr(argument.getArgNumber(), skippedAttrName,
                      builder.getUnitAttr());
  }
}
