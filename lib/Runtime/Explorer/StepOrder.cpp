//===- StepOrder.cpp - The order among the steps of a launch --------------===//

#include "Explorer/StepOrder.h"

using namespace mgpu::rt;

void StepOrder::add(const Step &step) {
  Entry entry{step, step.agent.now(), {}, {}, {}};
  for (size_t i = 0; i < entries.size(); ++i) {
    entry.visible[i] = step.agent.isAfter(entries[i].moment);
    entry.executed[i] =
        entry.visible[i] || step.agent.isAfter(entries[i].moment, Executed);
    entry.conflicts[i] = !step.commutesWith(entries[i].step);
  }
  entries.push_back(std::move(entry));
}

bool StepOrder::isContended(const Step &step) const {
  return std::ranges::any_of(step.flags, [&](const FlagName &flag) {
    return contended.contains(flag);
  });
}

/// On any other flag the order changes nothing, and clocks have all that
/// counts.
bool StepOrder::contend(size_t earlier, size_t later) const {
  return entries[later].conflicts[earlier] &&
         isContended(entries[earlier].step) && isContended(entries[later].step);
}

StepOrder::Steps StepOrder::close(const Steps &steps,
                                  const std::vector<Steps> &pasts) {
  Steps all;
  for (size_t i = pasts.size(); i-- > 0;) {
    if (steps[i] && !all[i]) {
      all |= pasts[i];
      all.set(i);
    }
  }
  return all;
}

/// The other order runs `later` after all between the two that does not depend
/// on `earlier`. `own` is what `later` depends on.
StepOrder::Reversal StepOrder::reverse(size_t earlier, size_t later,
                                       const Steps &own,
                                       const std::vector<Steps> &pasts) const {
  Reversal reversal{earlier, {}};
  Steps moved;
  for (size_t i = earlier + 1; i < later; ++i) {
    if (pasts[i][earlier])
      continue;
    if ((pasts[i] & moved).none())
      reversal.openers.push_back(entries[i].step.ticket);
    moved.set(i);
  }
  if ((own & moved).none())
    reversal.openers.push_back(entries[later].step.ticket);
  return reversal;
}

std::vector<StepOrder::Reversal> StepOrder::findReversals() const {
  std::vector<Reversal> reversals;
  std::vector<Steps> pasts;
  for (size_t later = 0; later < entries.size(); ++later) {
    const Steps ofAgent = close(entries[later].executed, pasts);
    Steps past = ofAgent;
    std::vector<size_t> rivals;
    for (size_t earlier = later; earlier-- > 0;) {
      if (ofAgent[earlier] || !contend(earlier, later))
        continue;
      // A wait may be unable to pass its nearest rival, and yet pass others.
      if (!past[earlier] || entries[later].step.canBlock)
        rivals.push_back(earlier);
      past |= pasts[earlier];
      past.set(earlier);
    }
    for (size_t earlier : rivals)
      reversals.push_back(reverse(earlier, later, past, pasts));
    pasts.push_back(past);
  }
  return reversals;
}

/// The writes of one flag have one order, which no agent sees go backwards.
bool StepOrder::isKnownThroughItsFlag(size_t earlier, size_t later) const {
  for (size_t i = earlier + 1; i < later; ++i)
    if (entries[later].visible[i] && entries[i].conflicts[earlier])
      return true;
  return false;
}

std::optional<Site> StepOrder::findWeakStep() const {
  std::vector<Steps> pasts;
  for (size_t later = 0; later < entries.size(); ++later) {
    const Entry &entry = entries[later];
    Steps unpublished = close(entry.executed, pasts) & ~entry.visible;
    for (size_t earlier = 0; earlier < later; ++earlier)
      if (unpublished[earlier] && contend(earlier, later) &&
          !isKnownThroughItsFlag(earlier, later))
        return entry.step.site;
    pasts.push_back(close(entry.executed | entry.conflicts, pasts));
  }
  return std::nullopt;
}
