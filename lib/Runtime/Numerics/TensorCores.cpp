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

std::optional<MmaModel> mgpu::rt::findModel(Arch arch, MmaFamily family,
                                            const Mma &mma) {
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
  if (arch < Arch::Sm90a) {
    // A step takes 16 bytes of K.
    summation.group =
        std::min<int64_t>(mma.instructionK, 128 / getInfo(mma.a.type).bits);
    summation.alignedBits = takesFp8(mma) ? 13 : 24;
  } else if (family == MmaFamily::Wgmma && takesFp8(mma)) {
    summation.alignedBits = 13;
  } else if (family == MmaFamily::Mma && takesFp8(mma) &&
             arch != Arch::Sm120a) {
    summation.group /= 2;
    summation.a = summation.b = ElementType::F16;
    model.isEmulated = true;
  } else if (family == MmaFamily::Wmma && mma.a.type == ElementType::F32) {
    summation.group /= 2;
  }
  return model;
}

const char *mgpu::rt::findUnknownBits(Arch arch, MmaFamily family,
                                      const Mma &mma) {
  if (!isFloatType(mma.resultType))
    return nullptr;
  if (mma.a.scales)
    return "a block-scaled MMA";
  if (mma.a.metadata)
    return "a sparse MMA";
  if (std::min(getInfo(mma.a.type).bits, getInfo(mma.b.type).bits) < 8)
    return "an MMA on floats of 4 or 6 bits";
  if (arch == Arch::Sm120a)
    return "an MMA on sm_120a";
  return findModel(arch, family, mma) ? nullptr : "an MMA on these types";
}
