//===- Meetings.cpp - Where the lanes of a warp come together -------------===//

#include "Model/Meetings.h"

#include "Model/Cluster.h"

#include <bit>
#include <set>

using namespace mgpu::rt;

static bool isComplete(const Meeting &meeting, LaneMask live) {
  return (meeting.wanted & live & ~meeting.arrived) == 0;
}

static Lane &getFirstLane(Warp &warp, const Meeting &meeting) {
  return warp.lanes[std::countr_zero(meeting.arrived)];
}

/// Stops the run if each live lane waits for one that waits elsewhere (LN1).
static void checkDivergence(Warp &warp) {
  LaneMask waiting = 0;
  for (const Meeting &meeting : warp.meetings)
    waiting |= isComplete(meeting, warp.live) ? 0 : meeting.arrived;
  if (waiting != warp.live || warp.meetings.empty())
    return;
  const Meeting &stuck = warp.meetings.front();
  LaneMask missing = stuck.wanted & warp.live & ~stuck.arrived;
  warp.journal.findings.report(
      {Check::LaneDivergence, getFirstLane(warp, stuck).site},
      [&](Finding &finding) {
        finding.message =
            concat("in ", warp.id, ", this op has ",
                   describeLanes(stuck.arrived), " and needs ",
                   describeLanes(missing), " too, which can never come");
        for (const Meeting &other : warp.meetings)
          if (other.arrived & missing)
            finding.notes.push_back(
                {getFirstLane(warp, other).site,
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
static void checkAbsentees(Lane &leader, const Meeting &meeting,
                           Absence absence) {
  Warp &warp = leader.warp;
  LaneMask absent =
      absence == Absence::Allowed ? 0 : meeting.wanted & warp.exited;
  bool hasDetour = false;
  if (warp.exitedAfterWork != 0) {
    std::set<Site> common;
    meeting.forEach([&](int lane, Operands) {
      common.insert(warp.lanes[lane].work.begin(), warp.lanes[lane].work.end());
    });
    for (Lane &lane : warp.lanes) {
      LaneMask bit = LaneMask{1} << lane.id.lane;
      if (!(warp.exitedAfterWork & bit))
        continue;
      std::erase_if(lane.work,
                    [&](Site site) { return common.contains(site); });
      for (Site site :
           absent &bit ? std::exchange(lane.work, {}) : std::vector<Site>()) {
        warp.detours.try_emplace(site, leader.site, 0).first->second.second |=
            bit;
        hasDetour = true;
      }
      if (lane.work.empty())
        warp.exitedAfterWork &= ~bit;
    }
  }
  if (absent != 0 && (absence == Absence::Never || hasDetour))
    leader.report(Check::EarlyReturn, "in ", warp.id, ", this op lacks ",
                  describeLanes(absent), ", which exit without running it");
  // The op has waited for these exits, which publish nothing.
  if (meeting.wanted & warp.exited)
    meeting.forEach([&](int lane, Operands) {
      warp.lanes[lane].getTimeline().acquire(warp.exits, /*relaxed=*/true);
    });
  if (meeting.arrived == warp.live)
    meeting.forEach([&](int lane, Operands) { warp.lanes[lane].work.clear(); });
}

using MeetingRef = std::list<Meeting>::iterator;

/// Joins the first of the `open` meetings that `fits`, or else a new one.
template <typename Fits>
static MeetingRef enterMeeting(Lane &lane, std::list<Meeting> &open,
                               LaneMask mask, MeetingKey key, Operands operands,
                               const Fits &fits) {
  Warp &warp = lane.warp;
  auto meeting = std::ranges::find_if(open, [&](const Meeting &other) {
    return other.key == key && other.mask == mask && fits(other);
  });
  if (meeting == open.end()) {
    if (warp.spare.empty())
      warp.spare.emplace_back();
    meeting = warp.spare.begin();
    open.splice(open.end(), warp.spare, meeting);
    meeting->key = key;
    meeting->mask = meeting->wanted = mask;
    meeting->arrived = 0;
    meeting->iteration = lane.loops.getIteration();
    meeting->isStaggered = false;
  }
  meeting->isStaggered |= lane.loops.getIteration() != meeting->iteration;
  meeting->arrived |= lane.getBit();
  meeting->operands[lane.id.lane] = operands;
  warp.parked |= lane.getBit();
  return meeting;
}

/// Calls `conclude` on a meeting that no lane may join any more, and then lets
/// its lanes go on.
template <typename Conclude>
static void leadMeeting(Lane &leader, std::list<Meeting> &open,
                        MeetingRef meeting, const Conclude &conclude) {
  Warp &warp = leader.warp;
  std::list<Meeting> held;
  held.splice(held.end(), open, meeting);
  conclude(warp, *meeting);
  warp.parked &= ~meeting->arrived;
  // A warp runs until it blocks, which keeps its stacks in the cache.
  for (LaneMask left = meeting->arrived; left != 0;) {
    int lane = std::bit_width(left) - 1;
    left ^= LaneMask{1} << lane;
    warp.lanes[lane].wakeFirst();
  }
  warp.spare.splice(warp.spare.begin(), held);
  // It waits its turn, so that lanes touch memory in order.
  leader.await();
}

/// The lane that completes the meeting leads it.
template <typename Conclude>
static void meet(Agent &agent, LaneMask mask, MeetingKey key, Operands operands,
                 const Conclude &conclude) {
  auto &lane = Lane::of(agent);
  Warp &warp = lane.warp;
  auto meeting = enterMeeting(lane, warp.meetings, mask, key, operands,
                              [](const Meeting &) { return true; });
  // Its fellows can tell that it has come, so no loop round this is idle.
  lane.spins.noteEffect(lane.cluster.getTick());
  if (!(mask & lane.getBit())) {
    lane.report(Check::LaneDivergence, lane.id, " runs this op with a mask of ",
                mask == 0 ? "no lanes" : describeLanes(mask),
                ", which leaves itself out");
    // The likeliest meaning, and what a converged warp does.
    meeting->wanted = allLanes;
  }
  lane.observer().park();

  bool leads = isComplete(*meeting, warp.live);
  if (!leads) {
    if (warp.meetings.size() > 1)
      checkDivergence(warp);
    lane.await();
    leads = warp.leaders & lane.getBit();
    warp.leaders &= ~lane.getBit();
  }
  if (leads)
    leadMeeting(lane, warp.meetings, meeting,
                [&](Warp &, const Meeting &complete) {
                  conclude(warp, complete);
                  // A loop that stands still may yet get news from a fellow.
                  lane.cluster.noteChange();
                });
  lane.observer().unpark();
}

static bool canAnyLaneRun(const Warp &warp) {
  for (LaneMask left = warp.live & ~warp.parked; left != 0; left &= left - 1)
    if (!warp.lanes[std::countr_zero(left)].isBlocked())
      return true;
  return warp.leaders != 0;
}

void mgpu::rt::runTogether(Agent &agent, Operands operands, size_t inputs,
                           const Exchange &run) {
  // A lane that is busy for longer may be waiting for this one.
  constexpr int mostTurns = 64;
  auto &lane = Lane::of(agent);
  Warp &warp = lane.warp;
  auto convoy = enterMeeting(
      lane, warp.convoys, 0, lane.site, operands, [&](const Meeting &open) {
        return std::equal(operands.in, operands.in + inputs,
                          open.operands[std::countr_zero(open.arrived)].in) &&
               (!std::has_single_bit(open.arrived) ||
                lane.assumes(Premise::LanesRunTogether));
      });
  if (convoy->arrived != lane.getBit()) {
    lane.observer().park();
    lane.await();
    lane.observer().unpark();
    return;
  }
  for (int turn = 0; turn < mostTurns && canAnyLaneRun(warp); ++turn)
    lane.yield();
  leadMeeting(lane, warp.convoys, convoy, [&](Warp &, const Meeting &meeting) {
    lane.companions = std::popcount(meeting.arrived) - 1;
    run(lane, meeting);
    lane.companions = 0;
  });
}

void mgpu::rt::closeRanks(Agent &leader, const Meeting &meeting) {
  Lane::of(leader).warp.getTimeline().meet(meeting.arrived, Occasion::Wait);
}

void mgpu::rt::exchange(Agent &lane, LaneMask mask, MeetingKey key,
                        Operands operands, const Exchange &run) {
  meet(lane, mask, key, operands, [&](Warp &warp, const Meeting &meeting) {
    checkAbsentees(Lane::of(lane), meeting, Absence::IfExited);
    warp.getTimeline().meet(meeting.arrived, Occasion::Exchange);
    run(lane, meeting);
  });
}

void mgpu::rt::syncLanes(Agent &lane, LaneMask mask) {
  constexpr MeetingKey syncKey = -1;
  lane.observer().fence("warp barrier");
  meet(lane, mask, syncKey, {}, [&](Warp &warp, const Meeting &meeting) {
    checkAbsentees(Lane::of(lane), meeting, Absence::IfExited);
    warp.getTimeline().meet(meeting.arrived, Occasion::Barrier);
  });
}

void mgpu::rt::checkQuorum(Agent &warp, const Meeting &meeting, Quorum quorum) {
  if (quorum == Quorum::AllLanes && meeting.arrived != allLanes)
    warp.halt(Check::LaneDivergence, "this op needs all 32 lanes, but ",
              warp.id, " runs it without ", describeLanes(~meeting.arrived),
              ", which exited or never started");
}

void mgpu::rt::startNextOp(Agent &warp, Site site) {
  Agent::enter(&warp, site).getTimeline().handBack(/*lanes=*/0);
}

void mgpu::rt::runInWarp(Agent &lane, Operands operands, Quorum quorum,
                         const Exchange &run, std::optional<MeetingKey> key) {
  meet(lane, allLanes, key.value_or(lane.site), operands,
       [&](Warp &lanes, const Meeting &meeting) {
         Agent &warp = Agent::enter(&lanes, lane.site);
         checkQuorum(warp, meeting, quorum);
         checkAbsentees(Lane::of(lane), meeting,
                        key ? Absence::Allowed : Absence::Never);
         // Loops that were made from branches may count differently.
         if (!key && meeting.isStaggered)
           warp.journal.choices.add(lane.site, Reach::None, [&] {
             return concat("the lanes of ", warp.id,
                           " come to this .aligned op in different iterations, "
                           "which is undefined unless they have reconverged");
           });
         lanes.runOn(Lane::of(lane));
         warp.getTimeline().takeOver(meeting.arrived);
         warp.observer().follow(lane.observer());
         run(warp, meeting);
         warp.getTimeline().handBack(meeting.arrived);
       });
}

bool mgpu::rt::leaveWarp(Lane &lane) {
  Warp &warp = lane.warp;
  lane.observer().endWarp();
  lane.locals.clear();
  lane.getTimeline().release(warp.exits);
  warp.live &= ~lane.getBit();
  warp.exited |= lane.getBit();
  warp.exitedAfterWork |= lane.work.empty() ? 0 : lane.getBit();
  for (const Meeting &meeting : warp.meetings) {
    if (!isComplete(meeting, warp.live) || (warp.leaders & meeting.arrived))
      continue;
    Lane &leader = getFirstLane(warp, meeting);
    warp.leaders |= leader.getBit();
    leader.wake();
  }
  checkDivergence(warp);
  return warp.live == 0;
}
