//===- FindingLog.cpp - One finding for each defect -----------------------===//

#include "Support/FindingLog.h"

#include <algorithm>

using namespace mgpu::rt;

Finding *FindingLog::count(const Defect &defect, int64_t occurrences) {
  Kind kind = getInfo(defect.check).kind;
  // Which rule a race breaks depends on which side happened to run first.
  int check = kind == Kind::DataRace &&
                      getInfo(defect.check).severity == Severity::Error
                  ? -1
                  : static_cast<int>(defect.check);
  auto [low, high] = std::minmax(defect.site, defect.otherSite);
  auto [position, isNew] = positions.try_emplace(
      Key{kind, check, low, high, defect.buffer}, entries.size());
  if (!isNew) {
    entries[position->second].finding.count += occurrences;
    return nullptr;
  }
  entries.push_back(
      {defect,
       {.check = defect.check, .site = defect.site, .count = occurrences}});
  return &entries.back().finding;
}

bool FindingLog::followsFromFault(const Defect &defect) const {
  if (faults.empty())
    return false;
  Kind kind = getInfo(defect.check).kind;
  return kind == Kind::DataRace || kind == Kind::MissingFence ||
         kind == Kind::BarrierPhase || kind == Kind::BarrierMisuse ||
         kind == Kind::UninitializedRead ||
         defect.check == Check::WorkOutlivesBlock;
}

void FindingLog::absorb(FindingLog later) {
  latest = later.latest ? later.latest : latest;
  for (Entry &entry : later.entries)
    if (Finding *finding = count(entry.defect, entry.finding.count))
      *finding = std::move(entry.finding);
}

void FindingLog::addNew(const FindingLog &other) {
  for (const Entry &entry : other.entries)
    if (entry.defect.check != Check::RunLimit)
      if (Finding *finding = count(entry.defect, 0))
        *finding = entry.finding;
}

std::vector<Finding> FindingLog::summarize() const {
  auto alsoRaces = [&](const Defect &read) {
    return std::ranges::any_of(entries, [&](const Entry &entry) {
      const Defect &race = entry.defect;
      return getInfo(race.check).kind == Kind::DataRace &&
             race.buffer == read.buffer &&
             (race.site == read.site || race.otherSite == read.site);
    });
  };
  std::vector<Finding> findings;
  for (const Entry &entry : entries)
    if (entry.defect.check != Check::UnwrittenRead || !alsoRaces(entry.defect))
      findings.push_back(entry.finding);
  return findings;
}
