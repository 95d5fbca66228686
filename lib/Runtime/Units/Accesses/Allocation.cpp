//===- Allocation.cpp - Allocations and their scopes ----------------------===//

#include "Units/Accesses/Allocation.h"

#include "Model/Cluster.h"
#include "System/Outputs.h"
#include "Units/Accesses/Movement.h"

using namespace mgpu::rt;

void mgpu::rt::endAllocations(Warpgroup &warpgroup, size_t kept) {
  for (; warpgroup.live.size() > kept; warpgroup.live.pop_back()) {
    auto [buffer, generation] = warpgroup.live.back();
    if (buffer->managedArrivals)
      warpgroup.whole.block.mbarriers.releaseManaged(warpgroup.whole, *buffer,
                                                     generation);
  }
}

void mgpu::rt::checkShape(Context &context, std::span<const int64_t> shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    context.halt(Check::Bounds, context.who(), " asks for the shape ",
                 join(shape, "x"), ", which has a negative size");
  if (!countElements(shape))
    context.halt(Check::RunLimit, "cannot simulate the shape ",
                 join(shape, "x"), ", which has more than ", maxElements,
                 " elements");
}

Buffer &mgpu::rt::allocateGlobal(Context &host, std::string name,
                                 ElementType type, Shape shape) {
  checkShape(host, shape);
  Buffer &buffer =
      host.device.addBuffer(std::move(name), type, std::move(shape));
  host.device.allocateFresh(buffer);
  // A buffer's record is kept to the end, which an endless loop must pay for.
  constexpr int64_t stepsPerBuffer = 100;
  host.charge(stepsPerBuffer);
  host.chargeBytes(buffer.byteSize());
  host.device.steering.outputs.noteWriter(buffer, host.site);
  return buffer;
}

MgpuiRef mgpui_gmem_alloc(MgpuiContext *context, int64_t site, const char *name,
                          int64_t type, const int64_t *shape, int64_t rank) {
  Context &host = Context::enterHost(context, site);
  return host.getRef(View::whole(allocateGlobal(
      host, name, static_cast<ElementType>(type), {shape, shape + rank})));
}

MgpuiRef mgpui_gmem_global(MgpuiContext *context, int64_t site,
                           const char *name, int64_t type, const int64_t *shape,
                           int64_t rank, const void *initial, int64_t flags) {
  Context &host = Context::enterHost(context, site);
  Buffer *&buffer = host.device.globals[name];
  if (!buffer) {
    buffer = &allocateGlobal(host, name, static_cast<ElementType>(type),
                             {shape, shape + rank});
    if (flags & MgpuiGlobalSplat)
      mgpui_fill(context, site, host.getRef(View::whole(*buffer)), initial);
    else if (initial)
      writeView(host, View::whole(*buffer), {},
                static_cast<const std::byte *>(initial));
    buffer->isConstant = flags & MgpuiGlobalConstant;
  }
  return host.getRef(View::whole(*buffer));
}

void mgpui_skip_values(MgpuiContext *context, int64_t, MgpuiRef ref) {
  static_cast<Context *>(context)->worker.views.getBuffer(ref).isSkipped = true;
}

void mgpu::rt::freeGlobal(Context &host, Buffer &buffer) {
  if (!buffer.data)
    host.report(Check::UseAfterFree, "'", buffer.name, "' is freed twice");
  buffer.data = nullptr;
  buffer.written.reset();
  host.device.addressed.erase(buffer.number);
}

void mgpui_gmem_free(MgpuiContext *context, int64_t site, MgpuiRef ref) {
  Context &host = Context::enterHost(context, site);
  freeGlobal(host, host.worker.views.getBuffer(ref));
}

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
  // Its allocations last as long as the block, and each lane runs their ops.
  if (agent.id.isLane()) {
    std::vector<Buffer *> &known = agent.block.addressable;
    if (std::ranges::count(known, &buffer) == 0)
      known.push_back(&buffer);
    return getWhole(agent, buffer);
  }
  Warpgroup &warpgroup = agent.warpgroup;
  if (warpgroup.generations.size() <= buffer.ordinal)
    warpgroup.generations.resize(agent.worker.allocations.size());
  uint32_t generation = ++warpgroup.generations[buffer.ordinal];
  warpgroup.live.emplace_back(&buffer, generation);
  if (buffer.managedArrivals)
    agent.block.mbarriers.allocateManaged(agent, buffer, generation);
  return getWhole(agent, buffer);
}

MgpuiRef mgpui_smem_alloc(MgpuiContext *context, int64_t site, const char *name,
                          int64_t type, const int64_t *shape, int64_t rank,
                          const int64_t *tiling, int64_t tilingRank,
                          int64_t swizzle, int64_t address,
                          int64_t storageBits) {
  Agent &agent = Agent::enter(context, site);
  if (!agent.id.isLane())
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
  Agent &agent = Agent::enterWarpgroup(context, site);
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
  Agent &agent = Agent::enterWarpgroup(context, site);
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
  Warpgroup &warpgroup = Agent::enterWarpgroup(context, site).warpgroup;
  warpgroup.scopes.push_back(warpgroup.live.size());
}

void mgpui_scope_exit(MgpuiContext *context, int64_t site) {
  Warpgroup &warpgroup = Agent::enterWarpgroup(context, site).warpgroup;
  endAllocations(warpgroup, warpgroup.scopes.back());
  warpgroup.scopes.pop_back();
}
