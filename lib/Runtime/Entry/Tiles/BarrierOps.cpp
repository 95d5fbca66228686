//===- BarrierOps.cpp - Barriers and fences -------------------------------===//

#include "Entry/Tiles/Refs.h"
#include "Units/Atomics/Fences.h"
#include "Units/Barriers/ClusterBarrier.h"
#include "Units/Barriers/NamedBarrier.h"

using namespace mgpu::rt;

void mgpui_mbarrier_init(MgpuiContext *context, int64_t site, MgpuiRef barriers,
                         int64_t slot, int64_t arrivals) {
  Agent &agent = Agent::enter(context, site);
  initBarrier(agent, getBarrier(agent, barriers, slot), arrivals);
}

void mgpui_mbarrier_inval(MgpuiContext *context, int64_t site,
                          MgpuiRef barriers, int64_t slot) {
  Agent &agent = Agent::enter(context, site);
  invalidateBarrier(agent, getBarrier(agent, barriers, slot));
}

void mgpui_fence_mbarrier_init(MgpuiContext *context, int64_t site) {
  fenceBarrierInits(Agent::enter(context, site));
}

void mgpui_mbarrier_arrive(MgpuiContext *context, int64_t site,
                           MgpuiRef barriers, int64_t slot, int64_t count,
                           int64_t bytes, int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  BarrierSlot place = getBarrier(agent, barriers, slot);
  int64_t axes = place.array->collectiveAxes;
  if (axes == 0)
    return useBarrierNow(agent, place).arrive(agent, count, bytes, flags);
  checkOwnBarrier(agent, place);
  for (int rank : agent.block.getNeighbours(axes))
    useBarrierNow(agent, place.in(agent.toPeer(rank)))
        .arrive(agent, count, bytes, flags | MgpuiSyncClusterScope);
}

void mgpui_mbarrier_expect_tx(MgpuiContext *context, int64_t site,
                              MgpuiRef barriers, int64_t slot, int64_t bytes) {
  Agent &agent = Agent::enter(context, site);
  useBarrierNow(agent, getBarrier(agent, barriers, slot)).expect(agent, bytes);
}

static PhaseName namePhase(const BarrierSlot &place, int64_t form,
                           int64_t phase, int64_t flags) {
  if (place.array->collectiveAxes != 0)
    flags |= MgpuiSyncClusterScope;
  return {static_cast<MgpuiPhaseForm>(form), phase, flags};
}

void mgpui_mbarrier_wait(MgpuiContext *context, int64_t site, MgpuiRef barriers,
                         int64_t slot, int64_t form, int64_t phase,
                         int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  BarrierSlot place = getBarrier(agent, barriers, slot);
  useOwnBarrier(agent, place).wait(agent, namePhase(place, form, phase, flags));
}

int64_t mgpui_mbarrier_test(MgpuiContext *context, int64_t site,
                            MgpuiRef barriers, int64_t slot, int64_t form,
                            int64_t phase, int64_t flags) {
  Agent &agent = Agent::enterQuery(context, site);
  BarrierSlot place = getBarrier(agent, barriers, slot);
  return useOwnBarrier(agent, place)
      .test(agent, namePhase(place, form, phase, flags));
}

void mgpui_cp_async_arrive(MgpuiContext *context, int64_t site,
                           MgpuiRef barriers, int64_t slot, int64_t noinc) {
  Agent &agent = Agent::enter(context, site);
  useOwnBarrier(agent, getBarrier(agent, barriers, slot))
      .arriveAfterCpAsync(agent, noinc != 0);
}

void mgpui_barrier_sync(MgpuiContext *context, int64_t site, int64_t id,
                        int64_t threads, int64_t wholeBlock) {
  Agent &agent = Agent::enter(context, site);
  arriveOnBarrier(
      agent, id, wholeBlock ? agent.block.cluster.kernel.getThreads() : threads,
      true);
}

void mgpui_barrier_arrive(MgpuiContext *context, int64_t site, int64_t id,
                          int64_t threads) {
  arriveOnBarrier(Agent::enter(context, site), id, threads, false);
}

void mgpui_cluster_arrive(MgpuiContext *context, int64_t site,
                          int64_t relaxed) {
  Agent &agent = Agent::enter(context, site);
  agent.cluster.get<ClusterBarrier>().arrive(agent, relaxed != 0);
}

void mgpui_cluster_wait(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  agent.cluster.get<ClusterBarrier>().wait(agent);
}

void mgpui_fence(MgpuiContext *context, int64_t site, int64_t order,
                 int64_t scope) {
  fenceMemory(Agent::enter(context, site),
              {static_cast<int>(order), static_cast<MgpuiScope>(scope)});
}

void mgpui_fence_proxy_async(MgpuiContext *context, int64_t site,
                             int64_t spaces) {
  fenceAsyncProxy(Agent::enter(context, site), spaces);
}

void mgpui_fence_proxy_alias(MgpuiContext *context, int64_t site) {
  fenceAliases(Agent::enter(context, site));
}
