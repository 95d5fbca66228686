//===- TensorMemory.h - A block's tensor memory -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TENSORMEMORY_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TENSORMEMORY_H

#include "Model/Cluster.h"

namespace mgpu::rt {

/// Starts a tcgen05 op that comes with and without `paired`. Returns the `peer`
/// of each block that it acts on, in the order of their ranks (TC12).
std::vector<int> enterPairable(Agent &agent, bool paired);

/// Hands out the columns of one block.
class TensorMemory : public UnitState {
public:
  explicit TensorMemory(Block &block) : block(block) {}

  void allocate(Agent &agent, const View &slot, int64_t columns, bool paired);
  void deallocate(Agent &agent, int64_t address, int64_t columns, bool paired);
  void relinquish(Agent &agent, bool paired);

  /// Returns whether `agent` follows all allocations so far.
  bool followsAllocations(Agent &agent) const {
    return allocs.precedes(agent.getViewpoint());
  }

private:
  struct Grant {
    int64_t columns;
    Event event;
  };

  /// One side of a paired alloc or dealloc, waiting for the other.
  struct Request {
    Agent *agent;
    /// Absent for an alloc, until the other side has found room.
    std::optional<int64_t> column;
    int64_t columns;
  };

  TensorMemory &getPeer() const;
  void checkRequest(Agent &agent, int64_t columns);
  /// Returns the peer's request once both sides are here, or null in the side
  /// that came first, which sleeps until the other wakes it.
  Request *meetPeer(Request &own, const char *what);
  int64_t awaitRoom(Agent &agent, int64_t columns, const TensorMemory &other);
  /// Notes an alloc or a dealloc, whose order decides addresses and blocking.
  void noteRequest(Agent &agent, bool allocates);
  /// Notes that a block may wait for one that needs the same SM's columns.
  void checkRivals(Agent &agent, int64_t columns, bool paired) const;
  std::optional<int64_t> findRoom(Agent &agent, int64_t columns,
                                  const TensorMemory &other) const;
  void occupy(Agent &agent, int64_t column, int64_t columns);
  void vacate(Agent &agent, int64_t column, int64_t columns);
  Access describeWipe(Agent &agent, Engine engine) const;

  Block &block;
  std::optional<Grant> latest;
  std::optional<Event> relinquished, lastMeeting;
  MomentSet allocs, deallocs;
  Request *waiting = nullptr;
  WaitList awaitingRoom, awaitingRelinquish;
  int64_t allocationsMade = 0, pairedRelinquishes = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TENSORMEMORY_H
