//===- FlagChecker.h - What atomics and semaphores order --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_FLAGCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_FLAGCHECKER_H

#include "Check/Components.h"
#include "Check/Contention.h"
#include "Check/Releases.h"
#include "Memory/RegionMap.h"

#include <list>
#include <optional>
#include <set>
#include <span>

namespace mgpu::rt {

/// What ties a thread's fences to its atomics and its relaxed barrier ops.
/// Unless it is `sc`, a fence of one thread does nothing for those of another.
struct FenceState {
  /// Joins into `target` what a relaxed arrival carries within `scope`.
  void carry(MgpuiScope scope, ClusterNumber cluster, Clock &target) const;

  /// What its fences have released, for later writes to carry.
  ByScope released, releasedBySc;
  /// What its atomics have met, for later fences to acquire.
  ByScope unacquired, unacquiredBySc;
  /// What its fences with `.sync_restrict` have released.
  Clock releasedShared;
  /// What its relaxed waits have met, from its own block and from peers.
  Clock awaitedInBlock, awaitedInCluster;
  /// A wait that has met a peer's release without the cluster's scope (MB11).
  Site narrowWait = noSite;
};

/// What the lanes of a block pass on to the fences and atomics of those that
/// follow them. All `sc` fences have one order, so these need not share a
/// thread.
class Bequests {
public:
  void add(const Timeline &timeline, const ByScope &histories);

  /// Calls `use` on each that the agent follows, except for its own.
  template <typename Use>
  void forEachPast(const Timeline &timeline, const Use &use) const {
    for (const auto &[lane, latest] : byLane)
      for (const Bequest &bequest : latest)
        if (bequest.stamp.time > 0 && lane != timeline.now().stamp.component &&
            timeline.isAfter(bequest.stamp, Visible))
          use(bequest);
  }

  struct Bequest {
    Stamp stamp;
    ByScope histories;
  };

private:
  /// The latest two, since a lane may be one round ahead.
  std::map<Component, std::array<Bequest, 2>> byLane;
};

struct BlockFences {
  Bequests releasedBySc, unacquiredBySc;
};

struct Semantics {
  /// Combines MgpuiOrderFlag values.
  int order;
  MgpuiScope scope;
};

/// The agent of an atomic or a fence.
struct Party {
  Timeline &timeline;
  Components &components;
  Place place;
  /// One for each of its warps. The first runs its atomics.
  std::span<FenceState> threads;
  /// All clusters with lower numbers have exited.
  ClusterNumber oldestResident;
  /// Null unless it is a lane.
  BlockFences *block = nullptr;

  Viewpoint getViewpoint() const { return {&timeline, place.cluster}; }
};

void runFence(const Party &party, Semantics semantics);

/// The release sequence of one element (GL2).
class Flag {
public:
  // `old` is the value that an op finds.

  void load(const Party &party, Semantics semantics);
  /// It ends the release sequence.
  void store(const Party &party, Semantics semantics, int64_t old);
  /// An update whose agent learns `old`.
  void exchange(const Party &party, Semantics semantics, int64_t old);
  /// An update whose agent does not. It could have come before any write that
  /// it does not know of, so it acquires only what the agent has read before.
  void reduce(const Party &party, Semantics semantics, int64_t old,
              MgpuiReduction reduction, ElementType type, int64_t operand);
  /// Says that `work` is over once the last addition has arrived in full.
  void addDma(const Party &party, std::span<const Stamp> work);

  /// Passes a wait for at least `threshold`, which subtracts `taken`.
  void awaitCount(const Party &party, Semantics semantics, int64_t old,
                  int64_t threshold, int64_t taken);
  /// Passes a wait for exactly `old`.
  void awaitValue(const Party &party, Semantics semantics, int64_t old);

  /// These number its writes from 1. They return the next number, and the first
  /// that no read or wait has needed.
  uint32_t getNextTurn() const { return writes + 1; }
  uint32_t getFirstUnneededTurn() const {
    return pending.empty() ? getNextTurn() : pending.front().turn;
  }

  /// An op that has changed its value.
  struct Change {
    Event event;
    int64_t from, to;
  };
  void noteChange(const Change &change);
  /// Returns the last by each op, the oldest first.
  const std::vector<Change> &getChanges() const { return changes; }

  /// Says that nothing had written the flag before the op that is running.
  void noteUnwritten() { startedUnwritten = true; }
  /// Returns whether a read could come before any write of the flag (HB6).
  bool canBeUnwritten(const Viewpoint &reader) const {
    return startedUnwritten &&
           std::ranges::none_of(firstWrites, [&](const Moment &write) {
             return reader.isAfter(write, Executed);
           });
  }

  /// Fences that are restricted to shared memory serve only such a flag.
  bool isShared = false;
  bool hasMultimemWriter = false;
  /// Its size, as its first op has it.
  int bytes = 0;

  const Contention &getContention() const { return contention; }
  bool hasDmaInFlight() const { return !dmasInFlight.empty(); }
  const std::set<ClusterNumber> &getWriters() const { return writers; }

private:
  struct Write {
    Event event;
    Place place;
    MgpuiScope scope;
    /// The widest scope in which it released.
    MgpuiScope reach;
  };

  /// An addition that no wait has needed yet. Additions commute, so it can
  /// still count as having come after any that is not ordered after it.
  struct Signal {
    Write write;
    int64_t weight;
    History past;
    Releases releases, scFences;
    uint32_t turn = 0;
  };

  /// A thread's release of the element serves its later writes of it, and its
  /// acquire serves its earlier reads (GL1).
  struct User {
    ByScope released, seen;
  };

  User &getUser(const Party &party);
  /// Whether an op could trade places with an update that commutes, and nothing
  /// would differ. Their order in this run then says nothing.
  enum Mobility : uint8_t { Fixed, Commutes };
  void addScFences(const Party &party, MgpuiScope scope, Mobility mobility);
  Signal release(const Party &party, Semantics semantics, Mobility mobility);
  void acquire(const Party &party, Semantics semantics,
               Mobility mobility = Fixed);
  void append(const Party &party, Semantics semantics, int64_t weight,
              Mobility mobility = Fixed);
  void settle(std::list<Signal>::iterator signal);
  void settleAll();
  std::list<Signal>::iterator chooseSignal(const Party &party);

  Releases releases;
  /// The `sc` fences that precede an access to the element, and a fixed one.
  Releases scFences, scFencesOfFixed;
  /// Those of lanes that precede a write in the release sequence.
  Releases scFencesOfWriters;
  std::list<Signal> pending;
  int64_t pendingWeight = 0;
  uint32_t writes = 0;
  /// Whether each pending signal follows the one before it.
  bool isPendingAChain = true;
  bool startedUnwritten = false;
  /// Only if it did.
  std::vector<Moment> firstWrites;
  History dmasInFlight;
  Contention contention;
  std::set<ClusterNumber> writers;
  std::map<std::pair<ClusterNumber, const FenceState *>, User> users;

  // These explain races.
  History pastOfSettled, pastOfAll;
  std::optional<Write> weakest, latest;
  std::vector<Change> changes;
};

/// The flags of one memory, by address.
class FlagTable {
public:
  Flag &operator[](int64_t address) { return flags[address]; }

  bool empty() const { return flags.empty(); }
  bool hasAnyIn(int64_t address, int64_t bytes) const {
    auto first = flags.lower_bound(address);
    return first != flags.end() && first->first < address + bytes;
  }

  /// A write ends the release sequences in its bytes, but an atomic one not
  /// those of its own size.
  void erase(const Footprint &bytes, int atomicBytes);

  bool hasDmaInFlight() const {
    return std::ranges::any_of(
        flags, [](const auto &entry) { return entry.second.hasDmaInFlight(); });
  }

private:
  std::map<int64_t, Flag> flags;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_FLAGCHECKER_H
