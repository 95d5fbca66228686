//===- Simd.h - Kernels chosen by the CPU's features ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_SIMD_H
#define MGPU_LIB_RUNTIME_NUMERICS_SIMD_H

#include "mgpu/Runtime/ElementType.h"

#include <cstddef>

namespace mgpu::rt {

/// The columns of a `Gemm` come in multiples of this.
inline constexpr int64_t gemmColumnUnit = 16;

/// C = A x B, or C += A x B, on row-major matrices.
struct Gemm {
  int64_t m, n, k;
  const float *a;
  int64_t aStride;
  const float *b;
  int64_t bStride;
  float *c;
  int64_t cStride;
  bool accumulate;
};

void multiply(const Gemm &gemm);

/// Converts MMA operands. `f32` is read as tf32, by truncation (WG7).
void decodeOperands(ElementType type, const std::byte *items, float *values,
                    int64_t count);

/// Writes the transpose of a dense `rows` x `columns` matrix.
void transposeFloats(const float *source, int64_t rows, int64_t columns,
                     float *target, int64_t targetStride);

/// Gives two to each power, rounded to the nearest f32.
void raiseTwo(const float *powers, float *results, int64_t count);

/// Makes the kernels here, and those that copy, take the path of the x86-64
/// level that `MGPU_CPU` names, if it names one. It acts on the whole process.
void honourCpuSetting();

inline constexpr int timesPerGroup = 8;

/// Raises the first `count` numbers in each of an even number of groups to
/// those of `source`.
void raiseGroups(uint32_t *target, const uint32_t *source, size_t groups,
                 int count);

/// Which of two lists of times has one that is later than the other's.
struct Lead {
  bool firstIsAhead, secondIsAhead;
};
Lead compareGroups(const uint32_t *first, const uint32_t *second,
                   size_t groups);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_SIMD_H
