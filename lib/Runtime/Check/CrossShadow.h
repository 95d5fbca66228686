//===- CrossShadow.h - The shadow of work that overlaps ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CROSSSHADOW_H
#define MGPU_LIB_RUNTIME_CHECK_CROSSSHADOW_H

#include "Check/AccessSets.h"
#include "Check/Moment.h"
#include "Check/Shadow.h"
#include "Check/ShadowLedger.h"
#include "Support/OpenChoices.h"

#include <map>
#include <set>

namespace mgpu::rt {

/// One piece of work on a stream, or a stretch of host code.
struct StreamTurn {
  /// Returns all that follows it will know. Host code then starts a new
  /// stretch.
  Clock end();

  Clock past;
  /// Absent for host code until it needs one.
  std::optional<Stamp> stamp = {};
  /// That of the host code which submitted it.
  Stamp submitted = {};
  /// The first place to look for its stamp.
  Component likelyChain = 0;
};

/// The numbers of one launch's clusters, and its place among the streams.
struct LaunchSpan {
  bool contains(ClusterNumber cluster) const {
    return cluster >= first && cluster < end;
  }

  ClusterNumber first, end;
  /// Absent if no stream can overlap with it.
  std::optional<Stamp> stamp;
  /// As in its turn.
  Stamp submitted = {};
};

/// Where the checks of global memory send what they find.
struct Verdicts {
  FindingLog &findings;
  OpenChoices &choices;
};

/// Has the accesses to global memory of clusters that communicate, as they
/// happen. Those of any other work that overlaps count as one event each.
class CrossShadow {
public:
  explicit CrossShadow(Budget &budget) : ledger(budget) {}

  /// Returns nothing if the numbers have run out. `turn` may be null.
  std::optional<LaunchSpan> addLaunch(int64_t clusters, const StreamTurn *turn);

  /// These two ask whether a launch that may run beside `turn` has started, and
  /// whether one of `clusters` belongs to such a launch.
  bool hasLaunchBeside(const StreamTurn &turn) const;
  bool isAnyBeside(const std::set<ClusterNumber> &clusters,
                   const StreamTurn &turn) const;
  /// Makes the clusters of the launches that `past` covers complete in it, as
  /// far as their numbers have no gap.
  void completeLaunches(Clock &past) const;

  /// Judges an agent's access against all but those of its own cluster, and
  /// sets its `serial`.
  void access(const Timeline &timeline, const Components &components,
              const LaunchSpan &launch, Access &access, const Footprint &bytes,
              Verdicts verdicts);

  /// Judges an access that lasts for all of `turn`. It is entered if that has a
  /// stamp.
  void access(const StreamTurn &turn, Access access, const Span &bytes,
              Verdicts verdicts);

  /// Returns whether `by` follows an access that has seen or replaced `write`.
  bool wasObserved(const Access &write, const Footprint &bytes,
                   const History &by) const;

  /// Set once host code may have synchronised with a running kernel, which is
  /// not followed. Its accesses then count as ordered.
  bool trustsHost = false;

private:
  template <typename Ordering>
  struct StreamVisit;
  struct AgentVisit;
  struct TurnVisit;

  const LaunchSpan &getLaunch(ClusterNumber cluster) const;
  /// Returns the stamp of the work that `access` belongs to, if it has one.
  std::optional<Stamp> findWork(const Access &access) const;

  std::map<int64_t, RegionMap<ShadowCell<ManyAccesses>>> shadows;
  ShadowLedger ledger;
  /// In the order of their numbers.
  std::vector<LaunchSpan> launches;
  /// The last of those in each chain.
  std::map<Component, Stamp> lastLaunches;
  uint64_t accesses = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CROSSSHADOW_H
