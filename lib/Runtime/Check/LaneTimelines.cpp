//===- LaneTimelines.cpp - The timelines of a warp and its lanes ----------===//

#include "Check/Timeline.h"

#include <ranges>
#include <span>
#include <utility>

using namespace mgpu::rt;

void Timeline::addLanes(Timeline &all, LaneMask lanes) {
  all.whole = this;
  all.ownWarp = self;
  all.width = std::popcount(lanes);
  parts = {&all};
  memos = std::make_unique<Memos>();
  memos->lanes = lanes;
}

void Timeline::splitOff(Timeline &rest) {
  rest.whole = whole;
  rest.ownWarp = ownWarp;
  rest.width = getEnd() - rest.self;
  width -= rest.width;
  rest.getTimes() = getTimes();
  rest.clock = clock;
  rest.firm = firm;
  rest.atLastAfterFence = atLastAfterFence;
  rest.atLastClusterAcquire = atLastClusterAcquire;
  whole->parts.insert(std::ranges::find(whole->parts, this) + 1, &rest);
}

bool Timeline::canTakeIn(Timeline &next) {
  return getTimes() == next.getTimes() && !firm && !next.firm &&
         atLastAfterFence.isCopyOf(next.atLastAfterFence) &&
         atLastClusterAcquire.isCopyOf(next.atLastClusterAcquire);
}

void Timeline::takeIn(Timeline &next) {
  width += next.width;
  next.clock = {};
  whole->parts.erase(std::ranges::find(whole->parts, &next));
}

const Timeline &Timeline::getFirstOf(LaneMask lanes) const {
  return **std::ranges::find_if(
      parts, [&](const Timeline *part) { return part->getLanes() & lanes; });
}

void Timeline::releaseLane(Clock &target, bool relaxed) {
  Memos &memos = *whole->memos;
  Stamp last = now().ofLastLane().stamp;
  if (!clock.isCopyOf(memos.released) ||
      !target.covers(memos.release, relaxed ? Executed : Visible)) {
    target.join(clock, relaxed);
    // A cohort has few fellows to save, and sharing would cost it a copy.
    if (width == 1) {
      memos.released = clock;
      memos.release = last;
    }
  }
  if (!relaxed) {
    confirmOwnEvents();
    memos.releasers |= getLanes();
    if (whole->hasOpenRun() && memos.releasers == memos.lanes)
      whole->looseRuns.back().confirmed = last;
  }
  ++time;
  announce(target, relaxed);
}

Clock Timeline::getPastOfOthers() const {
  Clock past = clock;
  for (Order order : {Executed, Visible})
    past.raise(whole->getPast(), order);
  return past;
}

void Timeline::announce(Clock &target, bool relaxed) {
  auto add = [&](const Stamp &stamp, Order order) {
    if (stamp.time > 0 && !target.covers(stamp, order))
      target.raise(stamp, order);
  };
  add({self, width, stamped}, Executed);
  add(whole->getPast(), Executed);
  add({self, width, ownFences[Handed]}, Handed);
  if (relaxed)
    return;
  add({self, width, stamped}, Visible);
  add(whole->getPast(), Visible);
  for (Order order : {FencedGlobal, FencedShared, FencedCluster, FencedAlias})
    add({self, width, ownFences[order]}, order);
}

void Timeline::loosen(const Stamp &op, bool isShared) {
  constexpr size_t mostRuns = 8;
  Time from = std::max(std::exchange(loosenedUpTo, stamped),
                       isShared ? confirmedUpTo : 0);
  if (hasOpenRun()) {
    looseRuns.back().to = stamped;
  } else if (stamped > from) {
    if (looseRuns.size() == mostRuns) {
      looseRuns[1].from = looseRuns[0].from;
      looseRuns[1].op = looseRuns[0].op;
      looseRuns.erase(looseRuns.begin());
    }
    looseRuns.push_back({from, stamped, op});
  }
}

void Timeline::noteWarpAccess() {
  loosen(now().stamp, /*isShared=*/true);
  memos->releasers = 0;
  memos->fencers = {};
}

bool Timeline::noteProxyFence(FenceKind kind) {
  auto index = static_cast<size_t>(kind);
  Memos &shared = *whole->memos;
  auto cover = [&](Timeline &author) {
    for (const LooseRun &run : std::views::reverse(author.looseRuns)) {
      if (run.to <=
          std::max(author.sharedUpTo, author.fellowFences[index].getSettled()))
        break;
      if (followsOnlyByWarpOp({author.self, author.width, run.to}, &author))
        author.fellowFences[index].add(run.from, run.to, author.confirmedUpTo);
    }
  };
  for (Timeline *fellow : whole->parts)
    if (!isOnly(fellow))
      cover(*fellow);
  cover(*whole);
  fellowFences[index].noteOwnFence(time, confirmedUpTo);
  shared.fencers[index] |= getLanes();
  if (shared.fencers[index] == shared.lanes)
    whole->fellowFences[index].noteOwnFence(whole->time - 1,
                                            whole->confirmedUpTo);
  shared.hasLenderFenced[index] |= !isBorrowing;
  return !shared.hasLenderFenced[index];
}

bool Timeline::isKnownTo(LaneMask lanes) const {
  Stamp released = {self, width, std::min(confirmedUpTo, stamped)};
  return released.time <= loosenedUpTo ||
         std::ranges::all_of(whole->parts, [&](const Timeline *part) {
           return !(part->getLanes() & lanes) ||
                  part->isAfter(released, Visible);
         });
}

void Timeline::noteBorrowers(LaneMask lanes) {
  Clock all;
  const Clock *previous = &all;
  forEachPart(lanes, [&](const Timeline &part) {
    if (!part.clock.isCopyOf(*std::exchange(previous, &part.clock)))
      all.join(part.clock);
  });
  previous = nullptr;
  bool lacks = false;
  forEachPart(lanes, [&](Timeline &part) {
    if (!previous || !part.clock.isCopyOf(*previous)) {
      lacks = !all.history.empty() && !part.clock.history.isCopyOf(all.history);
      all.forEachAhead(part.clock, Visible, [&](const Stamp &known) {
        lacks |= known.component != self && !hasPart(known.component);
      });
    }
    previous = &part.clock;
    part.isBorrowing |= lacks;
    if (!part.firm)
      part.firm = part.clock;
  });
}

void Timeline::confirmOwnEvents() {
  // It takes a new event, which no op of the warp can have made known.
  if (hasOpenRun())
    looseRuns.back().confirmed = {sameLane, 1, now().stamp.time};
  confirmedUpTo = std::max(stamped, time - 1);
}

void Timeline::confirmArrival(LaneMask lanes) {
  confirmedUpTo = time;
  if (hasOpenRun())
    looseRuns.back().confirmed = now().stamp;
  forEachPart(lanes, [&](Timeline &part) {
    part.confirmedUpTo = part.stamped;
    if (part.hasOpenRun())
      part.looseRuns.back().confirmed = now().stamp;
  });
}

void Timeline::confirmWait(LaneMask lanes) {
  sharedUpTo = confirmedUpTo;
  forEachPart(lanes, [](Timeline &part) {
    part.sharedUpTo = part.confirmedUpTo;
    part.firm.reset();
    part.isBorrowing = false;
  });
}

Event Timeline::passWait() {
  // The lane that led the wait has made this time known to the others.
  time = std::max(time, stamped + 1);
  lastWait = time++;
  return {{self, width, lastWait}, agent, site, op};
}

bool Timeline::followsOnlyByWarpOp(const Stamp &stamp,
                                   const Timeline *author) const {
  if (author && author->memos && author->self == ownWarp)
    return stamp.time > author->sharedUpTo;
  if (isOnly(author))
    return false;
  auto isConfirmed = [&](Stamp by) {
    if (by.component == sameLane)
      by = {stamp.component, stamp.width, by.time};
    // A warp's arrival releases nothing to its own lanes.
    if (by.component == ownWarp)
      return stamp.time <= author->sharedUpTo;
    return isAfter(by, Visible) &&
           !(author->has(by.component) && followsOnlyByWarpOp(by, author));
  };
  for (const LooseRun &run :
       author ? std::span(author->looseRuns) : std::span<const LooseRun>())
    if (stamp.time > run.from && stamp.time <= run.to &&
        isAfter(run.op, Visible) &&
        !(run.confirmed && isConfirmed(*run.confirmed)))
      return true;
  // A warp knows for sure only what even its last lane does.
  const Timeline &lane = memos ? *parts.back() : *this;
  return lane.firm && (!author || author->ownWarp != ownWarp) &&
         !lane.firm->covers(stamp, Visible);
}

bool Timeline::followsOnlyByWarpOp(ClusterNumber cluster,
                                   const Stamp &stamp) const {
  return firm && clock.history.covers(cluster, stamp, Visible) &&
         !firm->history.covers(cluster, stamp, Visible);
}

bool Timeline::hasLooseFarAccess() const {
  auto hasOne = [&](const Timeline *other) {
    return !isOnly(other) && other->hasOpenRun() &&
           other->lastFarAccess > other->looseRuns.back().from &&
           other->lastFarAccess <= other->looseRuns.back().to;
  };
  return hasOne(whole) || std::ranges::any_of(whole->parts, hasOne);
}

Clock Timeline::gather(LaneMask lanes, Occasion occasion) {
  bool relaxed = occasion < Occasion::WarpOp;
  const Clock *previous = &getFirstOf(lanes).clock;
  Clock all = *previous;
  forEachPart(lanes, [&](Timeline &part) {
    if (occasion != Occasion::Wait)
      part.stamped = std::max(part.stamped, part.lastWait);
    if (occasion == Occasion::WarpOp) {
      part.loosen(peek(), part.isKnownTo(lanes));
    } else if (occasion == Occasion::Barrier) {
      part.confirmOwnEvents();
      if (lanes == memos->lanes)
        part.sharedUpTo = part.confirmedUpTo;
    }
    if (!part.clock.isCopyOf(*previous))
      all.join(part.clock, relaxed);
    previous = &part.clock;
    // Leaving a clock alone that has no news keeps it shared.
    Time latest = part.stamped;
    if (latest > part.gathered[relaxed] || lanes != part.lastCompany)
      part.announce(all, relaxed);
    if (lanes != std::exchange(part.lastCompany, lanes))
      part.gathered = {};
    part.gathered[true] = part.gathered[relaxed] = latest;
    part.time = std::max(part.time, latest + 1);
  });
  return all;
}

/// A barrier passes on only what one of its own lanes has acquired.
void Timeline::shareFirmClocks(LaneMask lanes) {
  bool isWhole = lanes == memos->lanes;
  bool allBorrow = !isWhole;
  forEachPart(lanes, [&](const Timeline &part) {
    isWhole |= !part.firm;
    allBorrow &= part.isBorrowing;
  });
  std::optional<Clock> joined;
  if (!isWhole) {
    joined.emplace();
    forEachPart(lanes, [&](const Timeline &part) { joined->join(*part.firm); });
  }
  forEachPart(lanes, [&](Timeline &part) {
    part.firm = joined;
    part.isBorrowing = allBorrow;
  });
}

void Timeline::meet(LaneMask lanes, Occasion occasion) {
  bool relaxed = occasion < Occasion::WarpOp;
  if (occasion == Occasion::Barrier)
    shareFirmClocks(lanes);
  if (!relaxed && hasOpenRun())
    looseRuns.back().confirmed = {self, 1, time++};
  if (!relaxed)
    confirmedUpTo = sharedUpTo = time - 1;
  const Clock first = getFirstOf(lanes).clock;
  Clock all = gather(lanes, occasion);
  forEachPart(lanes, [&](Timeline &part) {
    if (part.clock.isCopyOf(all))
      return;
    // `all` has the whole of the first lane's clock, even if it is relaxed.
    if (relaxed && !part.clock.isCopyOf(first))
      part.acquire(all, relaxed);
    else
      part.clock = all;
  });
}

Time Timeline::stampLanes(LaneMask lanes) {
  Time latest = 0;
  forEachPart(lanes, [&](const Timeline &part) {
    latest = std::max(latest, part.time);
  });
  forEachPart(lanes,
              [&](Timeline &part) { part.time = part.stamped = latest; });
  return latest;
}

void Timeline::takeOver(LaneMask lanes) {
  const Clock &first = getFirstOf(lanes).clock;
  bool areAlike = true;
  forEachPart(lanes, [&](const Timeline &part) {
    areAlike &= part.clock.isCopyOf(first);
  });
  if (!areAlike) {
    noteBorrowers(lanes);
    memos->hasLenderFenced = {};
  }
  clock = gather(lanes, Occasion::WarpOp);
}

void Timeline::handBack(LaneMask lanes) {
  forEachPart(lanes, [&](Timeline &part) {
    if (!part.clock.isCopyOf(clock))
      part.clock = clock;
  });
}
