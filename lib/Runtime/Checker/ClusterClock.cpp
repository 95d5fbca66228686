//===- ClusterClock.cpp - Vector clocks within a cluster ------------------===//

#include "Checker/ClusterClock.h"

#include <algorithm>

using namespace mgpu::rt;

ClusterClock::Entries &ClusterClock::mutate(size_t minimumWidth) {
  if (!entries)
    entries = std::make_shared<Entries>();
  else if (entries.use_count() > 1)
    entries = std::make_shared<Entries>(*entries);
  if (entries->size() < minimumWidth)
    entries->resize(minimumWidth);
  return *entries;
}

bool ClusterClock::isWithin(const ClusterClock &other) const {
  if (entries == other.entries)
    return true;
  if (width() > other.width())
    return false;
  for (size_t i = 0; i < width(); ++i)
    for (size_t order = 0; order < Entry().size(); ++order)
      if ((*entries)[i][order] > (*other.entries)[i][order])
        return false;
  return true;
}

void ClusterClock::join(const ClusterClock &other, bool relaxed) {
  if (!other.entries || entries == other.entries)
    return;
  if (!relaxed && isWithin(other)) {
    entries = other.entries;
    return;
  }
  Entries &mine = mutate(other.width());
  const Entries &theirs = *other.entries;
  size_t orders = relaxed ? size_t{Visible} : Entry().size();
  for (size_t i = 0; i < theirs.size(); ++i)
    for (size_t order = 0; order < orders; ++order)
      mine[i][order] = std::max(mine[i][order], theirs[i][order]);
}

void ClusterClock::raise(const Stamp &stamp, Order order) {
  Entries &mine = mutate(stamp.component + stamp.width);
  for (uint32_t i = 0; i < stamp.width; ++i) {
    Time &time = mine[stamp.component + i][order];
    time = std::max(time, stamp.time);
  }
}
