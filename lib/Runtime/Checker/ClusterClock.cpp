//===- ClusterClock.cpp - Vector clocks within a cluster ------------------===//

#include "Checker/ClusterClock.h"

#include <algorithm>

using namespace mgpu::rt;

void ClusterClock::makeRoom(uint32_t minimumWidth) {
  uint32_t room = roundUp(used);
  used = std::max(used, minimumWidth);
  if (entries.use_count() == 1 && used <= room)
    return;
  auto own = std::make_shared_for_overwrite<Entry[]>(roundUp(used));
  std::fill(std::copy_n(entries.get(), room, own.get()),
            own.get() + roundUp(used), Entry());
  entries = std::move(own);
}

void ClusterClock::clear() {
  if (entries.use_count() == 1)
    std::fill_n(entries.get(), used, Entry());
  else
    *this = {};
}

bool ClusterClock::isWithin(const ClusterClock &other) const {
  if (entries == other.entries)
    return true;
  if (used > other.used)
    return false;
  for (uint32_t i = 0; i < used; ++i)
    for (size_t order = 0; order <= FencedAlias; ++order)
      if (entries[i][order] > other.entries[i][order])
        return false;
  return true;
}

void ClusterClock::join(const ClusterClock &other, bool relaxed) {
  if (other.used == 0 || entries == other.entries)
    return;
  // Storage of its own is cheaper to update than to give up and copy later.
  if (!relaxed && entries.use_count() != 1 && isWithin(other)) {
    *this = other;
    return;
  }
  raiseGroups(mutate(other.used)->data(), other.entries[0].data(),
              roundUp(other.used), relaxed ? int{Visible} : timesPerGroup);
}
