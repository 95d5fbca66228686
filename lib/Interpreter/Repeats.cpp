//===- Repeats.cpp - One finding for the ops of one place -----------------===//

#include "Repeats.h"

#include "Merger.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace mgpu;

void mgpu::mergeRepeats(Run &run) {
  report::Merger merger;
  merger.add(report::makeDocument(run.outcome, [&](rt::Site site) {
    // A location may tell ops apart by a name alone.
    std::optional<SourcePosition> at = run.getPosition(site);
    return at ? at
              : SourcePosition{mlir::debugString(run.getLocation(site)), 0, 0};
  }));
  const std::vector<size_t> &positions = merger.getPositions();
  std::vector<rt::Finding> kept;
  std::vector<bool> isKept;
  for (auto [finding, position] : llvm::zip(run.outcome.findings, positions)) {
    isKept.push_back(position == kept.size());
    if (!isKept.back())
      continue;
    const report::Finding &merged = merger.get().findings[position];
    finding.count = merged.count;
    finding.cause = merged.cause;
    kept.push_back(std::move(finding));
  }
  run.outcome.findings = std::move(kept);
  std::vector<rt::Recording::Mark> &marks = run.outcome.recording.marks;
  llvm::erase_if(
      marks, [&](rt::Recording::Mark mark) { return !isKept[mark.finding]; });
  for (rt::Recording::Mark &mark : marks)
    mark.finding = positions[mark.finding];
}
