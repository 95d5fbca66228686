//===- Agent.cpp - Whoever issues an op -----------------------------------===//

#include "Model/Agent.h"

#include "Explain/ClusterTrace.h"
#include "Model/Cluster.h"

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

Agent::Agent(Block &block, Warpgroup &warpgroup, AgentId id, Agent *whole)
    : Context(block.cluster.setting, block.cluster.worker,
              block.cluster.journal),
      cluster(block.cluster), block(block), warpgroup(warpgroup),
      policy(cluster.policy), id(id),
      timeline(id, id.isLane() ? block.firstLane + id.getThread()
                               : cluster.components.add(block.rank, nullptr)) {
  agent = this;
  site = cluster.kernel.site;
  cluster.components.setAgent(timeline);
  if (whole && !id.isLane())
    whole->timeline.addWarp(timeline);
  if (cluster.trace)
    trace = &cluster.trace->addAgent(timeline, whole ? whole->trace : nullptr);
}

Queues &Agent::getQueues() { return warpgroup.queues; }

Queues *Agent::findQueues() { return &warpgroup.queues; }

std::span<FenceState> Agent::getFences() {
  warpgroup.fences.resize(warpsPerWarpgroup);
  return std::span(warpgroup.fences).subspan(id.firstWarp(), id.numWarps());
}

std::span<FenceState> Agent::findFences() {
  return warpgroup.fences.empty() ? std::span<FenceState>() : getFences();
}

Agent &Agent::enterQuery(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  if (!context.agent)
    context.halt(Check::NotModelled,
                 "host code runs an op that belongs inside ", Term::Kernel);
  Agent &agent = *context.agent;
  if (Scheduler &scheduler = agent.cluster.scheduler; scheduler.isSeeded())
    scheduler.perturb(/*mayPause=*/agent.policy.hasNeighbours());
  return agent;
}

Agent &Agent::enter(MgpuiContext *opaque, int64_t site) {
  Agent &agent = enterQuery(opaque, site);
  agent.spins.noteEffect(agent.cluster.getTick());
  agent.spins.explainPoll = nullptr;
  agent.noteWork();
  return agent;
}

Warpgroup &Agent::requireWarpgroup() {
  if (!id.isWarpgroup())
    halt(Check::NotModelled,
         "this op is modelled only for a whole warpgroup, outside ",
         Term::WarpRegion);
  return warpgroup;
}

void Agent::observeExits(const Clock &exits) {
  timeline.acquire(exits, /*relaxed=*/true);
  cluster.components.noteReleasedByExit(timeline.now().stamp.component);
}

Viewpoint Agent::getViewpoint() const { return {&timeline, cluster.number}; }

Block &Agent::getOwner(int peer) const {
  return peer == noPeer ? block : cluster.blocks[peer];
}

int Agent::toPeer(int64_t rank) {
  if (rank < 0 || rank >= std::ssize(cluster.blocks))
    halt(Check::Bounds, id, " takes rank ", rank, " of a cluster of ",
         plural(std::ssize(cluster.blocks), "block"));
  return rank == block.rank ? noPeer : static_cast<int>(rank);
}

void Agent::await(DescribeWait describe) {
  if (describe)
    wait = std::move(describe);
  cluster.scheduler.suspend();
}

void Agent::wake() {
  wait = nullptr;
  cluster.scheduler.wake(*fiber);
}

void Agent::takeFiber() { fiber = &cluster.scheduler.getRunning(); }

void Agent::passTurn() {
  if (policy.isCancelled())
    throw Halt();
  if (policy.hasNeighbours())
    cluster.scheduler.pause();
  else
    yield();
}

void Agent::yield() { cluster.scheduler.yield(); }

void Agent::dawdle(int turns) { cluster.scheduler.dawdle(turns); }
