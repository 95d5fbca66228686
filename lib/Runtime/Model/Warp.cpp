//===- Warp.cpp - The lanes of a warp, and where they meet ----------------===//
//
// A lane is an agent with a fiber. A warp has none: the lane that completes a
// collective op runs it as the warp, while the others wait.
//
//===----------------------------------------------------------------------===//

#include "Model/Warp.h"

#include "Model/Cluster.h"
#include "Units/Accesses/Addresses.h"

#include <bit>
#include <set>

using namespace mgpu::rt;

Lane::Lane(WarpLanes &warp, AgentId id)
    : Agent(warp.warp.block, warp.warp.warpgroup, id, &warp.warp),
      fellows(warp) {}

Agent &mgpu::rt::getLane(Context &context) {
  if (!context.agent || !context.agent->id.isLane())
    context.halt(
        Check::NotModelled, context.who(),
        " runs an instruction that is modelled only in the lanes of a kernel");
  return *context.agent;
}

LaneMask mgpu::rt::getLiveLanes(const Agent &lane) {
  return lane.warpgroup.warpLanes[lane.id.warp]->live;
}

void mgpu::rt::promiseUniform(Agent &lane, uint64_t value) {
  static_cast<Lane &>(lane).fellows.uniformity.note(
      lane.site, lane.id.lane, lane.loops.getIteration(), value);
}

void mgpu::rt::takeTurns(Agent &lane) { lane.cluster.scheduler.yield(); }

std::string mgpu::rt::describeLanes(LaneMask lanes) {
  std::string text = std::has_single_bit(lanes) ? "lane " : "lanes ";
  for (uint64_t left = lanes; left != 0;) {
    int first = std::countr_zero(left);
    int end = first + std::countr_one(left >> first);
    text += concat(left == lanes ? "" : ", ", first,
                   end > first + 1 ? concat("-", end - 1) : "");
    left = left >> end << end;
  }
  return text;
}

uint64_t Meeting::getUniform(Agent &agent, int index) const {
  int first = std::countr_zero(arrived);
  uint64_t value = operands[first].in[index];
  LaneMask differing = 0;
  forEach([&](int lane, Operands own) {
    differing |= LaneMask{own.in[index] != value} << lane;
  });
  if (differing != 0)
    agent.report(Check::LaneDivergence,
                 "all lanes must give this op the same operands, but in ",
                 agent.id, " lane ", first, " gives ", value, " and ",
                 describeLanes(differing), " something else");
  return value;
}

static bool isComplete(const Meeting &meeting, LaneMask live) {
  return (meeting.wanted & live & ~meeting.arrived) == 0;
}

static Lane &getFirstLane(WarpLanes &warp, const Meeting &meeting) {
  return warp.lanes[std::countr_zero(meeting.arrived)];
}

/// Stops the run if each live lane waits for one that waits elsewhere (LN1).
static void checkDivergence(WarpLanes &warp) {
  LaneMask waiting = 0;
  for (const Meeting &meeting : warp.meetings)
    waiting |= isComplete(meeting, warp.live) ? 0 : meeting.arrived;
  if (waiting != warp.live || warp.meetings.empty())
    return;
  const Meeting &stuck = warp.meetings.front();
  LaneMask missing = stuck.wanted & warp.live & ~stuck.arrived;
  warp.warp.journal.findings.report(
      {Check::LaneDivergence, getFirstLane(warp, stuck).site},
      [&](Finding &finding) {
        finding.message =
            concat("in ", warp.warp.id, ", this op has ",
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

void Lane::noteWork() {
  if (!work.empty() && work.back() == site)
    return;
  constexpr size_t few = 64;
  if (work.size() >= few && work.size() == work.capacity()) {
    std::ranges::sort(work);
    work.erase(std::ranges::unique(work).begin(), work.end());
    work.reserve(2 * work.size());
  }
  work.push_back(site);
  auto detour = fellows.detours.find(site);
  if (detour == fellows.detours.end())
    return;
  auto [skipped, lanes] = detour->second;
  fellows.detours.clear();
  journal.findings.report(
      {Check::LaneDivergence, skipped}, [&](Finding &finding) {
        finding.message =
            concat("in ", fellows.warp.id, ", this op needs ",
                   describeLanes(lanes), ", which skip it and go on");
        finding.notes = {{site, "they run this without it, and the other "
                                "lanes after it"}};
        finding.fix =
            "every lane in a collective op's mask must run it or have "
            "exited: move it out of the branch, or narrow the mask";
      });
}

namespace {
/// When PTX lets a lane in an op's mask stay away from it.
enum class Absence : uint8_t { Allowed, IfExited, Never };
} // namespace

/// Tells lanes that have returned early from ones that went round the op of a
/// meeting (LN1). The latter have done work that the others do after the op.
static void checkAbsentees(Lane &leader, const Meeting &meeting,
                           Absence absence) {
  WarpLanes &warp = leader.fellows;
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
    leader.report(Check::EarlyReturn, "in ", warp.warp.id, ", this op lacks ",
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

static LaneMask getBit(const Agent &lane) {
  return LaneMask{1} << lane.id.lane;
}

/// Joins the first of the `open` meetings that `fits`, or else a new one.
template <typename Fits>
static MeetingRef enterMeeting(Lane &lane, std::list<Meeting> &open,
                               LaneMask mask, MeetingKey key, Operands operands,
                               const Fits &fits) {
  WarpLanes &warp = lane.fellows;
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
  meeting->arrived |= getBit(lane);
  meeting->operands[lane.id.lane] = operands;
  warp.parked |= getBit(lane);
  return meeting;
}

/// Calls `conclude` on a meeting that no lane may join any more, and then lets
/// its lanes go on.
template <typename Conclude>
static void leadMeeting(Lane &leader, std::list<Meeting> &open,
                        MeetingRef meeting, const Conclude &conclude) {
  WarpLanes &warp = leader.fellows;
  Scheduler &scheduler = leader.cluster.scheduler;
  std::list<Meeting> held;
  held.splice(held.end(), open, meeting);
  conclude(warp, *meeting);
  warp.parked &= ~meeting->arrived;
  // A warp runs until it blocks, which keeps its stacks in the cache.
  for (LaneMask left = meeting->arrived; left != 0;) {
    int lane = std::bit_width(left) - 1;
    left ^= LaneMask{1} << lane;
    scheduler.wakeFirst(*warp.lanes[lane].fiber);
  }
  warp.spare.splice(warp.spare.begin(), held);
  // It waits its turn, so that lanes touch memory in order.
  scheduler.suspend();
}

/// The lane that completes the meeting leads it.
template <typename Conclude>
static void meet(Agent &agent, LaneMask mask, MeetingKey key, Operands operands,
                 const Conclude &conclude) {
  auto &lane = static_cast<Lane &>(agent);
  WarpLanes &warp = lane.fellows;
  auto meeting = enterMeeting(lane, warp.meetings, mask, key, operands,
                              [](const Meeting &) { return true; });
  // Its fellows can tell that it has come, so no loop round this is idle.
  lane.spins.noteEffect(lane.cluster.getTick());
  if (!(mask & getBit(lane))) {
    lane.report(Check::LaneDivergence, lane.id, " runs this op with a mask of ",
                mask == 0 ? "no lanes" : describeLanes(mask),
                ", which leaves itself out");
    // The likeliest meaning, and what a converged warp does.
    meeting->wanted = allLanes;
  }
  AgentTrace *trace = lane.getTrace();
  if (trace)
    trace->park();

  bool leads = isComplete(*meeting, warp.live);
  if (!leads) {
    if (warp.meetings.size() > 1)
      checkDivergence(warp);
    lane.cluster.scheduler.suspend();
    leads = warp.leaders & getBit(lane);
    warp.leaders &= ~getBit(lane);
  }
  if (leads)
    leadMeeting(lane, warp.meetings, meeting,
                [&](WarpLanes &, const Meeting &complete) {
                  conclude(warp, complete);
                  // A loop that stands still may yet get news from a fellow.
                  lane.cluster.noteChange();
                });
  if (trace)
    trace->unpark();
}

static bool canAnyLaneRun(const WarpLanes &warp) {
  for (LaneMask left = warp.live & ~warp.parked; left != 0; left &= left - 1)
    if (!warp.lanes[std::countr_zero(left)].describeWait)
      return true;
  return warp.leaders != 0;
}

void mgpu::rt::runTogether(Agent &agent, Operands operands, size_t inputs,
                           const Exchange &run) {
  // A lane that is busy for longer may be waiting for this one.
  constexpr int mostTurns = 64;
  auto &lane = static_cast<Lane &>(agent);
  WarpLanes &warp = lane.fellows;
  auto convoy = enterMeeting(
      lane, warp.convoys, 0, lane.site, operands, [&](const Meeting &open) {
        return std::equal(operands.in, operands.in + inputs,
                          open.operands[std::countr_zero(open.arrived)].in) &&
               (!std::has_single_bit(open.arrived) ||
                lane.assumes(Premise::LanesRunTogether));
      });
  if (convoy->arrived != getBit(lane)) {
    AgentTrace *trace = lane.getTrace();
    if (trace)
      trace->park();
    lane.cluster.scheduler.suspend();
    if (trace)
      trace->unpark();
    return;
  }
  for (int turn = 0; turn < mostTurns && canAnyLaneRun(warp); ++turn)
    lane.cluster.scheduler.yield();
  leadMeeting(lane, warp.convoys, convoy,
              [&](WarpLanes &, const Meeting &meeting) {
                lane.companions = std::popcount(meeting.arrived) - 1;
                run(lane, meeting);
                lane.companions = 0;
              });
}

void mgpu::rt::closeRanks(Agent &leader, const Meeting &meeting) {
  static_cast<Lane &>(leader).fellows.warp.getTimeline().meet(meeting.arrived,
                                                              Occasion::Wait);
}

void mgpu::rt::exchange(Agent &lane, LaneMask mask, MeetingKey key,
                        Operands operands, const Exchange &run) {
  meet(lane, mask, key, operands, [&](WarpLanes &warp, const Meeting &meeting) {
    checkAbsentees(static_cast<Lane &>(lane), meeting, Absence::IfExited);
    warp.warp.getTimeline().meet(meeting.arrived, Occasion::Exchange);
    run(lane, meeting);
  });
}

void mgpu::rt::syncLanes(Agent &lane, LaneMask mask) {
  constexpr MeetingKey syncKey = -1;
  if (AgentTrace *trace = lane.getTrace())
    trace->fence("warp barrier");
  meet(lane, mask, syncKey, {}, [&](WarpLanes &warp, const Meeting &meeting) {
    checkAbsentees(static_cast<Lane &>(lane), meeting, Absence::IfExited);
    warp.warp.getTimeline().meet(meeting.arrived, Occasion::Barrier);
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
       [&](WarpLanes &lanes, const Meeting &meeting) {
         Agent &warp = Agent::enter(&lanes.warp, lane.site);
         checkQuorum(warp, meeting, quorum);
         checkAbsentees(static_cast<Lane &>(lane), meeting,
                        key ? Absence::Allowed : Absence::Never);
         // Loops that were made from branches may count differently.
         if (!key && meeting.isStaggered)
           warp.journal.choices.add(lane.site, Reach::None, [&] {
             return concat("the lanes of ", warp.id,
                           " come to this .aligned op in different iterations, "
                           "which is undefined unless they have reconverged");
           });
         warp.fiber = lane.fiber;
         warp.getTimeline().takeOver(meeting.arrived);
         if (AgentTrace *trace = warp.getTrace())
           trace->follow(*lane.getTrace());
         run(warp, meeting);
         warp.getTimeline().handBack(meeting.arrived);
       });
}

/// Returns whether it was the last of its warp.
static bool leave(Lane &lane) {
  WarpLanes &warp = lane.fellows;
  if (AgentTrace *trace = lane.getTrace())
    trace->endWarp();
  lane.locals.clear();
  lane.getTimeline().release(warp.exits);
  warp.live &= ~getBit(lane);
  warp.exited |= getBit(lane);
  warp.exitedAfterWork |= lane.work.empty() ? 0 : getBit(lane);
  for (const Meeting &meeting : warp.meetings) {
    if (!isComplete(meeting, warp.live) || (warp.leaders & meeting.arrived))
      continue;
    Lane &leader = getFirstLane(warp, meeting);
    warp.leaders |= getBit(leader);
    lane.cluster.scheduler.wake(*leader.fiber);
  }
  checkDivergence(warp);
  return warp.live == 0;
}

static void endWarp(WarpLanes &lanes) {
  Agent &warp = lanes.warp;
  warp.getTimeline().acquire(lanes.exits);
  lanes.uniformity.conclude(warp.id, warp.journal.choices);
  if (AgentTrace *trace = warp.getTrace())
    trace->endWarp();
  if (!warp.looksAhead())
    warp.block.noteExit(warp);
}

static void addLanes(Agent &warp, const Clock &start) {
  Warpgroup &warpgroup = warp.warpgroup;
  WarpLanes &lanes =
      *warpgroup.warpLanes.emplace_back(std::make_unique<WarpLanes>(warp));
  if (AgentTrace *trace = warp.getTrace())
    trace->startWarp();
  AgentId id = warp.id;
  for (id.lane = 0; id.lane < threadsPerWarp &&
                    id.getThread() < warp.cluster.kernel.countLanes();
       ++id.lane) {
    Lane &lane = lanes.lanes.emplace_back(lanes, id);
    lanes.live |= LaneMask{1} << id.lane;
    warpgroup.lanes.push_back(&lane);
    lane.getTimeline().acquire(start);
    if (AgentTrace *trace = lane.getTrace())
      trace->startWarp();
  }
}

void mgpu::rt::runLanes(Warpgroup &warpgroup) {
  Agent &whole = warpgroup.whole;
  const Kernel &kernel = whole.cluster.kernel;
  addDynamicSmem(whole.block);
  whole.makeWarps();
  Clock start;
  whole.getTimeline().release(start);
  for (const std::unique_ptr<Agent> &warp : warpgroup.warps)
    if (!warpgroup.goneWarps[warp->id.warp])
      addLanes(*warp, start);

  size_t running = warpgroup.warpLanes.size();
  for (Agent *agent : warpgroup.lanes)
    whole.cluster.spawn(*agent, [&, &lane = static_cast<Lane &>(*agent)] {
      try {
        kernel.body(&lane, kernel.captures);
      } catch (const LaneExit &) { // NOLINT(bugprone-empty-catch)
        // It has nothing more to do.
      }
      if (!leave(lane))
        return;
      endWarp(lane.fellows);
      if (--running == 0)
        whole.wake();
    });
  whole.sleep(nullptr);
  if (!whole.looksAhead())
    whole.checkConvergence();
}
