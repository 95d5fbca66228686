//===- Timeline.h - One agent's place in happens-before ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_TIMELINE_H
#define MGPU_LIB_RUNTIME_CHECKER_TIMELINE_H

#include "Checker/Clock.h"
#include "Support/Incident.h"

#include <functional>

namespace mgpu::rt {

/// Something that an agent did.
struct Event {
  Stamp stamp;
  AgentId agent;
  Site site = noSite;
  /// It only serves explanations, and so must not keep shadow cells apart.
  OpNumber op = 0;

  Side toSide(std::string what) const {
    return {std::move(what), agent, site, op, Side::Exact, stamp.component};
  }

  bool operator==(const Event &other) const {
    return stamp == other.stamp && agent == other.agent && site == other.site;
  }
};

/// Keeps only the latest event of each agent, which vouches for its others.
void keepLatest(std::vector<Event> &events, const Event &event);

class Timeline {
public:
  Timeline(AgentId agent, Component self) : agent(agent), self(self) {}

  /// The op that the agent is running.
  Event now() const { return {{self, 1, time}, agent, site, op}; }

  bool isAfter(const Stamp &stamp, Order order) const {
    // The agent's own time stays out of its clock, so that it can share one.
    return (stamp.component == self &&
            (order == Executed || order == Visible)) ||
           clock.covers(stamp, order);
  }

  /// Returns the first of `events` that might not have run yet, or null.
  const Event *findUnordered(const std::vector<Event> &events) const;

  void release(Clock &target, bool relaxed = false);
  void acquire(const Clock &source, bool relaxed = false) {
    clock.join(source, relaxed);
  }

  /// These release to and acquire from any cluster. `self` is the agent's own.
  History publish(ClusterNumber self);
  void acquire(const History &source, ClusterNumber self,
               bool relaxed = false) {
    clock.join(source, self, relaxed);
  }
  const History &getHistory() const { return clock.history; }

  /// Learns that the clusters with numbers below `first` have finished.
  void observeLaunches(ClusterNumber first) {
    clock.history.completedBelow =
        std::max(clock.history.completedBelow, first);
  }

  /// Learns that asynchronous work has finished.
  void observe(const Stamp &completion);

  /// Runs a fence; see `Clock::promote`.
  template <typename Choose>
  void fence(Order from, const Choose &choose) {
    observe(now().stamp);
    clock.promote(from, choose);
    ++time;
  }
  /// Runs a fence of global memory, which covers other clusters' accesses too.
  void fenceGlobal(Order order) {
    fence(Visible, [&](Component) { return order; });
    clock.history.fence(order);
  }
  /// Hands on the agent's own ops, and the work in the components that
  /// `isOwnQueue` accepts, as far as it has finished.
  void fenceBeforeSync(const std::function<bool(Component)> &isOwnQueue);
  void fenceAfterSync() { atLastAfterFence = clock; }

  /// Returns whether both tcgen05 fences lie between `stamp` and now, the
  /// second in each of this agent's warps (TC8).
  bool isHandedHere(const Stamp &stamp) const;

  /// Makes this the timeline of one of the warps of `warpgroup`.
  void setWarpgroup(Timeline &warpgroup);

  /// Makes `later` continue from where this agent is.
  void handOver(Timeline &later);

  const AgentId agent;
  Site site = noSite;
  OpNumber op = 0;

private:
  Component self;
  Time time = 1;
  Clock clock;
  /// Unlike `clock`, it is never passed on.
  Clock atLastAfterFence;
  const Timeline *whole = nullptr;
  std::vector<const Timeline *> warps;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_TIMELINE_H
