//===- Warp.cpp - A warp and its lanes ------------------------------------===//

#include "Model/Warp.h"

#include "Model/Cluster.h"

#include <bit>

using namespace mgpu::rt;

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
  int first = getFirstLane(arrived);
  uint64_t value = getOperands(first).in[index];
  LaneMask differing = arrived;
  for (const auto &[lanes, site, operands] : parties)
    differing ^= parties.size() == 1
                     ? operands.findAlike(index, lanes)
                     : operands.in.registers->findEqual(
                           operands.in.getName(index), lanes, value);
  if (differing != 0)
    agent.report(Check::LaneDivergence,
                 "all lanes must give this op the same operands, but in ",
                 agent.id, " lane ", first, " gives ", value, " and ",
                 describeLanes(differing), " something else");
  return value;
}

Lane::Lane(Warp &warp, AgentId id)
    : Agent(warp.block, warp.warpgroup, id, &warp), warp(warp) {
  notesPath = false;
}

void Lane::splitOff(Lane &rest) {
  getTimeline().splitOff(rest.getTimeline());
  cluster.components.setAgent(rest.getTimeline());
  rest.site = site;
  rest.op = op + rest.id.lane - id.lane;
  rest.spins = spins;
  rest.unusedLoads = unusedLoads;
  rest.locals = locals;
  rest.reach = reach;
  if (fences)
    rest.fences = std::make_unique<FenceState>(*fences);
}

bool Lane::takeIn(Lane &next) {
  auto isOrdinary = [](const Lane &lane) {
    return !lane.queues && !lane.fences && lane.spins.isBlank();
  };
  if (!isOrdinary(*this) || !isOrdinary(next) || reach != next.reach ||
      locals != next.locals || unusedLoads != next.unusedLoads ||
      !getTimeline().canTakeIn(next.getTimeline()))
    return false;
  getTimeline().takeIn(next.getTimeline());
  cluster.components.setAgent(getTimeline());
  next.locals.clear();
  return true;
}

void mgpu::rt::haltOutsideLanes(Context &context) {
  context.halt(
      Check::NotModelled, context.who(),
      " runs an instruction that is modelled only in the lanes of a kernel");
}

Lane &mgpu::rt::getLane(Context &context) {
  if (!context.agent || !context.agent->id.isLane())
    haltOutsideLanes(context);
  return Lane::of(*context.agent);
}

Queues &Lane::getQueues() {
  if (!queues)
    queues = std::make_unique<Queues>(block, /*isOfLane=*/true);
  return *queues;
}

std::span<FenceState> Lane::getFences() {
  if (!fences)
    fences = std::make_unique<FenceState>();
  return findFences();
}

void Lane::promiseUniform(uint64_t value) {
  warp.uniformity.note(site, id.lane, warp.iterations[id.lane], value);
}

void Lane::noteWork() { warp.noteWorkOf(getLanes(), site); }

void Warp::sortWork() {
  std::ranges::sort(work);
  size_t kept = 0;
  for (auto [at, workers] : work) {
    if (kept > 0 && work[kept - 1].first == at)
      work[kept - 1].second |= workers;
    else if (workers != 0)
      work[kept++] = {at, workers};
  }
  work.resize(kept);
}

void Warp::noteWorkOf(LaneMask some, Site at) {
  if (!work.empty() && work.back().first == at) {
    work.back().second |= some;
  } else {
    if (work.size() == work.capacity()) {
      sortWork();
      work.reserve(std::max<size_t>(8 * work.size(), 64));
    }
    work.emplace_back(at, some);
  }
  auto detour = detours.find(at);
  if (detour == detours.end())
    return;
  auto [skipped, skippers] = detour->second;
  detours.clear();
  journal.findings.report(
      {Check::LaneDivergence, skipped}, [&](Finding &finding) {
        finding.message =
            concat("in ", id, ", this op needs ", describeLanes(skippers),
                   ", which skip it and go on");
        finding.notes = {{at, "they run this without it, and the other "
                              "lanes after it"}};
        finding.fix =
            "every lane in a collective op's mask must run it or have "
            "exited: move it out of the branch, or narrow the mask";
      });
}

Warp::Warp(Warpgroup &warpgroup, AgentId id)
    : Agent(warpgroup.block, warpgroup, id, &warpgroup) {}

Warp &Warp::of(const Agent &agent) {
  return *agent.warpgroup.warps[agent.id.warp];
}

void Warp::noteEffectOf(LaneMask some) {
  if (isFolded)
    foldedEffect = cluster.getTick();
  else
    forEachCohort(
        some, [&](Lane &lanes) { lanes.spins.noteEffect(cluster.getTick()); });
}

void Warp::checkLimitsFor(LaneMask some) {
  Agent *speaker = this;
  if (journal.steps > options.maxSteps)
    speaker = &getLane(getFirstLane(some));
  speaker->site = site;
  speaker->charge(0);
}

AgentId Warp::getIdOf(int lane) const {
  AgentId own = id;
  own.lane = static_cast<int8_t>(lane);
  return own;
}

void Warp::startLanes(const Clock &start) {
  observer().startWarp();
  getTimeline().resumeFrom(start);
  int64_t count = std::min(cluster.kernel.countLanes() - getIdOf(0).getThread(),
                           threadsPerWarp);
  started = live = allLanes >> (threadsPerWarp - count);
  if (cluster.trace)
    unfold();
}

void Warp::makeLanes() {
  if (hasLanes())
    return;
  lanes.resize(threadsPerWarp);
  lanes[0] = std::make_unique<Lane>(*this, getIdOf(0));
  getTimeline().addLanes(lanes[0]->getTimeline(), started);
  cluster.components.setAgent(lanes[0]->getTimeline());
  cohorts = 1;
  if (cluster.keepsLanesApart())
    splitAt(started ^ cohorts);
  forEachCohort(started, [](Lane &lane) { lane.observer().startWarp(); });
}

void Warp::splitAt(LaneMask edges) {
  forEachLane(edges, [&](int first) {
    std::unique_ptr<Lane> &rest = lanes[first];
    if (!rest)
      rest = std::make_unique<Lane>(*this, getIdOf(first));
    getCohort(first).splitOff(*rest);
    cohorts |= getLaneBit(first);
  });
}

void Warp::regroup() {
  if (cluster.keepsLanesApart())
    return;
  forEachLane(cohorts & live & live << 1, [&](int first) {
    if (getCohort(first - 1).takeIn(*lanes[first]))
      cohorts ^= getLaneBit(first);
  });
}

void Warp::unfold() {
  if (!std::exchange(isFolded, false))
    return;
  makeLanes();
  cluster.memoryChecker.endSweep();
  getTimeline().handBack(live);
  if (std::optional<int64_t> tick = std::exchange(foldedEffect, std::nullopt))
    forEachCohort(live, [&](Lane &lanes) { lanes.spins.noteEffect(*tick); });
}

void Warp::finish() {
  getTimeline().acquire(exits);
  uniformity.conclude(id, journal.choices);
  if (observer().endWarp())
    block.noteExit(*this);
  warpgroup.noteWarpEnd();
}
