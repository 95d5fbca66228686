//===- Diagnostics.cpp - MLIR's diagnostics, safe for a terminal ----------===//

#include "Diagnostics.h"

#include "Escape.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mgpu;
using llvm::SMDiagnostic;
using llvm::SourceMgr;

static SourceMgr::DiagKind getKind(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Note:
    return SourceMgr::DK_Note;
  case DiagnosticSeverity::Warning:
    return SourceMgr::DK_Warning;
  case DiagnosticSeverity::Error:
    return SourceMgr::DK_Error;
  case DiagnosticSeverity::Remark:
    return SourceMgr::DK_Remark;
  }
  llvm_unreachable("unknown severity");
}

/// Without `sources`, it leaves the source line out.
static SMDiagnostic describe(Location location, DiagnosticSeverity severity,
                             StringRef message, Sources *sources) {
  SourceMgr::DiagKind kind = getKind(severity);
  // MLIR prints an op on several lines, and escapes the strings in it.
  std::string text = escapeControls(
      message, message.starts_with("see current operation: ") ? "\t\n" : "\t");
  auto at = location->findInstanceOf<FileLineColRange>();
  if (!at) {
    if (!isa<UnknownLoc>(location))
      text = llvm::formatv("{0}: {1}", location, text);
    return {"<unknown>:0", kind, text};
  }
  std::string place =
      llvm::formatv("{0}:{1}:{2}", escapeControls(at.getFilename()),
                    at.getStartLine(), at.getStartColumn());
  std::optional<StringRef> line =
      sources ? sources->getLine(at.getFilename().str(), at.getStartLine())
              : std::nullopt;
  if (!line || at.getStartColumn() == 0)
    return {place, kind, text};
  static const SourceMgr noFiles;
  auto column = static_cast<int>(
      escapeControls(line->take_front(at.getStartColumn() - 1)).size());
  return {noFiles,
          SMLoc(),
          escapeControls(at.getFilename()),
          static_cast<int>(at.getStartLine()),
          column,
          kind,
          text,
          escapeControls(*line),
          /*Ranges=*/{}};
}

void mgpu::printDiagnostic(const Diagnostic &diagnostic, Sources &sources,
                           raw_ostream &out) {
  constexpr int maxCallers = 10;
  Location last = diagnostic.getLocation();
  describe(last, diagnostic.getSeverity(), diagnostic.str(), &sources)
      .print(nullptr, out);
  for (int depth = 0; depth < maxCallers; ++depth) {
    auto call = last->findInstanceOf<CallSiteLoc>();
    if (!call)
      break;
    last = call.getCaller();
    describe(last, DiagnosticSeverity::Note, "called from", &sources)
        .print(nullptr, out);
  }
  for (const Diagnostic &note : diagnostic.getNotes()) {
    bool isElsewhere = note.getLocation() != last;
    last = note.getLocation();
    describe(last, note.getSeverity(), note.str(),
             isElsewhere ? &sources : nullptr)
        .print(nullptr, out);
  }
}
