//===- Cluster.h - Blocks that run together ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_CLUSTER_H
#define MGPU_LIB_RUNTIME_MACHINE_CLUSTER_H

#include "Machine/Block.h"
#include "Machine/ClusterBarrier.h"
#include "Machine/Kernel.h"
#include "Machine/ReductionQueue.h"

namespace mgpu::rt {

/// What a running cluster can ask of its launch.
struct LaunchLink {
  /// Whether an earlier cluster has stopped the run.
  std::function<bool()> isCancelled;
  /// Returns once every earlier cluster has finished.
  std::function<void()> awaitTurn;
  /// Cancels a cluster that has not started, and returns its number.
  std::function<std::optional<int64_t>()> steal;
  ReductionQueue &reductions;
};

/// Runs on one host thread, deterministically. Asynchronous work moves its data
/// when it is issued: a kernel that the checker accepts cannot tell.
class Cluster {
public:
  /// A multicast mask has a bit for each.
  static constexpr int64_t maxBlocks = 32;

  Cluster(Device &device, Worker &worker, Journal &journal,
          const Kernel &kernel, int64_t index, const LaunchLink &launch);

  /// Returns false if it was stopped before every agent had exited.
  bool run();

  /// Starts `body` on a new fiber for `agent`.
  void spawn(Agent &agent, std::function<void()> body);

  /// Lets the other agents run.
  void yield();

  /// The version changes with everything that an agent could observe.
  int64_t getVersion() const { return version; }
  void noteChange();
  void awaitChange(Agent &agent, int64_t since);

  /// Waits for the earlier clusters, and then empties `reductions`.
  void applyReductions();

  std::vector<Note> describeBlockedAgents() const;

  Device &device;
  Worker &worker;
  Journal &journal;
  const Kernel &kernel;
  const LaunchLink &launch;
  ReductionQueue &reductions;
  Components components;
  MemoryChecker memoryChecker;
  ClusterBarrier barrier;
  std::deque<Block> blocks;
  /// The first tcgen05 op that could be paired, and whether it was (TC12).
  std::optional<std::pair<Site, bool>> pairing;

private:
  void reportDeadlock();

  int64_t version = 0;
  std::vector<Agent *> spinners;

public:
  /// Last, since its fibers must unwind while everything else still lives.
  Scheduler scheduler;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_CLUSTER_H
