//===- ExpandFloats.cpp - Narrow floats and math --------------------------===//

#include "RewriteOnce.h"
#include "RuntimeFunction.h"
#include "RuntimeToLLVM/Rewrites.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/PatternMatch.h"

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
  void expandExp();

private:
  Value integer(unsigned width, int64_t value) {
    return arith::ConstantIntOp::create(b, value, width);
  }
  Value real(double value) {
    return arith::ConstantOp::create(b, b.getFloatAttr(b.getF32Type(), value));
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

/// Upstream's polynomial for exp flushes subnormals, and it has none for exp2.
/// Both are 2^n * exp(r) here, with r small enough for a short Taylor series.
void FloatExpander::expandExp() {
  auto fma = [&](Value x, Value y, Value z) -> Value {
    return arith::AddFOp::create(b, arith::MulFOp::create(b, x, y), z);
  };
  Value x = op->getOperand(0);
  Value clamped = arith::MinNumFOp::create(
      b, arith::MaxNumFOp::create(b, x, real(-160)), real(160));
  Value n, r;
  if (isa<math::Exp2Op>(op)) {
    n = math::RoundEvenOp::create(b, clamped);
    r = arith::MulFOp::create(b, arith::SubFOp::create(b, clamped, n),
                              real(std::numbers::ln2_v<float>));
  } else {
    n = math::RoundEvenOp::create(
        b,
        arith::MulFOp::create(b, clamped, real(std::numbers::log2e_v<float>)));
    // The first part of ln 2 is short enough for its product to be exact.
    constexpr double ln2High = 0x1.63p-1;
    r = fma(n, real(ln2High - std::numbers::ln2),
            fma(n, real(-ln2High), clamped));
  }
  Value result = real(1.0 / 5040);
  for (double factorial : {720, 120, 24, 6, 2, 1, 1})
    result = fma(result, r, real(1 / factorial));
  // Two factors, since the whole power may not fit an exponent.
  Value power = arith::FPToSIOp::create(b, b.getI32Type(), n);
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

/// Upstream lowers none of these but clampf, and that with its bounds swapped.
static Value expandComparisons(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (auto clamp = dyn_cast<math::ClampFOp>(op))
    return arith::MaximumFOp::create(
        b, arith::MinimumFOp::create(b, clamp.getValue(), clamp.getMax()),
        clamp.getMin());
  if (!isa<math::IsInfOp, math::IsNormalOp>(op))
    return nullptr;
  Value magnitude = math::AbsFOp::create(b, op->getOperand(0));
  auto type = cast<FloatType>(magnitude.getType());
  auto compare = [&](arith::CmpFPredicate predicate,
                     const APFloat &bound) -> Value {
    return arith::CmpFOp::create(
        b, predicate, magnitude,
        arith::ConstantOp::create(b, b.getFloatAttr(type, bound)));
  };
  APFloat largest = APFloat::getLargest(type.getFloatSemantics());
  if (isa<math::IsInfOp>(op))
    return compare(arith::CmpFPredicate::OGT, largest);
  Value isFinite = compare(arith::CmpFPredicate::OLE, largest);
  return arith::AndIOp::create(
      b, isFinite,
      compare(arith::CmpFPredicate::OGE,
              APFloat::getSmallestNormalized(type.getFloatSemantics())));
}

static bool computesOnNarrowFloats(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         !isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isNarrow) ||
          llvm::any_of(op->getResultTypes(), isNarrow));
}

LogicalResult mgpu::expandFloats(ModuleOp module) {
  module.walk([](Operation *op) {
    if (Value result = expandComparisons(op)) {
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    }
  });
  module.walk([&](Operation *op) {
    if (computesOnNarrowFloats(op))
      FloatExpander(module, op).computeWide();
  });
  module.walk([&](Operation *op) {
    if (isa<math::ExpOp, math::Exp2Op>(op) &&
        op->getResult(0).getType().isF32())
      FloatExpander(module, op).expandExp();
  });

  RewritePatternSet polynomials(module.getContext());
  populateMathPolynomialApproximationPatterns(polynomials);
  rewriteOnce(module, std::move(polynomials), [](Operation *op) {
    return isa<math::TanhOp>(op) && op->getResult(0).getType().isF32();
  });
  // LLVM has no intrinsic for these, or loses their accuracy near zero.
  RewritePatternSet libm(module.getContext());
  populateMathToLibmConversionPatterns(libm);
  rewriteOnce(
      module, std::move(libm),
      llvm::IsaPred<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                    math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>);
  return success();
}
