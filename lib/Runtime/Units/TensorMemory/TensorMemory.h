//===- TensorMemory.h - A block's tensor memory -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TENSORMEMORY_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TENSORMEMORY_H

#include "Model/Agent.h"

namespace mgpu::rt {

/// Starts a tcgen05 op that comes with and without `paired`. Returns the `peer`
/// of each block that it acts on, in the order of their ranks (TC12).
std::vector<int> enterPairable(Agent &agent, bool paired);

class TensorMemory {
public:
  explicit TensorMemory(Block &block);

  void allocate(Agent &agent, const View &slot, int64_t columns, bool paired);
  void deallocate(Agent &agent, int64_t address, int64_t columns, bool paired);
  void relinquish(Agent &agent, bool paired);

  /// Reports bytes that lie in no allocation (TC1), and then returns false.
  bool checkAllocated(Agent &agent, const Buffer &matrix,
                      const Footprint &bytes) const;
  /// Reports leaks (TC4).
  void checkExit() const;

  int64_t countUsedColumns() const;
  /// Returns whether `agent` follows all allocations so far.
  bool followsAllocations(Agent &agent) const {
    return allocs.precedes(agent.getViewpoint());
  }

  std::byte *getCells();

private:
  struct Allocation {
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
  bool isFree(int64_t column, int64_t columns) const;
  void occupy(Agent &agent, int64_t column, int64_t columns);
  void vacate(Agent &agent, int64_t column, int64_t columns);
  Access describeWipe(Agent &agent, Engine engine) const;

  Block &block;
  Pool::Lease cells;
  /// By first column.
  std::map<int64_t, Allocation> allocations;
  std::optional<Allocation> latest;
  /// The latest dealloc of the columns that have had one.
  IntervalMap<std::optional<Event>> freed;
  std::optional<Event> relinquished, lastMeeting;
  MomentSet allocs, deallocs;
  Request *waiting = nullptr;
  std::vector<Agent *> awaitingRoom;
  int64_t allocationsMade = 0, pairedRelinquishes = 0;
  std::vector<Agent *> awaitingRelinquish;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TENSORMEMORY_H
