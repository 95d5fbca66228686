//===- Lanes.cpp - The lanes of a warp, and where they meet ---------------===//
//
// A lane is an agent with a fiber. A warp has none: the lane that completes a
// collective op runs it as the warp, while the others wait.
//
//===----------------------------------------------------------------------===//

#include "Machine/Lanes.h"

#include "Machine/Addresses.h"
#include "Machine/Cluster.h"

#include <bit>

using namespace mgpu::rt;

Lane::Lane(WarpLanes &warp, AgentId id)
    : Agent(warp.warp.block, warp.warp.warpgroup, id, &warp.warp),
      fellows(warp) {}

Agent &mgpu::rt::getLane(Context &context) {
  if (!context.agent || !context.agent->id.isLane())
    context.halt(Check::NotModelled, context.who(),
                 " runs an instruction that belongs inside mgpu.launch_lanes");
  return *context.agent;
}

LaneMask mgpu::rt::getLiveLanes(const Agent &lane) {
  return lane.warpgroup.warpLanes[lane.id.warp]->live;
}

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

static std::list<Meeting>::iterator findMeeting(WarpLanes &warp, LaneMask mask,
                                                int64_t key) {
  for (auto open = warp.meetings.begin(); open != warp.meetings.end(); ++open)
    if (open->key == key && open->wanted == mask)
      return open;
  if (warp.spare.empty())
    warp.spare.emplace_back();
  auto fresh = warp.spare.begin();
  warp.meetings.splice(warp.meetings.end(), warp.spare, fresh);
  fresh->key = key;
  fresh->wanted = mask;
  fresh->arrived = 0;
  return fresh;
}

/// The lane that completes the meeting calls `conclude`, and wakes the others.
template <typename Conclude>
static void meet(Agent &agent, LaneMask mask, int64_t key, Operands operands,
                 const Conclude &conclude) {
  WarpLanes &warp = static_cast<Lane &>(agent).fellows;
  LaneMask own = LaneMask{1} << agent.id.lane;
  if (!(mask & own))
    agent.halt(Check::LaneDivergence, agent.id, " runs this op with a mask of ",
               mask == 0 ? "no lanes" : describeLanes(mask),
               ", which leaves itself out");
  auto meeting = findMeeting(warp, mask, key);
  meeting->arrived |= own;
  meeting->operands[agent.id.lane] = operands;
  AgentTrace *trace = agent.getTrace();
  if (trace)
    trace->park();

  bool leads = isComplete(*meeting, warp.live);
  if (!leads) {
    if (warp.meetings.size() > 1)
      checkDivergence(warp);
    agent.cluster.scheduler.suspend();
    leads = warp.leaders & own;
    warp.leaders &= ~own;
  }
  if (leads) {
    std::list<Meeting> held;
    held.splice(held.end(), warp.meetings, meeting);
    conclude(warp, *meeting);
    // A loop whose own values stand still may yet get new ones from a fellow.
    agent.cluster.noteChange();
    meeting->forEach([&](int lane, Operands) {
      agent.cluster.scheduler.wake(*warp.lanes[lane].fiber);
    });
    warp.spare.splice(warp.spare.begin(), held);
    // Lanes that go on in order touch memory in order.
    agent.cluster.scheduler.suspend();
  }
  if (trace)
    trace->unpark();
}

void mgpu::rt::exchange(Agent &lane, LaneMask mask, MeetingKey key,
                        Operands operands, const Exchange &run) {
  meet(lane, mask, key, operands,
       [&](WarpLanes &warp, const Meeting &meeting) {
         warp.warp.getTimeline().meet(meeting.arrived, /*relaxed=*/true);
         run(lane, meeting);
       });
}

void mgpu::rt::syncLanes(Agent &lane, LaneMask mask) {
  constexpr MeetingKey syncKey = -1;
  if (AgentTrace *trace = lane.getTrace())
    trace->fence("warp barrier");
  meet(lane, mask, syncKey, {}, [](WarpLanes &warp, const Meeting &meeting) {
    warp.warp.getTimeline().meet(meeting.arrived, /*relaxed=*/false);
  });
}

void mgpu::rt::runInWarp(Agent &lane, Operands operands, Quorum quorum,
                         const Exchange &run, std::optional<MeetingKey> key) {
  meet(lane, allLanes, key.value_or(lane.site), operands,
       [&](WarpLanes &lanes, const Meeting &meeting) {
         Agent &warp = Agent::enter(&lanes.warp, lane.site);
         if (quorum == Quorum::AllLanes && meeting.arrived != allLanes)
           warp.halt(Check::LaneDivergence, "this op needs all 32 lanes, but ",
                     warp.id, " runs it without ",
                     describeLanes(~meeting.arrived),
                     ", which exited or never started");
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
  warp.live &= ~(LaneMask{1} << lane.id.lane);
  for (const Meeting &meeting : warp.meetings) {
    if (!isComplete(meeting, warp.live) || (warp.leaders & meeting.arrived))
      continue;
    Lane &leader = getFirstLane(warp, meeting);
    warp.leaders |= LaneMask{1} << leader.id.lane;
    lane.cluster.scheduler.wake(*leader.fiber);
  }
  checkDivergence(warp);
  return warp.live == 0;
}

static void endWarp(WarpLanes &lanes) {
  Agent &warp = lanes.warp;
  warp.getTimeline().acquire(lanes.exits);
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
