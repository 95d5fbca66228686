//===- Text.cpp - Findings as text ----------------------------------------===//

#include "mgpu/Report/Report.h"

#include "Escape.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mgpu;

std::string mgpu::formatHeadline(const rt::Finding &finding) {
  const rt::CheckInfo &check = rt::getInfo(finding.check);
  std::string text = llvm::formatv("{0} [{1}]: {2}", rt::getName(check.kind),
                                   check.rule, finding.message);
  if (finding.count > 1)
    text += llvm::formatv(" ({0} times)", finding.count);
  return escapeControls(text);
}

static std::string count(const rt::Outcome &outcome, rt::Severity severity) {
  auto number =
      llvm::count_if(outcome.findings, [&](const rt::Finding &finding) {
        return finding.severity == severity;
      });
  return llvm::formatv("{0} {1}{2}", number, rt::getName(severity),
                       number == 1 ? "" : "s");
}

static std::string describeSchedules(const rt::Outcome &outcome) {
  if (outcome.schedules == 1)
    return outcome.verdict == rt::Verdict::Verified
               ? "1 schedule ran, and clocks show that it stands for all"
               : "1 schedule ran";
  return llvm::formatv(
      "{0} schedules ran{1}", outcome.schedules,
      outcome.verdict == rt::Verdict::Verified ? ", which stand for all" : "");
}

static std::string describeDoubts(llvm::ArrayRef<rt::Note> doubts,
                                  const Locate &locate) {
  std::string text = "not verified: ";
  if (std::optional<SourcePosition> at =
          locate ? locate(doubts.front().site) : std::nullopt)
    text += llvm::formatv("{0}:{1}:{2}: ", at->file, at->line, at->column);
  text += doubts.front().message;
  if (doubts.size() > 1)
    text += llvm::formatv(" (and {0} more)", doubts.size() - 1);
  return text;
}

static std::string listAssumptions(llvm::ArrayRef<rt::Assumption> assumptions) {
  llvm::SetVector<llvm::StringRef> ids;
  for (const rt::Assumption &assumption : assumptions)
    ids.insert(assumption.info->id);
  return "assumes " + llvm::join(ids, ", ");
}

std::string mgpu::formatSummary(const rt::Outcome &outcome,
                                const Locate &locate) {
  std::string text =
      llvm::formatv("{0}: {1}, {2}", rt::getName(outcome.verdict),
                    count(outcome, rt::Severity::Error),
                    count(outcome, rt::Severity::Warning));
  if (outcome.stoppedBy) {
    const rt::CheckInfo &check = rt::getInfo(*outcome.stoppedBy);
    text += llvm::formatv("; stopped early by {0} [{1}]",
                          rt::getName(check.kind), check.rule);
  }
  if (outcome.schedules > (outcome.stoppedBy ? 1 : 0))
    text += "; " + describeSchedules(outcome);
  if (!outcome.assumptions.empty())
    text += "; " + listAssumptions(outcome.assumptions);
  if (!outcome.replay.empty())
    text += "; repeat the failure with --replay=" + outcome.replay;
  if (!outcome.unverified.empty())
    text += "; " + describeDoubts(outcome.unverified, locate);
  return escapeControls(text);
}
