//===- GroupQueue.cpp - Work that completes by commit groups --------------===//

#include "Check/GroupQueue.h"

#include "Support/Text.h"

#include <algorithm>
#include <utility>

using namespace mgpu::rt;

Stamp GroupQueue::issue(int firstWarp, int numWarps) {
  if (issued == 0)
    first = components.add(rank, this, isOfLane ? 1 : warpsPerWarpgroup);
  return {first + toSlot(firstWarp), static_cast<uint32_t>(numWarps), ++issued};
}

std::optional<Stamp> GroupQueue::getIssued(const AgentId &agent) const {
  if (issued == 0)
    return std::nullopt;
  return Stamp{first + toSlot(agent.firstWarp()),
               static_cast<uint32_t>(agent.numWarps()), issued};
}

void GroupQueue::commit(const AgentId &agent) {
  // No wait can tell the empty groups before the first work.
  if (issued == 0)
    return;
  for (int w = agent.firstWarp(); w < agent.endWarp(); ++w) {
    warps[toSlot(w)].groups.push_back(issued);
    warps[toSlot(w)].committed = issued;
  }
}

void GroupQueue::handOnUnawaited(Timeline &timeline) {
  std::optional<Stamp> all = getIssued(timeline.agent);
  if (!all || timeline.isAfter(*all, Executed))
    return;
  for (int w = timeline.agent.firstWarp(); w < timeline.agent.endWarp(); ++w)
    if (Warp &warp = warps[toSlot(w)]; !warp.fenced)
      warp.fenced =
          timeline.isAfter({first + toSlot(w), 1, warp.awaited}, Handed)
              ? warp.awaited
              : 0;
  Clock handed;
  handed.raise(*all, Handed);
  timeline.acquire(handed, /*relaxed=*/true);
}

Stamp GroupQueue::commitToBarrier(int warp) {
  Stamp stamp = issue(warp, 1);
  warps[toSlot(warp)].committed = stamp.time;
  return stamp;
}

void GroupQueue::wait(Timeline &timeline, int64_t pending) {
  for (int w = timeline.agent.firstWarp(); w < timeline.agent.endWarp(); ++w) {
    Warp &warp = warps[toSlot(w)];
    warp.issuedAtWait = issued;
    if (std::optional<Time> fenced = std::exchange(warp.fenced, std::nullopt))
      timeline.takeBack({first + toSlot(w), 1, *fenced});
    if (std::ssize(warp.groups) - static_cast<int64_t>(warp.oldest) <= pending)
      continue;
    warp.oldest = warp.groups.size() - pending;
    warp.awaited = warp.groups[warp.oldest - 1];
    if (warp.awaited > 0)
      timeline.observe({first + toSlot(w), 1, warp.awaited});
    if (2 * warp.oldest >= warp.groups.size()) {
      warp.groups.erase(warp.groups.begin(), warp.groups.end() - pending);
      warp.oldest = 0;
    }
  }
}

Diagnosis GroupQueue::diagnose(const Event &work) const {
  if (kind == Tcgen05)
    return {
        Check::UncommittedWork,
        warps[work.stamp.component - first].committed < work.stamp.time
            ? concat(
                  "its issuer must run ", Term::Tcgen05Commit,
                  ", and this agent "
                  "must wait on that barrier first; a commit covers only its "
                  "own thread's work")
            : concat("first wait on the barrier of the ", Term::Tcgen05Commit,
                     " that follows it")};
  if (kind == TmemLoads || kind == TmemStores)
    return {Check::UnawaitedTmemAccess,
            hasAwaited(static_cast<int>(work.stamp.component - first),
                       work.stamp.time)
                ? "its agent waits for it, but must then arrive on a barrier "
                  "that this agent waits on"
                : concat("its agent must run ",
                         kind == TmemLoads ? Term::TmemLoadWait
                                           : Term::TmemStoreWait,
                         ", and only then hand the memory on or use it again")};
  struct Terms {
    Check check;
    const char *work;
    Term commit, wait;
  };
  static constexpr std::array<Terms, 4> allTerms = {{
      {Check::UnawaitedCopy, "copy", Term::BulkCommit, Term::BulkWait},
      {Check::UnawaitedCopy, "copy", Term::BulkCommit, Term::BulkWait},
      {Check::UnawaitedCpAsync, "copy", Term::CpAsyncCommit, Term::CpAsyncWait},
      {Check::OperandInUse, "wgmma", Term::WgmmaCommit, Term::WgmmaWait},
  }};
  const Terms &terms = allTerms[kind];
  Check groupCheck = kind <= BulkWrites ? Check::UncoveredGroup : terms.check;
  Time time = work.stamp.time;
  auto begin = static_cast<int>(work.stamp.component - first);
  int end = begin + static_cast<int>(work.stamp.width);
  for (int w = begin; w < end; ++w) {
    const Warp &warp = warps[w];
    if (warp.awaited >= time)
      continue;
    bool othersWaited =
        warp.issuedAtWait < time &&
        std::ranges::any_of(
            warps,
            [&](const Warp &other) { return other.issuedAtWait >= time; });
    std::string owner = concat(term(Term::Warpgroup, work.agent.warpgroup));
    if (isOfLane)
      owner = nameInBlock(work.agent);
    else if (othersWaited || !work.agent.isWarpgroup())
      owner += concat(" warp ", w);
    if (warp.committed < time)
      return {groupCheck,
              concat("the ", terms.work, " is in no group yet: ", owner,
                     " must run ", terms.commit, " and then ", terms.wait)};
    if (reads && reads->hasAwaited(w, time))
      return {Check::ReadOnlyWait,
              concat(Term::BulkReadWait,
                     " frees only the source: wait without ", Term::ReadClause,
                     " before the destination is used")};
    return {othersWaited ? groupCheck : terms.check,
            concat("no wait of ", owner, " covers the ", terms.work,
                   " yet: run ", terms.wait,
                   " with a low enough count before the memory is "
                   "used again or handed on",
                   isOfLane       ? "; another lane's wait does not cover it"
                   : othersWaited ? "; another warp's wait does not cover it"
                                  : "")};
  }
  return {
      terms.check,
      concat(nameInBlock(work.agent), " waits for the ", terms.work,
             ", but nothing orders that wait before the other access: run ",
             terms.wait,
             " first, then signal a barrier that the other agent waits on")};
}
