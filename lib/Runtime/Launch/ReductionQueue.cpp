//===- ReductionQueue.cpp - A block's pending reductions ------------------===//

#include "Launch/ReductionQueue.h"

#include "Memory/Allocation.h"
#include "Memory/Transfer.h"

using namespace mgpu::rt;

void ReductionQueue::add(const View &target, MgpuiReduction reduction,
                         const std::byte *tile, bool flushes) {
  int64_t size = target.size() * target.element().itemBytes();
  entries.push_back({target, reduction, {tile, tile + size}, flushes});
  buffers.insert(&target.buffer->getOrigin());
  bytes += size + sizeof(Entry);
}

void ReductionQueue::apply() {
  std::vector<std::byte> sums;
  for (const auto &[target, reduction, tile, flushes] : entries) {
    sums.resize(tile.size());
    reduceInto(target, Allocation::of(*target.buffer).data.get(), reduction,
               tile.data(), sums.data(), flushes);
  }
  *this = {};
}
