//===- Merger.cpp - Makes one report of several ---------------------------===//

#include "Merger.h"

#include "Formats.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <utility>

using namespace mgpu;
using namespace mgpu::report;

static std::vector<Position> listFrames(const Location &location) {
  std::vector<Position> frames = {location};
  llvm::append_range(frames, location.callers);
  return frames;
}

/// A stored report can hold any count.
static int64_t addCounts(int64_t first, int64_t second) {
  int64_t sum = 0;
  return llvm::AddOverflow(first, second, sum) ? INT64_MAX : sum;
}

Merger::Identity::Identity(const Finding &finding)
    : kind(finding.kind), rule(finding.rule), check(finding.check),
      severity(finding.severity),
      message(check.empty() ? finding.message : "") {
  for (const Location &location : finding.locations)
    places.insert(listFrames(location));
  for (const rt::Subject &subject : finding.subjects)
    subjects.insert(subject.name);
}

/// `position` is that of the same defect, if it is known.
void Merger::addFinding(const Finding &finding,
                        std::optional<size_t> position) {
  positions.push_back(position.value_or(whole.findings.size()));
  if (position)
    return;
  std::optional<int64_t> cause;
  if (finding.cause) {
    cause = positions[*finding.cause];
    if (std::optional<int64_t> root = whole.findings[*cause].cause)
      cause = root;
  }
  identities.emplace(Identity(finding), whole.findings.size());
  whole.findings.emplace_back(finding).cause = cause;
}

void Merger::addNew(std::vector<Location> &known, const Location &location) {
  if (remarks.emplace(listFrames(location), location.id, location.message)
          .second)
    known.push_back(location);
}

void Merger::addOutcome(const Document &document) {
  whole.verdict = std::exchange(isEmpty, false)
                      ? document.verdict
                      : getWorse(whole.verdict, document.verdict);
  whole.isStopped |= document.isStopped;
  whole.isInterrupted |= document.isInterrupted;
  if (!whole.stoppedBy)
    whole.stoppedBy = document.stoppedBy;
  if (!whole.replay)
    whole.replay = document.replay;
  for (const Location &assumption : document.assumptions)
    addNew(whole.assumptions, assumption);
  for (const std::string &arch : document.archs)
    if (!llvm::is_contained(whole.archs, arch))
      whole.archs.push_back(arch);
}

void Merger::add(const Document &document) {
  positions.clear();
  for (const Finding &finding : document.findings) {
    auto known = identities.find(Identity(finding));
    if (known == identities.end()) {
      addFinding(finding, std::nullopt);
      continue;
    }
    addFinding(finding, known->second);
    Finding &first = whole.findings[known->second];
    first.count = addCounts(first.count, finding.count);
    // What also occurs by itself would outlast the fix of its cause.
    if (!finding.cause)
      first.cause.reset();
  }
  for (const Location &doubt : document.unverified)
    addNew(whole.unverified, doubt);
  whole.schedules = addCounts(whole.schedules, document.schedules);
  if (document.launches)
    whole.launches = addCounts(whole.launches.value_or(0), *document.launches);
  whole.advice = isEmpty ? document.advice : std::nullopt;
  addOutcome(document);
}

static bool shareLine(const Location &first, const Location &second) {
  return first.file == second.file && first.line == second.line;
}

static bool hasLine(llvm::ArrayRef<Location> locations, const Location &at) {
  return llvm::any_of(locations,
                      [&](const Location &own) { return shareLine(own, at); });
}

static bool repeatsAtFinerLevel(const Finding &fine, const Finding &coarse) {
  if (fine.kind != coarse.kind || fine.severity != coarse.severity)
    return false;
  return (fine.rule == coarse.rule &&
          shareLine(fine.locations.front(), coarse.locations.front())) ||
         llvm::all_of(fine.locations, [&](const Location &at) {
           return hasLine(coarse.locations, at);
         });
}

void Merger::addLevel(const Document &document) {
  positions.clear();
  size_t coarseFindings = whole.findings.size();
  for (const Finding &finding : document.findings) {
    std::optional<size_t> known;
    for (size_t i = 0; i < coarseFindings && !known; ++i)
      if (repeatsAtFinerLevel(finding, whole.findings[i]))
        known = i;
    addFinding(finding, known);
  }
  std::vector<Location> coarseDoubts = whole.unverified;
  for (const Location &doubt : document.unverified)
    if (!hasLine(coarseDoubts, doubt))
      addNew(whole.unverified, doubt);
  whole.schedules = std::max(whole.schedules, document.schedules);
  addOutcome(document);
  if (getWorse(whole.verdict, rt::Verdict::Passed) != rt::Verdict::Passed)
    whole.advice.reset();
}

std::string Merger::formatConcluded(rt::Caller caller) const {
  Document document = whole;
  document.conclude(caller);
  return formatJson(document);
}

void Merger::addTimeline(const Timeline &timeline, const std::string &label) {
  constexpr int64_t pause = 10;
  Timeline &joined = whole.timeline;
  size_t tracks = joined.tracks.size(), sites = joined.sites.size(),
         slices = joined.slices.size();
  for (const auto &[block, name] : timeline.tracks)
    joined.tracks.push_back({label + block, name});
  llvm::append_range(joined.sites, timeline.sites);
  int64_t length = 0;
  for (const auto &[track, site, start, end, activity, name] :
       timeline.slices) {
    joined.slices.push_back({tracks + track, sites + site, timelineEnd + start,
                             timelineEnd + end, activity, name});
    length = std::max(length, end);
  }
  timelineEnd += length + pause;
  for (auto [from, to] : timeline.arrows)
    joined.arrows.push_back({slices + from, slices + to});
  for (const std::string &omission : timeline.omissions)
    if (!llvm::is_contained(joined.omissions, omission))
      joined.omissions.push_back(omission);

  // A finding is described by its first occurrence, so only that is marked.
  std::set<size_t> marked;
  for (Timeline::Mark mark : joined.marks)
    marked.insert(mark.finding);
  std::vector<bool> isFirst;
  isFirst.reserve(positions.size());
  for (size_t position : positions)
    isFirst.push_back(marked.insert(position).second);
  for (auto [finding, slice] : timeline.marks)
    if (isFirst[finding])
      joined.marks.push_back({positions[finding], slices + slice});
}
