//===- SignalOps.cpp - Atomics, semaphores and DMAs -----------------------===//

#include "Launch/Host.h"
#include "Units/Atomics/Atomics.h"
#include "Units/Atomics/FlagAccesses.h"
#include "Units/Atomics/Semaphores.h"

using namespace mgpu::rt;

static Semantics getSemantics(int64_t order, int64_t scope) {
  return {static_cast<int>(order), static_cast<MgpuiScope>(scope)};
}

static View takeElement(Agent &agent, MgpuiRef ref, const int64_t *starts) {
  return takeElement(agent, agent.getView(ref), starts);
}

static Atomic enterAtomic(MgpuiContext *context, int64_t site, MgpuiRef ref,
                          const int64_t *starts, int64_t order, int64_t scope) {
  Agent &agent = Agent::enterQuery(context, site);
  return {agent, takeElement(agent, ref, starts), getSemantics(order, scope)};
}

void mgpui_atomic_load(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, int64_t order, int64_t scope,
                       void *value) {
  enterAtomic(context, site, ref, starts, order, scope).load(value);
}

void mgpui_atomic_poll(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, int64_t order, int64_t scope,
                       void *value, int64_t until, int64_t bound) {
  enterAtomic(context, site, ref, starts, order, scope)
      .poll(value, static_cast<MgpuiUntil>(until), bound);
}

void mgpui_atomic_store(MgpuiContext *context, int64_t site, MgpuiRef ref,
                        const int64_t *starts, int64_t order, int64_t scope,
                        const void *value) {
  enterAtomic(context, site, ref, starts, order, scope).store(value);
}

void mgpui_atomic_rmw(MgpuiContext *context, int64_t site, MgpuiRef ref,
                      const int64_t *starts, int64_t order, int64_t scope,
                      const void *value, int64_t reduction, void *old) {
  enterAtomic(context, site, ref, starts, order, scope)
      .update(value, static_cast<MgpuiReduction>(reduction), old);
}

void mgpui_atomic_exchange(MgpuiContext *context, int64_t site, MgpuiRef ref,
                           const int64_t *starts, int64_t order, int64_t scope,
                           const void *value, const void *expected, void *old) {
  enterAtomic(context, site, ref, starts, order, scope)
      .exchange(value, expected, old);
}

void mgpui_red_ordered(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, const int64_t *sizes,
                       const void *tile, int64_t reduction, int64_t order,
                       int64_t scope) {
  Agent &agent = Agent::enter(context, site);
  reduceAtomically(agent, agent.getView(ref).slice({starts, sizes}, agent.site),
                   getSemantics(order, scope),
                   static_cast<MgpuiReduction>(reduction), tile);
}

void mgpui_red(MgpuiContext *context, int64_t site, MgpuiRef ref,
               const int64_t *starts, const int64_t *sizes, const void *tile,
               int64_t reduction) {
  mgpui_red_ordered(context, site, ref, starts, sizes, tile, reduction, 0,
                    MgpuiScopeDevice);
}

void mgpui_semaphore_signal(MgpuiContext *context, int64_t site, MgpuiRef ref,
                            const int64_t *starts, int64_t amount,
                            int64_t scope) {
  Agent &agent = Agent::enter(context, site);
  signalSemaphore(agent, takeElement(agent, ref, starts),
                  static_cast<int32_t>(amount), static_cast<MgpuiScope>(scope));
}

void mgpui_semaphore_wait(MgpuiContext *context, int64_t site, MgpuiRef ref,
                          const int64_t *starts, int64_t amount, int64_t scope,
                          int64_t keep) {
  Agent &agent = Agent::enter(context, site);
  waitOnSemaphore(
      agent, takeElement(agent, ref, starts), static_cast<int32_t>(amount),
      {MgpuiOrderAcquire, static_cast<MgpuiScope>(scope)}, keep != 0);
}

void mgpui_semaphore_expect_zero(MgpuiContext *context, int64_t site,
                                 MgpuiRef ref) {
  Host &host = Host::enter(context, site);
  expectZeroSemaphores(host, host.getView(ref));
}

void mgpui_dma(MgpuiContext *context, int64_t site, MgpuiRef source,
               MgpuiRef target, MgpuiRef signal, MgpuiRef sent,
               int64_t isRemote) {
  Agent &agent = Agent::enter(context, site);
  startDma(agent, agent.getView(source), agent.getView(target),
           agent.getView(signal),
           isRemote ? std::optional(agent.getView(sent)) : std::nullopt);
}
