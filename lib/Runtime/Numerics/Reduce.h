//===- Reduce.h - Reductions into memory ------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_REDUCE_H
#define MGPU_LIB_RUNTIME_NUMERICS_REDUCE_H

#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/ElementType.h"

#include <cstddef>
#include <string>
#include <vector>

namespace mgpu::rt {

std::string_view getName(MgpuiReduction reduction);

/// The instructions that reduce into memory. Each takes its own types.
enum class Reducer : uint8_t {
  TensorCopy,
  BulkCopy,
  GlobalRed,
  SharedRed,
  AsyncRed,
  MultimemLoad,
  MultimemRed,
};

/// Returns whether hardware reduces `type` this way (HB2, TMA14, CL3).
bool isHardwareReduction(MgpuiReduction reduction, ElementType type,
                         Reducer reducer);

/// Returns the names of the types for which `isHardwareReduction` holds.
std::string listReducibleTypes(MgpuiReduction reduction, Reducer reducer);

/// Combines `count` items of `source` into those of `target`. If it `flushes`,
/// a sum in f32 takes subnormal terms and results for zeros.
void reduceItems(MgpuiReduction reduction, ElementType type, std::byte *target,
                 const std::byte *source, int64_t count, bool flushes = false);

/// Combines equally long tiles into `result`. A sum of narrow floats is taken
/// in f32.
void reduceAcross(MgpuiReduction reduction, ElementType type,
                  const std::vector<std::vector<std::byte>> &tiles,
                  std::byte *result);

struct FloatMode {
  bool absolute;
  bool keepsNaN;
};

/// Writes the minimum or the maximum of each row of a dense matrix.
void reduceRows(MgpuiReduction reduction, ElementType type, FloatMode mode,
                const std::byte *matrix, int64_t rows, int64_t columns,
                std::byte *reduced);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_REDUCE_H
