//===- Meetings.cpp - Where the lanes of a warp come together -------------===//

#include "Model/Meetings.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

static bool isComplete(const Meeting &meeting, LaneMask live) {
  return (meeting.wanted & live & ~meeting.arrived) == 0;
}

/// Stops the run if each live lane waits for one that waits elsewhere (LN1).
static void checkDivergence(Warp &warp) {
  LaneMask waiting = 0;
  for (const Meeting &meeting : warp.meetings)
    waiting |= isComplete(meeting, warp.live) ? 0 : meeting.arrived;
  if (waiting != warp.live || warp.meetings.empty())
    return;
  auto getFirst = [](const Meeting &meeting) {
    return getFirstLane(meeting.arrived);
  };
  std::ranges::sort(warp.meetings, {}, getFirst);
  const Meeting &stuck = warp.meetings.front();
  LaneMask missing = stuck.wanted & warp.live & ~stuck.arrived;
  warp.journal.findings.report(
      {Check::LaneDivergence, stuck.parties.front().site},
      [&](Finding &finding) {
        finding.message =
            concat("in ", warp.id, ", this op has ",
                   describeLanes(stuck.arrived), " and needs ",
                   describeLanes(missing), " too, which can never come");
        for (const Meeting &other : warp.meetings)
          if (other.arrived & missing)
            finding.notes.push_back(
                {other.parties.front().site,
                 concat("the op that holds ", describeLanes(other.arrived),
                        ", with the mask ", describeLanes(other.wanted))});
        finding.fix = "every lane in a collective op's mask must run it: move "
                      "it out of the branch, or narrow the mask";
      });
  throw Halt();
}

namespace {
/// When PTX lets a lane in an op's mask stay away from it.
enum class Absence : uint8_t { Allowed, IfExited, Never };
} // namespace

/// Tells lanes that have returned early from ones that went round the op of a
/// meeting (LN1). The latter have done work that the others do after the op.
static void checkAbsentees(Warp &warp, const Meeting &meeting,
                           Absence absence) {
  if (warp.exited == 0) {
    if (meeting.arrived == warp.live)
      warp.work.clear();
    return;
  }
  LaneMask absent =
      absence == Absence::Allowed ? 0 : meeting.wanted & warp.exited;
  bool hasDetour = false;
  warp.sortWork();
  for (auto &[site, workers] : warp.work) {
    if (workers & meeting.arrived)
      workers &= ~warp.exited;
    if (workers & absent) {
      warp.detours.try_emplace(site, warp.site, 0).first->second.second |=
          workers & absent;
      hasDetour = true;
    }
    workers &= ~absent & (meeting.arrived == warp.live ? ~warp.live : allLanes);
  }
  if (absent != 0 && (absence == Absence::Never || hasDetour))
    warp.report(Check::EarlyReturn, "in ", warp.id, ", this op lacks ",
                describeLanes(absent), ", which exit without running it");
  // The op has waited for these exits, which publish nothing.
  if ((meeting.wanted & warp.exited) == 0)
    return;
  warp.single(meeting.arrived);
  warp.forEachCohort(meeting.arrived, [&](Lane &lanes) {
    lanes.getTimeline().acquire(warp.exits, /*relaxed=*/true);
  });
}

void mgpu::rt::join(Meeting &meeting, const Meeting::Party &party) {
  meeting.arrived |= party.lanes;
  for (Meeting::Party &known : meeting.parties) {
    if (known.site == party.site &&
        known.operands.in.registers == party.operands.in.registers) {
      known.lanes |= party.lanes;
      return;
    }
  }
  meeting.parties.push_back(party);
}

static std::optional<Meeting> take(Warp &warp,
                                   std::vector<Meeting>::iterator meeting) {
  std::optional<Meeting> taken = std::move(*meeting);
  warp.meetings.erase(meeting);
  return taken;
}

std::optional<Meeting> mgpu::rt::arrive(Warp &warp, const Gathering &gathering,
                                        const Meeting::Party &party,
                                        LaneMask mask) {
  // Its fellows can tell that it has come, so no loop round this is idle.
  warp.noteEffectOf(party.lanes);
  MeetingKey key = gathering.key.value_or(party.site);
  auto open = std::ranges::find_if(warp.meetings, [&](const Meeting &other) {
    return other.key == key && other.mask == mask;
  });
  LaneMask strays = party.lanes & ~mask;
  if (open == warp.meetings.end()) {
    Meeting fresh{key, mask, mask, party.lanes, {party}};
    if (strays == 0 && isComplete(fresh, warp.live))
      return fresh;
    open = warp.meetings.insert(open, std::move(fresh));
  }
  join(*open, party);
  forEachLane(strays, [&](int lane) {
    warp.report(Check::LaneDivergence, warp.getIdOf(lane),
                " runs this op with a mask of ",
                mask == 0 ? "no lanes" : describeLanes(mask),
                ", which leaves itself out");
    // The likeliest meaning, and what a converged warp does.
    open->wanted = allLanes;
  });
  if (isComplete(*open, warp.live))
    return take(warp, open);
  checkDivergence(warp);
  return std::nullopt;
}

std::optional<Meeting> mgpu::rt::takeAbandonedMeeting(Warp &warp) {
  auto found = std::ranges::find_if(warp.meetings, [&](const Meeting &meeting) {
    return isComplete(meeting, warp.live);
  });
  return found == warp.meetings.end() ? std::nullopt : take(warp, found);
}

void mgpu::rt::closeRanks(Agent &leader, const Meeting &meeting) {
  Lane::of(leader).warp.getTimeline().meet(meeting.arrived, Occasion::Wait);
}

static bool isStaggered(const Warp &warp, LaneMask lanes) {
  uint64_t first = warp.iterations[getFirstLane(lanes)], differences = 0;
  forEachLane(lanes,
              [&](int lane) { differences |= warp.iterations[lane] ^ first; });
  return differences != 0;
}

static void runAsWarp(Warp &warp, const Gathering &gathering,
                      const Meeting &meeting) {
  if (gathering.quorum == Quorum::AllLanes && meeting.arrived != allLanes)
    warp.halt(Check::LaneDivergence, "this op needs all 32 lanes, but ",
              warp.id, " runs it without ", describeLanes(~meeting.arrived),
              ", which exited or never started");
  checkAbsentees(warp, meeting,
                 gathering.key ? Absence::Allowed : Absence::Never);
  // Loops that were made from branches may count differently.
  if (!gathering.key && isStaggered(warp, meeting.arrived))
    warp.journal.choices.add(warp.site, Reach::None, [&] {
      return concat("the lanes of ", warp.id,
                    " come to this .aligned op in different iterations, "
                    "which is undefined unless they have reconverged");
    });
  if (!gathering.needsNoLanes)
    warp.makeLanes();
  if (!std::exchange(warp.isFolded, true))
    warp.getTimeline().takeOver(meeting.arrived);
  if (warp.cluster.trace)
    warp.observer().follow(
        warp.getCohort(getFirstLane(meeting.arrived)).observer());
  gathering.run(warp, meeting);
  warp.getTimeline().endOp();
}

void mgpu::rt::conclude(Warp &warp, Site site, const Gathering &gathering,
                        const Meeting &meeting) {
  if (gathering.kind == Gathering::Convoy) {
    warp.single(meeting.arrived);
    Lane &leader = warp.getCohort(getFirstLane(meeting.arrived));
    leader.takeFiber();
    leader.companions = std::popcount(meeting.arrived) - 1;
    gathering.run(leader, meeting);
    leader.companions = 0;
    return;
  }
  warp.site = site;
  if (gathering.kind == Gathering::WholeWarp) {
    warp.takeFiber();
    runAsWarp(Warp::of(warp.start()), gathering, meeting);
  } else {
    checkAbsentees(warp, meeting, Absence::IfExited);
    bool orders = gathering.kind == Gathering::WarpBarrier;
    if (orders && warp.block.screen && warp.exited == 0 &&
        meeting.arrived == warp.live)
      warp.block.screen->noteWarpBarrier(warp.getIndexInBlock());
    if (orders ? warp.hasLanes() : !warp.isFolded) {
      warp.single(meeting.arrived);
      warp.getTimeline().meet(meeting.arrived,
                              orders ? Occasion::Barrier : Occasion::Exchange);
    }
    if (gathering.run)
      gathering.run(warp, meeting);
  }
  // A loop that stands still may yet get news from a fellow.
  warp.cluster.noteChange();
}

void mgpu::rt::leaveWarp(Warp &warp, LaneMask lanes) {
  if (lanes != warp.live || warp.hasLanes())
    warp.single(lanes);
  warp.forEachCohort(lanes, [&](Lane &cohort) {
    cohort.observer().endWarp();
    cohort.locals.clear();
    cohort.getTimeline().release(warp.exits);
    cohort.spins.finish(cohort);
  });
  if (warp.block.screen)
    warp.block.screen->noteExit(warp.getIndexInBlock(), lanes);
  warp.live &= ~lanes;
  warp.exited |= lanes;
  checkDivergence(warp);
  if (warp.live == 0)
    warp.finish();
}
