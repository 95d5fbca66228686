//===- Json.cpp - Findings as JSON ----------------------------------------===//

#include "Document.h"
#include "Formats.h"

#include "llvm/ADT/MapVector.h"

using namespace mgpu;
using report::toText;
namespace json = llvm::json;

/// Goes up when a field changes its meaning or goes away.
static constexpr int formatVersion = 1;

/// `key` and `name` say what is at the location, where the list does not.
static void writeLocation(json::OStream &out, const Locate &locate,
                          rt::Site site, llvm::StringRef message,
                          llvm::StringRef key = "", llvm::StringRef name = "") {
  std::optional<SourcePosition> position = locate(site);
  out.object([&] {
    if (!key.empty())
      out.attribute(key, name);
    out.attribute("file", position ? toText(position->file) : nullptr);
    out.attribute("line", position ? json::Value(position->line) : nullptr);
    out.attribute("column", position ? json::Value(position->column) : nullptr);
    out.attribute("message", toText(message));
  });
}

/// Elsewhere the entry function stands in for `noSite`, which would mislead
/// here.
static Locate locateOnlyOps(const Locate &locate) {
  return [&locate](rt::Site site) {
    return site == rt::noSite ? std::nullopt : locate(site);
  };
}

static void writeFinding(json::OStream &out, const Locate &locate,
                         const rt::Finding &finding) {
  const rt::CheckInfo &check = rt::getInfo(finding.check);
  out.object([&] {
    out.attribute("kind", toText(rt::getName(check.kind)));
    out.attribute("severity", toText(rt::getName(finding.severity)));
    out.attribute("rule", toText(check.rule));
    out.attribute("message", toText(finding.message));
    out.attribute("fix", finding.fix.empty() ? nullptr : toText(finding.fix));
    out.attribute("count", finding.count);
    out.attributeArray("locations", [&] {
      writeLocation(out, locate, finding.site, finding.message);
      for (const rt::Note &note : finding.notes)
        writeLocation(out, locate, note.site, note.message);
    });
    if (!finding.explanation.empty())
      out.attributeArray("explanation", [&] {
        for (const rt::Note &note : finding.explanation)
          writeLocation(out, locateOnlyOps(locate), note.site, note.message);
      });
    if (finding.cause)
      out.attribute("cause", *finding.cause);
  });
}

std::string mgpu::formatJson(const rt::Outcome &outcome, const Locate &locate) {
  std::string report;
  llvm::raw_string_ostream stream(report);
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", formatVersion);
    out.attribute("verdict", toText(rt::getName(outcome.verdict)));
    out.attribute("summary", toText(formatSummary(outcome, locate)));
    out.attribute("stopped", outcome.stoppedBy.has_value());
    out.attribute("schedules", outcome.schedules);
    out.attribute("replay",
                  outcome.replay.empty() ? nullptr : toText(outcome.replay));
    out.attributeArray("unverified", [&] {
      for (const rt::Note &doubt : outcome.unverified)
        writeLocation(out, locate, doubt.site, doubt.message);
    });
    out.attributeArray("assumptions", [&] {
      for (auto [info, site] : outcome.assumptions)
        writeLocation(out, locate, site, info->claim, "id", info->id);
    });
    out.attributeArray("findings", [&] {
      for (const rt::Finding &finding : outcome.findings)
        writeFinding(out, locate, finding);
    });
    if (!outcome.advice)
      return;
    constexpr std::array actions = {"remove", "loosen", "drop-auto-barriers",
                                    "keep-auto-barriers"};
    out.attributeArray("advice", [&] {
      for (const rt::Advice &advice : *outcome.advice)
        writeLocation(out, locate, advice.site, advice.message, "action",
                      actions[advice.action]);
    });
  });
  return report + "\n";
}

std::string mgpu::formatTimeline(const rt::Recording &recording,
                                 const Locate &locate) {
  constexpr std::array activities = {"wait", "arrive", "access",
                                     "copy", "mma",    "fence"};
  std::string timeline;
  llvm::raw_string_ostream stream(timeline);
  json::OStream out(stream);
  auto writeRows = [&](llvm::StringRef key, const auto &rows, auto convert) {
    out.attributeArray(key, [&] {
      for (const auto &row : rows)
        out.value(convert(row));
    });
  };
  llvm::MapVector<rt::Site, size_t> sites;
  out.object([&] {
    writeRows("tracks", recording.tracks, [](const rt::Recording::Track &row) {
      return json::Array{toText(row.block), toText(row.name)};
    });
    writeRows("slices", recording.slices, [&](const rt::Recording::Slice &row) {
      return json::Array{row.track,
                         sites.insert({row.site, sites.size()}).first->second,
                         row.start,
                         row.end,
                         activities[static_cast<size_t>(row.activity)],
                         toText(row.name)};
    });
    out.attributeArray("sites", [&] {
      for (rt::Site site : sites.keys())
        writeLocation(out, locateOnlyOps(locate), site, "");
    });
    writeRows("arrows", recording.arrows, [](rt::Recording::Arrow row) {
      return json::Array{row.fromSlice, row.toSlice};
    });
    writeRows("marks", recording.marks, [](rt::Recording::Mark row) {
      return json::Array{row.finding, row.slice};
    });
    writeRows("omissions", recording.omissions, toText);
  });
  return timeline;
}
