//===- TensorCores.cpp - How each kind of MMA sums ------------------------===//
//
// docs/numerics.md gives the source of each fact here.
//
//===----------------------------------------------------------------------===//

#include "Numerics/TensorCores.h"

using namespace mgpu::rt;

static bool isFloatType(ElementType type) {
  return getInfo(type).kind == NumberKind::Float;
}

static bool takesFp8(const Mma &mma) {
  return getInfo(mma.a.type).bits == 8 && getInfo(mma.b.type).bits == 8;
}

std::optional<MmaModel> mgpu::rt::findModel(MmaFamily family, const Mma &mma) {
  if (!isFloatType(mma.a.type) || !isFloatType(mma.b.type) ||
      !isFloatType(mma.resultType) || mma.a.scales ||
      mma.instructionK > Summation::largestGroup)
    return std::nullopt;
  MmaModel model{{.group = mma.instructionK,
                  .alignedBits = 25,
                  .a = mma.a.type,
                  .b = mma.b.type,
                  .result = mma.resultType}};
  Summation &summation = model.summation;
  if (family == MmaFamily::Wgmma && takesFp8(mma)) {
    summation.alignedBits = 13;
  } else if (family == MmaFamily::Mma && takesFp8(mma)) {
    summation.group /= 2;
    summation.a = summation.b = ElementType::F16;
    model.isEmulated = true;
  } else if (family == MmaFamily::Wmma && mma.a.type == ElementType::F32) {
    summation.group /= 2;
  }
  return model;
}

const char *mgpu::rt::findUnknownBits(MmaFamily family, const Mma &mma) {
  if (!isFloatType(mma.resultType))
    return nullptr;
  if (mma.a.scales)
    return "a block-scaled MMA";
  if (mma.a.metadata)
    return "a sparse MMA";
  if (std::min(getInfo(mma.a.type).bits, getInfo(mma.b.type).bits) < 8)
    return "an MMA on floats of 4 or 6 bits";
  return findModel(family, mma) ? nullptr : "an MMA on these types";
}
