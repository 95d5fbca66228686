//===- SyncOnly.cpp - Skips the values that no finding depends on ---------===//
//
// A value is needed if an address, a predicate, a loop bound, an assertion or a
// print may depend on it. A ref stands for the contents of its buffer. An op
// that is not known here needs all its operands, so a new op is slow at worst.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/Stages.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

/// Returns whether `op` only computes its results from its operands.
static bool isArithmetic(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.hasPureTensorSemantics();
  return isa<TileMmaOp>(op) ||
         llvm::is_contained({"affine", "arith", "linalg", "math", "tensor"},
                            op->getName().getDialectNamespace());
}

namespace {
class NeedAnalysis {
public:
  explicit NeedAnalysis(ModuleOp module);

  bool isNeeded(Value value) const { return needed.contains(value); }

private:
  /// Says that `source` is needed if `dependent` is.
  void link(Value dependent, Value source) {
    if (source)
      sources[dependent].push_back(source);
  }
  /// Refs that may have one buffer are needed together.
  void forward(ValueRange from, ValueRange to);
  void addArithmetic(Operation *op);
  void addTerminator(Operation *op);

  /// These return the operands that they have accounted for.
  SmallVector<Value> addControlFlow(Operation *op);
  SmallVector<Value> addMemoryOp(Operation *op);

  SetVector<Value> needed;
  DenseMap<Value, SmallVector<Value, 2>> sources;
  /// The first view of tensor memory, which any other may alias.
  Value tensorMemory;
  /// The allocations that name their own address.
  SmallVector<SmemAllocOp> placed;
};
} // namespace

void NeedAnalysis::forward(ValueRange from, ValueRange to) {
  for (auto [source, target] : llvm::zip(from, to)) {
    link(target, source);
    if (isHandleType(source.getType()))
      link(source, target);
  }
}

void NeedAnalysis::addArithmetic(Operation *op) {
  SmallVector<Value> outputs(op->getResults());
  SmallVector<Value> inputs(op->getOperands());
  for (Region &region : op->getRegions()) {
    llvm::append_range(outputs, region.getArguments());
    llvm::append_range(inputs, region.front().getTerminator()->getOperands());
  }
  for (Value output : outputs)
    for (Value input : inputs)
      forward(input, output);
  // A select of refs picks an address, whatever they hold.
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && isHandleType(select.getType()))
    needed.insert(select.getCondition());
  // Their guards can give findings.
  if (isUnsafeDivision(op))
    needed.insert_range(op->getOperands());
  else if (isa<tensor::TensorDialect>(op->getDialect()))
    for (Value operand : op->getOperands())
      if (operand.getType().isIndex())
        needed.insert(operand);
}

void NeedAnalysis::addTerminator(Operation *op) {
  Operation *parent = op->getParentOp();
  if (auto condition = dyn_cast<scf::ConditionOp>(op)) {
    needed.insert(condition.getCondition());
    forward(condition.getArgs(), parent->getResults());
    forward(condition.getArgs(),
            cast<scf::WhileOp>(parent).getAfterArguments());
  } else if (auto loop = dyn_cast<scf::WhileOp>(parent)) {
    forward(op->getOperands(), loop.getBeforeArguments());
  } else {
    forward(op->getOperands(), parent->getResults());
    if (auto counted = dyn_cast<scf::ForOp>(parent))
      forward(op->getOperands(), counted.getRegionIterArgs());
  }
}

SmallVector<Value> NeedAnalysis::addControlFlow(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    forward(loop.getInitArgs(), loop.getRegionIterArgs());
    forward(loop.getInitArgs(), loop.getResults());
    needed.insert_range(
        op->getOperands().take_front(loop.getNumControlOperands()));
    return op->getOperands();
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    ValueRange state = loop.getBeforeArguments();
    forward(loop.getInits(), state);
    // They tell a spin from a loop that gets somewhere.
    if (llvm::none_of(state.getTypes(), llvm::IsaPred<TensorType>))
      for (Value word : state)
        if (!isHandleType(word.getType()))
          needed.insert(word);
    return op->getOperands();
  }
  auto call = cast<func::CallOp>(op);
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      call, call.getCalleeAttr());
  forward(call.getOperands(), callee.getArguments());
  forward(callee.front().getTerminator()->getOperands(), call.getResults());
  return op->getOperands();
}

SmallVector<Value> NeedAnalysis::addMemoryOp(Operation *op) {
  using Values = SmallVector<Value>;
  auto move = [&](ValueRange targets, Values from) {
    for (Value target : targets)
      for (Value source : from)
        link(target, source);
    llvm::append_range(from, targets);
    return from;
  };
  auto alias = [&](Value ref) -> Values {
    if (ref)
      forward(ref, op->getResults());
    return {ref};
  };
  return llvm::TypeSwitch<Operation *, Values>(op)
      .Case(
          [&](ViewLikeOpInterface view) { return alias(view.getViewSource()); })
      .Case([&](memref::TransposeOp view) { return alias(view.getIn()); })
      .Case([&](SmemAllocOp alloc) {
        for (SmemAllocOp other : placed)
          if (mayAlias(alloc, other))
            forward(other.getResult(), alloc.getResult());
        return alias(alloc.getParentUnion());
      })
      .Case([&](TmemViewOp view) {
        tensorMemory = tensorMemory ? tensorMemory : view.getResult();
        forward(tensorMemory, view.getResult());
        return Values();
      })
      .Case([&](memref::GetGlobalOp global) {
        needed.insert(global);
        return Values();
      })
      .Case<TmaPrefetchOp, memref::DimOp, memref::DeallocOp>(
          [&](auto) { return Values{op->getOperand(0)}; })
      .Case<LoadOp, TmemLoadOp, TmemLoadReduceOp, LoadReduceOp, memref::LoadOp>(
          [&](auto) { return move(op->getResults(), {op->getOperand(0)}); })
      .Case<StoreOp, StoreAsyncOp, TmemStoreOp>([&](auto store) {
        return move(store.getTarget(), {store.getValue()});
      })
      .Case([&](RedOp red) {
        // One element may be a counter, whose value decides what it orders.
        auto tile = dyn_cast<RankedTensorType>(red.getValue().getType());
        return tile && tile.getNumElements() > 1
                   ? move(red.getTarget(), {red.getValue()})
                   : Values();
      })
      .Case([&](memref::StoreOp store) {
        return move(store.getMemref(), {store.getValue()});
      })
      .Case([&](linalg::FillOp fill) {
        return move(fill.getOutputs(), fill.getInputs());
      })
      .Case<TmaLoadOp, TmaStoreOp, TmaGatherOp, TmaScatterOp, TmaIm2colOp,
            BulkLoadOp, BulkStoreOp, BulkCopyOp, CpAsyncOp, DmaOp, Tcgen05CpOp,
            memref::CopyOp>(
          [&](auto copy) { return move(copy.getTarget(), {copy.getSource()}); })
      .Case([&](WgmmaOp mma) {
        return move(mma.getAcc(), {mma.getA(), mma.getB()});
      })
      .Case([&](Tcgen05MmaOp mma) {
        // Only a store can give the quarters different scales (TC15).
        if (mma.getAScales() && findReachable(mma->getParentOfType<ModuleOp>(),
                                              llvm::IsaPred<TmemStoreOp>))
          return move(mma.getAcc(), {mma.getA(), mma.getB()});
        return move(mma.getAcc(), {mma.getA(), mma.getB(), mma.getAScales(),
                                   mma.getBScales()});
      })
      .Default(Values());
}

NeedAnalysis::NeedAnalysis(ModuleOp module) {
  module.walk([&](SmemAllocOp alloc) {
    if (alloc.getAddress())
      placed.push_back(alloc);
  });
  module.walk([&](Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>())
      return addTerminator(op);
    if (isArithmetic(op))
      return addArithmetic(op);
    SmallVector<Value> known = isa<scf::ForOp, scf::WhileOp, func::CallOp>(op)
                                   ? addControlFlow(op)
                                   : addMemoryOp(op);
    for (Value operand : op->getOperands()) {
      // One value may be both an index and the value that is stored.
      auto *use = llvm::find(known, operand);
      if (use == known.end())
        needed.insert(operand);
      else
        known.erase(use);
    }
  });
  for (size_t i = 0; i < needed.size(); ++i)
    needed.insert_range(sources.lookup(needed[i]));
}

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
