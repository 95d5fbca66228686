//===- Variations.cpp - Whether a run depends on what PTX leaves open -----===//

#include "Machine/Variations.h"

#include "Support/Incident.h"
#include "Support/Text.h"

using namespace mgpu::rt;

/// Returns the first fill that makes a difference, and the difference.
static std::pair<uint8_t, Difference> tryFills(const Options &options,
                                               const Vary &vary) {
  // A comparison or a maximum can hide both a NaN and a zero, so the last two
  // are large and finite in every type, one of each sign.
  std::array<uint8_t, 3> fills = {0, 0x7B, 0xFB};
  if (options.fill == Fill::Zero)
    fills.front() = 0xFF;
  Difference worst = Difference::None;
  for (uint8_t fill : fills) {
    Difference difference = vary({fill});
    if (difference > Difference::Unknown)
      return {fill, difference};
    worst = std::max(worst, difference);
  }
  return {0, worst};
}

static void blame(Incident &finding, Difference difference) {
  finding.check = Check::UnwrittenUsed;
  finding.message += concat(
      ", and the value reaches ",
      difference == Difference::Path ? "an address or a branch" : "an output");
  finding.fix = "write it first, or select it away: a product with zero does "
                "not discard a NaN";
}

void mgpu::rt::judgeUnwrittenReads(FindingLog &log, const Options &options,
                                   const Vary &vary) {
  // Each takes a run of its own.
  constexpr size_t mostSuspects = 16;
  std::vector<Defect> reads = log.listUnwrittenReads();
  if (!vary || std::ranges::all_of(reads, [&](const Defect &read) {
        return options.severities.get(read.check, {&read.site, 1}) ==
               Severity::Ignore;
      }))
    return;
  auto [fill, difference] = tryFills(options, vary);
  if (difference == Difference::None)
    for (const Defect &read : reads)
      log.get(read).check = Check::UnwrittenDiscarded;
  if (difference <= Difference::Unknown)
    return;

  bool isExplained = false;
  for (size_t i = 0;
       reads.size() > 1 && i < std::min(reads.size(), mostSuspects); ++i) {
    Difference own = vary({fill, reads[i]});
    if (own > Difference::Unknown)
      blame(log.get(reads[i]), own);
    isExplained |= own > Difference::Unknown;
  }
  if (!isExplained)
    for (const Defect &read : reads)
      blame(log.get(read), difference);
}

/// A large run is not repeated merely to drop an assumption.
static bool isWorthRerun(const Options &options, Check assumption, Site site,
                         int64_t work) {
  constexpr int64_t mostWork = 1'000'000;
  return work <= mostWork ||
         options.severities.get(assumption, {&site, 1}) == Severity::Error;
}

void mgpu::rt::judgeCommit(FindingLog &log, const Options &options,
                           std::optional<Site> commit, int64_t work,
                           const Vary &vary) {
  if (!commit ||
      (vary && isWorthRerun(options, Check::PassedOnByCommit, *commit, work) &&
       vary({.commitsPassNothingOn = true}) <= Difference::Unknown))
    return;
  log.report({Check::PassedOnByCommit, *commit}, [](Finding &finding) {
    finding.message = "the kernel may count on this or a later commit to order "
                      "accesses that its thread has only waited for";
    finding.fix = "let the agents of those accesses arrive on a barrier that "
                  "the later agent waits on";
  });
}

void mgpu::rt::judgeElection(FindingLog &log, const Options &options,
                             std::optional<Site> election, int64_t work,
                             const Vary &vary) {
  constexpr int64_t workForAllLanes = 100'000;
  if (!election)
    return;
  auto lanes = static_cast<int>(
      std::clamp<int64_t>(workForAllLanes / work, 1, threadsPerWarp - 1));
  bool matters =
      !vary || !isWorthRerun(options, Check::ElectedLane, *election, work);
  // It works inwards from both ends of the warp.
  for (int i = 1; i <= lanes && !matters; ++i)
    matters =
        vary({.electionShift =
                  i % 2 == 1 ? (i + 1) / 2 : int{threadsPerWarp} - (i / 2)}) >
        Difference::Unknown;
  if (!matters)
    return;
  log.report({Check::ElectedLane, *election}, [](Finding &finding) {
    finding.message = "the kernel may count on which lane is elected here";
    finding.fix = "use the elected lane for all of its work, such as waiting "
                  "for its copies, and not a test of the thread's index";
  });
}
