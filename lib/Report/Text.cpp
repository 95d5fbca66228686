//===- Text.cpp - Findings as text ----------------------------------------===//

#include "mgpu/Report/Report.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mgpu;

std::string mgpu::formatHeadline(const rt::Finding &finding) {
  const rt::CheckInfo &check = rt::getInfo(finding.check);
  std::string text = llvm::formatv("{0} [{1}]: {2}", rt::getName(check.kind),
                                   check.rule, finding.message);
  if (finding.count > 1)
    text += llvm::formatv(" ({0} times)", finding.count);
  return text;
}

static std::string count(const rt::Outcome &outcome, rt::Severity severity) {
  auto number =
      llvm::count_if(outcome.findings, [&](const rt::Finding &finding) {
        return finding.severity == severity;
      });
  return llvm::formatv("{0} {1}{2}", number, rt::getName(severity),
                       number == 1 ? "" : "s");
}

std::string mgpu::formatSummary(const rt::Outcome &outcome) {
  std::string text =
      llvm::formatv("{0}: {1}, {2}", rt::getName(outcome.verdict),
                    count(outcome, rt::Severity::Error),
                    count(outcome, rt::Severity::Warning));
  if (outcome.stoppedBy) {
    const rt::CheckInfo &check = rt::getInfo(*outcome.stoppedBy);
    text += llvm::formatv("; stopped early by {0} [{1}]",
                          rt::getName(check.kind), check.rule);
  } else if (outcome.verdict == rt::Verdict::Passed) {
    text += "; one schedule ran, and others were not explored";
  }
  return text;
}
