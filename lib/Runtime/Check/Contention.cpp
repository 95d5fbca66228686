//===- Contention.cpp - Whether clocks fix the use of a flag --------------===//

#include "Check/Contention.h"

#include <algorithm>
#include <utility>

using namespace mgpu::rt;

bool Contention::isAfterTakes(const Viewpoint &agent) const {
  return std::ranges::all_of(
      takes, [&](const auto &take) { return agent.isAfter(take.first); });
}

void Contention::read(const Viewpoint &agent) {
  if (open)
    return;
  require(
      (fullWait && agent.isAfter(*fullWait)) ||
      (isAfterBase(agent) && updates.precedes(agent) && isAfterTakes(agent)));
  readers.add(agent);
}

void Contention::startWrite(const Viewpoint &agent, int64_t old) {
  require(isAfterBase(agent) && readers.precedes(agent));
  all = {std::min(all.lowest, old), std::max(all.highest, old)};
  fullWait.reset();
}

void Contention::overwrite(const Viewpoint &agent, int64_t old) {
  if (open)
    return;
  startWrite(agent, old);
  require(updates.precedes(agent) && keepingWaits.precedes(agent) &&
          isAfterTakes(agent));
  Contention fresh;
  fresh.open = open;
  fresh.base = agent.now();
  fresh.all = fresh.beforeBase = all;
  *this = std::move(fresh);
}

void Contention::update(const Viewpoint &agent, int64_t old,
                        MgpuiReduction reduction, ElementType type,
                        int64_t operand) {
  if (!commutes(reduction) ||
      (!updates.empty() && getFamily(reduction, type) != family))
    return overwrite(agent, old);
  if (open)
    return;
  startWrite(agent, old);
  family = getFamily(reduction, type);
  updates.add(agent);
  if (isCounted(reduction, operand)) {
    hasRisen = true;
    require(needed.additions.precedes(agent));
  } else {
    require(keepingWaits.precedes(agent) && isAfterTakes(agent));
    drops.add(agent);
  }
  // Otherwise every order passes through values between the same two ends.
  if (reduction != MgpuiReduceAdd || operand == 0 || operand > INT32_MAX ||
      (hasRisen && !drops.empty()))
    loseTrackOfValues();
}

void Contention::awaitValue(const Viewpoint &agent, int64_t value) {
  if (open)
    return;
  // A sum that moves one way has this value only with all its terms.
  bool isMonotonic = all.lowest != INT64_MIN;
  bool wasPossibleBefore =
      value >= beforeBase.lowest && value <= beforeBase.highest;
  if (!isMonotonic || (wasPossibleBefore && !isAfterBase(agent)))
    return read(agent);
  readers.add(agent);
  fullWait = agent.now();
}

void Contention::settle(const Moment &addition, int64_t weight) {
  // The others precede every wait that `awaitCount` is told of.
  if (open || weight <= 0)
    return;
  settled.additions.add(addition);
  settled.leastWeight = std::min(settled.leastWeight, weight);
}

void Contention::awaitCount(const Viewpoint &agent, int64_t threshold,
                            int64_t slack, int64_t taken) {
  if (open)
    return;
  if (!settled.additions.empty())
    needed = std::exchange(settled, {});
  // It can overtake the waits that it does not follow, and have their share.
  int64_t takenBefore = 0;
  std::erase_if(takes, [&](const auto &take) {
    bool isBefore = agent.isAfter(take.first);
    (isBefore ? takenBefore : slack) += take.second;
    return isBefore && taken != 0;
  });
  require(drops.precedes(agent) && taken >= 0 &&
          (isAfterBase(agent) || threshold > beforeBase.highest) &&
          (slack < needed.leastWeight || needed.additions.precedes(agent)));
  if (taken == 0) {
    keepingWaits.add(agent);
    return;
  }
  require(readers.precedes(agent) && keepingWaits.precedes(agent));
  takes.emplace_back(agent.now(), takenBefore + taken);
  fullWait.reset();
  loseTrackOfValues();
}

void Contention::leaveOut(const History &past) {
  require(open || needed.additions.precedes(past));
}
