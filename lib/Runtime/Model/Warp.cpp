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

Lane::Lane(Warp &warp, AgentId id)
    : Agent(warp.block, warp.warpgroup, id, &warp), warp(warp) {}

Lane &mgpu::rt::getLane(Context &context) {
  if (!context.agent || !context.agent->id.isLane())
    context.halt(
        Check::NotModelled, context.who(),
        " runs an instruction that is modelled only in the lanes of a kernel");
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
  warp.uniformity.note(site, id.lane, loops.getIteration(), value);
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
  auto detour = warp.detours.find(site);
  if (detour == warp.detours.end())
    return;
  auto [skipped, lanes] = detour->second;
  warp.detours.clear();
  journal.findings.report(
      {Check::LaneDivergence, skipped}, [&](Finding &finding) {
        finding.message =
            concat("in ", warp.id, ", this op needs ", describeLanes(lanes),
                   ", which skip it and go on");
        finding.notes = {{site, "they run this without it, and the other "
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

void Warp::addLanes(const Clock &start) {
  observer().startWarp();
  AgentId own = id;
  for (own.lane = 0; own.lane < threadsPerWarp &&
                     own.getThread() < cluster.kernel.countLanes();
       ++own.lane) {
    Lane &lane = lanes.emplace_back(*this, own);
    live |= lane.getBit();
    lane.getTimeline().acquire(start);
    lane.observer().startWarp();
  }
}

void Warp::finish() {
  getTimeline().acquire(exits);
  uniformity.conclude(id, journal.choices);
  if (observer().endWarp())
    block.noteExit(*this);
}
