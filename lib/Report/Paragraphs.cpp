//===- Paragraphs.cpp - Findings as text ----------------------------------===//

#include "Paragraphs.h"

#include "Escape.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mgpu;
using namespace mgpu::report;

static std::string makeHeadline(const Finding &finding) {
  std::string text = finding.formatTitle() + ": " + finding.message;
  if (finding.count > 1)
    text += llvm::formatv(" ({0} times)", finding.count);
  return escapeControls(text);
}

std::string mgpu::formatHeadline(const rt::Finding &finding) {
  return makeHeadline(makeFinding(finding, nullptr));
}

static Paragraph layOutFinding(const Finding &finding, bool explains) {
  Paragraph lines = {
      {finding.severity == "error" ? Line::Label::Error : Line::Label::Warning,
       &finding.locations.front(), makeHeadline(finding)}};
  for (const Location &at : llvm::drop_begin(finding.locations))
    lines.push_back({Line::Label::Note, &at, escapeControls(at.message)});
  if (explains)
    for (const Location &at : finding.explanation)
      lines.push_back({Line::Label::Note,
                       at.file || at.site != rt::noSite ? &at : nullptr,
                       escapeControls(at.message)});
  if (finding.fix)
    lines.push_back({Line::Label::Fix, nullptr, escapeControls(*finding.fix)});
  return lines;
}

std::vector<Paragraph>
report::layOut(const std::vector<Finding> &findings, bool explains,
               const std::function<bool(size_t)> &isChosen) {
  std::map<size_t, Paragraph> shown;
  for (auto [position, finding] : llvm::enumerate(findings)) {
    if (isChosen && !isChosen(position))
      continue;
    auto cause =
        explains && finding.cause ? shown.find(*finding.cause) : shown.end();
    if (cause != shown.end() && (finding.severity != "error" ||
                                 findings[cause->first].severity == "error"))
      cause->second.push_back(
          {Line::Label::Note, &finding.locations.front(),
           "consequence: " + finding.severity + ": " + makeHeadline(finding)});
    else
      shown[position] = layOutFinding(finding, explains);
  }
  std::vector<Paragraph> paragraphs;
  llvm::append_range(paragraphs, llvm::make_second_range(shown));
  return paragraphs;
}

Paragraph report::layOutAdvice(const Location &advice) {
  return {{Line::Label::Advice, &advice, escapeControls(advice.message)}};
}

std::string report::formatText(const Paragraph &paragraph, bool isColoured) {
  static constexpr std::array<std::pair<const char *, const char *>, 5> labels =
      {{{"error:", "1;31"},
        {"warning:", "1;35"},
        {"note:", "1;36"},
        {"fix:", "1;32"},
        {"advice:", "1;34"}}};
  auto paint = [&](const std::string &text, const char *colour) {
    return isColoured ? llvm::formatv("\x1b[{0}m{1}\x1b[0m", colour, text).str()
                      : text;
  };
  std::vector<std::string> lines;
  for (const auto &[label, at, text] : paragraph) {
    auto [name, colour] = labels[static_cast<size_t>(label)];
    std::string place;
    if (at)
      place = paint(at->file ? escapeControls(at->formatPosition()) + ":"
                             : "<unknown>:",
                    "1") +
              " ";
    lines.push_back(place.append(paint(name, colour)).append(" ").append(text));
    if (llvm::StringRef source = at ? llvm::StringRef(at->source).trim() : "";
        !source.empty())
      lines.push_back("    " + escapeControls(source));
  }
  return llvm::join(lines, "\n");
}

static std::string countOf(int64_t number, llvm::StringRef noun,
                           const char *ending = "s") {
  return llvm::formatv("{0} {1}{2}", number, noun, number == 1 ? "" : ending);
}

static std::string countSeverity(const Document &document,
                                 llvm::StringRef severity) {
  return countOf(llvm::count_if(document.findings,
                                [&](const Finding &finding) {
                                  return finding.severity == severity;
                                }),
                 severity);
}

static std::string describeSchedules(const Document &document) {
  std::string text = countOf(document.schedules, "schedule") + " ran";
  if (document.verdict != rt::Verdict::Verified)
    return text;
  return text + (document.schedules == 1
                     ? ", and clocks show that it stands for all"
                     : ", which stand for all");
}

static std::string describeDoubts(llvm::ArrayRef<Location> doubts) {
  std::string text = "not verified: ";
  if (doubts.front().file)
    text += doubts.front().formatPosition() + ": ";
  text += doubts.front().message;
  if (doubts.size() > 1)
    text += llvm::formatv(" (and {0} more)", doubts.size() - 1);
  return text;
}

static std::string listAssumptions(llvm::ArrayRef<Location> assumptions) {
  llvm::SetVector<llvm::StringRef> ids;
  for (const Location &assumption : assumptions)
    ids.insert(assumption.id);
  return "assumes " + llvm::join(ids, ", ");
}

std::string report::summarize(const Document &document, rt::Caller caller) {
  std::vector<std::string> parts = {llvm::formatv(
      "{0}: {1}, {2}", rt::getName(document.verdict),
      countSeverity(document, "error"), countSeverity(document, "warning"))};
  if (document.launches) {
    parts.push_back(countOf(*document.launches, "launch", "es") + " ran, in " +
                    countOf(document.schedules, "schedule"));
    if (document.launches == 0)
      parts.emplace_back("no kernel was checked");
  } else {
    if (document.stoppedBy)
      parts.push_back("stopped early by " + *document.stoppedBy);
    if (document.schedules > (document.isStopped ? 1 : 0))
      parts.push_back(describeSchedules(document));
  }
  if (document.isInterrupted)
    parts.emplace_back("interrupted");
  if (!document.assumptions.empty())
    parts.push_back(listAssumptions(document.assumptions));
  if (document.replay)
    parts.push_back((document.launches ? "repeat the first failure with "
                                       : "repeat the failure with ") +
                    rt::spell(rt::Term::Replay, rt::Language::Mgpu, caller,
                              {&*document.replay, 1}));
  if (!document.unverified.empty())
    parts.push_back(describeDoubts(document.unverified));
  if (!document.archs.empty())
    parts.back() += " (GPU: " + llvm::join(document.archs, ", ") + ")";
  return escapeControls(llvm::join(parts, "; "));
}

std::string mgpu::formatSummary(const rt::Outcome &outcome,
                                const Locate &locate) {
  return makeDocument(outcome, locate).summary;
}
