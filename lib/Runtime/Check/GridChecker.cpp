//===- GridChecker.cpp - Races between clusters that nothing orders -------===//

#include "Check/GridChecker.h"

#include <tuple>

using namespace mgpu::rt;

/// Forgets when in its cluster an access ran, so that neighbouring cells merge.
static Access withoutTime(Access access) {
  access.event.stamp = access.start = {};
  access.serial = access.turn = 0;
  access.changesNothing = false;
  return access;
}

namespace {
/// By the op, the buffer and the effect of the later access.
using Races =
    std::map<std::tuple<Site, int64_t, Effect>, std::pair<Access, Conflicts>>;

struct GridVisit : Visit<GridVisit, FewAccesses> {
  GridVisit(const Access &access, Races &races, bool &hasRace)
      : Visit(access), races(races), hasRace(hasRace) {}

  static bool isAfter(const Access &, Order) { return false; }
  static bool mayGetReplicas() { return false; }
  bool ignores(const Access &earlier) const {
    return earlier.cluster == access.cluster;
  }

  /// The first of each kind stands for all the others, since none comes from a
  /// cluster that is yet to be added.
  void keep(const Span &, Cell &cell) const {
    if (std::ranges::none_of(cell.others, [&](const Access &kept) {
          return areOfOneKind(kept, access);
        }))
      cell.others.push_back(access);
  }

  void add(Check check, const Access &earlier, const Span &bytes) {
    hasRace |= check == Check::Race;
    auto race = races.try_emplace(
        {access.event.site, access.buffer->number, access.effect}, access,
        Conflicts());
    race.first->second.second.add(check, earlier, bytes);
  }

  Races &races;
  bool &hasRace;
};
} // namespace

bool GridChecker::addCluster(const GlobalShadows &cluster, FindingLog &log) {
  Races races;
  bool hasRace = false;
  summarize(cluster, [&](const Access &timed, const Span &bytes) {
    Access access = withoutTime(timed);
    GridVisit visit(access, races, hasRace);
    shadows[access.buffer->number].update(bytes, std::ref(visit));
    ledger.noteUpdate(visit.cells, shadows);
  });
  for (const auto &[key, race] : races)
    race.second.reportBetweenBlocks(race.first, log);
  return hasRace;
}
