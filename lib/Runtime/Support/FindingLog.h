//===- FindingLog.h - One finding for each defect ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_FINDINGLOG_H
#define MGPU_LIB_RUNTIME_SUPPORT_FINDINGLOG_H

#include "mgpu/Runtime/Finding.h"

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
  /// message, the notes and the fix.
  template <typename Describe>
  void report(const Defect &defect, const Describe &describe) {
    latest = defect.check;
    if (followsFromFault(defect))
      return;
    if (Finding *finding = count(defect, 1))
      describe(*finding);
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
    if (Finding *finding = count(defect, 1))
      describe(*finding);
  }

  /// Adds everything from a later log.
  void absorb(FindingLog later);

  /// Adds the defects of another run that this one lacks, but not its limits.
  void addNew(const FindingLog &other);

  /// Leaves out reads of unwritten memory that also race with the write they
  /// should have waited for: the race is the defect.
  std::vector<Finding> summarize() const;

  /// Returns what was reported last, which in a stopped run is the reason.
  std::optional<Check> getLatest() const { return latest; }

private:
  using Key = std::tuple<Kind, int, Site, Site, int64_t>;
  struct Entry {
    Defect defect;
    Finding finding;
  };

  /// Returns a blank finding if the defect is new, and null otherwise.
  Finding *count(const Defect &defect, int64_t occurrences);

  bool followsFromFault(const Defect &defect) const;

  const Severities *severities;
  std::map<std::string, Defect, std::less<>> faults;
  std::vector<Entry> entries;
  std::map<Key, size_t> positions;
  std::optional<Check> latest;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_FINDINGLOG_H
