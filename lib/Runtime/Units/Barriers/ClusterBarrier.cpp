//===- ClusterBarrier.cpp - The barrier of a whole cluster ----------------===//

#include "Units/Barriers/ClusterBarrier.h"

#include "Units/Barriers/BarrierTable.h"

using namespace mgpu::rt;

ClusterBarrier::ClusterBarrier(const Cluster &cluster)
    : rounds(cluster.blocks.size() * cluster.kernel.warpgroups *
             warpsPerWarpgroup) {
  // Some warps may have exited before any has come here.
  Clock exits;
  for (const Block &block : cluster.blocks) {
    exits.join(block.getExitClock());
    for (const Warpgroup &warpgroup : block.warpgroups)
      live += static_cast<int64_t>((~warpgroup.goneWarps).count());
  }
  missing = live;
  if (!exits.empty())
    openExits = nextExits = exits;
}

std::span<ClusterBarrier::Rounds>
ClusterBarrier::getRounds(const Agent &agent) {
  int64_t warpgroup =
      (agent.block.rank * agent.cluster.kernel.warpgroups) + agent.id.warpgroup;
  return std::span(rounds).subspan((warpgroup * warpsPerWarpgroup) +
                                       agent.id.firstWarp(),
                                   agent.id.numWarps());
}

void ClusterBarrier::settle() {
  if (missing > 0)
    return;
  ++completed;
  missing = live;
  last = std::exchange(open, {});
  lastInBlocks = std::exchange(openInBlocks, {});
  lastExits = std::exchange(openExits, nextExits);
  waiters.wakeAll();
}

const ChannelRef &ClusterBarrier::getChannel() {
  if (!channel)
    channel = std::make_shared<Channel>(
        Channel{Channel::Rounds, "the cluster barrier", "cluster barrier"});
  return channel;
}

/// A relaxed arrival releases what the fences of its threads have.
void ClusterBarrier::carryFences(Agent &agent) {
  auto carry = [&](Agent &own) {
    own.cluster.components.noteRelaxed(own.getTimeline().now().stamp);
    for (const FenceState &thread : own.findFences()) {
      ClusterNumber number = own.cluster.number;
      thread.carry(MgpuiScopeCluster, number, open);
      thread.carry(MgpuiScopeBlock, number, openInBlocks[own.block.rank]);
    }
  };
  carry(agent);
  if (!agent.id.isWarpgroup())
    Warp::of(agent).forEachCohort(Warp::of(agent).live, carry);
  // ptxas adds the fence only to the instruction that is relaxed.
  agent.block.get<BarrierTable>().publishInits(
      agent, /*isImplied=*/true,
      agent.id.isWarpgroup() ? 0 : Warp::of(agent).releasersToCluster);
}

void ClusterBarrier::arrive(Agent &agent, bool relaxed) {
  if (!agent.observer().arrive(*this, completed))
    return;
  for (Rounds &warp : getRounds(agent))
    if (warp.arrived++ > warp.awaited)
      agent.halt(
          Check::ClusterBarrierMisuse, agent.id,
          " arrives on the cluster barrier again without a wait between");
  if (relaxed)
    carryFences(agent);
  agent.getTimeline().release(open, relaxed);
  agent.cluster.noteChange();
  missing -= agent.id.numWarps();
  settle();
}

void ClusterBarrier::release(Agent &lane) { lane.getTimeline().release(open); }

void ClusterBarrier::wait(Agent &agent) {
  if (!agent.observer().hasEffect())
    return;
  int64_t round = 0;
  for (Rounds &warp : getRounds(agent)) {
    if (warp.awaited == warp.arrived)
      agent.halt(Check::ClusterBarrierMisuse, agent.id,
                 " waits on the cluster barrier without having arrived");
    round = std::max(round, ++warp.awaited);
  }
  agent.observer().startWait(*this, round - 1);
  if (round > completed) {
    waiters.await(agent, [this] {
      return concat("on the cluster barrier, which is still owed ",
                    missing * threadsPerWarp, " of its ", live * threadsPerWarp,
                    " threads");
    });
  }
  // The next round needs this agent, so `last` is still the one it waited for.
  agent.getTimeline().acquire(last);
  if (auto own = lastInBlocks.find(agent.block.rank); own != lastInBlocks.end())
    agent.getTimeline().acquire(own->second);
  agent.getTimeline().noteClusterAcquire();
  if (lastExits)
    agent.observeExits(*lastExits);
  agent.observer().endWait();
  agent.warpgroup.budgetJustChanged = false;
}

void ClusterBarrier::noteExit(Agent &agent) {
  int64_t missingBefore = missing;
  for (const Rounds &warp : getRounds(agent)) {
    --live;
    missing -= warp.arrived > completed ? 0 : 1;
  }
  auto addTo = [&](std::optional<Clock> &exits) {
    agent.getTimeline().release(exits ? *exits : exits.emplace());
  };
  addTo(nextExits);
  if (missing < missingBefore)
    addTo(openExits);
  settle();
}
