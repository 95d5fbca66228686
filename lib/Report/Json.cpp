//===- Json.cpp - Reports and timelines as JSON ---------------------------===//

#include "Writers.h"

using namespace mgpu;
using report::toText;
namespace json = llvm::json;

/// Goes up when a field changes its meaning or goes away.
static constexpr int formatVersion = 1;

json::Value report::toText(llvm::StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static json::Value toTextOrNull(const std::optional<std::string> &bytes) {
  return bytes ? toText(*bytes) : nullptr;
}

static void writePosition(json::OStream &out, const report::Position &at) {
  out.attribute("file", toTextOrNull(at.file));
  out.attribute("line", at.line);
  out.attribute("column", at.column);
}

static void writeCallers(json::OStream &out, const report::Location &at) {
  if (!at.callers.empty())
    out.attributeArray("callers", [&] {
      for (const report::Position &caller : at.callers)
        out.object([&] { writePosition(out, caller); });
    });
}

static void writeLocations(json::OStream &out, llvm::StringRef key,
                           llvm::ArrayRef<report::Location> locations) {
  out.attributeArray(key, [&] {
    for (const report::Location &at : locations)
      out.object([&] {
        if (!at.action.empty())
          out.attribute("action", toText(at.action));
        if (!at.id.empty())
          out.attribute("id", toText(at.id));
        writePosition(out, at);
        out.attribute("message", toText(at.message));
        writeCallers(out, at);
      });
  });
}

static void writeAccess(json::OStream &out, const report::Access &access) {
  const auto &[site, action, agent, subject, box] = access.what;
  out.attribute("action", toText(action));
  if (agent)
    out.attributeObject("agent", [&] {
      out.attribute("name", toText(agent->name));
      out.attribute("device", agent->device);
      out.attribute("block", json::Array(agent->block));
      out.attribute("warpgroup", agent->warpgroup);
      out.attribute("warp", agent->warp);
      out.attribute("lane", agent->lane);
    });
  else
    out.attribute("agent", nullptr);
  out.attribute("subject", subject.empty() ? nullptr : toText(subject));
  out.attributeArray("box", [&] {
    for (std::array<int64_t, 2> range : box)
      out.value(json::Array(range));
  });
  writePosition(out, access.at);
  writeCallers(out, access.at);
}

static void writeFinding(json::OStream &out, const report::Finding &finding) {
  out.attribute("kind", toText(finding.kind));
  out.attribute("severity", toText(finding.severity));
  out.attribute("rule", toText(finding.rule));
  out.attribute("message", toText(finding.message));
  out.attribute("fix", toTextOrNull(finding.fix));
  out.attribute("count", finding.count);
  writeLocations(out, "locations", finding.locations);
  if (!finding.explanation.empty())
    writeLocations(out, "explanation", finding.explanation);
  if (finding.cause)
    out.attribute("cause", *finding.cause);
  if (!finding.check.empty())
    out.attribute("check", toText(finding.check));
  if (!finding.subjects.empty())
    out.attributeArray("subjects", [&] {
      for (const rt::Subject &subject : finding.subjects)
        out.object([&] {
          out.attribute("kind", toText(report::getName(subject.kind)));
          out.attribute("name", toText(subject.name));
        });
    });
  if (!finding.accesses.empty())
    out.attributeArray("accesses", [&] {
      for (const report::Access &access : finding.accesses)
        out.object([&] { writeAccess(out, access); });
    });
}

std::string report::formatJson(const Document &document) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", formatVersion);
    out.attribute("verdict", toText(rt::getName(document.verdict)));
    out.attribute("summary", toText(document.summary));
    out.attribute("stopped", document.isStopped);
    out.attribute("schedules", document.schedules);
    out.attribute("replay", toTextOrNull(document.replay));
    writeLocations(out, "unverified", document.unverified);
    writeLocations(out, "assumptions", document.assumptions);
    out.attributeArray("findings", [&] {
      for (const Finding &finding : document.findings)
        out.object([&] { writeFinding(out, finding); });
    });
    if (!document.archs.empty())
      out.attributeArray("archs", [&] {
        for (const std::string &arch : document.archs)
          out.value(toText(arch));
      });
    if (document.advice)
      writeLocations(out, "advice", *document.advice);
    if (document.stoppedBy)
      out.attribute("stopped_by", toText(*document.stoppedBy));
    if (document.launches)
      out.attribute("launches", *document.launches);
    if (document.isInterrupted)
      out.attribute("interrupted", true);
  });
  return text + "\n";
}

std::string mgpu::formatJson(const rt::Outcome &outcome, const Locate &locate) {
  return report::formatJson(report::makeDocument(outcome, locate));
}

std::string report::formatTimeline(const Timeline &timeline) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream);
  auto writeRows = [&](llvm::StringRef key, const auto &rows, auto convert) {
    out.attributeArray(key, [&] {
      for (const auto &row : rows)
        out.value(convert(row));
    });
  };
  out.object([&] {
    writeRows("tracks", timeline.tracks, [](const Timeline::Track &row) {
      return json::Array{toText(row.block), toText(row.name)};
    });
    writeRows("slices", timeline.slices, [](const Timeline::Slice &row) {
      return json::Array{row.track, row.site,     row.start,
                         row.end,   row.activity, toText(row.name)};
    });
    writeLocations(out, "sites", timeline.sites);
    writeRows("arrows", timeline.arrows, [](Timeline::Arrow row) {
      return json::Array{row.from, row.to};
    });
    writeRows("marks", timeline.marks, [](Timeline::Mark row) {
      return json::Array{row.finding, row.slice};
    });
    writeRows("omissions", timeline.omissions, toText);
  });
  return text;
}
