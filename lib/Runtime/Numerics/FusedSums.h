//===- FusedSums.h - Products summed as a tensor core does ------*- C++ -*-===//
//
// A tensor core adds a group of exact products and the accumulator in one step.
// It aligns them to the largest exponent, cuts each towards zero, and adds what
// is left without error. docs/numerics.md gives the sources.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_FUSEDSUMS_H
#define MGPU_LIB_RUNTIME_NUMERICS_FUSEDSUMS_H

#include "Numerics/Simd.h"
#include "Support/Pool.h"

namespace mgpu::rt {

struct Summation {
  static constexpr int64_t largestGroup = 64;

  /// How much of K one step takes: an even number. Half of its sum must fit 32
  /// bits, so in each half no more than 8 products of 16-bit floats, or 16 of
  /// narrower ones, may differ from zero.
  int64_t group;
  /// The bits that a term keeps below the largest exponent.
  int alignedBits;
  /// The types whose subnormals the factors have. These are not normalised.
  ElementType a, b;
  /// An `f32` is cut towards zero, and has no more than `alignedBits` bits
  /// after its point. An `f16` is rounded to the nearest.
  ElementType result;
};

/// The factors may have up to 10 bits after their points.
void multiplyFused(const Gemm &gemm, const Summation &summation, Pool &scratch);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_FUSEDSUMS_H
