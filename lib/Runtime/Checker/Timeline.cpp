//===- Timeline.cpp - One agent's place in happens-before -----------------===//

#include "Checker/Timeline.h"

#include <algorithm>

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

const Event *Timeline::findUnordered(const std::vector<Event> &events) const {
  for (const Event &event : events)
    if (!isAfter(event.stamp, Executed))
      return &event;
  return nullptr;
}

void Timeline::release(Clock &target, bool relaxed) {
  target.join(clock, relaxed);
  target.raise(now().stamp, Executed);
  if (!relaxed)
    target.raise(now().stamp, Visible);
  ++time;
}

History Timeline::publish(ClusterNumber self) {
  Clock all;
  release(all);
  return all.toHistory(self);
}

void Timeline::observe(const Stamp &completion) {
  clock.raise(completion, Executed);
  clock.raise(completion, Visible);
}

void Timeline::fenceBeforeSync(
    const std::function<bool(Component)> &isOwnQueue) {
  fence(Executed, [&](Component component) {
    bool isOwn = component == self || (whole && component == whole->self) ||
                 std::ranges::count(warps, component, &Timeline::self) > 0 ||
                 isOwnQueue(component);
    return isOwn ? Handed : Executed;
  });
}

bool Timeline::isHandedHere(const Stamp &stamp) const {
  auto hasIt = [&](const Timeline *timeline) {
    return timeline && timeline->atLastAfterFence.covers(stamp, Handed);
  };
  return hasIt(this) || hasIt(whole) ||
         (!warps.empty() && std::ranges::all_of(warps, hasIt));
}

void Timeline::setWarpgroup(Timeline &warpgroup) {
  whole = &warpgroup;
  warpgroup.warps.push_back(this);
}

void Timeline::handOver(Timeline &later) { release(later.clock); }
