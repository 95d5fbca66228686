//===- Clock.cpp - Vector clocks ------------------------------------------===//

#include "Checker/Clock.h"

#include <algorithm>

using namespace mgpu::rt;

Clock::Entries &Clock::mutate(size_t minimumWidth) {
  if (!entries)
    entries = std::make_shared<Entries>();
  else if (entries.use_count() > 1)
    entries = std::make_shared<Entries>(*entries);
  if (entries->size() < minimumWidth)
    entries->resize(minimumWidth);
  return *entries;
}

bool Clock::isWithin(const Clock &other) const {
  if (width() > other.width())
    return false;
  for (size_t i = 0; i < width(); ++i)
    for (size_t order = 0; order < Entry().size(); ++order)
      if ((*entries)[i][order] > (*other.entries)[i][order])
        return false;
  return true;
}

void Clock::join(const Clock &other, bool relaxed) {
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

void Clock::raise(const Stamp &stamp, Order order) {
  Entries &mine = mutate(stamp.component + stamp.width);
  for (uint32_t i = 0; i < stamp.width; ++i) {
    Time &time = mine[stamp.component + i][order];
    time = std::max(time, stamp.time);
  }
}
