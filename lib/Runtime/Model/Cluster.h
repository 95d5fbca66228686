//===- Cluster.h - Blocks that run together ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_CLUSTER_H
#define MGPU_LIB_RUNTIME_MODEL_CLUSTER_H

#include "Check/DmaQueues.h"
#include "Model/Block.h"
#include "Model/Kernel.h"
#include "Model/ReductionQueue.h"
#include "Units/Atomics/Fences.h"
#include "Units/Barriers/ClusterBarrier.h"

namespace mgpu::rt {

class ResidentRun;

/// What a running cluster can ask of its launch.
struct LaunchLink {
  /// Whether an earlier cluster has stopped the run.
  std::function<bool()> isCancelled;
  /// Returns once every earlier cluster has finished.
  std::function<void()> awaitTurn;
  /// Cancels a cluster that has not started, and returns its number.
  std::function<std::optional<int64_t>()> steal;
  ReductionQueue &reductions;
  ClusterNumber number = 0;
  int device = 0;
  /// Null unless the launch's clusters communicate.
  ResidentRun *residents = nullptr;
  /// Whether agents that start together take their turns from the last.
  bool isMirrored = false;
};

/// Takes what the `describeBlockedAgents` of all the clusters return.
void reportDeadlock(FindingLog &log, const std::vector<Note> &waits,
                    std::span<Cluster *const> blocked);

/// Runs on one host thread, deterministically. Asynchronous work moves its data
/// when it is issued: a kernel that the checker accepts cannot tell.
class Cluster {
public:
  /// A multicast mask has a bit for each.
  static constexpr int64_t maxBlocks = 32;

  Cluster(Device &device, Worker &worker, Journal &journal,
          const Kernel &kernel, int64_t index, const LaunchLink &launch);
  Cluster(const Cluster &) = delete;
  Cluster &operator=(const Cluster &) = delete;
  ~Cluster();

  /// Returns false if it was stopped before every agent had exited.
  bool run();

  /// These run it in turns with other clusters. Those with numbers below
  /// `completed` have finished before it starts.
  enum Status : uint8_t { Finished, Stopped, Blocked, Yielded };
  void start(ClusterNumber completed);
  Status resume();

  /// Whether an agent is blocked in a loop that polls memory.
  bool hasSpinner() const;

  /// Starts `body` on a new fiber for `agent`.
  void spawn(Agent &agent, std::function<void()> body);

  /// Lets the other agents run.
  void yield();

  /// Ticks order loop iterations and changes. The version is the tick of the
  /// last change that an agent could observe.
  int64_t tick() { return ++ticks; }
  int64_t getTick() const { return ticks; }
  int64_t getVersion() const { return version; }
  /// Returns whether that wakes an agent.
  bool noteChange();
  void awaitChange(Agent &agent, int64_t since);

  /// Waits for the earlier clusters, and then empties `reductions`.
  void applyReductions();

  template <typename Use>
  void forEachAgent(const Use &use) {
    for (Block &block : blocks) {
      for (Warpgroup &warpgroup : block.warpgroups) {
        use(warpgroup.whole);
        for (const std::unique_ptr<Agent> &warp : warpgroup.warps)
          use(*warp);
        for (Agent *lane : warpgroup.lanes)
          use(*lane);
      }
    }
  }

  /// Returns the agents that sleep in a wait. The first lane of a warpgroup at
  /// each op stands for the others there, and comes with their number.
  std::vector<std::pair<Agent *, int64_t>> findBlockedAgents();
  std::vector<Note> describeBlockedAgents();
  std::string describeExits() const;

  Device &device;
  Worker &worker;
  Journal &journal;
  const Kernel &kernel;
  const LaunchLink &launch;
  ReductionQueue &reductions;
  /// Null unless it is traced.
  const std::shared_ptr<ClusterTrace> trace;
  Components components;
  MemoryChecker memoryChecker;
  DmaQueues dmas;
  /// Those of a launch whose clusters communicate are in its `Fabric`.
  MapReleases mapReleases;
  /// The first halves of one-way proxy fences: a block, and what preceded them.
  OneWayFences<std::pair<int, Clock>> proxyReleases;
  bool hasRestrictedFences = false;
  uint32_t barriersMade = 0;
  /// The lanes among which the last `elect.sync` had a choice.
  uint32_t electorate = 0;
  ClusterBarrier barrier;
  std::deque<Block> blocks;
  /// The first tcgen05 op that could be paired, and whether it was (TC12).
  std::optional<std::pair<Site, bool>> pairing;

private:
  Side locate(Site site);

  const int64_t index;
  int64_t ticks = 0;
  int64_t version = 0;
  std::vector<Agent *> spinners;

public:
  /// Last, since its fibers must unwind while everything else still lives.
  Scheduler scheduler;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_CLUSTER_H
