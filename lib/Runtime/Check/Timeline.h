//===- Timeline.h - One agent's place in happens-before ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_TIMELINE_H
#define MGPU_LIB_RUNTIME_CHECK_TIMELINE_H

#include "Check/Clock.h"
#include "Check/Event.h"
#include "Check/FellowFences.h"
#include "Support/Lanes.h"

#include <functional>

namespace mgpu::rt {

/// Why some lanes of a warp come together.
enum class Occasion : uint8_t {
  /// They are at one wait on an mbarrier, where nothing makes them meet (MB7).
  Wait,
  /// A shuffle or a vote, which orders their execution.
  Exchange,
  /// An op that their warp runs as one, which is assumed to order accesses.
  WarpOp,
  /// A barrier, which does order them.
  Barrier,
};

/// That of a cohort stands for one in each of its lanes, which differ only in
/// their components. It is after an event only if each of them is.
class Timeline {
public:
  Timeline(AgentId agent, Component self)
      : agent(agent), self(self), ownWarp(self) {}

  /// The op that the agent is running.
  Event now() const {
    stamped = time;
    return {peek(), agent, site, op};
  }

  bool isAfter(const Stamp &stamp, Order order) const {
    // The agent's own time stays out of its clock, so that it can share one.
    // So does that of a lane's warp, which runs only while its lanes wait.
    bool isProgramOrder = order == Executed || order == Visible;
    if ((stamp.component == ownWarp && isProgramOrder) ||
        clock.covers(stamp, order))
      return true;
    return self - stamp.component < stamp.width && width == 1 &&
           (isProgramOrder || ownFences[order] >= stamp.time) &&
           (stamp.width == 1 || isAfterOthersIn(stamp, order));
  }

  /// Counts the lanes of a cohort, and is otherwise one.
  uint32_t getWidth() const { return width; }
  /// Returns the component after its own.
  Component getEnd() const { return self + width; }
  bool has(Component component) const { return component - self < width; }
  LaneMask getLanes() const {
    return allLanes >> (threadsPerWarp - width) << agent.lane;
  }
  /// Returns whether each of its lanes knows that the others have got as far.
  bool knowsOwnLanes() const {
    return isAfter({self, width, stamped}, Executed);
  }

  /// Returns true only if it has all of `past`, and that is cheap to tell.
  bool plainlyKnows(const Clock &past) const { return clock.isCopyOf(past); }

  /// For two lanes of a warp: returns true only if they follow the same events,
  /// apart from their own.
  bool isLike(const Timeline &other) const {
    return clock.isCopyOf(other.clock) &&
           (firm ? other.firm && firm->isCopyOf(*other.firm) : !other.firm);
  }

  /// Returns the first of `events` that might not have run yet.
  std::optional<Event> findUnordered(const std::vector<Event> &events) const;
  /// Narrows an event that it is not after to one lane.
  Event findMissedLane(const Event &event, Order order) const;

  void release(Clock &target, bool relaxed = false);
  void acquire(const Clock &source, bool relaxed = false) {
    if (agent.isLane() && whole->parts.size() > 1)
      clock.join(source, relaxed, whole->memos->join);
    else
      clock.join(source, relaxed);
    if (firm) [[unlikely]]
      firm->join(source, relaxed, whole->memos->firmJoin);
  }

  /// Releases what it has acquired, and of its own accesses only those that it
  /// has released before.
  void passOn(Clock &target) const;
  /// Returns all that it would release.
  Clock takeSnapshot();
  /// For a lane: the same without its own events.
  Clock getPastOfOthers() const;

  /// Acquires a clock that the agent has released to, and has not run since.
  void resumeFrom(const Clock &source) {
    if (!agent.isWarpgroup())
      clock = source;
    else
      acquire(source);
  }

  /// These release to and acquire from any cluster. `self` is the agent's own.
  History publish(ClusterNumber self);
  void acquire(const History &source, ClusterNumber self,
               bool relaxed = false) {
    clock.join(source, self, relaxed);
    if (firm)
      firm->join(source, self, relaxed);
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
    auto promote = [&] {
      if (agent.isLane() && whole->time > 1)
        observe(whole->getPast());
      clock.promote(from, choose);
    };
    // Which queues a tcgen05 fence takes depends on the lane.
    if (Order order = choose(self); agent.isLane() && order != Handed) {
      clock.change(whole->memos->fences[order], whole->time, promote);
      ownFences[order] = stamped = time;
    } else if (width > 1) {
      promote();
      ownFences[order] = stamped = time;
    } else {
      observe(now().stamp);
      promote();
    }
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
  /// Makes the work of a queue after `last` need that fence again.
  void takeBack(const Stamp &last) { clock.lower(last, Handed); }
  void fenceAfterSync() { atLastAfterFence = clock; }

  /// Returns whether both tcgen05 fences lie between `stamp` and now, the
  /// second in each of this agent's warps (TC8).
  bool isHandedHere(const Stamp &stamp) const;

  /// Says that it acquires with the scope of the cluster. That pairs with a
  /// fence of mbarrier inits, however it has come to follow that (MB12).
  void noteClusterAcquire() { atLastClusterAcquire = clock; }
  bool hasAcquiredSince(const Stamp &fence) const {
    return atLastClusterAcquire.covers(fence, Executed) ||
           (whole && whole->hasAcquiredSince(fence));
  }

  /// For a warpgroup.
  void addWarp(Timeline &warp);

  // These are for a cohort.

  /// Gives its lanes from that of `rest` on to that timeline.
  void splitOff(Timeline &rest);
  /// These join it with the next, while both wait at a barrier.
  bool canTakeIn(Timeline &next);
  void takeIn(Timeline &next);

  // These are for a warp. A cohort is either all in `lanes`, or all outside.

  /// Takes the cohort that it starts with.
  void addLanes(Timeline &all, LaneMask lanes);
  /// Calls `use` on the timeline of each of those cohorts.
  template <typename Use>
  void forEachPart(LaneMask lanes, const Use &use) const {
    for (Timeline *part : parts)
      if (lanes >> part->agent.lane & 1)
        use(*part);
  }
  /// Makes each of the lanes follow what all of them have done.
  void meet(LaneMask lanes, Occasion occasion);
  /// Gives the lanes an event each, all at one time.
  Time stampLanes(LaneMask lanes);
  /// These enclose ops that the warp runs for its lanes, and `endOp` ends each.
  void takeOver(LaneMask lanes);
  void endOp() { ++time; }
  void handBack(LaneMask lanes);
  /// These say that the op releases to a barrier, and that it waits on one.
  void confirmArrival(LaneMask lanes);
  void confirmWait(LaneMask lanes);

  /// Returns the stamp that its next event will have.
  Stamp peek() const { return {self, width, time}; }
  /// For a lane that waits together with others: returns an event that only
  /// what the lane does next can make past.
  Event passWait();

  /// These take an access that happens before, and return whether it might not
  /// if ops of a whole warp ordered no accesses (HB3). `author` is the agent of
  /// a plain one, and otherwise null.
  bool followsOnlyByWarpOp(const Stamp &stamp, const Timeline *author) const;
  bool followsOnlyByWarpOp(ClusterNumber cluster, const Stamp &stamp) const;
  /// For a lane: whether it follows only so what other lanes have acquired, and
  /// an access by its warp to memory that other blocks reach.
  bool hasBorrowed() const { return isBorrowing; }
  /// Returns false only if it follows no asynchronous work in that way.
  bool mayHaveBorrowed() const {
    return (memos ? parts.back() : this)->firm.has_value();
  }
  bool hasLooseFarAccess() const;
  void noteFarAccess() { lastFarAccess = time; }
  /// For a warp: says that its op accesses memory for some of its lanes.
  void noteWarpAccess();

  /// For a lane. Returns whether the fence covers what it has only borrowed.
  bool noteProxyFence(FenceKind kind);
  /// Returns whether its access at `time` may have no fence but that of another
  /// lane, which follows it only by an op of their warp.
  bool isFencedOnlyByFellow(Time time, FenceKind kind) const {
    return fellowFences[static_cast<size_t>(kind)].covers(time);
  }

  /// Makes `later` continue from where this agent is.
  void handOver(Timeline &later);

  const AgentId agent;
  Site site = noSite;
  OpNumber op = 0;
  /// For an op that reads a tensor map: what that map's fences cover (PX10).
  History fencedForMap;

private:
  /// A lane's events after `from` and up to `to`, which `op` of its warp has
  /// made known before any barrier did. Those of a warp are loose from the
  /// start.
  struct LooseRun {
    Time from, to;
    Stamp op;
    /// The first barrier or release that has.
    std::optional<Stamp> confirmed = {};

    bool operator==(const LooseRun &) const = default;
  };
  /// In `LooseRun::confirmed`, it stands for the component of each lane.
  static constexpr Component sameLane = UINT32_MAX;

  struct Memos {
    /// Those that the warp has started with.
    LaneMask lanes = 0;
    Clock::Memo join, firmJoin;
    /// The last release by a lane. Whoever has its stamp has its clock.
    Clock released;
    Stamp release;
    /// The lanes that have released since the warp's last access.
    LaneMask releasers = 0;
    /// By kind: the lanes that have run a proxy fence since then, and whether
    /// one that has borrowed nothing has since the warp's last op.
    std::array<LaneMask, numFenceKinds> fencers = {};
    std::array<bool, numFenceKinds> hasLenderFenced = {};
    std::array<Clock::Memo, FencedAlias + 1> fences;
  };

  /// All that the lanes of a cohort have in common, but for clocks.
  auto getTimes() {
    return std::tie(time, stamped, confirmedUpTo, sharedUpTo, loosenedUpTo,
                    lastWait, lastFarAccess, lastCompany, gathered, isBorrowing,
                    ownFences, fellowFences, looseRuns);
  }
  /// Takes a stamp that has its own component.
  bool isAfterOthersIn(const Stamp &stamp, Order order) const;
  /// Returns whether `other` is this agent, and that has no fellows in it.
  bool isOnly(const Timeline *other) const {
    return other == this && width == 1;
  }
  bool hasPart(Component component) const {
    return !parts.empty() && component >= parts.front()->self &&
           component < parts.back()->getEnd();
  }
  const Timeline &getFirstOf(LaneMask lanes) const;
  void releaseLane(Clock &target, bool relaxed);
  /// Returns the stamp of the last op that is over.
  Stamp getPast() const { return {self, 1, time - 1}; }
  /// Adds what the clock leaves out, as far as `target` lacks it.
  void announce(Clock &target, bool relaxed);
  Clock gather(LaneMask lanes, Occasion occasion);
  bool hasOpenRun() const {
    return !looseRuns.empty() && !looseRuns.back().confirmed;
  }
  /// `isShared` says that all lanes have acquired what this one has released.
  void loosen(const Stamp &op, bool isShared);
  bool isKnownTo(LaneMask lanes) const;
  void noteBorrowers(LaneMask lanes);
  void confirmOwnEvents();
  void shareFirmClocks(LaneMask lanes);

  Component self;
  uint32_t width = 1;
  /// That of a lane's warp, and otherwise `self`.
  Component ownWarp;
  Time time = 1;
  /// The time of the latest event.
  mutable Time stamped = 0;
  /// For a lane: when it last ran each proxy fence.
  std::array<Time, timesPerGroup> ownFences = {};
  /// The latest time that it has released, and the latest that a barrier has
  /// made known in its own warp.
  Time confirmedUpTo = 0, sharedUpTo = 0;
  /// For a lane: the latest few.
  std::vector<LooseRun> looseRuns;
  std::array<FellowFences, numFenceKinds> fellowFences;
  /// For a lane, since an op of its warp has given it what only other lanes had
  /// acquired: what it has acquired itself.
  std::optional<Clock> firm;
  bool isBorrowing = false;
  Time loosenedUpTo = 0, lastWait = 0, lastFarAccess = 0;
  /// For a lane: those that it last met, and up to when they know its events
  /// in full, and as far as a relaxed meeting tells.
  LaneMask lastCompany = 0;
  std::array<Time, 2> gathered = {};
  /// For a warp that has lanes.
  std::unique_ptr<Memos> memos;
  Clock clock;
  /// Unlike `clock`, these are never passed on.
  Clock atLastAfterFence, atLastClusterAcquire;
  Timeline *whole = nullptr;
  /// The warps of a warpgroup, or the cohorts of a warp, in their order.
  boost::container::small_vector<Timeline *, warpsPerWarpgroup> parts;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_TIMELINE_H
