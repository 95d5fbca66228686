//===- Document.cpp - A report and its timeline, read back ----------------===//

#include "Document.h"

#include "Formats.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace mgpu;
using namespace mgpu::report;

json::Value report::toText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

std::string Location::formatPosition() const {
  if (!file)
    return "";
  return formatv("{0}:{1}:{2}", *file, line.value_or(0), column.value_or(0));
}

std::vector<size_t> Timeline::assignLanes(ArrayRef<size_t> chosen) const {
  SmallVector<size_t> order = to_vector(seq(chosen.size()));
  sort(order, [&](size_t first, size_t second) {
    return std::pair(slices[chosen[first]].start, first) <
           std::pair(slices[chosen[second]].start, second);
  });
  std::vector<std::vector<int64_t>> busyUntil(tracks.size());
  std::vector<size_t> lanes(chosen.size());
  for (size_t position : order) {
    const Slice &slice = slices[chosen[position]];
    std::vector<int64_t> &ends = busyUntil[slice.track];
    size_t lane =
        find_if(ends, [&](int64_t end) { return end <= slice.start; }) -
        ends.begin();
    ends.resize(std::max(ends.size(), lane + 1));
    ends[lane] = slice.end;
    lanes[position] = lane;
  }
  return lanes;
}

// llvm::json finds these by the namespace of their argument.
namespace mgpu::report {

static bool fromJSON(const json::Value &value, Location &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("file", out.file) &&
         fields.map("line", out.line) && fields.map("column", out.column) &&
         fields.map("message", out.message) &&
         fields.mapOptional("action", out.action) &&
         fields.mapOptional("id", out.id);
}

static bool fromJSON(const json::Value &value, Finding &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("kind", out.kind) &&
         fields.map("severity", out.severity) && fields.map("rule", out.rule) &&
         fields.map("message", out.message) && fields.map("fix", out.fix) &&
         fields.map("count", out.count) &&
         fields.map("locations", out.locations) && !out.locations.empty() &&
         fields.mapOptional("explanation", out.explanation) &&
         fields.map("cause", out.cause);
}

/// Reads an array that has one item for each field.
template <typename... Fields>
static bool readRow(const json::Value &value, json::Path path,
                    Fields &...fields) {
  const json::Array *row = value.getAsArray();
  size_t next = 0;
  return row && row->size() == sizeof...(fields) &&
         (json::fromJSON((*row)[next++], fields, path) && ...);
}

static bool fromJSON(const json::Value &value, Timeline::Track &out,
                     json::Path path) {
  return readRow(value, path, out.block, out.name);
}

static bool fromJSON(const json::Value &value, Timeline::Slice &out,
                     json::Path path) {
  return readRow(value, path, out.track, out.site, out.start, out.end,
                 out.activity, out.name);
}

static bool fromJSON(const json::Value &value, Timeline::Arrow &out,
                     json::Path path) {
  return readRow(value, path, out.from, out.to);
}

static bool fromJSON(const json::Value &value, Timeline::Mark &out,
                     json::Path path) {
  return readRow(value, path, out.finding, out.slice);
}

} // namespace mgpu::report

static std::optional<json::Value> parse(StringRef text) {
  return expectedToOptional(json::parse(text));
}

static bool readReport(Document &out) {
  json::Path::Root root;
  json::ObjectMapper fields(out.json, root);
  return fields && fields.map("verdict", out.verdict) &&
         fields.map("summary", out.summary) &&
         fields.map("unverified", out.unverified) &&
         fields.mapOptional("assumptions", out.assumptions) &&
         fields.map("findings", out.findings) &&
         fields.mapOptional("advice", out.advice);
}

static bool readTimeline(StringRef text, size_t findings, Timeline &out) {
  json::Value value = parse(text).value_or(nullptr);
  json::Path::Root root;
  json::ObjectMapper fields(value, root);
  return fields && fields.map("tracks", out.tracks) &&
         fields.map("sites", out.sites) && fields.map("slices", out.slices) &&
         fields.map("arrows", out.arrows) && fields.map("marks", out.marks) &&
         fields.map("omissions", out.omissions) &&
         all_of(out.slices,
                [&](const Timeline::Slice &slice) {
                  return slice.track < out.tracks.size() &&
                         slice.site < out.sites.size();
                }) &&
         all_of(out.arrows,
                [&](Timeline::Arrow arrow) {
                  return std::max(arrow.from, arrow.to) < out.slices.size();
                }) &&
         all_of(out.marks, [&](Timeline::Mark mark) {
           return mark.finding < findings && mark.slice < out.slices.size();
         });
}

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
  Document document{parse(material.report).value_or(nullptr)};
  if (!readReport(document) ||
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
