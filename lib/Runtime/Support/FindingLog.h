//===- FindingLog.h - One finding for each defect ---------------*- C++ -*-===//
//
// This folder owns what all the others share: the log of findings and their
// text, pools, backups and the host's limits. It may use only the runtime's
// public headers.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_FINDINGLOG_H
#define MGPU_LIB_RUNTIME_SUPPORT_FINDINGLOG_H

#include "Support/Incident.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace mgpu::rt {

/// Tells defects apart: repeats in other iterations and blocks are equal.
struct Defect {
  Check check;
  Site site;
  /// The other op involved. The two sites may come in either order.
  Site otherSite = noSite;
  /// The buffer's number, where one op can be wrong about several.
  int64_t buffer = -1;

  bool operator==(const Defect &) const = default;
};

/// Keeps findings in the order of their first occurrence.
class FindingLog {
public:
  explicit FindingLog(const Severities &severities) : severities(&severities) {}

  /// Counts an occurrence. Only the first calls `describe`, which fills in the
  /// message, the notes and the fix of an `Incident`, and perhaps its sides.
  template <typename Describe>
  void report(const Defect &defect, const Describe &describe) {
    latest = defect.check;
    if (followsFromFault(defect))
      return;
    if (Incident *incident = count(defect, 1)) {
      describe(*incident);
      addSides(*incident);
    }
  }

  /// Reports the broken protocol of the barriers called `barriers`. If that is
  /// an error, the clocks no longer say what the author meant. This log then
  /// takes no other defect that rests on them, except the first fault of other
  /// barriers, which may be the cause.
  template <typename Describe>
  void reportFault(std::string_view barriers, const Defect &defect,
                   const Describe &describe) {
    auto first = faults.find(barriers);
    if (first != faults.end() && first->second != defect)
      return;
    if (severities->get(defect.check,
                        std::array{defect.site, defect.otherSite}) ==
        Severity::Error)
      faults.emplace(barriers, defect);
    latest = defect.check;
    if (Incident *incident = count(defect, 1)) {
      describe(*incident);
      addSides(*incident);
      incident->barriers = barriers;
    }
  }

  /// Adds everything from a later log.
  void absorb(FindingLog later);

  /// Adds the defects of another run that this one lacks, but not its limits.
  /// They have no sides.
  void addNew(const FindingLog &other);

  /// Leaves out reads of unwritten memory that also race with the write they
  /// should have waited for: the race is the defect.
  std::vector<Incident> summarize() const;

  /// Returns the other such reads, and those of absent lanes and undefined
  /// values.
  std::vector<Defect> listUnwrittenReads() const;
  /// Returns the finding of one of them.
  Incident &get(const Defect &defect);

  bool has(Check check) const {
    return std::ranges::any_of(entries, [&](const Entry &entry) {
      return entry.finding.check == check;
    });
  }

  /// Races count even if the user has made them less than errors.
  bool hasErrorsOrRaces() const;
  /// Returns whether an op has a part in an error of one kind.
  bool hasErrorAt(Site site, Kind kind) const;

  /// Returns what was reported last, which in a stopped run is the reason.
  std::optional<Check> getLatest() const { return latest; }

  /// Set while a cluster runs: finds the op that a site stands for just now.
  std::function<Side(Site)> locate;
  /// The launch of all that this log absorbs from now on.
  int64_t launch = Incident::noLaunch;

private:
  using Key = std::tuple<Kind, int, Site, Site, int64_t>;
  struct Entry {
    Defect defect;
    Incident finding;
  };

  /// Returns a blank finding if the defect is new, and null otherwise.
  Incident *count(const Defect &defect, int64_t occurrences);
  void addSides(Incident &incident) const;

  bool followsFromFault(const Defect &defect) const;
  bool alsoRaces(const Defect &read) const;

  const Severities *severities;
  std::map<std::string, Defect, std::less<>> faults;
  std::vector<Entry> entries;
  std::map<Key, size_t> positions;
  std::optional<Check> latest;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_FINDINGLOG_H
