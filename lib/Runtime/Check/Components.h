//===- Components.h - Hands out the components of clocks --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_COMPONENTS_H
#define MGPU_LIB_RUNTIME_CHECK_COMPONENTS_H

#include "Check/Timeline.h"
#include "mgpu/Runtime/ABI.h"

#include <deque>
#include <functional>
#include <map>

namespace mgpu::rt {

/// Why some work is not known to have finished, and what would make it so.
struct Diagnosis {
  Check check;
  std::string fix;
  /// Whether the fix is a wait that only the mechanism's own block can run.
  bool waitsOnBarrier = false;
};

/// Something through which agents learn that asynchronous work has finished.
class Completion {
public:
  Completion() = default;
  Completion(const Completion &) = delete;
  Completion &operator=(const Completion &) = delete;
  virtual ~Completion() = default;

  /// Explains why `work` may still be going on.
  virtual Diagnosis diagnose(const Event &work) const = 0;
};

/// A read of a flag or a wait on a semaphore, kept to explain races with.
struct HandOver {
  Event read;
  MgpuiScope acquires;
  /// The write that released least, of those that it read.
  Event write;
  MgpuiScope releases;
  /// What precedes the writes that it read, and what precedes all that came.
  History taken, offered;
};

/// The components of one cluster's clocks. Their number depends on the agents
/// and barriers in use, and not on how much work there is.
class Components {
public:
  /// Returns the first of `count` new components of the block `rank`.
  /// `owner` is null for an agent.
  Component add(int rank, const Completion *owner, uint32_t count = 1);

  /// The same for lanes, of which each warp gets whole pages of a clock.
  Component addLanes(int rank, uint32_t count);
  bool hasLanes() const { return gaveLanes; }

  /// Returns a component for a new barrier, with the time it counts on from.
  /// It reuses a retired one if `isSeenByAllUsers` holds for that one's last
  /// copy: only then can a wait on the new barrier not vouch for an old copy.
  Stamp addBarrier(int rank, const Completion &owner,
                   const std::function<bool(const Stamp &)> &isSeenByAllUsers);
  void retireBarrier(const Stamp &end, Time lastCopy);

  /// Returns null for an agent or a retired barrier.
  const Completion *getOwner(const Stamp &stamp) const;

  int getRank(Component component) const { return owners[component].rank; }

  size_t size() const { return owners.size(); }

  void setAgent(const Timeline &timeline) {
    for (Owner &owner : getOwners(timeline.peek()))
      owner.agent = &timeline;
  }
  /// Returns null for a completion mechanism, and for a lane its cohort.
  const Timeline *getAgent(Component component) const {
    return owners[component].agent;
  }

  // Some fences cover the shared memory of one block only. For them, what an
  // agent does in a peer's memory counts under a *mirror*: a component of that
  // peer, with the agent's times.

  void addMirror(Component agent, int rank);
  bool hasMirrors() const { return !mirrors.empty(); }
  /// Returns whether an access to the shared memory of `rank` is past in
  /// `FencedShared` or `SharedVisible`.
  bool isPastInShared(const Timeline &timeline, Stamp stamp, int rank,
                      Order order) const;
  /// Returns a clock in which the accesses of `past` are past in one of those
  /// orders, if they are to the shared memory of `rank` or, without that, of
  /// any block.
  Clock restrictToShared(const Clock &past, std::optional<int> rank,
                         Order order) const;

  /// Remembers a proxy fence of a block's own memory, to explain findings with.
  void noteOwnFence(int rank, const Timeline &timeline);
  /// Returns whether the last one of some block lies between the two.
  bool hasOwnFenceBetween(const Stamp &stamp, const Timeline &timeline) const;

  /// Says that tcgen05 work is pipelined, so that `later` cannot finish first.
  void notePipelined(const Stamp &earlier, const Stamp &later);
  /// Returns the stamp of such later work if `isPast` accepts it, and otherwise
  /// `work`.
  Stamp standInFor(const Stamp &work,
                   const std::function<bool(const Stamp &)> &isPast) const;

  /// Remembers an agent's relaxed barrier operation, to explain races with.
  void noteRelaxed(const Stamp &stamp) {
    for (Owner &owner : getOwners(stamp))
      owner.lastRelaxed = stamp.time;
  }
  /// Says that a barrier has let this agent go because another had exited.
  void noteReleasedByExit(Component agent) { owners[agent].sawExit = true; }
  bool wasReleasedByExit(Component agent) const {
    return owners[agent].sawExit;
  }
  bool ranRelaxedSince(const Stamp &stamp) const {
    return owners[stamp.component].lastRelaxed >= stamp.time;
  }

  /// Keeps the latest of each op.
  void noteHandOver(const HandOver &handOver) {
    handOvers.insert_or_assign(handOver.read.site, handOver);
  }
  const std::map<Site, HandOver> &getHandOvers() const { return handOvers; }

private:
  struct Owner {
    int rank;
    const Completion *completion;
    /// Earlier times belong to earlier owners.
    Time since;
    Time lastRelaxed = 0;
    bool sawExit = false;
    const Timeline *agent = nullptr;
    /// For a tcgen05 queue: its last run of work, each pipelined after the one
    /// before.
    Time chainStart = 0, chainEnd = 0;
  };
  struct Retired {
    Stamp end;
    Time lastCopy;
  };

  std::span<Owner> getOwners(const Stamp &stamp) {
    return std::span(owners).subspan(stamp.component, stamp.width);
  }

  std::vector<Owner> owners;
  bool gaveLanes = false;
  std::map<int, std::deque<Retired>> retiredByRank;
  std::map<Site, HandOver> handOvers;
  /// By agent and rank.
  std::map<std::pair<Component, int>, Component> mirrors;
  /// By rank: the fence, and what preceded it.
  std::map<int, std::pair<Stamp, Clock>> ownFences;
  struct Successors {
    /// The start of the chain that ends in the work that they follow.
    Time from;
    /// The first of each other queue.
    std::vector<Stamp> stamps = {};
  };
  /// By the component and the time of that work.
  std::map<std::pair<Component, Time>, Successors> successors;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_COMPONENTS_H
