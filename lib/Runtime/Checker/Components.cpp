//===- Components.cpp - Hands out the components of clocks ----------------===//

#include "Checker/Components.h"

using namespace mgpu::rt;

Component Components::add(int rank, const Completion *owner, uint32_t count) {
  auto first = static_cast<Component>(owners.size());
  owners.insert(owners.end(), count, {rank, owner, 0});
  return first;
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
