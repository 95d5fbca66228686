//===- Loops.cpp - Support for the code between the ops -------------------===//

#include "Launch/Host.h"

using namespace mgpu::rt;

int64_t mgpui_step(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  context.checkStack();
  Agent *agent = context.agent;
  if (!agent)
    return context.system.hostVersion;
  if (!agent->observer().step(agent->journal.steps))
    agent->await();
  if (agent->spins.endsTurn())
    agent->passTurn();
  return agent->cluster.tick();
}

void mgpui_loop_enter(MgpuiContext *opaque, int64_t site, int64_t first,
                      int64_t stride) {
  if (Agent *agent = static_cast<Context *>(opaque)->agent)
    agent->observer().enterLoop(static_cast<Site>(site), first, stride);
}

void mgpui_loop_exit(MgpuiContext *opaque, int64_t) {
  if (Agent *agent = static_cast<Context *>(opaque)->agent)
    agent->observer().exitLoop();
}

void mgpui_work(MgpuiContext *opaque, int64_t site, int64_t steps) {
  Context::enter(opaque, site).charge(steps);
}

void mgpui_spin(MgpuiContext *opaque, int64_t site, int64_t version) {
  Context &context = Context::enter(opaque, site);
  Agent *agent = context.agent;
  if (!agent)
    return static_cast<Host &>(context).spin(version);
  agent->spins.noteRepeat(*agent, version);
  agent->cluster.awaitChange(*agent, version);
}

void *mgpui_tile_alloc(MgpuiContext *opaque, int64_t bytes) {
  auto &context = *static_cast<Context *>(opaque);
  std::byte *tile = context.worker.pool.take(bytes);
  context.chargeBytes(bytes);
  return tile;
}

void mgpui_tile_free(MgpuiContext *opaque, void *tile) {
  static_cast<Context *>(opaque)->worker.pool.give(tile);
}
