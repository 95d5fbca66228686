//===- Block.h - One block of a cluster -------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_BLOCK_H
#define MGPU_LIB_RUNTIME_MODEL_BLOCK_H

#include "Check/OneWayFences.h"
#include "Check/VisitChecker.h"
#include "Model/Agent.h"
#include "Units/Barriers/BarrierTable.h"
#include "Units/Barriers/NamedBarrier.h"
#include "Units/Control/LaunchControl.h"
#include "Units/Control/RegisterPool.h"
#include "Units/TensorCores/OperandCache.h"
#include "Units/TensorMemory/TensorMemory.h"

namespace mgpu::rt {

class Block {
public:
  Block(Cluster &cluster, int rank, GridPoint position);

  /// Runs the kernel in one warpgroup, on that warpgroup's fiber.
  void run(Warpgroup &warpgroup);

  /// Says that all warps of `agent` have exited.
  void noteExit(Agent &agent);

  bool hasExited() const;

  /// Checks what is left once the whole cluster has exited.
  void checkExit();

  /// Returns the ranks of this block, and of those that differ from it along
  /// exactly one of the axes whose bit is set.
  std::vector<int> getNeighbours(int64_t axes) const;

  const Clock &getExitClock() const { return exitClock; }

  std::byte *getSmem() const { return smem.data(); }

  Cluster &cluster;
  const int rank;
  BarrierTable mbarriers;
  std::array<NamedBarrier, NamedBarrier::count> namedBarriers;
  RegisterPool registerPool;
  TensorMemory tmem;
  LaunchControl launchControl;
  VisitChecker visits;
  /// Those in its shared memory.
  FlagTable flags;
  BlockFences fences;
  /// By the address of a tensor map: what each acquire of it has got (PX10).
  std::map<uint64_t, OneWayFences<History>> mapAcquires;
  /// Set if it lets dependents start early: which clusters are over by then.
  std::optional<ClusterNumber> completedAtTrigger;
  OperandCache operands;
  struct {
    /// A digest of the A that an MMA has left there, and of its thread.
    std::optional<uint64_t> contents;
    /// The latest MMA of each thread, and the latest that reused A.
    std::vector<Event> mmas;
    std::optional<Event> reuse;
  } collector;
  /// In a launch of lanes: the allocations that addresses can reach.
  std::vector<Buffer *> addressable;
  std::deque<Warpgroup> warpgroups;

private:
  Pool::Lease smem;
  /// Joins the clocks of the agents that have exited.
  Clock exitClock;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_BLOCK_H
