//===- BarrierOps.h - Finds the mbarriers that an op names ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_BARRIERS_BARRIEROPS_H
#define MGPU_LIB_RUNTIME_UNITS_BARRIERS_BARRIEROPS_H

#include "Units/Barriers/MBarrier.h"

namespace mgpu::rt {

/// A list with at most one item for each block of a cluster. Every copy makes
/// one, so it does not allocate.
template <typename Item>
class PerBlock {
public:
  static constexpr size_t capacity = 32;

  void add(const Item &item) { items[count++] = item; }
  size_t size() const { return count; }
  Item *begin() { return items.data(); }
  Item *end() { return items.data() + count; }
  const Item &operator[](size_t index) const { return items[index]; }

private:
  std::array<Item, capacity> items;
  size_t count = 0;
};

/// How asynchronous work says that it is done.
struct Signal {
  MgpuiRef barriers;
  int64_t slot;
  int64_t mask = 0;
  /// MgpuiSignalFlag values.
  int64_t flags = 0;
};

/// Returns the barrier of `signal` in the block `peer`, whichever block its ref
/// names. Unless `end` is absent, that block must outlive it (CL2).
MBarrier &useBarrier(Agent &agent, const Signal &signal, int peer,
                     std::optional<Stamp> end);

/// Returns a barrier of the agent's own block, or stops the run (MB10).
MBarrier &useOwnBarrier(Agent &agent, MgpuiRef barriers, int64_t slot);

/// Returns the `peer` of each block in the mask of a multicast, the agent's own
/// first. Without a multicast it is `single` alone.
PerBlock<int> getRecipients(Agent &agent, const Signal &signal, int single);

struct Delivery {
  int peer;
  MBarrier *barrier;
};

/// Returns where a copy to `target` writes, and which barrier gets the bytes of
/// each (TMA12, TMA13).
PerBlock<Delivery> getDeliveries(Agent &agent, const View &target,
                                 const Signal &signal,
                                 Check ifElsewhere = Check::BarrierElsewhere);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_BARRIERS_BARRIEROPS_H
