//===- FiniteChecks.cpp - Looks for the op that makes a NaN ---------------===//

#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mgpu;

/// What `mgpui_find_not_finite` returns for an infinity.
static constexpr int mayBeInfinite = 2;

static bool holdsFloats(Value value) {
  return !isHandleType(value.getType()) &&
         isa<FloatType>(getElementTypeOrSelf(value));
}

/// A constant is meant as it is, and a bitcast computes nothing.
static bool computes(Operation *op) {
  // An instruction that takes an integer may take it as the bits of a float.
  if (getOpcode(op).isArithmetic())
    return llvm::all_of(op->getOperands(), holdsFloats);
  return llvm::is_contained({"arith", "linalg", "math"},
                            op->getName().getDialectNamespace()) &&
         !op->hasTrait<OpTrait::ConstantLike>() &&
         op->getName().stripDialect() != "bitcast";
}

static bool loads(Operation *op) {
  return isa<LoadOp, TmemLoadOp, TmemLoadReduceOp, LoadReduceOp, AtomicLoadOp,
             memref::LoadOp>(op);
}

/// Returns the floats that `op` takes, the constants in its body included.
static SetVector<Value> getInputs(Operation *op, OpBuilder &builder) {
  SetVector<Value> inputs;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  for (OpOperand &operand : op->getOpOperands())
    if (!structured || structured.payloadUsesValueFromOperand(&operand))
      inputs.insert(operand.get());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  op->walk([&](arith::ConstantOp constant) {
    inputs.insert(builder.clone(*constant)->getResult(0));
  });
  inputs.remove_if(std::not_fn(holdsFloats));
  return inputs;
}

static void checkResults(ModuleCalls &calls, Operation *op) {
  OpBuilder builder(op);
  CallBuilder emit(calls, builder, op->getLoc());
  // An infinity in memory may be meant. A NaN is an input's, or was never
  // written.
  Value inherited = emit.toWord(loads(op) ? mayBeInfinite : 0);
  for (Value input : getInputs(op, builder)) {
    Type type = input.getType();
    inherited = arith::OrIOp::create(
        builder, op->getLoc(), inherited,
        emit.call(MGPUI(find_not_finite),
                  {emit.readTile(input), CallBuilder::typeCode(type),
                   ShapedType::getNumElements(getTileShape(type))}));
  }
  builder.setInsertionPointAfter(op);
  for (Value result : llvm::make_filter_range(op->getResults(), holdsFloats)) {
    ArrayRef<int64_t> shape = getTileShape(result.getType());
    emit.call(MGPUI(expect_finite),
              {emit.readTile(result), CallBuilder::typeCode(result.getType()),
               emit.array(shape), shape.size(), inherited,
               emit.string(isa<PtxOp>(op) ? cast<PtxOp>(op).getOpcode()
                                          : op->getName().getStringRef())});
  }
}

void mgpu::insertFiniteChecks(ModuleCalls &calls) {
  SmallVector<Operation *> ops;
  calls.module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!computes(op) && !loads(op))
      return WalkResult::advance();
    if (llvm::any_of(op->getResults(), holdsFloats))
      ops.push_back(op);
    return WalkResult::skip();
  });
  for (Operation *op : ops)
    checkResults(calls, op);
}
