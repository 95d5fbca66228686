//===- Agent.h - Warpgroups and warps ---------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_AGENT_H
#define MGPU_LIB_RUNTIME_MODEL_AGENT_H

#include "Check/FlagChecker.h"
#include "Check/GroupQueue.h"
#include "Check/MemoryChecker.h"
#include "Check/RegisterChecker.h"
#include "Check/WgmmaJoinChecker.h"
#include "Explain/AgentTrace.h"
#include "Model/Context.h"
#include "Model/LoopNest.h"
#include "Model/SpinWatch.h"

#include <bitset>
#include <set>

namespace mgpu::rt {

class Block;
class Cluster;
struct Warpgroup;
struct WarpLanes;

/// The work that belongs to the thread that issues it.
struct Queues {
  Queues(Block &block, bool isOfLane);

  GroupQueue bulkReads, bulkWrites, cpAsyncs, tcgen05;
};

/// Runs kernel code on a fiber of its own.
class Agent : public Context {
public:
  /// `whole` is the warpgroup of a warp, or the warp of a lane.
  Agent(Block &block, Warpgroup &warpgroup, AgentId id, Agent *whole = nullptr);

  /// Starts an op that only a kernel may run.
  static Agent &enter(MgpuiContext *opaque, int64_t site);

  /// Starts one that may change nothing, and so may be part of a spin.
  static Agent &enterQuery(MgpuiContext *opaque, int64_t site);

  /// Starts an op that is modelled only for a whole warpgroup.
  static Agent &enterWarpgroup(MgpuiContext *opaque, int64_t site);

  /// Starts an op that all four warps must run alike (WG1). `operands` is a
  /// digest of what it is given.
  static Agent &enterCollective(MgpuiContext *opaque, int64_t site,
                                uint64_t operands = 0);

  /// Counts the running op among those that all four warps must run alike.
  void noteCollective(uint64_t operands = 0) {
    if (!id.isWarpgroup())
      collectives.emplace_back(site, operands);
  }

  /// A lane has its own, and coarser agents share their warpgroup's.
  Queues &getQueues();
  /// Returns null for a lane that has never issued work.
  Queues *findQueues();
  /// Returns one for each of its warps, or a lane's own.
  std::span<FenceState> getFences();
  /// Returns none for an agent that has never needed them.
  std::span<FenceState> findFences();

  Timeline &getTimeline() {
    timeline.site = site;
    timeline.op = op;
    return timeline;
  }

  /// Returns null unless its cluster is traced.
  AgentTrace *getTrace() {
    if (trace) [[unlikely]]
      getTimeline();
    return trace;
  }
  /// If so, a wait or an arrival must do nothing once it has told the trace.
  bool looksAhead() const { return trace && trace->looksAhead(); }

  /// Learns that the agents in `exits` have run, but nothing that they wrote.
  void observeExits(const Clock &exits);

  Viewpoint getViewpoint() const;
  void requireWarpgroup();

  /// Blocks until `wake`. In a deadlock, `describe` completes the sentence
  /// "<agent> waits ...".
  void sleep(std::function<std::string()> describe);
  void wake();

  /// Returns the block that has the memory of a view with this `peer`.
  Block &getOwner(int peer) const;
  /// Returns the `peer` of a view of the block `rank`, or stops if there is
  /// none.
  int toPeer(int64_t rank);

  /// Reports an op that the target lacks, unless it has `feature` (CAP5).
  void require(bool Target::*feature, const char *what);

  /// For a warpgroup: makes its warps, unless it has them already.
  void makeWarps();
  /// Reports warps that have run different collective ops (WG1).
  void checkConvergence();

  /// Runs `body` in each warp, and returns when all have finished.
  void forkWarps(MgpuiRegion body, void *captures);

  Cluster &cluster;
  Block &block;
  Warpgroup &warpgroup;
  const AgentId id;
  Scheduler::Fiber *fiber = nullptr;
  /// Set while the agent sleeps, unless only for its own warps.
  std::function<std::string()> describeWait;
  int64_t iterations = 0;
  /// For a lane: the loops that it is in, and how often it has gone round each.
  LoopNest loops;
  SpinWatch spins;

  /// The latest test of an mbarrier that failed.
  struct FailedTest {
    int64_t version;
    Site site;
    std::function<std::string()> describe;
  };
  std::optional<FailedTest> failedTest;

  /// Its loads from tensor memory that are neither awaited nor used (TC7).
  struct UnusedLoads {
    /// How much its warp had awaited when these were issued.
    Time awaited = 0;
    std::vector<int64_t> ops;
  };
  UnusedLoads unusedLoads;
  /// The op and the flag of each of its atomic reads.
  std::set<std::pair<Site, const Flag *>> flagsRead;
  /// For its latest poll: names an op that took away a value that it wanted.
  std::function<std::optional<Note>()> explainPoll;

private:
  Timeline timeline;
  AgentTrace *trace = nullptr;
  /// For a warp: the collective ops that it has run since the fork.
  std::vector<std::pair<Site, uint64_t>> collectives;
  /// For a lane, once it needs them.
  std::unique_ptr<Queues> ownQueues;
  std::unique_ptr<FenceState> ownFences;
};

/// What a warpgroup has in common with its warps.
struct Warpgroup : Queues {
  Warpgroup(Block &block, AgentId id);
  ~Warpgroup();

  GroupQueue wgmmas, tmemLoads, tmemStores;
  RegisterChecker registerChecker;
  WgmmaJoinChecker joinChecker;
  std::unordered_map<const Buffer *, Pool::Lease> registers;
  /// For each warp, once any has run an atomic or a fence.
  std::vector<FenceState> fences;

  LiveAllocations live;
  /// How many allocations were live at the start of each open scope.
  std::vector<size_t> scopes;
  /// How often it has run each allocating op, by `Buffer::ordinal`.
  std::vector<uint32_t> generations;

  /// Set by setmaxnreg, and cleared when the four warps next synchronise.
  bool budgetJustChanged = false;
  bool hasExited = false;
  /// The warps that have exited, or that the block lacks.
  std::bitset<warpsPerWarpgroup> goneWarps;

  Agent whole;
  /// Made at the first fork.
  std::vector<std::unique_ptr<Agent>> warps;
  /// In a launch of lanes: those of each warp, and all of them in order.
  std::vector<std::unique_ptr<WarpLanes>> warpLanes;
  std::vector<Agent *> lanes;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_AGENT_H
