//===- NeedAnalysis.cpp - Which values a finding may depend on ------------===//

#include "MGPUToRuntime/NeedAnalysis.h"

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

bool mgpu::isArithmetic(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.hasPureTensorSemantics();
  return isa<TileMmaOp>(op) ||
         llvm::is_contained({"affine", "arith", "linalg", "math", "tensor"},
                            op->getName().getDialectNamespace());
}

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

NeedAnalysis::NeedAnalysis(ModuleOp module, AddInstruction addInstruction) {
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
    if (auto instruction = dyn_cast<PtxOp>(op); instruction && addInstruction)
      known = addInstruction(*this, instruction);
    for (Value operand : op->getOperands()) {
      // One value may be both an index and the value that is stored.
      auto *use = llvm::find(known, operand);
      if (use == known.end())
        needed.insert(operand);
      else
        known.erase(use);
    }
  });
  need({});
}

void NeedAnalysis::need(ValueRange values) {
  needed.insert_range(values);
  for (; followed < needed.size(); ++followed)
    needed.insert_range(sources.lookup(needed[followed]));
}

DenseSet<Value> NeedAnalysis::findDependents(ValueRange origins) const {
  DenseMap<Value, SmallVector<Value, 2>> dependents;
  for (const auto &[dependent, own] : sources)
    for (Value source : own)
      dependents[source].push_back(dependent);
  SetVector<Value> found(origins.begin(), origins.end());
  for (size_t i = 0; i < found.size(); ++i)
    found.insert_range(dependents.lookup(found[i]));
  return {found.begin(), found.end()};
}
