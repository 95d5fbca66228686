//===- LaunchOps.cpp - Launches, and an agent's place in one --------------===//

#include "Entry/Tiles/Refs.h"
#include "Launch/Launch.h"
#include "Launch/LaunchLimits.h"
#include "Units/Accesses/Addresses.h"
#include "Units/Control/LaunchControl.h"
#include "Units/Control/RegisterPool.h"

#include <cstring>

using namespace mgpu::rt;

void mgpui_launch(MgpuiContext *context, int64_t site, MgpuiRegion body,
                  const int64_t *captures, int64_t numCaptures,
                  const int64_t *grid, int64_t warpgroups, int64_t registers,
                  int64_t smemBytes, const MgpuiRef *written,
                  int64_t numWritten, const int64_t *cluster, int64_t flags,
                  const int64_t *devices, int64_t meshRank) {
  Host &host = Host::enter(context, site);
  Kernel kernel{.site = host.site,
                .body = body,
                .parameters = {captures, captures + numCaptures},
                .grid = {grid[0], grid[1], grid[2]},
                .warpgroups = warpgroups,
                .registers = registers,
                .smemBytes = smemBytes,
                .cluster = {cluster[0], cluster[1], cluster[2]},
                .flags = flags,
                .devices = {devices, devices + meshRank}};
  for (MgpuiRef ref : std::span(written, numWritten))
    kernel.written.push_back(&host.worker.views.getBuffer(ref));
  submitLaunch(host, std::move(kernel));
}

/// Returns the address of what the driver gives a cooperative launch: a word
/// with its size, and one for the barrier of the grid. The driver fills it in
/// before the launch, which is no access of host code.
static uint64_t makeGridWorkspace(Host &host) {
  static constexpr std::array<uint32_t, 2> words = {2 * sizeof(uint32_t), 0};
  Allocation &workspace = allocateGlobal(host, "grid workspace",
                                         ElementType::U32, {std::ssize(words)});
  std::memcpy(host.system.heap.getData(workspace), words.data(), sizeof(words));
  workspace.written.add({0, sizeof(words)});
  return getAddress(host, workspace);
}

void mgpui_launch_lanes(MgpuiContext *context, int64_t site, MgpuiRegion body,
                        const int64_t *captures, int64_t numCaptures,
                        const int64_t *sizes, int64_t staticSmem,
                        int64_t dynamicSmem, int64_t flags, int64_t registers) {
  // The conversion has padded `staticSmem` for any greater one.
  constexpr int64_t alignment = 16;
  Host &host = Host::enter(context, site);
  Kernel kernel{.site = host.site,
                .body = body,
                .parameters = {captures, captures + numCaptures},
                .grid = {sizes[0], sizes[1], sizes[2]},
                .registers = registers,
                .cluster = {sizes[6], sizes[7], sizes[8]},
                .flags = flags,
                .block = {sizes[3], sizes[4], sizes[5]}};
  if (sizes[9] != 1)
    kernel.devices = {sizes[9]};
  checkLaneLaunch(host, kernel, staticSmem, dynamicSmem);
  kernel.warpgroups =
      (kernel.countWarps() + warpsPerWarpgroup - 1) / warpsPerWarpgroup;
  if (flags & MgpuiLaunchUsesReserved)
    kernel.reservedSmemBytes = host.getTarget().reservedSmemBytes;
  if (kernel.reservedSmemBytes + dynamicSmem > 0)
    kernel.smemPadding = -staticSmem & (alignment - 1);
  kernel.dynamicSmemStart =
      staticSmem + kernel.smemPadding + kernel.reservedSmemBytes;
  kernel.smemBytes = kernel.dynamicSmemStart + dynamicSmem;
  kernel.id = host.system.grids++;
  if (flags & MgpuiLaunchCooperative)
    for (int device = 0; device < kernel.countDevices(); ++device)
      kernel.workspaces.push_back(makeGridWorkspace(host));
  submitLaunch(host, std::move(kernel));
}

void mgpui_grid_launch_dependents(MgpuiContext *context, int64_t site) {
  launchDependents(Agent::enter(context, site));
}

void mgpui_grid_wait(MgpuiContext *context, int64_t site) {
  waitForLaunchBefore(Agent::enter(context, site));
}

void mgpui_warps(MgpuiContext *context, int64_t site, MgpuiRegion body,
                 void *captures) {
  Agent::enter(context, site).requireWarpgroup().forkWarps(body, captures);
}

void mgpui_setmaxnreg(MgpuiContext *context, int64_t site, int64_t increase,
                      int64_t count) {
  setRegisters(Agent::enter(context, site), increase != 0, count);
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
    agent.halt(Check::NotModelled, Term::WarpIndex,
               " has no single value outside ", Term::WarpRegion);
  return agent.id.warp;
}

int64_t mgpui_cluster_rank(MgpuiContext *context, int64_t site) {
  return Agent::enterQuery(context, site).block.rank;
}

int64_t mgpui_cluster_block_id(MgpuiContext *context, int64_t site,
                               int64_t axis) {
  Agent &agent = Agent::enter(context, site);
  return agent.id.block[axis] % agent.cluster.kernel.cluster[axis];
}

MgpuiRef mgpui_cluster_peer(MgpuiContext *context, int64_t site, MgpuiRef ref,
                            int64_t rank) {
  Agent &agent = Agent::enter(context, site);
  View view = agent.getView(ref);
  view.peer = agent.toPeer(rank);
  return agent.getRef(view);
}

void mgpui_clc_try_cancel(MgpuiContext *context, int64_t site, MgpuiRef target,
                          MgpuiRef barriers, int64_t slot, int64_t multicast) {
  Agent &agent = Agent::enter(context, site);
  tryCancel(agent, agent.getView(target), getBarrier(agent, barriers, slot),
            multicast != 0);
}

int64_t mgpui_clc_is_canceled(MgpuiContext *context, int64_t site,
                              const void *response) {
  return isCanceled(Agent::enter(context, site), response);
}

int64_t mgpui_clc_first_block_id(MgpuiContext *context, int64_t site,
                                 const void *response, int64_t axis) {
  return getFirstBlockId(Agent::enter(context, site), response, axis);
}
