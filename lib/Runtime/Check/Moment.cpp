//===- Moment.cpp - Events that any cluster can compare -------------------===//

#include "Check/Moment.h"

#include <algorithm>
#include <tuple>

using namespace mgpu::rt;

void MomentSet::add(const Moment &moment) {
  moments.push_back(moment);
  if (moments.size() < sizeToCompactAt)
    return;
  // Each agent's latest moment vouches for its others.
  std::ranges::sort(moments, std::greater(), [](const Moment &kept) {
    return std::tuple(kept.cluster, kept.stamp.component, kept.stamp.time);
  });
  auto repeats = std::ranges::unique(moments, {}, [](const Moment &kept) {
    return std::pair(kept.cluster, kept.stamp.component);
  });
  moments.erase(repeats.begin(), repeats.end());
  sizeToCompactAt = std::max(sizeToCompactAt, 2 * moments.size());
}

void MomentSet::add(const Viewpoint &agent) {
  while (!moments.empty() && agent.isAfter(moments.back()))
    moments.pop_back();
  add(agent.now());
}

bool MomentSet::precedes(const Viewpoint &agent) const {
  return std::ranges::all_of(
      moments, [&](const Moment &moment) { return agent.isAfter(moment); });
}

bool MomentSet::precedes(const History &past) const {
  return std::ranges::all_of(moments, [&](const Moment &moment) {
    return past.covers(moment.cluster, moment.stamp, Visible);
  });
}
