//===- FlagChecker.h - What atomics and semaphores order --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_FLAGCHECKER_H
#define MGPU_LIB_RUNTIME_CHECKER_FLAGCHECKER_H

#include "Checker/Components.h"
#include "Checker/Releases.h"
#include "Memory/RegionMap.h"

#include <list>
#include <optional>
#include <span>

namespace mgpu::rt {

/// What ties a thread's fences to its atomics. A fence of one thread does
/// nothing for an atomic of another.
struct FenceState {
  /// What its fences have released, for later writes to carry.
  ByScope released, releasedBySc;
  /// What its atomics have met, for later fences to acquire.
  ByScope unacquired, unacquiredBySc;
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
};

void runFence(const Party &party, Semantics semantics);

/// The release sequence of one element (GL2).
class Flag {
public:
  void read(const Party &party, Semantics semantics);
  /// An update passes on what the element had. A store does not.
  void write(const Party &party, Semantics semantics, bool isUpdate);

  /// Adds `weight` to a semaphore. `dma` is the work that has finished once all
  /// of that has arrived.
  void signal(const Party &party, MgpuiScope scope, int64_t weight,
              std::span<const Stamp> dma = {});
  /// Passes a wait that found `surplus` more in the semaphore than it needs.
  void await(const Party &party, MgpuiScope scope, int64_t surplus);

  /// Whether some wait could have passed on other signals than it did.
  bool dependsOnTiming = false;

private:
  struct Write {
    Event event;
    Place place;
    MgpuiScope scope;
    /// The widest scope in which it released.
    MgpuiScope reach;
  };

  /// A signal that no wait has needed yet. Signals commute, so it can still
  /// count as having come after any that is not ordered after it.
  struct Signal {
    Write write;
    int64_t weight;
    History past;
    Releases releases;
  };

  /// A thread's release of the element serves its later writes of it, and its
  /// acquire serves its earlier reads (GL1).
  struct User {
    ByScope released, seen;
  };

  User &getUser(const Party &party);
  Signal release(const Party &party, Semantics semantics);
  void acquire(const Party &party, Semantics semantics);
  void settle(std::list<Signal>::iterator signal);
  void settleAll();
  std::list<Signal>::iterator chooseSignal(const Party &party);

  Releases releases;
  /// The `sc` fences that precede an access to the element.
  Releases scFences;
  std::list<Signal> pending;
  int64_t pendingWeight = 0;
  History dmasInFlight;
  std::optional<std::pair<ClusterNumber, Stamp>> lastWait;
  std::map<std::pair<ClusterNumber, const FenceState *>, User> users;

  // These explain races.
  History pastOfSettled, pastOfAll;
  std::optional<Write> weakest, latest;
};

/// The flags of one memory, by address.
class FlagTable {
public:
  Flag &operator[](int64_t address) { return flags[address]; }

  /// A plain write ends the release sequences in its bytes.
  void erase(const Footprint &bytes);

private:
  std::map<int64_t, Flag> flags;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_FLAGCHECKER_H
