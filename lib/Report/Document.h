//===- Document.h - A report and its timeline, read back --------*- C++ -*-===//

#ifndef MGPU_LIB_REPORT_DOCUMENT_H
#define MGPU_LIB_REPORT_DOCUMENT_H

#include "Sources.h"

#include "llvm/Support/JSON.h"

namespace mgpu::report {

/// Names and paths come from the user, and need not be UTF-8.
llvm::json::Value toText(llvm::StringRef bytes);

struct Location {
  std::optional<std::string> file;
  std::optional<int64_t> line, column;
  std::string message;
  /// Only for advice.
  std::string action;
  /// Only for an assumption.
  std::string id;

  /// Returns "file:line:column", or nothing where there is no file.
  std::string formatPosition() const;
};

struct Finding {
  std::string kind, severity, rule, message;
  std::optional<std::string> fix;
  int64_t count = 1;
  /// Never empty.
  std::vector<Location> locations;
  std::vector<Location> explanation;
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
  std::vector<size_t> assignLanes(llvm::ArrayRef<size_t> chosen) const;

  std::vector<Track> tracks;
  std::vector<Location> sites;
  std::vector<Slice> slices;
  std::vector<Arrow> arrows;
  std::vector<Mark> marks;
  std::vector<std::string> omissions;
};

struct Document {
  llvm::json::Value json;
  std::string verdict, summary;
  std::vector<Location> unverified, assumptions, advice;
  std::vector<Finding> findings;
  Timeline timeline;
};

/// These mark a page and a trace as mgpu's.
inline constexpr llvm::StringLiteral pageTitle = "<title>mgpu report</title>";
inline constexpr llvm::StringLiteral timeLabel =
    "Time is logical: it orders events, and is not time on a GPU";

std::string formatSarif(const Document &document, Sources &sources);
std::string formatHtml(const Document &document, Sources &sources);
std::string formatTrace(const Document &document);

} // namespace mgpu::report

#endif // MGPU_LIB_REPORT_DOCUMENT_H
