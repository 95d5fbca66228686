//===- Provenance.h - What a shared address is derived from -----*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_PROVENANCE_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_PROVENANCE_H

#include "GPUToMGPU/Flattener.h"

namespace mgpu {

/// That of the shared side of a tensor copy.
inline constexpr int64_t boxAlignment = 128;

/// An address that is the start of an allocation plus some offset.
struct Provenance {
  const SharedAllocation *allocation = nullptr;
  /// The allocation itself, or a view of it.
  const SharedRegion *region = nullptr;
  /// Whether the program has rounded it, and so needs no aligned allocation.
  bool isRounded = false;
  /// Whether it has been moved by a constant that is no multiple of a box's
  /// alignment, which may make up for where the allocation lies.
  bool isSkewed = false;

  bool operator==(const Provenance &) const = default;
};

/// Has no entry for an address that may come from several allocations, or that
/// has passed through memory.
llvm::DenseMap<mlir::Value, Provenance> findProvenances(Kernel &kernel);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_PROVENANCE_H
