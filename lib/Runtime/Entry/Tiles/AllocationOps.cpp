//===- AllocationOps.cpp - Allocations and their scopes -------------------===//

#include "Launch/Host.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "Units/Accesses/Addresses.h"
#include "Units/Barriers/BarrierTable.h"

using namespace mgpu::rt;

/// Returns the buffer of the running op, which `describe` makes the first time.
template <typename Describe>
static Buffer &getBufferOfOp(Agent &agent, const Describe &describe) {
  auto &allocations = agent.worker.allocations;
  auto found = allocations.find(agent.site);
  if (found == allocations.end()) {
    found = allocations.emplace(agent.site, describe()).first;
    found->second.ordinal = allocations.size() - 1;
  }
  return found->second;
}

static MgpuiRef getWhole(Agent &agent, Buffer &buffer) {
  return agent.worker.views.recall(
      agent.site, 0, {}, [&] { return agent.getRef(View::whole(buffer)); });
}

static MgpuiRef startAllocation(Agent &agent, Buffer &buffer) {
  // Its allocations last as long as the block, and each warp runs their ops.
  if (agent.cluster.kernel.hasLanes()) {
    std::vector<Buffer *> &known = agent.block.addressable;
    if (std::ranges::count(known, &buffer) == 0)
      known.push_back(&buffer);
    return getWhole(agent, buffer);
  }
  uint32_t generation = agent.warpgroup.startAllocation(buffer);
  if (buffer.managedArrivals)
    agent.block.get<BarrierTable>().allocateManaged(agent, buffer, generation);
  return getWhole(agent, buffer);
}

MgpuiRef mgpui_gmem_alloc(MgpuiContext *context, int64_t site, const char *name,
                          int64_t type, const int64_t *shape, int64_t rank) {
  Context &host = Host::enter(context, site);
  return host.getRef(View::whole(allocateGlobal(
      host, name, static_cast<ElementType>(type), {shape, shape + rank})));
}

MgpuiRef mgpui_gmem_global(MgpuiContext *context, int64_t site,
                           const char *name, int64_t type, const int64_t *shape,
                           int64_t rank, const void *initial, int64_t flags) {
  Host &host = Host::enter(context, site);
  Allocation *&buffer = host.module->globals[name];
  if (!buffer) {
    buffer = &allocateGlobal(host, name, static_cast<ElementType>(type),
                             {shape, shape + rank});
    View whole = View::whole(*buffer);
    const auto *tile = static_cast<const std::byte *>(initial);
    Pool::Lease splat;
    if (flags & MgpuiGlobalSplat) {
      splat = host.leaseTile(whole);
      fillItems(whole.element(), splat.data(), whole.size(),
                readItem(whole.element(), tile, 0));
      tile = splat.data();
    }
    if (tile)
      writeView(host, whole, {.isQuiet = true}, tile);
    buffer->isConstant = flags & MgpuiGlobalConstant;
  }
  return host.getRef(View::whole(*buffer));
}

void mgpui_skip_values(MgpuiContext *context, int64_t, MgpuiRef ref) {
  static_cast<Context *>(context)->worker.views.getBuffer(ref).isSkipped = true;
}

void mgpui_gmem_free(MgpuiContext *context, int64_t site, MgpuiRef ref) {
  Context &host = Host::enter(context, site);
  freeGlobal(host, host.worker.views.getBuffer(ref));
}

MgpuiRef mgpui_smem_alloc(MgpuiContext *context, int64_t site, const char *name,
                          int64_t type, const int64_t *shape, int64_t rank,
                          const int64_t *tiling, int64_t tilingRank,
                          int64_t swizzle, int64_t address,
                          int64_t storageBits) {
  Agent &agent = Agent::enter(context, site);
  if (!agent.cluster.kernel.hasLanes())
    agent.requireWarpgroup();
  return startAllocation(agent, getBufferOfOp(agent, [&] {
                           return Buffer{
                               .name = name,
                               .number = site,
                               .space = Space::Shared,
                               .type = static_cast<ElementType>(type),
                               .shape = {shape, shape + rank},
                               .tiling = {tiling, tiling + tilingRank},
                               .swizzle = swizzle,
                               .address = address,
                               .storageBits = static_cast<int>(storageBits)};
                         }));
}

MgpuiRef mgpui_mbarrier_alloc(MgpuiContext *context, int64_t site,
                              const char *name, int64_t count, int64_t managed,
                              int64_t arrivals, int64_t address,
                              int64_t collectiveAxes) {
  Agent &agent = Agent::enter(context, site).requireWarpgroup();
  if (address % 8 != 0)
    agent.halt(Check::BarrierAlignment, "'", name, "' is at byte ", address,
               ", but an mbarrier must be aligned to 8 bytes");
  if (managed) {
    checkArrivalCount(agent, arrivals);
    arrivals *= std::ssize(agent.block.getNeighbours(collectiveAxes));
    checkArrivalCount(agent, arrivals);
  }
  Buffer &array = getBufferOfOp(agent, [&] {
    return Buffer{.name = name,
                  .number = site,
                  .space = Space::Shared,
                  .type = ElementType::I64,
                  .shape = {count},
                  .address = address,
                  .managedArrivals =
                      managed ? std::optional(arrivals) : std::nullopt,
                  .collectiveAxes = collectiveAxes};
  });
  return startAllocation(agent, array);
}

MgpuiRef mgpui_regs_alloc(MgpuiContext *context, int64_t site, const char *name,
                          int64_t type, int64_t rows, int64_t columns) {
  Agent &agent = Agent::enter(context, site).requireWarpgroup();
  Buffer &matrix = getBufferOfOp(agent, [&] {
    return Buffer{.name = name,
                  .number = site,
                  .space = Space::Registers,
                  .type = static_cast<ElementType>(type),
                  .shape = {rows, columns}};
  });
  Pool::Lease &storage = agent.warpgroup.registers[&matrix];
  if (!storage.data())
    storage = agent.worker.pool.lease(matrix.byteSize());
  agent.chargeBytes(matrix.byteSize());
  if (!matrix.isSkipped)
    std::fill_n(storage.data(), matrix.byteSize(), std::byte{0});
  agent.warpgroup.registerChecker.allocate(agent.getTimeline().now(), matrix);
  return getWhole(agent, matrix);
}

void mgpui_scope_enter(MgpuiContext *context, int64_t site) {
  Agent::enter(context, site).requireWarpgroup().enterScope();
}

void mgpui_scope_exit(MgpuiContext *context, int64_t site) {
  Agent::enter(context, site).requireWarpgroup().exitScope();
}

/// Stops the run unless a warp is running an op for its lanes.
static Agent &getWarp(Context &context) {
  if (!context.agent || !context.agent->cluster.kernel.hasLanes())
    haltOutsideLanes(context);
  return *context.agent;
}

int64_t mgpui_address_of(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                         int64_t readOnly) {
  Context &context = Context::enter(opaque, site);
  View view = context.getView(ref);
  int64_t byte = view.addressOf(view.firstOffset());
  if (view.buffer->space == Space::Shared)
    return static_cast<int64_t>(
        getSharedAddress(getWarp(context).getOwner(view.peer).rank, byte));
  if (view.buffer->space != Space::Global || context.agent)
    context.halt(Check::NotModelled,
                 "a kernel can take only the address of shared memory");
  return static_cast<int64_t>(getAddress(context, *view.buffer, readOnly) +
                              byte);
}

int64_t mgpui_dynamic_smem(MgpuiContext *context, int64_t site) {
  Agent &warp = getWarp(Context::enter(context, site));
  return static_cast<int64_t>(
      getSharedAddress(warp.block.rank, warp.cluster.kernel.dynamicSmemStart));
}

int64_t mgpui_local_alloc(MgpuiContext *context, int64_t site, const char *name,
                          int64_t bytes) {
  return static_cast<int64_t>(
      findOrAllocateLocal(getLane(Context::enter(context, site)), name, bytes));
}
