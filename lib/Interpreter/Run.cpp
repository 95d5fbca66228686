//===- Run.cpp - Findings at MLIR locations -------------------------------===//

#include "mgpu/Interpreter/Interpreter.h"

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

void Run::emitDiagnostics() const {
  for (const rt::Finding &finding : outcome.findings) {
    Location loc = getLocation(finding.site);
    InFlightDiagnostic diagnostic = finding.severity == rt::Severity::Error
                                        ? emitError(loc)
                                        : emitWarning(loc);
    diagnostic << formatHeadline(finding);
    Location last = loc;
    for (const rt::Note &note : finding.notes) {
      last = getLocation(note.site);
      diagnostic.attachNote(last) << note.message;
    }
    // At the place of the line before, so that no source line is shown twice.
    if (!finding.fix.empty())
      diagnostic.attachNote(last) << "fix: " + finding.fix;
  }
  if (outcome.advice)
    for (const rt::Advice &advice : *outcome.advice)
      emitRemark(getLocation(advice.site)) << "advice: " + advice.message;
}
