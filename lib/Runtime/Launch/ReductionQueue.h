//===- ReductionQueue.h - A block's pending reductions ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_REDUCTIONQUEUE_H
#define MGPU_LIB_RUNTIME_LAUNCH_REDUCTIONQUEUE_H

#include "Memory/View.h"
#include "mgpu/Runtime/ABI.h"

#include <set>

namespace mgpu::rt {

/// Holds reductions into global memory until the earlier blocks have applied
/// theirs. Rounded sums then do not depend on how host threads interleave.
class ReductionQueue {
public:
  void add(const View &target, MgpuiReduction reduction, const std::byte *tile,
           bool flushes);
  void apply();

  bool touches(const Buffer &buffer) const { return buffers.contains(&buffer); }
  bool isFull() const { return bytes > maxBytes; }

private:
  static constexpr size_t maxBytes = size_t{16} << 20;

  struct Entry {
    View target;
    MgpuiReduction reduction;
    std::vector<std::byte> tile;
    bool flushes;
  };
  std::vector<Entry> entries;
  std::set<const Buffer *> buffers;
  size_t bytes = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_REDUCTIONQUEUE_H
