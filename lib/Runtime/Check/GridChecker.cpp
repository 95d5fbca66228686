//===- GridChecker.cpp - Finds races between clusters ---------------------===//

#include "Check/GridChecker.h"

#include <tuple>

using namespace mgpu::rt;

/// Forgets when in its cluster an access ran, so that neighbouring cells merge.
static Access withoutTime(Access access) {
  access.event.stamp = access.start = {};
  access.serial = access.turn = 0;
  access.cluster = -1;
  return access;
}

bool GridChecker::addCluster(const GlobalShadows &cluster, FindingLog &log) {
  std::map<std::tuple<Site, int64_t, Effect>, std::pair<Access, Conflicts>>
      races;
  bool hasRace = false;
  auto merge = [&](const ShadowCell &added, const Span &bytes, Cell &cell) {
    added.forEach([&](const Access &access) {
      for (const Access &earlier : cell) {
        std::optional<Check> check = conflict(earlier, access)
                                         ? Check::Race
                                         : findAtomicsCaveat(earlier, access);
        if (!check)
          continue;
        hasRace |= check == Check::Race;
        auto race = races.try_emplace(
            {access.event.site, access.buffer->number, access.effect}, access,
            Conflicts());
        race.first->second.second.add(*check, earlier, bytes);
      }
    });
    added.forEach([&](const Access &access) {
      if (std::ranges::none_of(cell, [&](const Access &kept) {
            return areOfOneKind(kept, access);
          }))
        cell.push_back(withoutTime(access));
    });
  };
  for (const auto &[buffer, shadow] : cluster) {
    RegionMap<Cell> &launchShadow = shadows[buffer];
    shadow.visitAll([&](const Span &span, const ShadowCell &added) {
      if (added.write || !added.others.empty())
        launchShadow.update(span, [&](const Span &bytes, Cell &cell) {
          merge(added, bytes, cell);
        });
    });
  }
  for (const auto &[key, race] : races)
    race.second.reportBetweenBlocks(race.first, log);
  return hasRace;
}

void GridChecker::markWritten(Buffer &buffer) const {
  auto shadow = shadows.find(buffer.number);
  if (shadow == shadows.end())
    return;
  shadow->second.visitAll([&](const Span &span, const Cell &cell) {
    if (std::ranges::any_of(cell, [](const Access &access) {
          return access.effect != Effect::Read;
        }))
      buffer.markWritten(span);
  });
}
