//===- Timeline.cpp - One agent's place in happens-before -----------------===//

#include "Check/Timeline.h"

#include "Support/Lanes.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <span>
#include <utility>

using namespace mgpu::rt;

void mgpu::rt::keepLatest(std::vector<Event> &events, const Event &event) {
  for (Event &kept : events) {
    if (kept.stamp.component == event.stamp.component) {
      kept = event;
      return;
    }
  }
  events.push_back(event);
}

void LatestEvents::add(const Event &event) {
  constexpr size_t few = 8;
  Component component = event.stamp.component;
  if (positions.empty()) {
    if (events.size() < few)
      return keepLatest(events, event);
    for (uint32_t i = 0; i < events.size(); ++i) {
      Component known = events[i].stamp.component;
      positions.resize(std::max<size_t>(positions.size(), known + 1));
      positions[known] = i;
    }
  }
  if (component >= positions.size())
    positions.resize(component + 1);
  uint32_t &position = positions[component];
  if (position < events.size() &&
      events[position].stamp.component == component) {
    events[position] = event;
    return;
  }
  position = static_cast<uint32_t>(events.size());
  events.push_back(event);
}

const Event *Timeline::findUnordered(const std::vector<Event> &events) const {
  for (const Event &event : events)
    if (!isAfter(event.stamp, Executed))
      return &event;
  return nullptr;
}

void Timeline::release(Clock &target, bool relaxed) {
  if (agent.isLane())
    return releaseLane(target, relaxed);
  target.join(clock, relaxed);
  target.raise(now().stamp, Executed);
  if (!relaxed) {
    target.raise(now().stamp, Visible);
    confirmedUpTo = time;
  }
  ++time;
}

void Timeline::passOn(Clock &target) const {
  Clock acquired = clock;
  acquired.hideAfter(self, confirmedUpTo);
  target.join(acquired);
}

void Timeline::releaseLane(Clock &target, bool relaxed) {
  Memos &memos = *whole->memos;
  if (!clock.isCopyOf(memos.released) ||
      !target.covers(memos.release, relaxed ? Executed : Visible)) {
    target.join(clock, relaxed);
    memos.released = clock;
    memos.release = now().stamp;
  }
  if (!relaxed) {
    confirmOwnEvents();
    memos.releasers |= uint32_t{1} << agent.lane;
    if (whole->hasOpenRun() &&
        std::cmp_equal(std::popcount(memos.releasers), whole->parts.size()))
      whole->looseRuns.back().confirmed = now().stamp;
  }
  stamped = time++;
  announce(target, relaxed);
}

Clock Timeline::takeSnapshot() {
  Clock all;
  release(all);
  return all;
}

void Timeline::announce(Clock &target, bool relaxed) {
  auto add = [&](const Stamp &stamp, Order order) {
    if (stamp.time > 0 && !target.covers(stamp, order))
      target.raise(stamp, order);
  };
  add({self, 1, stamped}, Executed);
  add(whole->getPast(), Executed);
  if (relaxed)
    return;
  add({self, 1, stamped}, Visible);
  add(whole->getPast(), Visible);
  for (Order order : {FencedGlobal, FencedShared, FencedCluster, FencedAlias})
    add({self, 1, ownFences[order]}, order);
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
      if (followsOnlyByWarpOp({author.self, 1, run.to}, &author))
        author.fellowFences[index].add(run.from, run.to, author.confirmedUpTo);
    }
  };
  for (Timeline *fellow : whole->parts)
    if (fellow != this)
      cover(*fellow);
  cover(*whole);
  fellowFences[index].noteOwnFence(time, confirmedUpTo);
  shared.fencers[index] |= uint32_t{1} << agent.lane;
  if (std::cmp_equal(std::popcount(shared.fencers[index]), whole->parts.size()))
    whole->fellowFences[index].noteOwnFence(whole->time - 1,
                                            whole->confirmedUpTo);
  shared.hasLenderFenced[index] |= !isBorrowing;
  return !shared.hasLenderFenced[index];
}

bool Timeline::isKnownTo(uint32_t lanes) const {
  Stamp released = {self, 1, std::min(confirmedUpTo, stamped)};
  bool isKnown = true;
  forEachLane(released.time > loosenedUpTo ? lanes : 0, [&](int index) {
    isKnown = isKnown && whole->parts[index]->isAfter(released, Visible);
  });
  return isKnown;
}

void Timeline::noteBorrowers(uint32_t lanes) {
  Clock all;
  const Clock *previous = &all;
  forEachLane(lanes, [&](int index) {
    if (const Clock &own = parts[index]->clock;
        !own.isCopyOf(*std::exchange(previous, &own)))
      all.join(own);
  });
  previous = nullptr;
  bool lacks = false;
  forEachLane(lanes, [&](int index) {
    Timeline &lane = *parts[index];
    if (!previous || !lane.clock.isCopyOf(*previous)) {
      lacks = !all.history.empty() && !lane.clock.history.isCopyOf(all.history);
      all.forEach(Visible, [&](const Stamp &known) {
        lacks = lacks || (!lane.isAfter(known, Visible) &&
                          std::ranges::count(parts, known.component,
                                             &Timeline::self) == 0);
      });
    }
    previous = &lane.clock;
    lane.isBorrowing |= lacks;
    if (!lane.firm)
      lane.firm = lane.clock;
  });
}

void Timeline::confirmOwnEvents() {
  // It takes a new event, which no op of the warp can have made known.
  if (hasOpenRun())
    looseRuns.back().confirmed = now().stamp;
  confirmedUpTo = std::max(stamped, time - 1);
}

void Timeline::confirmArrival(uint32_t lanes) {
  confirmedUpTo = time;
  if (hasOpenRun())
    looseRuns.back().confirmed = now().stamp;
  forEachLane(parts.empty() ? 0 : lanes, [&](int index) {
    Timeline &lane = *parts[index];
    lane.confirmedUpTo = lane.stamped;
    if (lane.hasOpenRun())
      lane.looseRuns.back().confirmed = now().stamp;
  });
}

void Timeline::confirmWait(uint32_t lanes) {
  sharedUpTo = confirmedUpTo;
  forEachLane(parts.empty() ? 0 : lanes, [&](int index) {
    Timeline &lane = *parts[index];
    lane.sharedUpTo = lane.confirmedUpTo;
    lane.firm.reset();
    lane.isBorrowing = false;
  });
}

Event Timeline::passWait() {
  // The lane that led the wait has made this time known to the others.
  time = std::max(time, stamped + 1);
  lastWait = time++;
  return {{self, 1, lastWait}, agent, site, op};
}

bool Timeline::followsOnlyByWarpOp(const Stamp &stamp,
                                   const Timeline *author) const {
  if (author && author->memos && author->self == ownWarp)
    return stamp.time > author->sharedUpTo;
  if (author == this)
    return false;
  // A warp's arrival releases nothing to its own lanes.
  auto isConfirmed = [&](const Stamp &by) {
    return by.component == ownWarp
               ? stamp.time <= author->sharedUpTo
               : isAfter(by, Visible) && (by.component != author->self ||
                                          !followsOnlyByWarpOp(by, author));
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
    return other != this && other->hasOpenRun() &&
           other->lastFarAccess > other->looseRuns.back().from &&
           other->lastFarAccess <= other->looseRuns.back().to;
  };
  return hasOne(whole) || std::ranges::any_of(whole->parts, hasOne);
}

Clock Timeline::gather(uint32_t lanes, Occasion occasion) {
  bool relaxed = occasion < Occasion::WarpOp;
  const Clock *previous = &parts[std::countr_zero(lanes)]->clock;
  Clock all = *previous;
  forEachLane(lanes, [&](int index) {
    Timeline &lane = *parts[index];
    if (occasion != Occasion::Wait)
      lane.stamped = std::max(lane.stamped, lane.lastWait);
    if (occasion == Occasion::WarpOp) {
      lane.loosen(peek(), lane.isKnownTo(lanes));
    } else if (occasion == Occasion::Barrier) {
      lane.confirmOwnEvents();
      if (std::cmp_equal(std::popcount(lanes), parts.size()))
        lane.sharedUpTo = lane.confirmedUpTo;
    }
    if (!lane.clock.isCopyOf(*previous))
      all.join(lane.clock, relaxed);
    previous = &lane.clock;
    // Leaving a clock alone that has no news keeps it shared.
    Time latest = lane.stamped;
    if (latest > lane.gathered[relaxed] || lanes != lane.lastCompany)
      lane.announce(all, relaxed);
    if (lanes != std::exchange(lane.lastCompany, lanes))
      lane.gathered = {};
    lane.gathered[true] = lane.gathered[relaxed] = latest;
    lane.time = std::max(lane.time, latest + 1);
  });
  return all;
}

/// A barrier passes on only what one of its own lanes has acquired.
void Timeline::shareFirmClocks(uint32_t lanes) {
  bool isWhole = std::cmp_equal(std::popcount(lanes), parts.size());
  bool allBorrow = !isWhole;
  forEachLane(lanes, [&](int index) {
    isWhole |= !parts[index]->firm;
    allBorrow &= parts[index]->isBorrowing;
  });
  std::optional<Clock> joined;
  if (!isWhole) {
    joined.emplace();
    forEachLane(lanes, [&](int index) { joined->join(*parts[index]->firm); });
  }
  forEachLane(lanes, [&](int index) {
    parts[index]->firm = joined;
    parts[index]->isBorrowing = allBorrow;
  });
}

void Timeline::meet(uint32_t lanes, Occasion occasion) {
  bool relaxed = occasion < Occasion::WarpOp;
  if (occasion == Occasion::Barrier)
    shareFirmClocks(lanes);
  if (!relaxed && hasOpenRun())
    looseRuns.back().confirmed = {self, 1, time++};
  if (!relaxed)
    confirmedUpTo = sharedUpTo = time - 1;
  const Clock first = parts[std::countr_zero(lanes)]->clock;
  Clock all = gather(lanes, occasion);
  forEachLane(lanes, [&](int index) {
    Timeline &lane = *parts[index];
    if (lane.clock.isCopyOf(all))
      return;
    // `all` has the whole of the first lane's clock, even if it is relaxed.
    if (relaxed && !lane.clock.isCopyOf(first))
      lane.acquire(all, relaxed);
    else
      lane.clock = all;
  });
}

void Timeline::stampLanes(uint32_t lanes) {
  Time latest = 0;
  forEachLane(
      lanes, [&](int index) { latest = std::max(latest, parts[index]->time); });
  forEachLane(lanes, [&](int index) {
    parts[index]->time = parts[index]->stamped = latest;
  });
}

void Timeline::takeOver(uint32_t lanes) {
  const Clock &first = parts[std::countr_zero(lanes)]->clock;
  bool areAlike = true;
  forEachLane(lanes, [&](int index) {
    areAlike &= parts[index]->clock.isCopyOf(first);
  });
  if (!areAlike) {
    noteBorrowers(lanes);
    memos->hasLenderFenced = {};
  }
  clock = gather(lanes, Occasion::WarpOp);
}

void Timeline::handBack(uint32_t lanes) {
  forEachLane(lanes, [&](int index) {
    if (Clock &own = parts[index]->clock; !own.isCopyOf(clock))
      own = clock;
  });
}

History Timeline::publish(ClusterNumber self) {
  return takeSnapshot().toHistory(self);
}

void Timeline::observe(const Stamp &completion) {
  clock.raise(completion, Executed);
  clock.raise(completion, Visible);
  if (firm)
    firm->raise(completion, Visible);
}

void Timeline::fenceBeforeSync(
    const std::function<bool(Component)> &isOwnQueue) {
  fence(Executed, [&](Component component) {
    bool isOwn = component == self || (whole && component == whole->self) ||
                 std::ranges::count(parts, component, &Timeline::self) > 0 ||
                 isOwnQueue(component);
    return isOwn ? Handed : Executed;
  });
}

bool Timeline::isHandedHere(const Stamp &stamp) const {
  auto hasIt = [&](const Timeline *timeline) {
    return timeline && timeline->atLastAfterFence.covers(stamp, Handed);
  };
  return hasIt(this) || hasIt(whole) ||
         (!parts.empty() && std::ranges::all_of(parts, hasIt));
}

void Timeline::setWhole(Timeline &coarser) {
  whole = &coarser;
  coarser.parts.push_back(this);
  if (!agent.isLane())
    return;
  ownWarp = coarser.self;
  if (!coarser.memos)
    coarser.memos = std::make_unique<Memos>();
}

void Timeline::handOver(Timeline &later) { release(later.clock); }
