//===- Guards.cpp - Protects the host from a kernel -----------------------===//

#include "MGPUToRuntime/Stages.h"
#include "RewriteOnce.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

static void countSteps(ModuleCalls &calls, Operation *op) {
  auto builder = OpBuilder::atBlockBegin(&op->getRegion(0).front());
  CallBuilder(calls, builder, op->getLoc()).call(MGPUI(step));
}

/// Lets findings name the iteration of `loop` that they are in.
static void encloseLoop(CallBuilder &emit, Operation *loop, Argument first,
                        Argument stride) {
  OpBuilder::InsertionGuard guard(emit.builder);
  emit.builder.setInsertionPoint(loop);
  emit.call(MGPUI(loop_enter), {first, stride});
  emit.builder.setInsertionPointAfter(loop);
  emit.call(MGPUI(loop_exit));
}

/// Also tells the runtime of each iteration that starts as the last one did.
static void guardWhile(ModuleCalls &calls, scf::WhileOp loop) {
  ValueRange state = loop.getBeforeArguments();
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  CallBuilder emit(calls, builder, loc);
  encloseLoop(emit, loop, 0, 0);
  if (llvm::any_of(state.getTypes(), llvm::IsaPred<TensorType>)) {
    builder.setInsertionPointToStart(loop.getBeforeBody());
    emit.call(MGPUI(step));
    return;
  }
  // The last iteration's version, and then its state.
  Value last = emit.array(Arguments(state.size() + 1, -1));
  builder.setInsertionPointToStart(loop.getBeforeBody());
  Value repeats;
  for (int64_t i = 0; i < std::ssize(state); ++i) {
    Value word = emit.toWord(state[i]);
    Value same = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq,
                                       word, emit.loadWord(last, i + 1));
    repeats =
        repeats ? arith::AndIOp::create(builder, loc, repeats, same) : same;
    emit.storeWord(word, last, i + 1);
  }
  emit.when(repeats, [&] { emit.call(MGPUI(spin), {emit.loadWord(last, 0)}); });
  emit.storeWord(emit.call(MGPUI(step)), last, 0);
}

static bool isSignedDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
             arith::FloorDivSIOp>(op);
}

bool mgpu::isUnsafeDivision(Operation *op) {
  APInt divisor;
  // A negative power is a division.
  if (isa<math::IPowIOp>(op))
    return !matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) ||
           divisor.isNegative();
  return (isSignedDivision(op) ||
          isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op)) &&
         (!matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) ||
          divisor.isZero() || divisor.isAllOnes());
}

/// The CPU would trap on these, where a GPU gives some number.
static void guardDivision(ModuleCalls &calls, Operation *op) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  CallBuilder emit(calls, builder, loc);
  Value divisor = op->getOperand(1);
  Type type = divisor.getType();
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  auto constant = [&](const APInt &value) -> Value {
    return arith::ConstantOp::create(builder, loc,
                                     builder.getIntegerAttr(type, value));
  };
  auto equals = [&](Value value, const APInt &other) -> Value {
    return arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, value,
                                 constant(other));
  };
  auto avoid = [&](Value condition, StringRef message) {
    emit.when(condition, [&] {
      emit.call(MGPUI(fail), {MgpuiFailureDivision, emit.string(message)});
    });
    op->setOperand(1, arith::SelectOp::create(builder, loc, condition,
                                              constant(APInt(width, 1)),
                                              op->getOperand(1)));
  };
  APInt zero = APInt::getZero(width);
  if (isa<math::IPowIOp>(op)) {
    Value isNegative = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::slt, divisor, constant(zero));
    return avoid(arith::AndIOp::create(builder, loc, isNegative,
                                       equals(op->getOperand(0), zero)),
                 "integer division by zero");
  }
  avoid(equals(divisor, zero), "integer division by zero");
  if (isSignedDivision(op) && width > 1) {
    Value isLowest = equals(op->getOperand(0), APInt::getSignedMinValue(width));
    Value isMinusOne = equals(divisor, APInt::getAllOnes(width));
    avoid(arith::AndIOp::create(builder, loc, isLowest, isMinusOne),
          "integer division overflows");
  }
}

/// Puts each division of tensors into a loop, where it can be guarded.
static void scalarizeDivisions(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  rewriteOnce(module, std::move(patterns), isUnsafeDivision);
}

/// Stops the run with a finding if `left` and `right` compare as `predicate`.
static void failIf(CallBuilder &emit, arith::CmpIPredicate predicate,
                   Value left, Value right, MgpuiFailure failure,
                   const Twine &message) {
  emit.when(
      arith::CmpIOp::create(emit.builder, emit.loc, predicate, left, right),
      [&] { emit.call(MGPUI(fail), {failure, emit.string(message.str())}); });
}

static void guardFor(ModuleCalls &calls, scf::ForOp loop) {
  auto builder = OpBuilder::atBlockBegin(loop.getBody());
  CallBuilder emit(calls, builder, loop.getLoc());
  emit.call(MGPUI(step));
  builder.setInsertionPoint(loop);
  encloseLoop(emit, loop,
              convertScalarToDtype(builder, loop.getLoc(), loop.getLowerBound(),
                                   builder.getI64Type(), loop.getUnsignedCmp()),
              loop.getStep());
  if (getConstantIntValue(loop.getStep()).value_or(0) > 0)
    return;
  Value zero = arith::ConstantOp::create(
      builder, loop.getLoc(), builder.getZeroAttr(loop.getStep().getType()));
  failIf(emit,
         loop.getUnsignedCmp() ? arith::CmpIPredicate::eq
                               : arith::CmpIPredicate::sle,
         loop.getStep(), zero, MgpuiFailureAssertion,
         "the step of scf.for must be positive");
}

/// Checks the box that `op` takes from a tensor. With no `sizes`, it is one
/// element.
static void guardBox(ModuleCalls &calls, Operation *op, ArrayRef<int64_t> shape,
                     ArrayRef<OpFoldResult> starts,
                     ArrayRef<int64_t> sizes = {},
                     ArrayRef<OpFoldResult> steps = {}) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  CallBuilder emit(calls, b, op->getLoc());
  auto toValue = [&](OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(b, op->getLoc(), index);
  };
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    int64_t size = sizes.empty() ? 1 : sizes[dim];
    auto check = [&](Value index) {
      failIf(emit, arith::CmpIPredicate::uge, index,
             toValue(b.getIndexAttr(shape[dim])), MgpuiFailureBounds,
             op->getName().getStringRef() + " reaches outside dimension " +
                 Twine(dim) + ", which has size " + Twine(shape[dim]));
    };
    Value start = toValue(starts[dim]);
    if (size > 0)
      check(start);
    if (size <= 1)
      continue;
    // With the second index inside, the step is too small to overflow.
    Value step = toValue(steps[dim]);
    check(arith::AddIOp::create(b, start, step));
    check(arith::AddIOp::create(
        b, start,
        arith::MulIOp::create(b, step, toValue(b.getIndexAttr(size - 1)))));
  }
}

/// A reduction can run long and allocate little.
static void countWork(ModuleCalls &calls, linalg::LinalgOp op) {
  constexpr uint64_t iterationsPerStep = 256;
  uint64_t iterations = 1;
  for (int64_t range : op.getStaticLoopRanges())
    iterations = llvm::SaturatingMultiply<uint64_t>(iterations, range);
  OpBuilder builder(op);
  CallBuilder(calls, builder, op.getLoc())
      .call(MGPUI(work), {iterations / iterationsPerStep});
}

static void guard(ModuleCalls &calls, Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](func::FuncOp) { countSteps(calls, op); })
      .Case([&](scf::ForOp loop) { guardFor(calls, loop); })
      .Case([&](scf::WhileOp loop) { guardWhile(calls, loop); })
      .Case([&](tensor::ExtractOp extract) {
        guardBox(calls, op, extract.getTensor().getType().getShape(),
                 getAsOpFoldResult(extract.getIndices()));
      })
      .Case([&](tensor::InsertOp insert) {
        guardBox(calls, op, insert.getType().getShape(),
                 getAsOpFoldResult(insert.getIndices()));
      })
      .Case([&](tensor::ExtractSliceOp slice) {
        guardBox(calls, op, slice.getSourceType().getShape(),
                 slice.getMixedOffsets(), slice.getStaticSizes(),
                 slice.getMixedStrides());
      })
      .Case([&](tensor::InsertSliceOp slice) {
        guardBox(calls, op, slice.getType().getShape(), slice.getMixedOffsets(),
                 slice.getStaticSizes(), slice.getMixedStrides());
      })
      .Case([&](tensor::DimOp dim) {
        guardBox(calls, op, {dim.getSource().getType().getRank()},
                 {dim.getIndex()});
      })
      .Case([&](linalg::LinalgOp structured) {
        if (structured.getNumReductionLoops() > 0)
          countWork(calls, structured);
      })
      .Default([&](Operation *) {
        if (isUnsafeDivision(op))
          guardDivision(calls, op);
      });
}

void mgpu::insertGuards(ModuleCalls &calls) {
  scalarizeDivisions(calls.module);
  SmallVector<Operation *> ops;
  calls.module.walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops)
    guard(calls, op);
}
