//===- Json.cpp - Findings as JSON ----------------------------------------===//

#include "mgpu/Report/Report.h"

#include "llvm/Support/JSON.h"

using namespace mgpu;
namespace json = llvm::json;

/// Goes up when a field changes its meaning or goes away.
static constexpr int formatVersion = 1;

/// Names and paths come from the user, and need not be UTF-8.
static json::Value text(llvm::StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static void writeLocation(json::OStream &out, const Locate &locate,
                          rt::Site site, llvm::StringRef message,
                          llvm::StringRef action = "") {
  std::optional<SourcePosition> position = locate(site);
  out.object([&] {
    if (!action.empty())
      out.attribute("action", action);
    out.attribute("file", position ? text(position->file) : nullptr);
    out.attribute("line", position ? json::Value(position->line) : nullptr);
    out.attribute("column", position ? json::Value(position->column) : nullptr);
    out.attribute("message", text(message));
  });
}

static void writeFinding(json::OStream &out, const Locate &locate,
                         const rt::Finding &finding) {
  const rt::CheckInfo &check = rt::getInfo(finding.check);
  out.object([&] {
    out.attribute("kind", text(rt::getName(check.kind)));
    out.attribute("severity", text(rt::getName(finding.severity)));
    out.attribute("rule", text(check.rule));
    out.attribute("message", text(finding.message));
    out.attribute("fix", finding.fix.empty() ? nullptr : text(finding.fix));
    out.attribute("count", finding.count);
    out.attributeArray("locations", [&] {
      writeLocation(out, locate, finding.site, finding.message);
      for (const rt::Note &note : finding.notes)
        writeLocation(out, locate, note.site, note.message);
    });
    out.attributeArray("explanation", [&] {
      for (const rt::Note &note : finding.explanation)
        writeLocation(out, locate, note.site, note.message);
    });
    out.attribute("cause", finding.cause);
  });
}

std::string mgpu::formatJson(const rt::Outcome &outcome, const Locate &locate) {
  std::string report;
  llvm::raw_string_ostream stream(report);
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", formatVersion);
    out.attribute("verdict", text(rt::getName(outcome.verdict)));
    out.attribute("summary", text(formatSummary(outcome, locate)));
    out.attribute("stopped", outcome.stoppedBy.has_value());
    out.attribute("schedules", outcome.schedules);
    out.attribute("replay",
                  outcome.replay.empty() ? nullptr : text(outcome.replay));
    out.attributeArray("unverified", [&] {
      for (const rt::Note &doubt : outcome.unverified)
        writeLocation(out, locate, doubt.site, doubt.message);
    });
    out.attributeArray("findings", [&] {
      for (const rt::Finding &finding : outcome.findings)
        writeFinding(out, locate, finding);
    });
    if (!outcome.advice)
      return out.attribute("advice", nullptr);
    constexpr std::array actions = {"remove", "loosen", "drop-auto-barriers",
                                    "keep-auto-barriers"};
    out.attributeArray("advice", [&] {
      for (const rt::Advice &advice : *outcome.advice)
        writeLocation(out, locate, advice.site, advice.message,
                      actions[advice.action]);
    });
  });
  return report + "\n";
}
