//===- Block.h - One block of a cluster -------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_BLOCK_H
#define MGPU_LIB_RUNTIME_MODEL_BLOCK_H

#include "Check/BlockScreen.h"
#include "Check/TmemColumns.h"
#include "Check/VisitChecker.h"
#include "Memory/OperandCache.h"
#include "Model/UnitStates.h"
#include "Model/Warpgroup.h"

namespace mgpu::rt {

class Block : public UnitStates<Block> {
public:
  Block(Cluster &cluster, int rank, GridPoint position);

  /// These are as in a `UnitState`.
  void noteScopeEnd(Agent &warpgroup, const Buffer &buffer,
                    uint32_t generation) {
    tellUnits(&UnitState::noteScopeEnd, warpgroup, buffer, generation);
  }
  void noteExit(Agent &agent);
  void checkExit();

  bool hasExited() const;

  /// Returns the ranks of this block, and of those that differ from it along
  /// exactly one of the axes whose bit is set.
  std::vector<int> getNeighbours(int64_t axes) const;

  const Clock &getExitClock() const { return exitClock; }

  std::byte *getSmem() const { return smem.data(); }
  std::byte *getTmem();

  Cluster &cluster;
  const int rank;
  VisitChecker visits;
  TmemColumns columns;
  std::optional<BlockScreen> screen;
  /// These two are of its shared memory.
  FlagTable flags;
  OperandCache operands;
  /// In a launch of lanes: the allocations that addresses can reach.
  std::vector<Buffer *> addressable;
  /// Set if it lets dependents start early: which clusters are over by then.
  std::optional<ClusterNumber> completedAtTrigger;
  std::deque<Warpgroup, Recycler<Warpgroup>> warpgroups;
  /// The component of its first thread. The others follow.
  Component firstLane = 0;

private:
  void addSmem(const char *name, int64_t number, int64_t address,
               int64_t bytes);

  Pool::Lease smem, tmem;
  /// Joins the clocks of the agents that have exited.
  Clock exitClock;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_BLOCK_H
