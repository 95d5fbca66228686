//===- Mma.h - The arithmetic of a tensor core ------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_MMA_H
#define MGPU_LIB_RUNTIME_NUMERICS_MMA_H

#include "Support/Pool.h"
#include "mgpu/Runtime/ElementType.h"

namespace mgpu::rt {

/// Dense items, stored by rows or, if `transposed`, by columns.
struct MmaOperand {
  ElementType type;
  const std::byte *items;
  bool transposed;
};

/// D = A x B, or D += A x B.
struct Mma {
  int64_t m, n, k;
  MmaOperand a, b;
  /// `f32`, `f16` or `i32`.
  ElementType resultType;
  /// Dense and row-major.
  std::byte *result;
  /// The K of one instruction: narrow sums are rounded or clamped that often.
  int64_t instructionK;
  bool accumulate;
  bool saturate;
};

/// Integer operands must be at most 8 bits wide, and others at most 32.
void compute(const Mma &mma, Pool &scratch);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_MMA_H
