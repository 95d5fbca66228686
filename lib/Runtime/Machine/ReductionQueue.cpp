//===- ReductionQueue.cpp - A block's pending reductions ------------------===//

#include "Machine/ReductionQueue.h"

#include "Memory/Transfer.h"
#include "Numerics/Reduce.h"

using namespace mgpu::rt;

void ReductionQueue::add(const View &target, MgpuiReduction reduction,
                         const std::byte *tile) {
  int64_t size = target.size() * target.element().itemBytes();
  entries.push_back({target, reduction, {tile, tile + size}});
  buffers.insert(target.buffer);
  bytes += size + sizeof(Entry);
}

void ReductionQueue::apply() {
  std::vector<std::byte> sums;
  for (const auto &[target, reduction, tile] : entries) {
    std::byte *memory = target.buffer->data.get();
    sums.resize(tile.size());
    gather(target, memory, sums.data());
    reduceItems(reduction, target.buffer->type, sums.data(), tile.data(),
                target.size());
    scatter(target, memory, sums.data());
  }
  *this = {};
}
