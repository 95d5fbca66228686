//===- CrossChecker.cpp - Checks clusters that communicate ----------------===//

#include "Check/CrossChecker.h"

#include "Support/Text.h"

#include <utility>

using namespace mgpu::rt;

bool CrossChecker::Cell::isWritten() const {
  return write || std::ranges::any_of(others, [](const AccessList &list) {
           return list.front().effect != Effect::Read;
         });
}

const Access *CrossChecker::Cell::findWitness(
    const Access &earlier,
    const std::function<bool(const Access &)> &isPast) const {
  for (const AccessList &list : others) {
    if (!list.front().observes)
      continue;
    const Access *found = list.find([&](const Access &read) {
      return read.serial <= earlier.serial ||
             (hasObserved(read, earlier) && isPast(read));
    });
    if (found && found->serial > earlier.serial)
      return found;
  }
  return nullptr;
}

/// Returns whether one list may hold both. An access of another cluster then
/// conflicts with both or with neither.
static bool areAlike(const Access &first, const Access &second) {
  return first.event.site == second.event.site &&
         first.event.agent.device == second.event.agent.device &&
         first.engine == second.engine && areOfOneKind(first, second);
}

struct CrossChecker::Visit {
  const Timeline &timeline;
  std::shared_ptr<const Access> shared;
  const Access &access = *shared;
  Conflicts conflicts = {};
  Footprint unwritten = {};

  void operator()(const Span &bytes, Cell &cell) {
    if (!cell.isWritten())
      unwritten.push_back(bytes);
    if (access.changesNothing && cell.write &&
        cell.write.front().cluster == access.cluster) {
      if (cell.displaced)
        check(*cell.displaced, bytes);
      for (const AccessList &list : cell.others)
        if (list && list.front().effect != Effect::Read)
          check(list, cell, bytes);
      cell.write.push(shared);
      return;
    }
    check(cell, bytes);
    if (access.effect == Effect::Write && !access.isStrong()) {
      Cell before = std::exchange(cell, {});
      before.displaced = nullptr;
      if (access.isLaneStore() && (before.write || !before.others.empty()))
        cell.displaced = std::make_shared<const Cell>(std::move(before));
      cell.write.push(shared);
      return;
    }
    auto alike = std::ranges::find_if(cell.others, [&](const AccessList &list) {
      return areAlike(list.front(), access);
    });
    AccessList &list =
        alike == cell.others.end() ? cell.others.emplace_back() : *alike;
    while (list && vouchesFor(list.front()))
      list.pop();
    list.push(shared);
  }

  bool isAfter(const Access &earlier, Order order) const {
    return earlier.cluster == access.cluster
               ? timeline.isAfter(earlier.event.stamp, order)
               : timeline.getHistory().covers(earlier.cluster,
                                              earlier.event.stamp, order);
  }

  bool vouchesFor(const Access &earlier) const {
    // A later atomic of narrow scope may be exempt from a race with just one.
    if (access.isStrong() && getCommonScope(access, earlier) != MgpuiScopeBlock)
      return false;
    return isAfter(earlier, Visible) || hasObserved(access, earlier);
  }

  void check(const Cell &cell, const Span &bytes) {
    auto isFollowed = [&](const Access &store) {
      return store.isLaneStore() &&
             !timeline.followsOnlyByWarpOp(store.cluster, store.event.stamp) &&
             !judgeOrder(store, access, timeline,
                         [&](Order order) { return isAfter(store, order); });
    };
    if (access.effect != Effect::Read || !cell.write.find(isFollowed))
      check(cell.write, cell, bytes);
    for (const AccessList &list : cell.others)
      check(list, cell, bytes);
  }

  void check(const AccessList &list, const Cell &cell, const Span &bytes) {
    if (!list)
      return;
    Access foreign = list.front();
    foreign.cluster = -1;
    bool canRace = conflict(foreign, access);
    std::optional<Check> caveat =
        canRace ? std::nullopt : findAtomicsCaveat(foreign, access);
    if (!canRace && !caveat)
      return;
    const Access *witness = nullptr;
    auto follows = [&](const Access &earlier, Order order) {
      if (isAfter(earlier, order))
        return true;
      if (earlier.isStrong() && !(witness && hasObserved(*witness, earlier)))
        witness = cell.findWitness(earlier, [&](const Access &read) {
          return isAfter(read, Visible);
        });
      return earlier.isStrong() && witness && isAfter(*witness, order);
    };
    list.find([&](const Access &earlier) {
      std::optional<Check> check;
      if (earlier.cluster != access.cluster)
        check = judgeOrder(earlier, access, timeline, [&](Order order) {
          return follows(earlier, order);
        });
      // The newest of such atomics has been judged against the others.
      if (caveat) {
        if (check && check != Check::AsyncAcrossBlocks)
          conflicts.add(*caveat, earlier, bytes);
        return true;
      }
      if (!check &&
          timeline.followsOnlyByWarpOp(earlier.cluster, earlier.event.stamp))
        check = Check::OrderedByWarpOp;
      if (!check && earlier.cluster != access.cluster &&
          mayHideWrites(earlier) && !isAfter(earlier, Visible))
        check = Check::RelaxedOrder;
      if (check)
        conflicts.add(*check, earlier, bytes);
      return check && getInfo(*check).severity == Severity::Error;
    });
  }
};

Footprint CrossChecker::access(const Timeline &timeline,
                               const Components &components, Access access,
                               const Footprint &bytes, FindingLog &log) {
  access.serial = ++accesses;
  if (access.owner != noDevice && access.owner != access.event.agent.device &&
      !bytes.empty())
    noteVisit(timeline, access, bytes, log);
  if (!access.buffer->writable)
    return bytes;
  Visit visit{timeline, std::make_shared<Access>(access)};
  RegionMap<Cell> &shadow = shadows[access.buffer->number];
  for (const Span &span : bytes)
    shadow.update(span, std::ref(visit));
  visit.conflicts.reportAcross(access, timeline, components, firstOfLaunch,
                               log);
  return std::move(visit.unwritten);
}

void CrossChecker::noteVisit(const Timeline &timeline, const Access &access,
                             const Footprint &bytes, FindingLog &log) {
  DeviceState &owner = devices[access.owner];
  owner.visits[{access.cluster, access.event.stamp.component,
                access.event.site}] = {access, bytes};
  if (!isStaggered || access.isStrong() ||
      std::ranges::any_of(owner.clusters, [&](ClusterNumber cluster) {
        return timeline.getHistory().knowsAnyOf(cluster);
      }))
    return;
  log.report({Check::DeviceLifetime, access.event.site, access.event.site,
              access.buffer->number},
             [&](Finding &finding) {
               finding.message = concat(
                   describeAccess(access, bytes), " may come before device ",
                   access.owner, " has started the kernel");
               finding.fix = "first wait on a semaphore that the other device "
                             "signals when it starts";
             });
}

void CrossChecker::startLaunch(ClusterNumber first, int count, bool staggered) {
  firstOfLaunch = first;
  isStaggered = staggered;
  devices.assign(count, {});
}

void CrossChecker::noteStart(int device, ClusterNumber cluster) {
  if (isStaggered)
    devices[device].clusters.push_back(cluster);
}

void CrossChecker::noteExit(int device, ClusterNumber cluster,
                            const Clock &allAgents) {
  if (devices.size() > 1)
    devices[device].atExit.join(allAgents.toHistory(cluster));
}

bool CrossChecker::wasObserved(const Access &write, const Footprint &bytes,
                               const History &by) const {
  auto shadow = shadows.find(write.buffer->number);
  if (!write.isStrong() || isAsync(write.engine) || shadow == shadows.end())
    return false;
  auto isPast = [&](const Access &access) {
    return by.covers(access.cluster, access.event.stamp, Visible);
  };
  bool observed = true;
  for (const Span &span : bytes)
    shadow->second.visit(span, [&](const Span &, const Cell &cell) {
      // A later plain write has been checked against it.
      bool isOverwritten = cell.write &&
                           cell.write.front().serial > write.serial &&
                           isPast(cell.write.front());
      observed &= isOverwritten || cell.findWitness(write, isPast);
    });
  return observed;
}

void CrossChecker::checkExit(FindingLog &log) const {
  for (const DeviceState &owner : devices) {
    for (const auto &visit : owner.visits) {
      const Access &access = visit.second.first;
      auto isOver = [&](const Stamp &stamp) {
        return owner.atExit.covers(access.cluster, stamp, Visible);
      };
      if (isOver(access.event.stamp) ||
          wasObserved(access, visit.second.second, owner.atExit))
        continue;
      log.report({Check::DeviceLifetime, access.event.site, noSite,
                  access.buffer->number},
                 [&](Finding &finding) {
                   finding.message =
                       concat(describeAccess(access, visit.second.second),
                              " may come after the kernel has ended on device ",
                              access.owner);
                   if (access.engine == Engine::Dma)
                     finding.fix = "that device must wait for the DMA's bytes";
                   else if (isAsync(access.engine) && isOver(access.start))
                     finding.fix = "wait for the copy to finish, and not only "
                                   "to read its source, before the signal";
                   else
                     finding.fix = "before it exits, that device must wait for "
                                   "a signal, in scope 'system', that is this "
                                   "access or follows it";
                 });
    }
  }
}

void CrossChecker::markWritten(Buffer &buffer) const {
  if (auto shadow = shadows.find(buffer.number); shadow != shadows.end())
    shadow->second.visitAll([&](const Span &span, const Cell &cell) {
      if (cell.isWritten())
        buffer.markWritten(span);
    });
}
