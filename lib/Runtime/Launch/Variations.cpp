//===- Variations.cpp - Whether a run depends on what PTX leaves open -----===//

#include "Launch/Variations.h"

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
    Difference difference = vary({fill}).difference;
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
    Difference own = vary({fill, reads[i]}).difference;
    if (own > Difference::Unknown)
      blame(log.get(reads[i]), own);
    isExplained |= own > Difference::Unknown;
  }
  if (!isExplained)
    for (const Defect &read : reads)
      blame(log.get(read), difference);
}

namespace {
struct PremiseInfo {
  /// What a run reports if it cannot tell whether it needs the premise, and if
  /// it does need it.
  Check untried, needed;
  /// Follows "the kernel may count on ".
  const char *subject;
  std::string fix;
  /// How many it takes to do without.
  int reruns = 1;
};
} // namespace

static PremiseInfo describe(Premise premise) {
  switch (premise) {
  case Premise::LowestLaneElected:
    return {Check::ElectedLane, Check::ElectedLane,
            "which lane is elected, here or later",
            "use the elected lane for all of its work, such as waiting for its "
            "copies, and not a test of the thread's index",
            threadsPerWarp - 1};
  case Premise::CommitPassesOn:
    return {Check::PassedOnByCommit, Check::PassedOnByCommit,
            "this or a later commit to order accesses that its thread has only "
            "waited for",
            "let the agents of those accesses arrive on a barrier that the "
            "later agent waits on"};
  case Premise::OwnRows:
    return {
        Check::OwnRows, Check::OwnRows,
        "each warp to read only its own rows of A, in this or a later wgmma",
        "put a barrier of the whole warpgroup between the wgmma and each "
        "write of its A"};
  case Premise::LanesRunTogether:
    return {
        Check::LanesWaitTogether, Check::LanesWaitTogether,
        "the lanes of a warp to run this or a later op on an mbarrier together",
        concat("put ", Term::WarpBarrier, " before and after it")};
  case Premise::LowestColumns:
    return {Check::OpaqueUntried, Check::OpaqueUsed,
            "which columns this or a later allocation gets",
            "take each address from the word that its own allocation writes"};
  case Premise::FragmentLayout:
    return {Check::OpaqueUntried, Check::OpaqueUsed,
            "the layout of this or a later wmma fragment",
            "give wmma.mma the shape and the layouts of the loads, and treat "
            "all elements of a fragment alike"};
  case Premise::OpaqueBits:
    return {Check::OpaqueUntried, Check::OpaqueUsed,
            "the bits of an opaque value that this or a later op gives",
            "pass a barrier's state, a cache policy, a response or padding "
            "only to the "
            "ops that take one"};
  }
  __builtin_unreachable();
}

/// Returns the first rerun without `premise` that makes a difference, if any.
static std::optional<Rerun> tryWithout(Premise premise, const Vary &vary) {
  for (int shift = 1; shift <= describe(premise).reruns; ++shift)
    if (Rerun rerun = vary({.dropped = premise, .electionShift = shift});
        rerun.difference > Difference::Unknown)
      return rerun;
  return std::nullopt;
}

void mgpu::rt::judgePremises(FindingLog &log, const Options &options,
                             const Premises &premises, int64_t reruns,
                             const Vary &vary) {
  for (auto [premise, site] : premises) {
    PremiseInfo info = describe(premise);
    if (info.untried == info.needed && log.has(info.needed))
      continue;
    std::optional<Rerun> failure;
    if (vary && (info.reruns <= reruns ||
                 options.severities.get(info.untried, {&site, 1}) !=
                     Severity::Ignore)) {
      failure = tryWithout(premise, vary);
      if (!failure)
        continue;
    }
    log.report({failure ? info.needed : info.untried, site},
               [&](Finding &finding) {
                 finding.message =
                     concat("the kernel ", failure ? "counts" : "may count",
                            " on ", info.subject);
                 finding.fix = info.fix;
                 if (failure && failure->error)
                   finding.notes = {{failure->error->site,
                                     "otherwise: " + failure->error->message}};
               });
  }
}
