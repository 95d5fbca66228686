//===- Run.cpp - Findings at MLIR locations -------------------------------===//

#include "mgpu/Interpreter/Interpreter.h"

#include "Paragraphs.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mgpu;
using Label = report::Line::Label;

Location Run::getLocation(rt::Site site) const {
  return site == rt::noSite ? entryLocation : sites[site];
}

/// Of a fused location, only the first part that has a position counts.
static void addFrames(Location location, std::vector<SourcePosition> &frames) {
  // Locations can share their parts, and so have far more frames than bytes.
  constexpr size_t maxFrames = 100;
  if (frames.size() == maxFrames)
    return;
  if (auto at = dyn_cast<FileLineColRange>(location)) {
    frames.push_back(
        {at.getFilename().str(), at.getStartLine(), at.getStartColumn()});
    return;
  }
  SmallVector<Location> parts;
  location->walkImmediateSubElements(
      [&](Attribute part) {
        if (auto inner = dyn_cast<LocationAttr>(part);
            inner && inner.findInstanceOf<FileLineColRange>())
          parts.push_back(inner);
      },
      [](Type) {});
  for (Location part :
       ArrayRef(parts).take_front(isa<CallSiteLoc>(location) ? 2 : 1))
    addFrames(part, frames);
}

std::optional<SourcePosition> Run::getPosition(rt::Site site) const {
  std::vector<SourcePosition> frames;
  addFrames(getLocation(site), frames);
  if (frames.empty())
    return std::nullopt;
  SourcePosition position = frames.front();
  position.callers.assign(frames.begin() + 1, frames.end());
  return position;
}

static void emit(const Run &run, const report::Paragraph &lines) {
  auto format = [](const report::Line &line) {
    if (line.label == Label::Fix)
      return "fix: " + line.text;
    return line.label == Label::Advice ? "advice: " + line.text : line.text;
  };
  const report::Line &first = lines.front();
  Location last = run.getLocation(first.at->site);
  InFlightDiagnostic diagnostic = first.label == Label::Error ? emitError(last)
                                  : first.label == Label::Warning
                                      ? emitWarning(last)
                                      : emitRemark(last);
  diagnostic << format(first);
  // What has no op of its own goes at the place of the line before, so that no
  // source line is shown twice.
  for (const report::Line &line : llvm::drop_begin(lines)) {
    if (line.at)
      last = run.getLocation(line.at->site);
    diagnostic.attachNote(last) << format(line);
  }
}

static void emitAll(const Run &run, bool explains) {
  report::Document document = report::makeDocument(run.outcome, nullptr);
  for (const report::Paragraph &lines :
       report::layOut(document.findings, explains))
    emit(run, lines);
  if (document.advice)
    for (const report::Location &advice : *document.advice)
      emit(run, report::layOutAdvice(advice));
}

void Run::emitDiagnostics() const { emitAll(*this, /*explains=*/false); }

void Run::emitExplained() const { emitAll(*this, /*explains=*/true); }
