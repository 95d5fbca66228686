//===- Agent.h - Whoever issues an op ---------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_AGENT_H
#define MGPU_LIB_RUNTIME_MODEL_AGENT_H

#include "Check/FlagChecker.h"
#include "Check/GroupQueue.h"
#include "Model/Context.h"
#include "Model/Observer.h"
#include "Model/Policy.h"
#include "Model/SpinWatch.h"

namespace mgpu::rt {

class Block;
class Cluster;
class Warpgroup;

/// The work that belongs to the thread that issues it.
struct Queues {
  Queues(Block &block, bool isOfLane);

  GroupQueue bulkReads, bulkWrites, cpAsyncs, tcgen05;
};

/// Completes the sentence "<agent> waits ..." in a deadlock.
using DescribeWait = std::function<std::string()>;

/// A `Warpgroup`, a `Warp` or a `Lane`, as a unit sees it.
class Agent : public Context, public Recycled {
public:
  Agent(const Agent &) = delete;
  Agent &operator=(const Agent &) = delete;
  virtual ~Agent() = default;

  /// Starts an op that only a kernel may run.
  static Agent &enter(MgpuiContext *opaque, int64_t site);

  /// Starts one that may change nothing, and so may be part of a spin.
  static Agent &enterQuery(MgpuiContext *opaque, int64_t site);

  /// These do the same for a part of the running op.
  Agent &start() { return enter(this, site); }
  Agent &startQuery() { return enterQuery(this, site); }

  /// Stops the run unless it is a whole warpgroup.
  Warpgroup &requireWarpgroup();

  /// Counts the running op among those that all four warps must run alike
  /// (WG1). `operands` is a digest of what it is given.
  virtual void noteCollective(uint64_t /*operands*/) {}
  /// Says that the running op has an effect, or accesses memory.
  virtual void noteWork() {}

  /// A lane has its own, and coarser agents share their warpgroup's.
  virtual Queues &getQueues();
  /// Returns null for a lane that has never issued work.
  virtual Queues *findQueues();
  /// Returns one for each of its warps, or a lane's own.
  virtual std::span<FenceState> getFences();
  /// Returns none for an agent that has never needed them.
  virtual std::span<FenceState> findFences();

  Timeline &getTimeline() {
    timeline.site = site;
    timeline.op = op;
    return timeline;
  }
  const Timeline &peekTimeline() const { return timeline; }
  Viewpoint getViewpoint() const;

  /// Learns that the agents in `exits` have run, but nothing that they wrote.
  void observeExits(const Clock &exits);

  Observer observer() {
    if (trace) [[unlikely]]
      getTimeline();
    return Observer(trace);
  }

  /// Blocks until `wake`. This is the only way to wait. Without `describe`, the
  /// agent waits for its own warps or fellow lanes, and is no cause of a
  /// deadlock.
  void await(DescribeWait describe = nullptr);
  void wake();
  /// Makes the running fiber the one that `wake` wakes.
  void takeFiber();
  /// Whether it is in a wait that has a description.
  bool isBlocked() const { return wait != nullptr; }
  std::string describeWait() const { return wait(); }

  /// Lets the other agents run, in other clusters too.
  void passTurn();
  /// Lets the ready agents of its own cluster run.
  void yield();
  /// Does so until the others are blocked or do the same, up to `turns` times.
  void dawdle(int turns);

  /// Returns the block that has the memory of a view with this `peer`.
  Block &getOwner(int peer) const;
  /// Returns the `peer` of a view of the block `rank`, or stops if there is
  /// none.
  int toPeer(int64_t rank);

  Cluster &cluster;
  Block &block;
  Warpgroup &warpgroup;
  Policy &policy;
  const AgentId id;
  SpinWatch spins;

  /// Its loads from tensor memory that are neither awaited nor used.
  struct UnusedLoads {
    /// How much its warp had awaited when these were issued.
    Time awaited = 0;
    std::vector<int64_t> ops;

    bool operator==(const UnusedLoads &) const = default;
  };
  UnusedLoads unusedLoads;

protected:
  /// `whole` is the warpgroup of a warp, or the warp of a lane.
  Agent(Block &block, Warpgroup &warpgroup, AgentId id, Agent *whole);

private:
  friend class Cluster;

  Timeline timeline;
  AgentTrace *trace = nullptr;
  Scheduler::Fiber *fiber = nullptr;
  DescribeWait wait;
};

/// Agents that wait for one thing.
class WaitList {
public:
  void await(Agent &agent, DescribeWait describe) {
    agents.push_back(&agent);
    agent.await(std::move(describe));
  }

  /// Returns whether there was any.
  bool wakeAll() {
    bool wakes = !agents.empty();
    for (Agent *agent : agents)
      agent->wake();
    agents.clear();
    return wakes;
  }

  std::span<Agent *const> get() const { return agents; }

private:
  std::vector<Agent *> agents;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_AGENT_H
