//===- Run.cpp - Findings at MLIR locations -------------------------------===//

#include "mgpu/Interpreter/Interpreter.h"

#include "Escape.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mgpu;

Location Run::getLocation(rt::Site site) const {
  return site == rt::noSite ? entryLocation : sites[site];
}

std::optional<SourcePosition> Run::getPosition(rt::Site site) const {
  auto position = getLocation(site)->findInstanceOf<FileLineColRange>();
  if (!position)
    return std::nullopt;
  return SourcePosition{position.getFilename().str(), position.getStartLine(),
                        position.getStartColumn()};
}

/// One error must not hide under a warning.
static bool isFolded(const rt::Finding &finding, const rt::Outcome &outcome) {
  return finding.cause &&
         outcome.findings[*finding.cause].severity >= finding.severity;
}

static InFlightDiagnostic
emitFinding(const Run &run, const rt::Finding &finding, bool explains) {
  Location last = run.getLocation(finding.site);
  InFlightDiagnostic diagnostic = finding.severity == rt::Severity::Error
                                      ? emitError(last)
                                      : emitWarning(last);
  diagnostic << formatHeadline(finding);
  for (const rt::Note &note : finding.notes) {
    last = run.getLocation(note.site);
    diagnostic.attachNote(last) << escapeControls(note.message);
  }
  // What has no op of its own goes at the place of the line before, so that no
  // source line is shown twice.
  for (const rt::Note &note :
       explains ? ArrayRef(finding.explanation) : ArrayRef<rt::Note>()) {
    if (note.site != rt::noSite)
      last = run.getLocation(note.site);
    diagnostic.attachNote(last) << escapeControls(note.message);
  }
  if (!finding.fix.empty())
    diagnostic.attachNote(last) << "fix: " + escapeControls(finding.fix);
  return diagnostic;
}

static void emitAdvice(const Run &run) {
  if (run.outcome.advice)
    for (const rt::Advice &advice : *run.outcome.advice)
      emitRemark(run.getLocation(advice.site))
          << "advice: " + escapeControls(advice.message);
}

void Run::emitDiagnostics() const {
  for (const rt::Finding &finding : outcome.findings)
    emitFinding(*this, finding, /*explains=*/false).report();
  emitAdvice(*this);
}

void Run::emitExplained() const {
  for (auto [index, finding] : llvm::enumerate(outcome.findings)) {
    if (isFolded(finding, outcome))
      continue;
    InFlightDiagnostic diagnostic =
        emitFinding(*this, finding, /*explains=*/true);
    for (const rt::Finding &other : outcome.findings)
      if (other.cause == index && isFolded(other, outcome))
        diagnostic.attachNote(getLocation(other.site))
            << "consequence: " + Twine(rt::getName(other.severity)) + ": " +
                   formatHeadline(other);
  }
  emitAdvice(*this);
}
