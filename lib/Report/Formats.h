//===- Formats.h - The files that describe a run ----------------*- C++ -*-===//
//
// Every format is made from two JSON texts, the report and the timeline. So a
// stored or a merged report uses the same writers as that of one run.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_REPORT_FORMATS_H
#define MGPU_LIB_REPORT_FORMATS_H

#include "Document.h"

#include <map>

namespace mgpu {

class Sources;

enum class Format : uint8_t { Json, Sarif, Html, Trace };

/// Returns the format of a report with this name.
Format getReportFormat(std::string_view path);

namespace report {

std::string formatJson(const Document &document);
/// Returns what is wrong with `text`, or nothing.
std::string readJson(std::string_view text, Document &document);

/// Unlike the report's, this JSON is not for users, and may change.
std::string formatTimeline(const Timeline &timeline);
/// Its report has that many `findings`. Returns false if it is malformed.
bool readTimeline(std::string_view text, size_t findings, Timeline &out);

} // namespace report

struct Material {
  std::string report;
  /// May be empty.
  std::string timeline;
};

/// Returns nothing if the report or the timeline is malformed.
std::optional<std::string> render(Format format, const Material &material,
                                  Sources &sources);

/// The same, with the texts of programs, by name, as the only sources.
std::optional<std::string>
render(Format format, const Material &material,
       const std::map<std::string, std::string> &programs);

/// Tells whether `path` is a regular file that holds a report or a trace.
bool holdsReport(const std::string &path);

} // namespace mgpu

#endif // MGPU_LIB_REPORT_FORMATS_H
