//===- Signals.h - Finds the mbarriers that an op names ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_BARRIERS_SIGNALS_H
#define MGPU_LIB_RUNTIME_UNITS_BARRIERS_SIGNALS_H

#include "Units/Accesses/Addresses.h"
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

/// Where an op says that an mbarrier is.
struct BarrierSlot {
  /// Returns the same place in another block.
  BarrierSlot in(int other) const { return {array, index, other}; }

  const Buffer *array;
  int64_t index;
  int peer;
};

BarrierSlot findBarrier(Agent &agent, uint64_t address, StateSpace space);

/// Stops the run unless it is one of the agent's own block (MB10).
void checkOwnBarrier(Agent &agent, const BarrierSlot &slot);

/// These take only such a barrier.
void initBarrier(Agent &agent, const BarrierSlot &slot, int64_t arrivals);
void invalidateBarrier(Agent &agent, const BarrierSlot &slot);
MBarrier &useOwnBarrier(Agent &agent, const BarrierSlot &slot);

void fenceBarrierInits(Agent &agent);

/// Unless `end` is absent, the barrier's block must outlive it (CL2).
MBarrier &useBarrier(Agent &agent, const BarrierSlot &slot,
                     std::optional<Stamp> end);

/// Returns a barrier for an op that is over when it returns.
inline MBarrier &useBarrierNow(Agent &agent, const BarrierSlot &slot) {
  return useBarrier(agent, slot, agent.getTimeline().now().stamp);
}

/// How asynchronous work says that it is done.
struct Signal {
  BarrierSlot barrier;
  int64_t mask = 0;
  /// MgpuiSignalFlag values.
  int64_t flags = 0;
};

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

#endif // MGPU_LIB_RUNTIME_UNITS_BARRIERS_SIGNALS_H
