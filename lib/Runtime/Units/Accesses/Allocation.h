//===- Allocation.h - Allocations and their scopes --------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_ALLOCATION_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_ALLOCATION_H

#include "Model/Agent.h"

namespace mgpu::rt {

/// Returns which run of its op made the shared allocation that `warpgroup`
/// reaches through `buffer`.
inline uint32_t getGeneration(const Warpgroup &warpgroup,
                              const Buffer &buffer) {
  return warpgroup.generations[buffer.ordinal];
}

/// Ends all but the oldest `kept` live allocations.
void endAllocations(Warpgroup &warpgroup, size_t kept);

/// Stops the run unless a buffer or a view can have this shape.
void checkShape(Context &context, std::span<const int64_t> shape);

/// Returns a new, unwritten global buffer.
Buffer &allocateGlobal(Context &host, std::string name, ElementType type,
                       Shape shape);

void freeGlobal(Context &host, Buffer &buffer);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_ALLOCATION_H
