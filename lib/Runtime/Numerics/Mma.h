//===- Mma.h - The arithmetic of a tensor core ------------------*- C++ -*-===//
//
// This folder owns arithmetic on plain bytes: element types, reductions and
// MMAs. It may use only Support.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_MMA_H
#define MGPU_LIB_RUNTIME_NUMERICS_MMA_H

#include "Numerics/FusedSums.h"

namespace mgpu::rt {

/// Dense items, stored by rows or, if `transposed`, by columns.
struct MmaOperand {
  ElementType type;
  const std::byte *items;
  bool transposed;
  /// If not null, a factor for each `scaleRun` elements along K; row-major,
  /// with a row for each row of A or column of B.
  const float *scales = nullptr;
  int64_t scaleRun = 0;
  /// If not null, A stores half of K. Each item then places the elements of one
  /// chunk of `chunk` (TC16).
  const std::byte *metadata = nullptr;
  int64_t chunk = 0;
  /// If not null, what `unpack` has made of it. It then needs no items, and can
  /// have neither scales nor metadata.
  const float *unpacked = nullptr;
};

/// D = A x B, or D += A x B.
struct Mma {
  int64_t m, n, k;
  MmaOperand a, b;
  /// `f32`, `f16` or `i32`.
  ElementType resultType;
  /// Row-major, with rows that are `resultStride` items apart.
  std::byte *result;
  int64_t resultStride;
  /// The K of one instruction: narrow sums are rounded or clamped that often.
  int64_t instructionK;
  bool accumulate;
  bool saturate;
  /// Whether the product changes its sign.
  bool negate = false;
};

/// How the hardware sums a product of floats.
struct MmaModel {
  Summation summation;
  /// Whether ptxas makes two instructions on f16 of each. They take pairs along
  /// K in turn, and the accumulator is added to their sum afterwards.
  bool isEmulated = false;
};

/// Returns whether `compute` takes these types, be they the hardware's or not.
bool isComputable(ElementType a, ElementType b, ElementType result);

/// Converts an operand to the floats that `compute` works on.
Pool::Lease unpack(const MmaOperand &operand, int64_t rows, int64_t columns,
                   Pool &scratch);

/// Without a model, floats are summed in f32, in whichever order is fastest.
void compute(const Mma &mma, const std::optional<MmaModel> &model,
             Pool &scratch);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_MMA_H
