//===- Formats.cpp - The files that describe a run ------------------------===//

#include "Writers.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace mgpu;
using namespace mgpu::report;

Format mgpu::getReportFormat(std::string_view path) {
  StringRef name = path;
  if (name.ends_with_insensitive(".sarif"))
    return Format::Sarif;
  if (name.ends_with_insensitive(".html"))
    return Format::Html;
  return Format::Json;
}

std::optional<std::string> mgpu::render(Format format, const Material &material,
                                        Sources &sources) {
  if (format == Format::Json)
    return material.report;
  Document document;
  if (!readJson(material.report, document).empty() ||
      (!material.timeline.empty() &&
       !readTimeline(material.timeline, document.findings.size(),
                     document.timeline)))
    return std::nullopt;
  if (format == Format::Trace)
    return formatTrace(document);
  return (format == Format::Html ? formatHtml : formatSarif)(document, sources);
}

std::optional<std::string>
mgpu::render(Format format, const Material &material,
             const std::map<std::string, std::string> &programs) {
  Sources sources;
  for (const auto &[name, text] : programs)
    sources.addProgram(name, text);
  return render(format, material, sources);
}

bool mgpu::holdsReport(const std::string &path) {
  if (!sys::fs::is_regular_file(path))
    return false;
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path);
  StringRef text = file ? (*file)->getBuffer() : "";
  if (text.starts_with("<!DOCTYPE html>"))
    return text.contains(pageTitle);
  if (text.starts_with(R"({"otherData":)"))
    return text.contains(timeLabel);
  // SARIF has the verdict among its properties.
  return text.starts_with("{") &&
         Regex(R"-("verdict": ?"(verified|passed|failed|incomplete)")-")
             .match(text) &&
         text.contains(R"("summary":)");
}
