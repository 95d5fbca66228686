//===- Cluster.h - Blocks that run together ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_CLUSTER_H
#define MGPU_LIB_RUNTIME_MODEL_CLUSTER_H

#include "Model/Block.h"
#include "Model/Kernel.h"

namespace mgpu::rt {

/// Which cluster of its launch one is.
struct ClusterId {
  /// Its place in the grid, and in the shadow of global memory.
  int64_t index;
  ClusterNumber number;
  int device = 0;
};

/// Takes what the `describeBlockedAgents` of all the clusters return.
void reportDeadlock(FindingLog &log, const std::vector<Note> &waits,
                    std::span<Cluster *const> blocked);

/// Runs on one host thread, deterministically. Asynchronous work moves its data
/// when it is issued: a kernel that the checker accepts cannot tell.
class Cluster : public UnitStates<Cluster> {
public:
  /// A multicast mask has a bit for each.
  static constexpr int64_t maxBlocks = 32;

  /// `host` lends it a worker and a journal. `trace` may be null.
  Cluster(const Context &host, const Kernel &kernel, ClusterId id,
          Policy &policy, std::shared_ptr<ClusterTrace> trace);
  Cluster(const Cluster &) = delete;
  Cluster &operator=(const Cluster &) = delete;
  ~Cluster();

  /// Its agents start after `past`.
  void start(const History &past);
  enum Status : uint8_t { Finished, Stopped, Blocked, Yielded };
  Status resume();

  /// Whether lanes must each be an agent, to be watched or to take their turns.
  bool keepsLanesApart() const {
    return trace || !setting.options.screen || scheduler.isSeeded() ||
           policy.order.isReversed;
  }

  /// Whether this run tries to do without the values of skippable instructions.
  bool skipsValues() const {
    return policy.screen && policy.screen->skipsValues;
  }

  /// Whether an agent is blocked in a loop that polls memory.
  bool hasSpinner() const;

  /// Starts `body` on a new fiber for `agent`.
  void spawn(Agent &agent, std::function<void()> body) {
    agent.fiber = &spawnBeside(agent, std::move(body));
  }
  /// Does so, but leaves it the fiber that it has.
  Scheduler::Fiber &spawnBeside(Agent &agent, std::function<void()> body);
  /// Has the running fiber call `prepare` whenever it is about to let others
  /// run.
  void callBeforeSleep(std::function<void()> prepare) {
    scheduler.getRunning().beforeSleep = std::move(prepare);
  }

  /// Ticks order loop iterations and changes. The version is the tick of the
  /// last change that an agent could observe.
  int64_t tick() { return ++ticks; }
  int64_t getTick() const { return ticks; }
  int64_t getVersion() const { return version; }
  /// Returns whether that wakes an agent.
  bool noteChange() {
    version = tick();
    return spinners.wakeAll();
  }
  void awaitChange(Agent &agent, int64_t since);

  /// As in a `UnitState`.
  void noteExit(Agent &agent) { tellUnits(&UnitState::noteExit, agent); }

  /// After a deadlock: lets the agents go on as far as their observers wish.
  void lookAhead();

  template <typename Use>
  void forEachAgent(const Use &use) {
    for (Block &block : blocks) {
      for (Warpgroup &warpgroup : block.warpgroups) {
        use(warpgroup);
        for (const std::unique_ptr<Warp> &warp : warpgroup.warps)
          use(*warp);
        for (const std::unique_ptr<Warp> &warp : warpgroup.warps)
          warp->forEachCohort(allLanes, use);
      }
    }
  }

  /// Returns the agents that sleep in a wait. The first lane of a warpgroup at
  /// each op stands for the others there, and comes with their number.
  std::vector<std::pair<Agent *, int64_t>> findBlockedAgents();
  std::vector<Note> describeBlockedAgents();
  std::string describeExits() const;

  const Setting &setting;
  Worker &worker;
  Journal &journal;
  const Kernel &kernel;
  Policy &policy;
  const ClusterNumber number;
  const int device;
  const std::shared_ptr<ClusterTrace> trace;
  Components components;
  MemoryChecker memoryChecker;
  std::deque<Block, Recycler<Block>> blocks;
  /// The first tcgen05 op that could be paired, and whether it was (TC12).
  std::optional<std::pair<Site, bool>> pairing;

private:
  friend class Agent;

  Side locate(Site site);
  void checkSkippedRun(bool wasStopped);

  int64_t ticks = 0;
  int64_t version = 0;
  WaitList spinners;
  /// Last, since its fibers must unwind while everything else still lives.
  Scheduler scheduler;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_CLUSTER_H
