//===- Document.cpp - A report, with its ops at their places --------------===//

#include "Document.h"

#include "Paragraphs.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace mgpu;
using namespace mgpu::report;

std::string Position::formatPosition() const {
  if (!file)
    return "";
  return formatv("{0}:{1}:{2}", *file, line.value_or(0), column.value_or(0));
}

std::vector<size_t>
Timeline::assignLanes(std::span<const size_t> chosen) const {
  SmallVector<size_t> order = to_vector(seq(chosen.size()));
  sort(order, [&](size_t first, size_t second) {
    return std::pair(slices[chosen[first]].start, first) <
           std::pair(slices[chosen[second]].start, second);
  });
  std::vector<std::vector<int64_t>> busyUntil(tracks.size());
  std::vector<size_t> lanes(chosen.size());
  for (size_t position : order) {
    const Slice &slice = slices[chosen[position]];
    std::vector<int64_t> &ends = busyUntil[slice.track];
    size_t lane =
        find_if(ends, [&](int64_t end) { return end <= slice.start; }) -
        ends.begin();
    ends.resize(std::max(ends.size(), lane + 1));
    ends[lane] = slice.end;
    lanes[position] = lane;
  }
  return lanes;
}

static constexpr std::array<std::string_view, 3> subjectKinds = {
    "buffer", "barrier", "text"};

std::string_view report::getName(rt::Subject::Kind kind) {
  return subjectKinds[static_cast<size_t>(kind)];
}

std::optional<rt::Subject::Kind>
report::findSubjectKind(std::string_view name) {
  const auto *found = find(subjectKinds, name);
  if (found == subjectKinds.end())
    return std::nullopt;
  return static_cast<rt::Subject::Kind>(found - subjectKinds.begin());
}

static constexpr std::array bestToWorst = {
    rt::Verdict::Verified, rt::Verdict::Passed, rt::Verdict::Incomplete,
    rt::Verdict::Failed};

std::optional<rt::Verdict> report::findVerdict(std::string_view name) {
  for (rt::Verdict verdict : bestToWorst)
    if (rt::getName(verdict) == name)
      return verdict;
  return std::nullopt;
}

rt::Verdict report::getWorse(rt::Verdict first, rt::Verdict second) {
  return *std::max(find(bestToWorst, first), find(bestToWorst, second));
}

void Document::conclude(rt::Caller caller) {
  if (!unverified.empty())
    verdict = getWorse(verdict, rt::Verdict::Passed);
  if (launches == 0)
    verdict = getWorse(verdict, rt::Verdict::Incomplete);
  if (verdict != rt::Verdict::Passed)
    unverified.clear();
  summary = summarize(*this, caller);
}

static Location place(const Locate &locate, rt::Site site,
                      std::string_view message) {
  Location location;
  location.site = site;
  location.message = message;
  std::optional<SourcePosition> at = locate ? locate(site) : std::nullopt;
  if (!at)
    return location;
  static_cast<Position &>(location) = {at->file, at->line, at->column};
  for (const SourcePosition &caller : at->callers)
    location.callers.push_back({caller.file, caller.line, caller.column});
  return location;
}

/// Elsewhere the entry function stands in for `noSite`, which would mislead
/// here.
static Location placeOnlyOp(const Locate &locate, rt::Site site,
                            std::string_view message) {
  return site == rt::noSite ? place(nullptr, site, message)
                            : place(locate, site, message);
}

Finding report::makeFinding(const rt::Finding &found, const Locate &locate) {
  const rt::CheckInfo &check = rt::getInfo(found.check);
  Finding finding;
  finding.kind = rt::getName(check.kind);
  finding.severity = rt::getName(found.severity);
  finding.rule = check.rule;
  finding.check = rt::getName(found.check);
  finding.message = found.message;
  if (!found.fix.empty())
    finding.fix = found.fix;
  finding.count = found.count;
  finding.locations = {place(locate, found.site, found.message)};
  for (const rt::Note &note : found.notes)
    finding.locations.push_back(place(locate, note.site, note.message));
  finding.subjects = found.subjects;
  for (const rt::Finding::Access &access : found.accesses)
    finding.accesses.push_back({access, placeOnlyOp(locate, access.site, "")});
  for (const rt::Note &note : found.explanation)
    finding.explanation.push_back(placeOnlyOp(locate, note.site, note.message));
  finding.cause = found.cause;
  return finding;
}

Document report::makeDocument(const rt::Outcome &outcome, const Locate &locate,
                              rt::Caller caller) {
  Document document;
  document.verdict = outcome.verdict;
  document.isStopped = outcome.stoppedBy.has_value();
  if (outcome.stoppedBy)
    document.stoppedBy =
        makeFinding({*outcome.stoppedBy, rt::noSite, ""}, nullptr)
            .formatTitle();
  document.schedules = outcome.schedules;
  if (outcome.arch)
    document.archs.emplace_back(rt::getName(*outcome.arch));
  if (!outcome.replay.empty())
    document.replay = outcome.replay;
  for (const rt::Note &doubt : outcome.unverified)
    document.unverified.push_back(place(locate, doubt.site, doubt.message));
  for (auto [info, site] : outcome.assumptions)
    document.assumptions.emplace_back(place(locate, site, info->claim)).id =
        info->id;
  for (const rt::Finding &finding : outcome.findings)
    document.findings.push_back(makeFinding(finding, locate));
  if (outcome.advice) {
    constexpr std::array actions = {"remove", "loosen", "drop-auto-barriers",
                                    "keep-auto-barriers"};
    std::vector<Location> &all = document.advice.emplace();
    for (const rt::Advice &advice : *outcome.advice)
      all.emplace_back(place(locate, advice.site, advice.message)).action =
          actions[advice.action];
  }
  document.summary = summarize(document, caller);
  return document;
}

Timeline report::makeTimeline(const rt::Recording &recording,
                              const Locate &locate) {
  constexpr std::array activities = {"wait", "arrive", "access",
                                     "copy", "mma",    "fence"};
  Timeline timeline;
  for (const rt::Recording::Track &track : recording.tracks)
    timeline.tracks.push_back({track.block, track.name});
  MapVector<rt::Site, size_t> sites;
  for (const rt::Recording::Slice &slice : recording.slices)
    timeline.slices.push_back(
        {slice.track, sites.insert({slice.site, sites.size()}).first->second,
         slice.start, slice.end,
         activities[static_cast<size_t>(slice.activity)], slice.name});
  for (rt::Site site : sites.keys())
    timeline.sites.push_back(placeOnlyOp(locate, site, ""));
  for (auto [from, to] : recording.arrows)
    timeline.arrows.push_back({from, to});
  for (auto [finding, slice] : recording.marks)
    timeline.marks.push_back({finding, slice});
  timeline.omissions = recording.omissions;
  return timeline;
}
