//===- Document.h - A report, with its ops at their places ------*- C++ -*-===//
//
// Report owns what becomes of a run's outcome: this form of it, the one merger,
// and a writer for each format. It may use LLVM and the runtime's plain data.
// This header has nothing of LLVM, so that Python's extension can include it.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_REPORT_DOCUMENT_H
#define MGPU_LIB_REPORT_DOCUMENT_H

#include "mgpu/Report/Report.h"

namespace mgpu::report {

struct Position {
  std::optional<std::string> file;
  std::optional<int64_t> line, column;

  /// Returns "file:line:column", or nothing where there is no file.
  std::string formatPosition() const;

  auto operator<=>(const Position &) const = default;
};

struct Location : Position {
  std::string message;
  /// The calls through which the op was reached, innermost first.
  std::vector<Position> callers;
  /// Only for advice.
  std::string action;
  /// Only for an assumption.
  std::string id;

  // JSON has neither of these.
  rt::Site site = rt::noSite;
  /// Its line of source, for `formatText`.
  std::string source;
};

struct Access {
  rt::Finding::Access what;
  Location at;
};

/// Kinds and rules are text, since a stored report may be of another release.
struct Finding {
  std::string kind, severity, rule, check, message;
  std::optional<std::string> fix;
  int64_t count = 1;
  /// Never empty.
  std::vector<Location> locations;
  std::vector<rt::Subject> subjects;
  std::vector<Access> accesses;
  std::vector<Location> explanation;
  /// Less than its own position.
  std::optional<int64_t> cause;

  /// Returns "data-race [HB1]".
  std::string formatTitle() const { return kind + " [" + rule + "]"; }
};

/// As `rt::Recording`, with sites as positions in `sites`. All are in range.
struct Timeline {
  struct Track {
    std::string block, name;
  };
  struct Slice {
    uint64_t track, site;
    int64_t start, end;
    std::string activity, name;
  };
  struct Arrow {
    uint64_t from, to;
  };
  struct Mark {
    uint64_t finding, slice;
  };

  /// Returns a lane for each of the chosen slices, so that no two overlap in
  /// one lane of a track.
  std::vector<size_t> assignLanes(std::span<const size_t> chosen) const;

  std::vector<Track> tracks;
  std::vector<Location> sites;
  std::vector<Slice> slices;
  std::vector<Arrow> arrows;
  std::vector<Mark> marks;
  std::vector<std::string> omissions;
};

/// docs/findings.md specifies its fields.
struct Document {
  /// Brings the verdict and the summary in line with the other fields.
  void conclude(rt::Caller caller);

  rt::Verdict verdict = rt::Verdict::Incomplete;
  std::string summary;
  bool isStopped = false, isInterrupted = false;
  /// The title of the finding that stopped the run, if that is known.
  std::optional<std::string> stoppedBy;
  int64_t schedules = 0;
  /// Set if it is of launches that ran one by one.
  std::optional<int64_t> launches;
  std::optional<std::string> replay;
  /// The GPUs that were simulated, in the order of their first runs.
  std::vector<std::string> archs;
  std::vector<Location> unverified, assumptions;
  std::vector<Finding> findings;
  std::optional<std::vector<Location>> advice;
  Timeline timeline;
};

Finding makeFinding(const rt::Finding &found, const Locate &locate);
/// Leaves the timeline empty.
Document makeDocument(const rt::Outcome &outcome, const Locate &locate,
                      rt::Caller caller = rt::Caller::Command);
Timeline makeTimeline(const rt::Recording &recording, const Locate &locate);

std::string_view getName(rt::Subject::Kind kind);
std::optional<rt::Subject::Kind> findSubjectKind(std::string_view name);
std::optional<rt::Verdict> findVerdict(std::string_view name);
rt::Verdict getWorse(rt::Verdict first, rt::Verdict second);

} // namespace mgpu::report

#endif // MGPU_LIB_REPORT_DOCUMENT_H
