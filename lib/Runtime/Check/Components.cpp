//===- Components.cpp - Hands out the components of clocks ----------------===//

#include "Check/Components.h"

#include <algorithm>
#include <utility>

using namespace mgpu::rt;

Component Components::add(int rank, const Completion *owner, uint32_t count) {
  auto first = static_cast<Component>(owners.size());
  owners.insert(owners.end(), count, {rank, owner, 0});
  return first;
}

Component Components::addLanes(int rank, uint32_t count) {
  gaveLanes = true;
  add(rank, nullptr, -static_cast<uint32_t>(size()) % ClusterClock::pageSize);
  return add(rank, nullptr, count);
}

Stamp Components::addBarrier(
    int rank, const Completion &owner,
    const std::function<bool(const Stamp &)> &isSeenByAllUsers) {
  std::deque<Retired> &retired = retiredByRank[rank];
  // Tries a few and sends them to the back, so that one that can never be
  // reused blocks no other.
  for (size_t tries = std::min<size_t>(retired.size(), 4); tries > 0; --tries) {
    Retired candidate = retired.front();
    retired.pop_front();
    Component component = candidate.end.component;
    if (candidate.lastCopy == 0 ||
        isSeenByAllUsers({component, 1, candidate.lastCopy})) {
      owners[component] = {rank, &owner, candidate.end.time};
      return candidate.end;
    }
    retired.push_back(candidate);
  }
  return {add(rank, &owner), 1, 0};
}

void Components::retireBarrier(const Stamp &end, Time lastCopy) {
  owners[end.component].completion = nullptr;
  retiredByRank[getRank(end.component)].push_back({end, lastCopy});
}

const Completion *Components::getOwner(const Stamp &stamp) const {
  const Owner &owner = owners[stamp.component];
  return stamp.time > owner.since ? owner.completion : nullptr;
}

void Components::addMirror(Component agent, int rank) {
  if (auto [entry, isNew] = mirrors.try_emplace({agent, rank}); isNew)
    entry->second = add(rank, nullptr);
}

bool Components::isPastInShared(const Timeline &timeline, Stamp stamp, int rank,
                                Order order) const {
  if (getRank(stamp.component) != rank) {
    auto mirror = mirrors.find({stamp.component, rank});
    if (mirror == mirrors.end())
      return false;
    stamp.component = mirror->second;
  }
  return timeline.isAfter(stamp, order);
}

Clock Components::restrictToShared(const Clock &past, std::optional<int> rank,
                                   Order order) const {
  Clock restricted;
  auto take = [&](Order inAnyMemory, Order inOwnBlock, Order to) {
    auto keep = [&](const Stamp &stamp) {
      if (!rank || getRank(stamp.component) == *rank)
        restricted.raise(stamp, to);
    };
    past.forEach(inOwnBlock, keep);
    past.forEach(inAnyMemory, [&](const Stamp &stamp) {
      keep(stamp);
      for (auto mirror = mirrors.lower_bound({stamp.component, 0});
           mirror != mirrors.end() && mirror->first.first == stamp.component;
           ++mirror)
        keep({mirror->second, 1, stamp.time});
    });
  };
  take(Visible, SharedVisible, order);
  take(FencedCluster, FencedShared, FencedShared);
  return restricted;
}

void Components::noteOwnFence(int rank, const Timeline &timeline) {
  Clock past;
  timeline.passOn(past);
  ownFences[rank] = {timeline.now().stamp, std::move(past)};
}

bool Components::hasOwnFenceBetween(const Stamp &stamp,
                                    const Timeline &timeline) const {
  return std::ranges::any_of(ownFences, [&](const auto &entry) {
    const auto &[fence, past] = entry.second;
    return past.covers(stamp, Visible) && timeline.isAfter(fence, Visible);
  });
}

void Components::notePipelined(const Stamp &earlier, const Stamp &later) {
  Owner &queue = owners[earlier.component];
  if (earlier.component == later.component) {
    if (earlier.time + 1 != later.time || queue.chainEnd == later.time)
      return;
    if (std::exchange(queue.chainEnd, later.time) != earlier.time)
      queue.chainStart = earlier.time;
    return;
  }
  bool isInChain =
      earlier.time >= queue.chainStart && earlier.time <= queue.chainEnd;
  std::vector<Stamp> &known =
      successors
          .try_emplace({earlier.component, earlier.time},
                       Successors{isInChain ? queue.chainStart : earlier.time})
          .first->second.stamps;
  if (std::ranges::count(known, later.component, &Stamp::component) == 0)
    known.push_back(later);
}

Stamp Components::standInFor(
    const Stamp &work, const std::function<bool(const Stamp &)> &isPast) const {
  auto next = successors.lower_bound({work.component, work.time});
  if (next != successors.end() && next->first.first == work.component &&
      next->second.from <= work.time)
    for (const Stamp &later : next->second.stamps)
      if (isPast(later))
        return later;
  return work;
}
