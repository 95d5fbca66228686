//===- Agent.cpp - Warpgroups and warps -----------------------------------===//

#include "Machine/Agent.h"

#include "Machine/Block.h"

using namespace mgpu::rt;

Warpgroup::Warpgroup(Block &block, AgentId id)
    : bulkReads(GroupQueue::BulkReads, block.components),
      bulkWrites(GroupQueue::BulkWrites, block.components, &bulkReads),
      cpAsyncs(GroupQueue::CpAsync, block.components),
      wgmmas(GroupQueue::Wgmma, block.components),
      registerChecker(wgmmas, block.journal.findings), whole(block, *this, id) {
}

Agent::Agent(Block &block, Warpgroup &warpgroup, AgentId id)
    : Context(block.device, block.worker, block.journal), block(block),
      warpgroup(warpgroup), id(id),
      timeline(id, block.components.add(nullptr)) {
  agent = this;
  site = block.kernel.site;
}

Agent &Agent::enter(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  if (!context.agent)
    context.halt(Check::NotModelled,
                 "host code runs an op that belongs inside mgpu.launch");
  return *context.agent;
}

Agent &Agent::enterWarpgroup(MgpuiContext *opaque, int64_t site) {
  Agent &agent = enter(opaque, site);
  if (!agent.id.isWarpgroup())
    agent.halt(Check::NotModelled,
               "this op is modelled only for a whole warpgroup, outside "
               "mgpu.warps");
  return agent;
}

Agent &Agent::enterCollective(MgpuiContext *opaque, int64_t site,
                              uint64_t operands) {
  Agent &agent = enter(opaque, site);
  if (!agent.id.isWarpgroup())
    agent.collectives.emplace_back(agent.site, operands);
  return agent;
}

void Agent::sleep(std::function<std::string()> describe) {
  describeWait = std::move(describe);
  block.scheduler.suspend();
}

void Agent::wake() {
  describeWait = nullptr;
  block.scheduler.wake(*fiber);
}

void Agent::checkConvergence() {
  const Agent &first = *warpgroup.warps.front();
  for (const std::unique_ptr<Agent> &other : warpgroup.warps) {
    auto [mine, theirs] =
        std::ranges::mismatch(first.collectives, other->collectives);
    bool firstRanIt = mine != first.collectives.end();
    bool otherRanOne = theirs != other->collectives.end();
    if (!firstRanIt && !otherRanOne)
      continue;
    Site where = firstRanIt ? mine->first : theirs->first;
    bool sameOp = firstRanIt && otherRanOne && mine->first == theirs->first;
    journal.findings.report(
        {Check::WarpDivergence, where}, [&](Finding &finding) {
          finding.message = concat(
              firstRanIt ? first.id : other->id, " runs this op, but warp ",
              firstRanIt ? other->id.warp : first.id.warp,
              sameOp ? " gives it other operands" : " does not at that point");
          finding.fix = "all four warps must run it alike: move it out of the "
                        "branch, or out of mgpu.warps";
        });
    return;
  }
}

void Agent::forkWarps(MgpuiRegion body, void *captures) {
  while (warpgroup.warps.size() < warpsPerWarpgroup) {
    AgentId warp = id;
    warp.warp = static_cast<int16_t>(warpgroup.warps.size());
    warpgroup.warps.push_back(std::make_unique<Agent>(block, warpgroup, warp));
  }
  Clock start;
  getTimeline().release(start);
  warpgroup.budgetJustChanged = false;
  int running = warpsPerWarpgroup;
  for (const std::unique_ptr<Agent> &warp : warpgroup.warps) {
    warp->collectives.clear();
    warp->timeline.acquire(start);
    block.spawn(*warp, [&, warp = warp.get()] {
      body(warp, captures);
      warp->timeline.handOver(timeline);
      if (--running == 0)
        wake();
    });
  }
  sleep(nullptr);
  warpgroup.budgetJustChanged = false;
  checkConvergence();
}

void mgpui_warps(MgpuiContext *context, int64_t site, MgpuiRegion body,
                 void *captures) {
  Agent::enterWarpgroup(context, site).forkWarps(body, captures);
}

int64_t mgpui_block_id(MgpuiContext *context, int64_t site, int64_t axis) {
  return Agent::enter(context, site).id.block[axis];
}

int64_t mgpui_grid_size(MgpuiContext *context, int64_t site, int64_t axis) {
  return Agent::enter(context, site).block.kernel.grid[axis];
}

int64_t mgpui_warpgroup_id(MgpuiContext *context, int64_t site) {
  return Agent::enter(context, site).id.warpgroup;
}

int64_t mgpui_warp_id(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  if (agent.id.isWarpgroup())
    agent.halt(Check::NotModelled,
               "mgpu.warp_id has no single value outside mgpu.warps");
  return agent.id.warp;
}

void mgpui_fence_proxy_async(MgpuiContext *context, int64_t site,
                             int64_t spaces) {
  Timeline &timeline = Agent::enter(context, site).getTimeline();
  if (spaces & MgpuiFenceSmem)
    timeline.fence(FencedShared);
  if (spaces & MgpuiFenceGmem)
    timeline.fence(FencedGlobal);
}
