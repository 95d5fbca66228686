//===- Lanes.cpp - Programs that run lane by lane -------------------------===//

#include "Lanes.h"

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mgpu;

bool mgpu::hasLanes(const Entry &entry) {
  return findReachable(entry.function, [](Operation *op) {
           return isa<LaunchLanesOp>(op) ||
                  op->getName().getStringRef().starts_with("gpu.launch");
         }) != nullptr;
}

/// Keeps the words of `message`, and the names that it quotes.
static std::string dropNumbers(StringRef message) {
  std::string kept;
  bool isQuoted = false;
  for (char c : message) {
    isQuoted ^= c == '\'';
    if (isQuoted || llvm::isAlpha(c))
      kept += c;
  }
  return kept;
}

void mgpu::mergeByLocation(Run &run) {
  using Key = std::tuple<rt::Check, std::string, std::vector<const void *>>;
  std::map<Key, size_t> positions;
  std::vector<rt::Finding> merged;
  std::vector<size_t> newPositions;
  for (rt::Finding &finding : run.outcome.findings) {
    std::vector places = {run.getLocation(finding.site).getAsOpaquePointer()};
    for (const rt::Note &note : finding.notes)
      places.push_back(run.getLocation(note.site).getAsOpaquePointer());
    auto [entry, isNew] = positions.try_emplace(
        {finding.check, dropNumbers(finding.message), std::move(places)},
        merged.size());
    newPositions.push_back(entry->second);
    if (!isNew) {
      merged[entry->second].count += finding.count;
      continue;
    }
    if (finding.cause)
      finding.cause = newPositions[*finding.cause];
    merged.push_back(std::move(finding));
  }
  run.outcome.findings = std::move(merged);
}
