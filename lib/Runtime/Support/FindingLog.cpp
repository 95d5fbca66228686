//===- FindingLog.cpp - One finding for each defect -----------------------===//

#include "Support/FindingLog.h"

#include "Support/Text.h"

#include <algorithm>

using namespace mgpu::rt;

Incident *FindingLog::count(const Defect &defect, int64_t occurrences) {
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
       {{.check = defect.check, .site = defect.site, .count = occurrences}}});
  return &entries.back().finding;
}

void FindingLog::addSides(Incident &incident) const {
  for (const Side &side : incident.sides)
    incident.accesses.push_back(
        {side.site, side.what, Finding::Agent{concat(side.agent)}});
  if (!locate || !incident.sides.empty())
    return;
  incident.sides.push_back(locate(incident.site));
  if (!incident.notes.empty())
    incident.sides.push_back(locate(incident.notes.front().site));
  for (Side &side : incident.sides)
    side.what = concat("op of the ", getInfo(incident.check).rule, " finding");
}

bool FindingLog::hasErrorsOrRaces() const {
  return std::ranges::any_of(entries, [&](const Entry &entry) {
    const auto &[check, first, second, buffer] = entry.defect;
    const auto &info = getInfo(check);
    return (info.kind == Kind::DataRace && info.severity == Severity::Error) ||
           severities->get(check, std::array{first, second}) == Severity::Error;
  });
}

bool FindingLog::hasErrorAt(Site site, Kind kind) const {
  return std::ranges::any_of(entries, [&](const Entry &entry) {
    const auto &[check, first, second, buffer] = entry.defect;
    return (first == site || second == site) && getInfo(check).kind == kind &&
           severities->get(check, std::array{first, second}) == Severity::Error;
  });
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
  for (Entry &entry : later.entries) {
    entry.finding.launch = launch;
    if (Incident *incident = count(entry.defect, entry.finding.count))
      *incident = std::move(entry.finding);
  }
}

void FindingLog::addNew(const FindingLog &other) {
  for (const Entry &entry : other.entries)
    if (entry.defect.check != Check::RunLimit)
      if (Incident *incident = count(entry.defect, 0))
        *incident = {static_cast<const Finding &>(entry.finding)};
}

bool FindingLog::alsoRaces(const Defect &read) const {
  return std::ranges::any_of(entries, [&](const Entry &entry) {
    const Defect &race = entry.defect;
    const CheckInfo &info = getInfo(race.check);
    return info.kind == Kind::DataRace && info.severity == Severity::Error &&
           race.buffer == read.buffer &&
           (race.site == read.site || race.otherSite == read.site);
  });
}

std::vector<Defect> FindingLog::listUnwrittenReads() const {
  std::vector<Defect> reads;
  for (const Entry &entry : entries)
    if (entry.defect.check == Check::AbsentLane ||
        entry.defect.check == Check::UndefinedValue ||
        (entry.defect.check == Check::UnwrittenRead &&
         !alsoRaces(entry.defect)))
      reads.push_back(entry.defect);
  return reads;
}

Incident &FindingLog::get(const Defect &defect) {
  return std::ranges::find(entries, defect, &Entry::defect)->finding;
}

std::vector<Incident> FindingLog::summarize() const {
  std::vector<Incident> findings;
  for (const Entry &entry : entries)
    if (entry.defect.check != Check::UnwrittenRead || !alsoRaces(entry.defect))
      findings.push_back(entry.finding);
  return findings;
}
