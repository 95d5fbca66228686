//===- MmaVerifiers.cpp - Structural checks of tensor core ops ------------===//

#include "mgpu/Dialect/Dialect.h"

using namespace mlir;
using namespace mgpu;

/// A holds 1/`kFactor` of K, and B 1/`nFactor` of N.
template <typename OpT>
static LogicalResult verifyProduct(OpT op, int64_t kFactor, int64_t nFactor) {
  ShapedType a = op.getA().getType();
  ShapedType b = op.getB().getType();
  ShapedType acc = op.getAcc().getType();
  if (a.getRank() != 2 || b.getRank() != 2 || acc.getRank() != 2 ||
      a.getDimSize(1) * kFactor != b.getDimSize(0) ||
      a.getDimSize(0) != acc.getDimSize(0) ||
      b.getDimSize(1) * nFactor != acc.getDimSize(1))
    return op.emitOpError("needs shapes ")
           << (kFactor == 1 ? "MxK" : "Mx(K/2)") << ", "
           << (nFactor == 1 ? "KxN" : "Kx(N/2)") << " and MxN";
  auto isFloat = [](ShapedType type) {
    return isa<FloatType>(type.getElementType());
  };
  if (isFloat(a) != isFloat(acc) || isFloat(b) != isFloat(acc))
    return op.emitOpError("cannot mix integer and floating-point matrices");
  if constexpr (requires { op.getSatfinite(); })
    if (op.getSatfinite() && isFloat(acc))
      return op.emitOpError("takes 'satfinite' only with integers");
  return success();
}

LogicalResult TileMmaOp::verify() {
  Type a = getA().getType().getElementType();
  Type b = getB().getType().getElementType();
  if (a != b &&
      (a.getIntOrFloatBitWidth() != 8 || b.getIntOrFloatBitWidth() != 8))
    return emitOpError(
        "needs A and B to have elements of one type, or two of 8 bits");
  if ((a.isBF16() || a.isF32()) && !getType().getElementType().isF32())
    return emitOpError("needs an accumulator of f32 for bf16 or f32 operands");
  return verifyProduct(*this, 1, 1);
}

LogicalResult WgmmaOp::verify() { return verifyProduct(*this, 1, 1); }

static LogicalResult verifyScales(Tcgen05MmaOp op) {
  ShapedType a = op.getAScales().getType();
  ShapedType b = op.getBScales().getType();
  ShapedType acc = op.getAcc().getType();
  if (a.getDimSize(0) != acc.getDimSize(0) ||
      b.getDimSize(0) != acc.getDimSize(1) ||
      a.getDimSize(1) != b.getDimSize(1) ||
      op.getB().getType().getDimSize(0) % a.getDimSize(1) != 0)
    return op.emitOpError(
        "needs scales of shapes MxS and NxS, where S divides K");
  if (a.getElementType() != b.getElementType() ||
      !isa<FloatType>(a.getElementType()) ||
      !isa<FloatType>(acc.getElementType()))
    return op.emitOpError(
        "scales floating-point matrices, by one floating-point type");
  return success();
}

LogicalResult Tcgen05MmaOp::verify() {
  if (failed(verifyProduct(*this, getMetadata() ? 2 : 1, getPaired() ? 2 : 1)))
    return failure();
  if (static_cast<bool>(getAScales()) != static_cast<bool>(getBScales()))
    return emitOpError("takes scales for both operands or for neither");
  if (getInterleaved() && !getMetadata())
    return emitOpError("takes 'interleaved' only with 'sparse'");
  if (getMetadata()) {
    ShapedType metadata = getMetadata().getType();
    if (!metadata.getElementType().isUnsignedInteger(4) ||
        metadata.getDimSize(0) != getA().getType().getDimSize(0))
      return emitOpError("needs metadata of 'ui4', with a row for each of A's");
  }
  return getAScales() ? verifyScales(*this) : success();
}

LogicalResult Tcgen05CpOp::verify() {
  ShapedType source = getSource().getType();
  ShapedType target = getTarget().getType();
  int64_t rows = target.getDimSize(0);
  int64_t columns = target.getDimSize(1);
  bool isScales =
      rows % 128 == 0 && columns % 4 == 0 &&
      source.getShape() == ArrayRef<int64_t>{rows / 128, columns / 4, 32, 16};
  bool isSplitScales =
      rows == 256 && columns % 4 == 0 &&
      source.getShape() == ArrayRef<int64_t>{1, columns / 4, 64, 16};
  if (source.getShape() != target.getShape() && !isScales && !isSplitScales)
    return emitOpError("copies RxC or, for scales, (R/128)x(C/4)x32x16 to RxC, "
                       "or 1x(C/4)x64x16 to 256xC");
  if (source.getElementType() != target.getElementType())
    return emitOpError("cannot change the element type");
  return success();
}

LogicalResult TmemAllocOp::verify() {
  ShapedType slot = getSlot().getType();
  if (slot.getNumElements() != 1 ||
      !slot.getElementType().isSignlessInteger(32))
    return emitOpError("stores the address to one 'i32'");
  return success();
}

LogicalResult TmemViewOp::verify() {
  ShapedType type = getType();
  int64_t rows = type.getDimSize(0);
  if (getPadded() &&
      (getUnpacked() || !isa<Float4E2M1FNType>(type.getElementType())))
    return emitOpError("can pad only 4-bit floats that are not unpacked");
  if (getLayout() == TmemLayout::Scales) {
    if (rows % 32 != 0 || getStorageBits(type.getElementType()) != 8 ||
        getUnpacked())
      return emitOpError(
          "lays out scales as a multiple of 32 rows of packed bytes");
  } else if (getLayout() == TmemLayout::SplitScales) {
    if (rows != 256 || getStorageBits(type.getElementType()) != 8 ||
        getUnpacked())
      return emitOpError("lays out split scales as 256 rows of packed bytes");
  } else if (getLayout() == TmemLayout::Split) {
    if (rows != 64 || type.getDimSize(1) % 2 != 0)
      return emitOpError("splits 64 rows of an even length");
  } else if (rows != 64 && rows != 128) {
    return emitOpError("lays out 64 or 128 rows, found ") << rows;
  }
  return success();
}
