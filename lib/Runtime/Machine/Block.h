//===- Block.h - One block of a launch --------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_BLOCK_H
#define MGPU_LIB_RUNTIME_MACHINE_BLOCK_H

#include "Machine/Agent.h"
#include "Machine/BarrierTable.h"
#include "Machine/Kernel.h"
#include "Machine/NamedBarrier.h"
#include "Machine/ReductionQueue.h"
#include "Machine/RegisterPool.h"

namespace mgpu::rt {

/// What a running block can ask of its launch.
struct GridPosition {
  GridPoint position;
  /// Whether an earlier block has stopped the run.
  std::function<bool()> isCancelled;
  /// Returns once every earlier block has finished.
  std::function<void()> awaitTurn;
};

/// Runs on one host thread, deterministically. Asynchronous work moves its data
/// when it is issued: a kernel that the checker accepts cannot tell.
class Block {
public:
  Block(Device &device, Worker &worker, Journal &journal, const Kernel &kernel,
        GridPosition place);

  /// Returns false if the block was stopped before every agent had exited.
  bool run();

  /// Starts `body` on a new fiber for `agent`.
  void spawn(Agent &agent, std::function<void()> body);

  /// Lets the other agents run.
  void yield();

  /// The version changes with everything that an agent could observe.
  int64_t getVersion() const { return version; }
  void noteChange();
  void awaitChange(Agent &agent, int64_t since);

  /// Waits for the earlier blocks, and then empties `reductions`.
  void applyReductions();

  std::vector<Note> describeBlockedAgents() const;

  std::byte *getSmem() const { return smem.data(); }

  Device &device;
  Worker &worker;
  Journal &journal;
  const Kernel &kernel;
  Components components;
  MemoryChecker memoryChecker;
  BarrierTable mbarriers;
  std::array<NamedBarrier, NamedBarrier::count> namedBarriers;
  RegisterPool registerPool;
  ReductionQueue reductions;
  std::deque<Warpgroup> warpgroups;

private:
  void exit(Warpgroup &warpgroup);
  void reportDeadlock();

  GridPosition place;
  Pool::Lease smem;
  int64_t version = 0;
  std::vector<Agent *> spinners;
  /// Joins the clocks of the warpgroups that have exited.
  Clock exitClock;

public:
  /// Last, since its fibers must unwind while everything else still lives.
  Scheduler scheduler;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_BLOCK_H
