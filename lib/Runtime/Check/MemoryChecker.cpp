//===- MemoryChecker.cpp - Checks one cluster's accesses ------------------===//

#include "Check/MemoryChecker.h"

#include "Check/ClusterVisit.h"
#include "Memory/Footprint.h"
#include "Support/Text.h"

#include <utility>

using namespace mgpu::rt;

void mgpu::rt::reportUnwritten(FindingLog &log, Site site,
                               const std::string &reader, const Buffer &buffer,
                               const Footprint &bytes) {
  log.report({Check::UnwrittenRead, site, noSite, buffer.number},
             [&](Finding &finding) {
               finding.message =
                   concat(reader, " takes ", describeElements(buffer, bytes),
                          ", which nothing has written");
             });
}

/// The readers of a ring's slot would split it again in the next round, so this
/// many parts of shared memory are not merged.
static constexpr int64_t usualParts = 16;

Shadow &MemoryChecker::getShadow(const Access &access) {
  if (access.buffer->space == Space::Global)
    return global[access.buffer->number];
  if (access.buffer->space == Space::Tensor)
    return tensor.try_emplace(access.rank, tmemLaneBytes).first->second;
  // One MMA of thread code takes only 32 bytes of each swizzled row.
  if (components.hasLanes())
    return shared.try_emplace(access.rank, Sweep::pitch).first->second;
  return shared[access.rank];
}

/// Calls `use` on enough of the makers' timelines to stand for all.
template <typename Use>
static void forEachMaker(const MemoryChecker::Makers &makers, const Use &use) {
  if (makers.lanes == 0)
    return use(makers.warp);
  // Of lanes that are alike, one may have made an earlier access itself. So two
  // stand for them.
  const Timeline *previous = nullptr;
  int alike = 0;
  makers.warp.forEachPart(makers.lanes, [&](const Timeline &part) {
    alike = previous && part.isLike(*previous) ? alike + 1 : 0;
    previous = &part;
    if (alike < 2)
      use(part);
  });
}

bool MemoryChecker::admits(const Access &whole, const ClusterCell &cell,
                           Makers makers, const Bundle::Step *step) {
  const Access &write = cell.write;
  bool reads = whole.effect == Effect::Read;
  if (reads &&
      (write.buffer != whole.buffer || write.engine == Engine::BarrierInval))
    return false;
  const LiveAllocations none;
  Access own = whole;
  own.serial = accesses + 1;
  bool isClear = true, mayBeReplica = false;
  // The bundles of reads that its own warp has left here.
  boost::container::small_vector<const Access *, 8> followed;
  for (const Access &other : cell.others)
    if (reads && other.bundle &&
        other.event.agent.sharesWarpWith(own.event.agent))
      followed.push_back(&other);
  size_t ownBundles = followed.size();
  forEachMaker(makers, [&](const Timeline &maker) {
    ClusterVisit visit(maker, own, none, components);
    visit.isTrial = true;
    visit.step = step;
    visit.check({}, cell);
    isClear &= visit.findings == 0;
    mayBeReplica |= !reads && makers.lanes != 0 && visit.takesReplicas(cell);
    followed.erase(std::remove_if(followed.begin(), followed.end(),
                                  [&](const Access *other) {
                                    return !visit.followsAll(*other);
                                  }),
                   followed.end());
  });
  // Lanes that go one by one keep only a read each.
  constexpr size_t mostOwnBundles = 8;
  if (!isClear || ownBundles - followed.size() >= mostOwnBundles)
    return false;
  for (const Access *other : followed)
    if (std::ranges::count(openSweep.vouched, other->serial) == 0)
      openSweep.vouched.push_back(other->serial);
  if (!mayBeReplica || !step)
    return !mayBeReplica;
  bool hasSite = write.bundle
                     ? std::ranges::count(write.bundle->steps, step->site,
                                          &Bundle::Step::site) > 0
                     : write.event.site == step->site;
  return !hasSite || !(*makers.leavesAnyUnchanged)();
}

bool MemoryChecker::clear(const Access &whole, const Bundle::Step &step,
                          const StepBytes &bytes, Makers makers) {
  const ClusterCell *&cleared = clearedCells[whole.effect == Effect::Write];
  while (std::optional<int64_t> address =
             openSweep.findUncleared(bytes, whole.effect)) {
    auto [cell, area] = getShadow(whole).find(*address);
    if (&cell == cleared || admits(whole, cell, makers, nullptr)) {
      cleared = &cell;
      openSweep.clearNear(*address, area, whole.effect);
    } else if (admits(whole, cell, makers, &step)) {
      openSweep.clearOnly(bytes, area, whole.effect);
    } else {
      return false;
    }
  }
  return true;
}

bool MemoryChecker::sweep(const Access &whole, const Bundle::Step &step,
                          Makers makers) {
  StepBytes bytes(step);
  Sweep::Fit fit = openSweep.findFit(whole, step, bytes);
  if (fit == Sweep::NeedsNewSweep)
    enterSweep();
  if ((fit == Sweep::Fits || clear(whole, step, bytes, makers)) &&
      openSweep.add(whole, step, bytes))
    return true;
  enterSweep();
  return false;
}

void MemoryChecker::enterSweep() {
  int64_t cells = 0;
  for (Effect effect : {Effect::Read, Effect::Write}) {
    Access record = openSweep.getRecord(effect);
    if (!record)
      continue;
    record.serial = ++accesses;
    record.start = record.event.stamp;
    auto isSuperseded = [&](const Access &earlier) {
      return earlier.bundle &&
             (std::ranges::count(openSweep.vouched, earlier.serial) > 0 ||
              (earlier.event.stamp.component == record.event.stamp.component &&
               earlier.bundle->isLike(*record.bundle)));
    };
    auto enter = [&](const Span &, ClusterCell &cell) {
      ++cells;
      if (effect == Effect::Write)
        return cell.overwrite(record, /*mayGetReplicas=*/record.isLaneStore());
      std::erase_if(cell.others, isSuperseded);
      cell.others.push_back(record);
    };
    for (const Span &span : openSweep.getFootprint(effect))
      getShadow(record).update(span, enter, usualParts);
  }
  openSweep.reset();
  clearedCells = {};
  ledger.noteUpdate(cells, shared, tensor, global);
}

void MemoryChecker::probe(const Timeline &timeline, const Access &access,
                          const Footprint &bytes) {
  const LiveAllocations none;
  ClusterVisit visit(timeline, access, none, components);
  for (const Span &span : bytes)
    getShadow(access).visit(span,
                            [&](const Span &part, const ClusterCell &cell) {
                              visit.check(part, cell);
                            });
  visit.conflicts.report(access, timeline, components, log);
}

Footprint MemoryChecker::access(const Timeline &timeline, Access access,
                                const Footprint &bytes,
                                const LiveAllocations &live) {
  const Buffer &buffer = *access.buffer;
  if (buffer.space == Space::Shared)
    endSweep();
  access.serial = ++accesses;
  access.start = timeline.now().stamp;
  if (access.isRemote && buffer.space == Space::Shared &&
      !isAsync(access.engine))
    components.addMirror(access.start.component, access.rank);
  bool isGlobal = buffer.space == Space::Global;
  Footprint unwritten;
  bool isWritable = !isGlobal || writable.contains(buffer);
  if (!isWritable) {
    unwritten = bytes;
  } else {
    Shadow &shadow = getShadow(access);
    ClusterVisit visit(timeline, access, live, components);
    auto enter = [&](const Span &part, ClusterCell &cell) {
      // A replica takes the same bytes as one lane of the first store.
      if (Access &write = cell.write; access.changesNothing && write.bundle) {
        std::vector parts = write.bundle->findParts(write.event, part);
        if (parts.size() == 1 && parts.front().event.site == access.event.site)
          write = write.ofPart(parts.front().event);
      }
      if (access.isEcho)
        visit.addEcho(cell);
      else
        visit(part, cell);
    };
    if (isCopyOrShift(access.engine) && access.effect == Effect::Write)
      for (const Span &span : bytes)
        shadow.visit(span, [&](const Span &, const ClusterCell &cell) {
          visit.findSpentCopy(cell);
        });
    for (const Span &span : bytes)
      shadow.update(span, enter, isGlobal ? 0 : usualParts);
    visit.conflicts.report(access, timeline, components, log);
    ledger.noteUpdate(visit.cells, shared, tensor, global);
    unwritten = std::move(visit.unwritten);
    access.changesNothing = visit.isReplica;
  }
  if (isGlobal) {
    WrittenBytes &written = Allocation::of(buffer).written;
    unwritten = written.findUnwritten(unwritten);
    if (others && !access.isEcho)
      others->access(timeline, components, access, bytes, isWritable,
                     {log, choices});
    // Clusters that run in parallel do not see each other's writes.
    if (others && access.effect != Effect::Read)
      for (const Span &span : bytes)
        written.add(span);
  }
  if (!unwritten.empty() && !isAtomicStore(access))
    reportUnwritten(log, access.event.site,
                    concat(access.effect == Effect::Write &&
                                   access.engine != Engine::Tcgen05Shift
                               ? "accumulating MMA"
                               : describeAction(access),
                           " by ", access.event.agent),
                    buffer, unwritten);
  return unwritten;
}

void MemoryChecker::checkExit(int rank, const Clock &allAgents) {
  std::map<uint64_t, std::pair<Access, Footprint>> unfinished;
  endSweep();
  shared[rank].visitAll([&](const Span &bytes, const ClusterCell &cell) {
    forEachAccess(cell, [&](const Access &access) {
      auto isOver = [&](const Stamp &stamp) {
        return allAgents.covers(stamp, Executed);
      };
      if (!isAsync(access.engine) || access.isRemote ||
          isOver(access.event.stamp) ||
          isOver(components.standInFor(access.event.stamp, isOver)))
        return;
      unfinished[access.serial].first = access;
      unfinished[access.serial].second.push_back(bytes);
    });
  });
  for (const auto &entry : unfinished) {
    const Access &access = entry.second.first;
    // Only a store can still change a result.
    bool isStore = isBulkCopy(access.engine) && access.effect == Effect::Read;
    Check check =
        isStore ? Check::StoreOutlivesBlock : Check::WorkOutlivesBlock;
    log.report({check, access.event.site}, [&](Finding &finding) {
      finding.message = concat(
          describeAction(access), " of ",
          describeElements(*access.buffer, entry.second.second), " by ",
          access.event.agent, " may still be running when the block exits");
      if (const Completion *owner = components.getOwner(access.event.stamp))
        finding.fix = owner->diagnose(access.event).fix;
    });
  }
}
