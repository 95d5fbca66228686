//===- ExpandFloats.cpp - Narrow floats and math --------------------------===//

#include "RuntimeFunction.h"
#include "RuntimeToLLVM/Rewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <numbers>

using namespace mlir;
using namespace mgpu;

namespace {
class FloatExpander {
public:
  FloatExpander(ModuleOp module, Operation *op)
      : module(module), op(op), b(op->getLoc(), op) {}

  /// Runs `op` on wide floats, and rounds its result.
  void computeWide();
  void expandExp2();

private:
  Value integer(unsigned width, int64_t value) {
    return arith::ConstantIntOp::create(b, value, width);
  }
  Value real(float value) {
    return arith::ConstantOp::create(b, b.getF32FloatAttr(value));
  }
  Value bitcast(Value value, Type type) {
    return arith::BitcastOp::create(b, type, value);
  }
  Value typeCode(Type type) {
    return integer(64, static_cast<int64_t>(getElementType(type).value_or(
                           rt::ElementType::F32)));
  }
  Value toF32(Value narrow);
  Value roundToBF16(Value wide);
  Value convert(Value wide, Type type);

  ModuleOp module;
  Operation *op;
  ImplicitLocOpBuilder b;
};
} // namespace

static bool isNarrow(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
}

Value FloatExpander::toF32(Value narrow) {
  Type type = narrow.getType();
  Type f32 = b.getF32Type();
  if (type.isF16())
    return arith::ExtFOp::create(b, f32, narrow);
  Value bits = bitcast(narrow, b.getIntegerType(type.getIntOrFloatBitWidth()));
  if (type.isBF16()) {
    Value word = arith::ExtUIOp::create(b, b.getI32Type(), bits);
    return bitcast(arith::ShLIOp::create(b, word, integer(32, 16)), f32);
  }
  Value word = arith::ExtUIOp::create(b, b.getI64Type(), bits);
  return arith::TruncFOp::create(
      b, f32,
      MGPUI(float_decode).call(b, b.getLoc(), module, {typeCode(type), word}));
}

/// The CPU's own instruction for this flushes subnormals.
Value FloatExpander::roundToBF16(Value wide) {
  Value bits = bitcast(wide, b.getI32Type());
  Value sixteen = integer(32, 16);
  Value isOdd = arith::AndIOp::create(
      b, arith::ShRUIOp::create(b, bits, sixteen), integer(32, 1));
  Value bias = arith::AddIOp::create(b, isOdd, integer(32, 0x7FFF));
  Value rounded =
      arith::ShRUIOp::create(b, arith::AddIOp::create(b, bits, bias), sixteen);
  Value isNaN = arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, wide, wide);
  Value result =
      arith::SelectOp::create(b, isNaN, integer(32, 0x7FFF), rounded);
  return bitcast(arith::TruncIOp::create(b, b.getI16Type(), result),
                 b.getBF16Type());
}

/// Converts an f32 or an f64 to any float type, rounding once.
Value FloatExpander::convert(Value wide, Type type) {
  if (wide.getType() == type)
    return wide;
  if (wide.getType().isF32()) {
    if (type.isF16())
      return arith::TruncFOp::create(b, type, wide);
    if (type.isBF16())
      return roundToBF16(wide);
    wide = arith::ExtFOp::create(b, b.getF64Type(), wide);
    if (type.isF64())
      return wide;
  }
  Value word =
      MGPUI(float_encode).call(b, b.getLoc(), module, {typeCode(type), wide});
  return bitcast(arith::TruncIOp::create(
                     b, b.getIntegerType(type.getIntOrFloatBitWidth()), word),
                 type);
}

void FloatExpander::computeWide() {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(isNarrow(operand.getType()) ? toF32(operand) : operand);
  if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
    op->getResult(0).replaceAllUsesWith(
        convert(operands[0], op->getResult(0).getType()));
    op->erase();
    return;
  }
  // An integer of more than 24 bits would round twice on its way through f32.
  bool needsF64 = isa<arith::SIToFPOp, arith::UIToFPOp>(op) &&
                  operands[0].getType().getIntOrFloatBitWidth() > 24;
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);
  for (auto [old, result] : llvm::zip(op->getResults(), wide->getResults())) {
    Value replacement = result;
    if (isNarrow(old.getType())) {
      result.setType(needsF64 ? b.getF64Type() : b.getF32Type());
      replacement = convert(result, old.getType());
    }
    old.replaceAllUsesWith(replacement);
  }
  op->erase();
}

/// Upstream has no polynomial for exp2. Splitting off the whole part keeps the
/// argument of exp small, and so the result accurate.
void FloatExpander::expandExp2() {
  Value x = op->getOperand(0);
  Value clamped = arith::MinNumFOp::create(
      b, arith::MaxNumFOp::create(b, x, real(-200)), real(200));
  Value whole = math::RoundEvenOp::create(b, clamped);
  Value result = math::ExpOp::create(
      b, arith::MulFOp::create(b, arith::SubFOp::create(b, clamped, whole),
                               real(std::numbers::ln2_v<float>)));
  // Two factors, since the whole power may not fit an exponent.
  Value power = arith::FPToSIOp::create(b, b.getI32Type(), whole);
  Value half = arith::ShRSIOp::create(b, power, integer(32, 1));
  for (Value part : {half, Value(arith::SubIOp::create(b, power, half))}) {
    Value biased = arith::AddIOp::create(b, part, integer(32, 127));
    Value factor = arith::ShLIOp::create(b, biased, integer(32, 23));
    result = arith::MulFOp::create(b, result, bitcast(factor, b.getF32Type()));
  }
  Value isNaN = arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x);
  op->getResult(0).replaceAllUsesWith(
      arith::SelectOp::create(b, isNaN, x, result));
  op->erase();
}

static bool computesOnNarrowFloats(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         !isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isNarrow) ||
          llvm::any_of(op->getResultTypes(), isNarrow));
}

LogicalResult mgpu::expandFloats(ModuleOp module) {
  module.walk([&](Operation *op) {
    if (computesOnNarrowFloats(op))
      FloatExpander(module, op).computeWide();
  });
  module.walk([&](math::Exp2Op op) {
    if (op.getType().isF32())
      FloatExpander(module, op).expandExp2();
  });

  // Everything else goes to libm, which is slower but right at every edge.
  SmallVector<Operation *> approximated;
  module.walk([&](Operation *op) {
    if (isa<math::ExpOp, math::TanhOp>(op) &&
        op->getResult(0).getType().isF32())
      approximated.push_back(op);
  });
  if (approximated.empty())
    return success();
  RewritePatternSet patterns(module.getContext());
  populateMathPolynomialApproximationPatterns(patterns);
  return applyOpPatternsGreedily(
      approximated, std::move(patterns),
      GreedyRewriteConfig()
          .setStrictness(GreedyRewriteStrictness::ExistingOps)
          .enableConstantCSE(false));
}
