//===- RemovePoison.cpp - Every op gets a value ---------------------------===//

#include "RuntimeToLLVM/Rewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>

using namespace mlir;

static Value makeInteger(ImplicitLocOpBuilder &b, Type type,
                         const APInt &value) {
  return arith::ConstantOp::create(b, b.getIntegerAttr(type, value));
}

/// Replaces the result of `op` by `value` where `condition` holds. A select
/// lets no poison through from the side that it does not take.
static void overrideIf(ImplicitLocOpBuilder &b, Operation *op, Value condition,
                       Value value) {
  auto select = arith::SelectOp::create(b, condition, value, op->getResult(0));
  op->getResult(0).replaceAllUsesExcept(select, select);
  b.setInsertionPoint(select);
}

static void clampShift(Operation *shift) {
  ImplicitLocOpBuilder b(shift->getLoc(), shift);
  Value amount = shift->getOperand(1);
  Type type = amount.getType();
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  Value most = makeInteger(b, type, APInt(width, width - 1));
  shift->setOperand(1, arith::MinUIOp::create(b, amount, most));
  if (isa<arith::ShRSIOp>(shift))
    return;
  b.setInsertionPointAfter(shift);
  overrideIf(b, shift,
             arith::CmpIOp::create(b, arith::CmpIPredicate::ugt, amount, most),
             makeInteger(b, type, APInt::getZero(width)));
}

static void saturate(Operation *conversion) {
  ImplicitLocOpBuilder b(conversion->getLoc(), conversion);
  Value real = conversion->getOperand(0);
  if (real.getType().getIntOrFloatBitWidth() < 32)
    real = arith::ExtFOp::create(b, b.getF32Type(), real);
  Type type = conversion->getResult(0).getType();
  unsigned width = type.getIntOrFloatBitWidth();
  bool isSigned = isa<arith::FPToSIOp>(conversion);
  double bound = std::ldexp(1.0, static_cast<int>(width) - (isSigned ? 1 : 0));
  b.setInsertionPointAfter(conversion);
  auto clampIf = [&](arith::CmpFPredicate predicate, double limit,
                     const APInt &result) {
    Value other =
        arith::ConstantOp::create(b, b.getFloatAttr(real.getType(), limit));
    overrideIf(b, conversion, arith::CmpFOp::create(b, predicate, real, other),
               makeInteger(b, type, result));
  };
  clampIf(arith::CmpFPredicate::UNO, 0, APInt::getZero(width));
  clampIf(arith::CmpFPredicate::OGE, bound,
          isSigned ? APInt::getSignedMaxValue(width)
                   : APInt::getMaxValue(width));
  clampIf(arith::CmpFPredicate::OLE, isSigned ? -bound : 0,
          isSigned ? APInt::getSignedMinValue(width) : APInt::getZero(width));
}

static void dropPromises(Operation *op) {
  MLIRContext *context = op->getContext();
  if (auto fast = dyn_cast<arith::ArithFastMathInterface>(op))
    op->setAttr(
        fast.getFastMathAttrName(),
        arith::FastMathFlagsAttr::get(context, arith::FastMathFlags::none));
  if (auto wrapping = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    op->setAttr(wrapping.getIntegerOverflowAttrName(),
                arith::IntegerOverflowFlagsAttr::get(
                    context, arith::IntegerOverflowFlags::none));
  if (op->hasAttr("isExact"))
    op->setInherentAttr(StringAttr::get(context, "isExact"), nullptr);
}

LogicalResult mgpu::removePoison(ModuleOp module) {
  module.walk([](Operation *op) {
    dropPromises(op);
    if (isa<arith::ShLIOp, arith::ShRUIOp, arith::ShRSIOp>(op))
      clampShift(op);
    else if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
      saturate(op);
  });
  return success();
}

static bool isOverwritten(OpOperand &use) {
  auto structured = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return structured && !structured.payloadUsesValueFromOperand(&use);
}

static TypedAttr getNoticeableValue(Type type) {
  if (auto real = dyn_cast<FloatType>(type))
    return FloatAttr::get(type, APFloat::getNaN(real.getFloatSemantics()));
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  return IntegerAttr::get(type, APInt::getSignedMaxValue(width));
}

LogicalResult mgpu::fillEmptyTensors(ModuleOp module) {
  module.walk([](tensor::EmptyOp empty) {
    if (llvm::all_of(empty->getUses(), isOverwritten))
      return;
    OpBuilder builder(empty);
    RankedTensorType type = empty.getType();
    empty.replaceAllUsesWith(Value(arith::ConstantOp::create(
        builder, empty.getLoc(),
        SplatElementsAttr::get(type,
                               getNoticeableValue(type.getElementType())))));
    empty.erase();
  });
  return success();
}
