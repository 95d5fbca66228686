//===- GroupQueue.h - Work that completes by commit groups ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_GROUPQUEUE_H
#define MGPU_LIB_RUNTIME_CHECK_GROUPQUEUE_H

#include "Check/Components.h"

#include <optional>

namespace mgpu::rt {

/// One kind of a warpgroup's commit groups (TMA9, WG3). Work is numbered across
/// the warpgroup, but each warp has its own groups and its own clock component.
/// A queue that belongs to one lane ignores the warps that it is told of.
class GroupQueue final : public Completion {
public:
  enum Kind : uint8_t {
    BulkReads,
    BulkWrites,
    CpAsync,
    Wgmma,
    Tcgen05,
    TmemLoads,
    TmemStores
  };

  /// `reads` is the queue of the same copies' sources, for `BulkWrites`.
  GroupQueue(Kind kind, int rank, Components &components,
             const GroupQueue *reads = nullptr, bool isOfLane = false)
      : kind(kind), isOfLane(isOfLane), rank(rank), components(components),
        reads(reads) {}

  /// Returns the stamp of new work, which the given warps share.
  Stamp issue(int firstWarp, int numWarps);

  /// Returns a stamp for all that the agent's warps have issued, if any.
  std::optional<Stamp> getIssued(const AgentId &agent) const;

  void commit(const AgentId &agent);
  void wait(Timeline &timeline, int64_t pending);

  /// For the kinds without groups.
  void waitForAll(Timeline &timeline) {
    commit(timeline.agent);
    wait(timeline, 0);
  }

  /// For `TmemLoads`: makes all of the agent's past in the order `Handed`
  /// alone, until its next wait.
  void handOnUnawaited(Timeline &timeline);

  /// For `Tcgen05`, whose work is awaited through a barrier: returns a stamp
  /// for all that `warp` has issued.
  Stamp commitToBarrier(int warp);

  /// Returns whether `component` is the queue of one of the agent's warps.
  bool isOf(const AgentId &agent, Component component) const {
    return issued > 0 && component >= first + toSlot(agent.firstWarp()) &&
           component <= first + toSlot(agent.endWarp() - 1);
  }

  /// Returns whether `warp` has waited for the work numbered `time`.
  bool hasAwaited(int warp, Time time) const {
    return warps[toSlot(warp)].awaited >= time;
  }

  Time getAwaited(int warp) const { return warps[toSlot(warp)].awaited; }

  Diagnosis diagnose(const Event &work) const override;

private:
  struct Warp {
    /// The last number in each group. Those before `oldest` are finished.
    std::vector<Time> groups;
    size_t oldest = 0;
    Time committed = 0;
    Time awaited = 0;
    /// How much had been issued when it last ran a wait, of any count.
    Time issuedAtWait = 0;
    /// What had been handed on before `handOnUnawaited`, if that has run since.
    std::optional<Time> fenced;
  };

  int toSlot(int warp) const { return isOfLane ? 0 : warp; }

  Kind kind;
  bool isOfLane;
  int rank;
  Components &components;
  const GroupQueue *reads;
  std::array<Warp, warpsPerWarpgroup> warps;
  /// Valid once anything has been issued.
  Component first = 0;
  Time issued = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_GROUPQUEUE_H
