//===- Agent.cpp - Warpgroups and warps -----------------------------------===//

#include "Model/Agent.h"

#include "Explain/ClusterTrace.h"
#include "Model/Cluster.h"
#include "Model/Warp.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

Queues::Queues(Block &block, bool isOfLane)
    : bulkReads(GroupQueue::BulkReads, block.rank, block.cluster.components,
                nullptr, isOfLane),
      bulkWrites(GroupQueue::BulkWrites, block.rank, block.cluster.components,
                 &bulkReads, isOfLane),
      cpAsyncs(GroupQueue::CpAsync, block.rank, block.cluster.components,
               nullptr, isOfLane),
      tcgen05(GroupQueue::Tcgen05, block.rank, block.cluster.components,
              nullptr, isOfLane) {}

Warpgroup::Warpgroup(Block &block, AgentId id)
    : Queues(block, /*isOfLane=*/false),
      wgmmas(GroupQueue::Wgmma, block.rank, block.cluster.components),
      tmemLoads(GroupQueue::TmemLoads, block.rank, block.cluster.components),
      tmemStores(GroupQueue::TmemStores, block.rank, block.cluster.components),
      registerChecker(wgmmas, block.cluster.journal.findings),
      whole(block, *this, id) {
  for (int warp = 0; warp < warpsPerWarpgroup; ++warp)
    goneWarps[warp] = (id.warpgroup * warpsPerWarpgroup) + warp >=
                      block.cluster.kernel.countWarps();
}

Warpgroup::~Warpgroup() = default;

Agent::Agent(Block &block, Warpgroup &warpgroup, AgentId id, Agent *whole)
    : Context(block.cluster.device, block.cluster.worker,
              block.cluster.journal),
      cluster(block.cluster), block(block), warpgroup(warpgroup), id(id),
      timeline(id, cluster.components.add(block.rank, nullptr)) {
  agent = this;
  site = cluster.kernel.site;
  cluster.components.setAgent(timeline);
  if (whole)
    timeline.setWhole(whole->timeline);
  if (cluster.trace)
    trace = &cluster.trace->addAgent(timeline, whole ? whole->trace : nullptr);
}

Queues *Agent::findQueues() {
  return id.isLane() ? ownQueues.get() : &warpgroup;
}

Queues &Agent::getQueues() {
  if (!id.isLane())
    return warpgroup;
  if (!ownQueues)
    ownQueues = std::make_unique<Queues>(block, /*isOfLane=*/true);
  return *ownQueues;
}

std::span<FenceState> Agent::getFences() {
  if (!id.isLane()) {
    warpgroup.fences.resize(warpsPerWarpgroup);
    return std::span(warpgroup.fences).subspan(id.firstWarp(), id.numWarps());
  }
  if (!ownFences)
    ownFences = std::make_unique<FenceState>();
  return {ownFences.get(), 1};
}

std::span<FenceState> Agent::findFences() {
  bool hasAny = id.isLane() ? ownFences != nullptr : !warpgroup.fences.empty();
  return hasAny ? getFences() : std::span<FenceState>();
}

Agent &Agent::enterQuery(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  if (!context.agent)
    context.halt(Check::NotModelled,
                 "host code runs an op that belongs inside mgpu.launch");
  Cluster &cluster = context.agent->cluster;
  if (cluster.scheduler.isSeeded())
    cluster.scheduler.perturb(/*mayPause=*/cluster.launch.residents != nullptr);
  return *context.agent;
}

Agent &Agent::enter(MgpuiContext *opaque, int64_t site) {
  Agent &agent = enterQuery(opaque, site);
  agent.spins.noteEffect(agent.cluster.getTick());
  agent.explainPoll = nullptr;
  if (agent.id.isLane())
    static_cast<Lane &>(agent).noteWork();
  return agent;
}

void Agent::requireWarpgroup() {
  if (!id.isWarpgroup())
    halt(Check::NotModelled,
         "this op is modelled only for a whole warpgroup, outside mgpu.warps");
}

Agent &Agent::enterWarpgroup(MgpuiContext *opaque, int64_t site) {
  Agent &agent = enter(opaque, site);
  agent.requireWarpgroup();
  return agent;
}

Agent &Agent::enterCollective(MgpuiContext *opaque, int64_t site,
                              uint64_t operands) {
  Agent &agent = enter(opaque, site);
  agent.noteCollective(operands);
  return agent;
}

void Agent::observeExits(const Clock &exits) {
  timeline.acquire(exits, /*relaxed=*/true);
  cluster.components.noteReleasedByExit(timeline.now().stamp.component);
}

Viewpoint Agent::getViewpoint() const {
  return {&timeline, cluster.launch.number};
}

Block &Agent::getOwner(int peer) const {
  return peer == noPeer ? block : cluster.blocks[peer];
}

int Agent::toPeer(int64_t rank) {
  if (rank < 0 || rank >= std::ssize(cluster.blocks))
    halt(Check::Bounds, id, " takes rank ", rank, " of a cluster of ",
         plural(std::ssize(cluster.blocks), "block"));
  return rank == block.rank ? noPeer : static_cast<int>(rank);
}

void Agent::require(bool Target::*feature, const char *what) {
  requireFeature(*this, feature, what);
}

void Agent::sleep(std::function<std::string()> describe) {
  describeWait = std::move(describe);
  cluster.scheduler.suspend();
}

void Agent::wake() {
  describeWait = nullptr;
  cluster.scheduler.wake(*fiber);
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
          finding.fix = concat(
              "all four warps must run it alike: move it out of the branch",
              cluster.kernel.hasLanes() ? "" : ", or out of mgpu.warps");
        });
    return;
  }
}

void Agent::makeWarps() {
  while (warpgroup.warps.size() < warpsPerWarpgroup) {
    AgentId warp = id;
    warp.warp = static_cast<int16_t>(warpgroup.warps.size());
    warpgroup.warps.push_back(
        std::make_unique<Agent>(block, warpgroup, warp, this));
  }
}

void Agent::forkWarps(MgpuiRegion body, void *captures) {
  makeWarps();
  Clock start;
  getTimeline().release(start);
  warpgroup.budgetJustChanged = false;
  int running = warpsPerWarpgroup;
  for (const std::unique_ptr<Agent> &warp : warpgroup.warps) {
    warp->collectives.clear();
    warp->timeline.acquire(start);
    if (trace)
      warp->trace->startWarp();
    cluster.spawn(*warp, [&, warp = warp.get()] {
      body(warp, captures);
      if (trace)
        warp->getTrace()->endWarp();
      warp->timeline.handOver(timeline);
      if (--running == 0)
        wake();
    });
  }
  sleep(nullptr);
  if (trace)
    trace->joinWarps();
  warpgroup.budgetJustChanged = false;
  checkConvergence();
}

void mgpui_warps(MgpuiContext *context, int64_t site, MgpuiRegion body,
                 void *captures) {
  Agent::enterWarpgroup(context, site).forkWarps(body, captures);
}

int64_t mgpui_block_id(MgpuiContext *context, int64_t site, int64_t axis) {
  return Agent::enterQuery(context, site).id.block[axis];
}

int64_t mgpui_grid_size(MgpuiContext *context, int64_t site, int64_t axis) {
  return Agent::enterQuery(context, site).cluster.kernel.grid[axis];
}

int64_t mgpui_warpgroup_id(MgpuiContext *context, int64_t site) {
  return Agent::enterQuery(context, site).id.warpgroup;
}

int64_t mgpui_warp_id(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enterQuery(context, site);
  if (agent.id.isWarpgroup())
    agent.halt(Check::NotModelled,
               "mgpu.warp_id has no single value outside mgpu.warps");
  return agent.id.warp;
}
