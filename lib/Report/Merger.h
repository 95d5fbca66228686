//===- Merger.h - Makes one report of several -------------------*- C++ -*-===//

#ifndef MGPU_LIB_REPORT_MERGER_H
#define MGPU_LIB_REPORT_MERGER_H

#include "Document.h"

#include <map>
#include <set>

namespace mgpu::report {

/// Each defect stays one finding, as its first occurrence describes it. Two
/// findings are one defect if they have the same check, severity, subjects and
/// places, callers included. Their messages play no part.
class Merger {
public:
  /// Adds the report of another run, but not its timeline. Advice holds for one
  /// run, so none is left after a second.
  void add(const Document &document);

  /// Adds the report of the same run at a finer level. Its ops and buffers are
  /// others, so a finding counts as known by its kind and its lines, and does
  /// not raise the count.
  void addLevel(const Document &document);

  /// Says where each finding of the latest report has gone.
  const std::vector<size_t> &getPositions() const { return positions; }

  /// Appends the timeline of the latest report. `label` goes before the name of
  /// each block.
  void addTimeline(const Timeline &timeline, const std::string &label);

  /// It has yet to be concluded.
  const Document &get() const { return whole; }
  /// Returns its JSON. With nothing added, the verdict is `incomplete`.
  std::string formatConcluded(rt::Caller caller) const;

private:
  using Place = std::vector<Position>;
  struct Identity {
    explicit Identity(const Finding &finding);
    auto operator<=>(const Identity &) const = default;

    std::string kind, rule, check, severity;
    /// Only for a finding that names no check, and so no subjects either.
    std::string message;
    std::set<Place> places;
    std::set<std::string> subjects;
  };

  void addFinding(const Finding &finding, std::optional<size_t> position);
  void addOutcome(const Document &document);
  void addNew(std::vector<Location> &known, const Location &location);

  Document whole;
  bool isEmpty = true;
  std::map<Identity, size_t> identities;
  /// The doubts and assumptions so far.
  std::set<std::tuple<Place, std::string, std::string>> remarks;
  std::vector<size_t> positions;
  int64_t timelineEnd = 0;
};

} // namespace mgpu::report

#endif // MGPU_LIB_REPORT_MERGER_H
