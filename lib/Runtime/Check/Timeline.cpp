//===- Timeline.cpp - One agent's place in happens-before -----------------===//

#include "Check/Timeline.h"

using namespace mgpu::rt;

bool Timeline::isAfterOthersIn(const Stamp &stamp, Order order) const {
  uint32_t before = self - stamp.component;
  return clock.covers({stamp.component, before, stamp.time}, order) &&
         clock.covers({self + 1, stamp.width - before - 1, stamp.time}, order);
}

Event Timeline::findMissedLane(const Event &event, Order order) const {
  return event.findLane([&](const Stamp &lane) {
    return lane.component != self && !isAfter(lane, order);
  });
}

std::optional<Event>
Timeline::findUnordered(const std::vector<Event> &events) const {
  for (const Event &event : events)
    if (!isAfter(event.stamp, Executed))
      return findMissedLane(event, Executed);
  return std::nullopt;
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
  for (uint32_t lane = 0; lane < width; ++lane)
    acquired.hideAfter(self + lane, confirmedUpTo);
  target.join(acquired);
}

Clock Timeline::takeSnapshot() {
  Clock all;
  release(all);
  return all;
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
    bool isOwn = has(component) || (whole && component == whole->self) ||
                 hasPart(component) || isOwnQueue(component);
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

void Timeline::addWarp(Timeline &warp) {
  warp.whole = this;
  parts.push_back(&warp);
}

void Timeline::handOver(Timeline &later) { release(later.clock); }
