//===- Watch.cpp - Follows one side of a finding through a rerun ----------===//

#include "Explain/Watch.h"

#include "Memory/Footprint.h"

#include <ranges>

using namespace mgpu::rt;

static bool contains(const Span &span, int64_t address) {
  int64_t offset = address - span.address;
  if (offset < 0)
    return false;
  int64_t run = span.stride > 0 ? offset / span.stride : 0;
  return run < span.count && offset - (run * span.stride) < span.bytes;
}

bool Watch::matches(const Episode &candidate, const View *view,
                    const std::byte *mask) const {
  const Event &event = candidate.event;
  switch (side.match) {
  case Side::Exact:
    return event.op == side.op && event.agent == side.agent;
  case Side::Latest:
    return event.site == side.site && event.op <= side.op;
  case Side::ByAddress:
    return view && event.site == side.site && event.agent == side.agent &&
           view->buffer->number == side.buffer &&
           std::ranges::any_of(
               getFootprint(*view, mask),
               [&](const Span &span) { return contains(span, side.address); });
  case Side::Blocked:
    break;
  }
  return false;
}

void Watch::notice(const EpisodeRef &candidate, const View *view,
                   const std::byte *mask) {
  if (!matches(*candidate, view, mask))
    return;
  // An op can have several episodes: its issue, and work for each target.
  auto rate = [&](const Episode &one) {
    return std::pair(one.isWork() &&
                         one.event.stamp.component == side.component,
                     one.isWork());
  };
  if (episode && episode->event.op == candidate->event.op &&
      rate(*candidate) <= rate(*episode))
    return;
  episode = candidate;
  link = latestLink;
  shortWait = nextArrival = nullptr;
  channel = nextChannel = nullptr;
}

void Watch::noteWait(const EpisodeRef &wait, const ChannelRef &on,
                     int64_t round) {
  notice(wait, nullptr, nullptr);
  if (wait->event.site != side.site || wait->event.agent != side.agent)
    return;
  if (episode == wait)
    channel = on;
  if (!repeat && on->kind == Channel::MBarrier && on == lastChannel &&
      round == lastRound && wait != lastWait && (!episode || episode == wait)) {
    repeat = wait;
    repeated = lastWait;
    repeatedPhase = round;
  }
  lastWait = wait;
  lastChannel = on;
  lastRound = round;
}

/// Returns the latest time of an agent that `waiter` follows, from `known` on.
static Time findKnownTime(const Viewpoint &waiter, Moment agent, Time known) {
  auto follows = [&](uint64_t time) {
    agent.stamp.time = static_cast<Time>(time);
    return time <= UINT32_MAX && waiter.isAfter(agent, Executed);
  };
  uint64_t time = known;
  uint64_t stride = 1;
  for (; follows(time + stride); stride *= 2)
    time += stride;
  while (stride /= 2)
    if (follows(time + stride))
      time += stride;
  return static_cast<Time>(time);
}

void Watch::endWait(const EpisodeRef &wait, std::span<const EpisodeRef> sources,
                    const Viewpoint &waiter, std::optional<Moment> start) {
  if (!other || !overlap(wait->event.agent, side.agent) ||
      overlap(wait->event.agent, other->agent))
    return;
  Time before = known;
  if (start)
    known = findKnownTime(waiter, *start, known);
  // An arrival says more than a copy, which publishes only itself.
  auto rate = [&](const EpisodeRef &source) {
    const AgentId &agent = source->event.agent;
    return std::tuple(overlap(agent, other->agent), !overlap(agent, side.agent),
                      !source->isWork(), source->event.op);
  };
  auto best = std::ranges::max_element(sources, {}, rate);
  if (best != sources.end() && !overlap((*best)->event.agent, side.agent) &&
      (known > before || overlap((*best)->event.agent, other->agent)))
    latestLink = {wait, *best};
}

void Watch::noteGroupWait(const EpisodeRef &wait, Engine engine) {
  if (!episode || !other || !episode->isWork() || episode->isOver())
    return;
  const AgentId &agent = wait->event.agent;
  Engine own = *episode->engine;
  bool isInTime = other->match != Side::Exact ||
                  !shareBlock(other->agent, agent) ||
                  wait->event.op < other->op;
  if ((own == engine || (isBulkCopy(own) && isBulkCopy(engine))) && isInTime &&
      shareBlock(agent, side.agent) && agent.warpgroup == side.agent.warpgroup)
    shortWait = wait;
}

void Watch::noteArrival(const EpisodeRef &arrival, const ChannelRef &on) {
  if (episode == arrival) {
    channel = on;
    return;
  }
  if (!episode || nextArrival || arrival->isWork())
    return;
  const Episode *knower =
      episode->isWork() ? episode->observer.get() : episode.get();
  if (knower && overlap(arrival->event.agent, knower->event.agent)) {
    nextArrival = arrival;
    nextChannel = on;
  }
}

std::vector<EpisodeRef> Watch::listEpisodes() const {
  std::vector<EpisodeRef> all = {episode,     link.signal, link.wait, shortWait,
                                 nextArrival, repeated,    repeat};
  std::erase(all, nullptr);
  return all;
}
