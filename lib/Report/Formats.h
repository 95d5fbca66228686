//===- Formats.h - The files that describe a run ----------------*- C++ -*-===//
//
// Every format is made from two JSON texts, the report and the timeline. So
// Python can reword and merge those of many launches, and use the same writers.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_REPORT_FORMATS_H
#define MGPU_LIB_REPORT_FORMATS_H

#include "mgpu/Report/Report.h"

#include <map>

namespace mgpu {

enum class Format : uint8_t { Json, Sarif, Html, Trace };

/// Returns the format of a report with this name.
Format getReportFormat(std::string_view path);

/// Unlike the report's, this JSON is not for users, and may change.
std::string formatTimeline(const rt::Recording &recording,
                           const Locate &locate);

struct Material {
  std::string report;
  /// May be empty.
  std::string timeline;
  /// The text of source files, by name. Any other is read from the disk.
  std::map<std::string, std::string> sources;
};

/// Returns nothing if the report or the timeline is malformed.
std::optional<std::string> render(Format format, const Material &material);

} // namespace mgpu

#endif // MGPU_LIB_REPORT_FORMATS_H
