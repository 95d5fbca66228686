//===- CrossShadow.cpp - The shadow of work that overlaps -----------------===//

#include "Check/CrossShadow.h"

#include "Check/StreamRaces.h"

using namespace mgpu::rt;

Clock StreamTurn::end() {
  if (std::optional<Stamp> own = std::exchange(stamp, {})) {
    past.raise(*own, Executed);
    past.raise(*own, Visible);
  }
  return past;
}

std::optional<LaunchSpan> CrossShadow::addLaunch(int64_t clusters,
                                                 const StreamTurn *turn) {
  ClusterNumber first = launches.empty() ? 0 : launches.back().end;
  if (clusters >= clusterOfStreams - first)
    return std::nullopt;
  LaunchSpan &added = launches.emplace_back(
      first, static_cast<ClusterNumber>(first + clusters));
  if (turn && turn->stamp) {
    added.stamp = lastLaunches[turn->stamp->component] = *turn->stamp;
    added.submitted = turn->submitted;
  }
  return added;
}

/// Returns the launches that have a cluster from `first` on.
static std::span<const LaunchSpan>
takeFrom(std::span<const LaunchSpan> launches, ClusterNumber first) {
  return {std::ranges::upper_bound(launches, first, {}, &LaunchSpan::end),
          launches.end()};
}

const LaunchSpan &CrossShadow::getLaunch(ClusterNumber cluster) const {
  return takeFrom(launches, cluster).front();
}

static bool isBeside(const std::optional<Stamp> &work, const StreamTurn &turn) {
  return work && work != turn.stamp && !turn.past.covers(*work, Visible);
}

bool CrossShadow::hasLaunchBeside(const StreamTurn &turn) const {
  return std::ranges::any_of(lastLaunches, [&](const auto &last) {
    return isBeside(last.second, turn);
  });
}

bool CrossShadow::isAnyBeside(const std::set<ClusterNumber> &clusters,
                              const StreamTurn &turn) const {
  auto next = clusters.lower_bound(turn.past.history.completedBelow);
  while (next != clusters.end()) {
    const LaunchSpan &launch = getLaunch(*next);
    if (isBeside(launch.stamp, turn))
      return true;
    next = clusters.lower_bound(launch.end);
  }
  return false;
}

void CrossShadow::completeLaunches(Clock &past) const {
  ClusterNumber &completed = past.history.completedBelow;
  for (const LaunchSpan &launch : takeFrom(launches, completed)) {
    if (!launch.stamp || !past.covers(*launch.stamp, Visible))
      return;
    completed = launch.end;
  }
}

std::optional<Stamp> CrossShadow::findWork(const Access &access) const {
  return access.cluster == clusterOfStreams ? access.event.stamp
                                            : getLaunch(access.cluster).stamp;
}

/// Adds the order of streams to that of clusters. `Ordering` has
/// `isAfterWork(stamp, order)` and `isOwn(access)`.
template <typename Ordering>
struct CrossShadow::StreamVisit {
  /// Whether `earlier` is of other work on a stream, or of host code.
  bool isForeign(const Access &earlier) const {
    return !self().isOwn(earlier) && shadow.findWork(earlier);
  }

  bool isOver(const Access &earlier, Order order = Visible) const {
    std::optional<Stamp> work =
        self().isOwn(earlier) ? std::nullopt : shadow.findWork(earlier);
    return work &&
           (self().isAfterWork(*work, order) ||
            (shadow.trustsHost && (earlier.engine == Engine::Host ||
                                   self().access.engine == Engine::Host)));
  }

  /// Returns what a race with other work amounts to.
  Check classify(const Access &earlier) const {
    // The driver is done with pageable memory when the call returns.
    if ((earlier.engine == Engine::StagedCopy && followsSubmission(earlier)) ||
        isOver(earlier, Executed))
      return Check::PageableCopy;
    return self().access.engine == Engine::DeviceFree &&
                   followsSubmission(earlier)
               ? Check::FreeWaits
               : Check::StreamRace;
  }

  /// Whether `earlier` is of work that the driver is known to have been given.
  bool followsSubmission(const Access &earlier) const {
    return !isOfHost(earlier.engine) &&
           self().isAfterWork(earlier.cluster == clusterOfStreams
                                  ? earlier.start
                                  : shadow.getLaunch(earlier.cluster).submitted,
                              Visible);
  }

  /// Atomics without a flag leave a choice that no `Contention` sees.
  void findOpenOrder(const ShadowCell<ManyAccesses> &cell) {
    const Access &access = self().access;
    for (const AccessList &list : cell.others) {
      const Access &kind = list.front();
      if (kind.isStrong() && (kind.turn == 0 || access.turn == 0) &&
          (kind.effect != Effect::Read || access.effect != Effect::Read) &&
          (kind.family == 0 || kind.family != access.family))
        isOrderOpen = isOrderOpen || list.find([&](const Access &earlier) {
          return isForeign(earlier) && !isOver(earlier);
        });
    }
  }

  void conclude(Verdicts verdicts) const {
    reportStreamRaces(self().access, withStreams, verdicts.findings);
    if (isOrderOpen)
      verdicts.choices.add(self().access.event.site, Reach::None, [] {
        return "this atomic can come before or after those of another stream, "
               "which it does not commute with";
      });
  }

  const Ordering &self() const { return static_cast<const Ordering &>(*this); }

  const CrossShadow &shadow;
  Conflicts withStreams;
  bool isOrderOpen = false;

private:
  friend Ordering;
  explicit StreamVisit(const CrossShadow &shadow) : shadow(shadow) {}
};

struct CrossShadow::AgentVisit : Visit<AgentVisit, ManyAccesses>,
                                 StreamVisit<AgentVisit> {
  AgentVisit(const CrossShadow &shadow, const Timeline &timeline,
             const LaunchSpan &launch, std::shared_ptr<const Access> shared)
      : Visit(*shared), StreamVisit(shadow), timeline(timeline), launch(launch),
        shared(std::move(shared)) {}

  bool isOwn(const Access &earlier) const {
    return launch.contains(earlier.cluster);
  }
  bool isAfterWork(const Stamp &work, Order order) const {
    return timeline.getHistory().covers(clusterOfStreams, work, order);
  }
  bool isAfter(const Access &earlier, Order order) const {
    return earlier.cluster != clusterOfStreams &&
           Viewpoint{&timeline, access.cluster}.isAfter(
               {earlier.cluster, earlier.event.stamp}, order);
  }
  bool ignores(const Access &earlier) const {
    return earlier.cluster == access.cluster || isOver(earlier);
  }
  bool isFencedForMap(const Access &earlier) const {
    return timeline.fencedForMap.covers(earlier.cluster, earlier.event.stamp,
                                        Visible);
  }
  bool followsOnlyByWarpOp(const Access &earlier) const {
    return timeline.followsOnlyByWarpOp(earlier.cluster, earlier.event.stamp);
  }
  /// Its cluster's shadow has said that it is a replica there.
  bool replicates(const Cell &cell) const {
    return cell.write && cell.write.cluster == access.cluster;
  }

  void keep(const Span &, Cell &cell) {
    if (launch.stamp && access.isStrong())
      findOpenOrder(cell);
    cell.others.add(shared, [&](const Access &earlier) {
      if (isOver(earlier))
        return true;
      // A later atomic of narrow scope may be exempt from a race with just one,
      // and a read may follow just one replica.
      return !access.isLaneStore() &&
             (!access.isStrong() ||
              getCommonScope(access, earlier) == MgpuiScopeBlock) &&
             (isAfter(earlier, Visible) || hasObserved(access, earlier));
    });
  }

  void add(Check check, const Access &earlier, const Span &bytes) {
    if (check == Check::Race && isForeign(earlier))
      withStreams.add(classify(earlier), earlier, bytes);
    else
      conflicts.add(check, earlier, bytes);
  }

  const Timeline &timeline;
  const LaunchSpan &launch;
  std::shared_ptr<const Access> shared;
};

void CrossShadow::access(const Timeline &timeline, const Components &components,
                         const LaunchSpan &launch, Access &access,
                         const Footprint &bytes, Verdicts verdicts) {
  access.serial = ++accesses;
  AgentVisit visit(*this, timeline, launch, std::make_shared<Access>(access));
  auto &shadow = shadows[access.buffer->number];
  for (const Span &span : bytes)
    shadow.update(span, std::ref(visit));
  ledger.noteUpdate(visit.cells, shadows);
  visit.conflicts.reportAcross(access, timeline, components, launch.first,
                               verdicts.findings);
  visit.conclude(verdicts);
}

struct CrossShadow::TurnVisit : Visit<TurnVisit, ManyAccesses>,
                                StreamVisit<TurnVisit> {
  TurnVisit(const CrossShadow &shadow, const StreamTurn &turn,
            const Access &access)
      : Visit(access), StreamVisit(shadow), turn(turn) {}

  bool isOwn(const Access &earlier) const {
    return earlier.cluster == clusterOfStreams &&
           earlier.event.stamp == turn.stamp;
  }
  bool isAfterWork(const Stamp &work, Order order) const {
    return turn.past.covers(work, order);
  }
  /// A kernel that it follows may have acquired from one that it does not.
  bool isAfter(const Access &earlier, Order) const {
    return earlier.cluster != clusterOfStreams &&
           turn.past.history.covers(earlier.cluster, earlier.event.stamp,
                                    Visible);
  }
  bool ignores(const Access &earlier) const {
    return isOwn(earlier) || isOver(earlier) || isAfter(earlier, Visible);
  }
  static bool mayGetReplicas() { return false; }

  void keep(const Span &, Cell &cell) {
    if (access.isStrong())
      findOpenOrder(cell);
    if (!shared)
      shared = std::make_shared<Access>(access);
    cell.others.add(shared,
                    [&](const Access &earlier) { return ignores(earlier); });
  }

  void add(Check check, const Access &earlier, const Span &bytes) {
    // The rules of proxies end with a kernel.
    if (check == Check::Race)
      withStreams.add(classify(earlier), earlier, bytes);
    else if (!conflict(earlier, access))
      conflicts.add(check, earlier, bytes);
  }

  const StreamTurn &turn;
  std::shared_ptr<const Access> shared;
};

void CrossShadow::access(const StreamTurn &turn, Access access,
                         const Span &bytes, Verdicts verdicts) {
  access.cluster = clusterOfStreams;
  access.event.stamp = turn.stamp.value_or(Stamp());
  access.start = turn.submitted;
  TurnVisit visit(*this, turn, access);
  if (turn.stamp) {
    shadows[access.buffer->number].update(bytes, std::ref(visit));
    ledger.noteUpdate(visit.cells, shadows);
  } else if (auto found = shadows.find(access.buffer->number);
             found != shadows.end()) {
    found->second.visit(bytes, [&](const Span &part, const auto &cell) {
      visit.check(part, cell);
    });
  }
  visit.conflicts.reportBetweenBlocks(access, verdicts.findings);
  visit.conclude(verdicts);
}

bool CrossShadow::wasObserved(const Access &write, const Footprint &bytes,
                              const History &by) const {
  auto shadow = shadows.find(write.buffer->number);
  if (!write.isStrong() || isAsync(write.engine) || shadow == shadows.end())
    return false;
  auto isPast = [&](const Access &access) {
    return by.covers(access.cluster, access.event.stamp, Visible);
  };
  bool observed = true;
  for (const Span &span : bytes)
    shadow->second.visit(span, [&](const Span &, const auto &cell) {
      // A later plain write has been checked against it.
      bool isOverwritten =
          cell.write && cell.write.serial > write.serial && isPast(cell.write);
      observed &= isOverwritten ||
                  cell.others.findStandIn(write, [&](const Access &read) {
                    return hasObserved(read, write) && isPast(read);
                  });
    });
  return observed;
}
