//===- Copies.cpp - TMA, bulk copies and cp.async -------------------------===//

#include "Machine/Block.h"
#include "Machine/CopyLimits.h"
#include "Machine/Movement.h"
#include "Memory/Footprint.h"
#include "Numerics/Items.h"
#include "Numerics/Reduce.h"

#include <numeric>

using namespace mgpu::rt;

/// Returns the box of `global` that a copy pairs with `shared`.
static View getGlobalBox(const Agent &agent, const View &global,
                         const int64_t *starts, const View &shared) {
  int leading = global.rank - shared.rank;
  Indices sizes;
  for (int d = 0; d < global.rank; ++d)
    sizes[d] = d < leading ? 1 : shared[d - leading].extent;
  return global.slice({starts, sizes.data(), nullptr, lowBits(leading)},
                      agent.site);
}

/// A copy may clip at the edge of the view that it is given, but that view must
/// not itself overhang where the copy reaches.
static void checkClippedBounds(Agent &agent, const View &global,
                               const int64_t *starts, const View &shared) {
  if (!global.overhangs())
    return;
  View asDeclared = global;
  asDeclared.isVoid = false;
  for (Dim &dim : asDeclared.storage)
    dim = {dim.extent, 0, dim.extent, 0};
  if (getGlobalBox(agent, asDeclared, starts, shared).sizeInside() !=
      getGlobalBox(agent, global, starts, shared).sizeInside())
    checkBounds(agent, global);
}

static void copyIn(Agent &agent, const View &box, const View &target,
                   Mover mover, uint64_t fill) {
  Pool::Lease tile = agent.leaseTile(box);
  if (box.overhangs())
    fillItems(box.element(), tile.data(), box.size(), fill);
  readView(agent, box, mover, tile.data());
  writeView(agent, target, mover, tile.data());
}

static void copyInAndSignal(Agent &agent, const View &box, const View &target,
                            Engine engine, uint64_t fill, MgpuiRef barriers,
                            int64_t slot) {
  MBarrier &barrier = agent.block.mbarriers.use(agent, barriers, slot);
  copyIn(agent, box, target, {engine, barrier.checker.getCopyStamp()}, fill);
  barrier.deliver(agent, box.size() * box.buffer->bits() / 8);
}

/// `source` and `box` have equally many elements.
static void copyOut(Agent &agent, const View &source, const View &box,
                    Engine engine, int64_t reductionCode) {
  auto reduction = static_cast<MgpuiReduction>(reductionCode);
  ElementType type = box.buffer->type;
  bool isTensorCopy = engine == Engine::Tma;
  if (reduction != MgpuiReduceNone &&
      !isHardwareReduction(reduction, type, isTensorCopy))
    agent.report(Check::ReductionType, "this copy can reduce with '",
                 getName(reduction), "' only on ",
                 listReducibleTypes(reduction, isTensorCopy), ", found ",
                 getInfo(type).name);
  Warpgroup &warpgroup = agent.warpgroup;
  int warp = agent.id.firstWarp();
  Pool::Lease tile =
      readTile(agent, source, {engine, warpgroup.bulkReads.issue(warp, 1)});
  Mover writer{engine, warpgroup.bulkWrites.issue(warp, 1)};
  if (reduction == MgpuiReduceNone)
    writeView(agent, box, writer, tile.data());
  else
    reduceView(agent, box, writer, reduction, tile.data());
}

void mgpui_tma_load(MgpuiContext *context, int64_t site, MgpuiRef source,
                    const int64_t *starts, MgpuiRef target, MgpuiRef barriers,
                    int64_t slot, int64_t nanFill) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(source);
  View shared = agent.getView(target);
  checkBounds(agent, shared, Check::TmaBounds);
  checkClippedBounds(agent, global, starts, shared);
  checkTensorCopy(agent, global, starts, shared);
  copyInAndSignal(agent, getGlobalBox(agent, global, starts, shared), shared,
                  Engine::Tma, nanFill ? getPoison(shared.element()) : 0,
                  barriers, slot);
}

void mgpui_tma_store(MgpuiContext *context, int64_t site, MgpuiRef source,
                     MgpuiRef target, const int64_t *starts,
                     int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  View shared = agent.getView(source);
  View global = agent.getView(target);
  checkBounds(agent, shared, Check::TmaBounds);
  checkClippedBounds(agent, global, starts, shared);
  checkTensorCopy(agent, global, starts, shared);
  for (int d = 0; d < global.rank; ++d)
    if (starts[d] < 0)
      agent.report(Check::TmaBounds,
                   "a TMA store cannot start at a negative "
                   "index, but ",
                   agent.id, " starts at ", starts[d], " in dimension ", d,
                   " of '", global.buffer->name, "'");

  // Elements that are dropped are not read either.
  View box = getGlobalBox(agent, global, starts, shared);
  Indices skips, sizes;
  for (int d = 0; d < box.rank; ++d) {
    skips[d] = box[d].skip;
    sizes[d] = box[d].size;
  }
  View kept = shared.slice({skips.data(), sizes.data()}, agent.site);
  kept.isVoid |= box.isVoid;
  copyOut(agent, kept, box.inside(), Engine::Tma, reduction);
}

void mgpui_tma_prefetch(MgpuiContext *context, int64_t site, MgpuiRef source,
                        const int64_t *starts, const int64_t *sizes) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(source);
  Buffer box{.name = "the box",
             .number = site,
             .space = Space::Shared,
             .type = global.buffer->type,
             .shape = {sizes, sizes + global.rank}};
  // With no shared side, the box can take whatever order the source has.
  Indices order;
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.begin() + global.rank,
            [&](int64_t a, int64_t b) {
              return std::pair(global.storage[a].stride, b) >
                     std::pair(global.storage[b].stride, a);
            });
  Indices inverse;
  for (int d = 0; d < global.rank; ++d) {
    box.shape[d] = sizes[order[d]];
    inverse[order[d]] = d;
  }
  checkTensorCopy(agent, global, starts,
                  View::whole(box).transpose(inverse.data()));
}

/// Returns the two sides of a bulk copy: the global box, and the shared bytes.
static std::pair<View, View> getBulkSides(Agent &agent, MgpuiRef globalRef,
                                          const int64_t *starts,
                                          MgpuiRef sharedRef) {
  View shared = agent.getView(sharedRef);
  View box = getGlobalBox(agent, agent.getView(globalRef), starts, shared);
  checkBounds(agent, box, Check::BulkBounds);
  checkBounds(agent, shared, Check::BulkBounds);
  return {box, checkBulkCopy(agent, box, shared) ? flatten(shared) : shared};
}

void mgpui_bulk_load(MgpuiContext *context, int64_t site, MgpuiRef source,
                     const int64_t *starts, MgpuiRef target, MgpuiRef barriers,
                     int64_t slot) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] = getBulkSides(agent, source, starts, target);
  copyInAndSignal(agent, box, shared, Engine::Bulk,
                  agent.device.getFreshBits(box.buffer->type), barriers, slot);
}

void mgpui_bulk_store(MgpuiContext *context, int64_t site, MgpuiRef source,
                      MgpuiRef target, const int64_t *starts,
                      int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] = getBulkSides(agent, target, starts, source);
  copyOut(agent, shared, box, Engine::Bulk, reduction);
}

void mgpui_bulk_commit(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  agent.warpgroup.bulkReads.commit(agent.id);
  agent.warpgroup.bulkWrites.commit(agent.id);
}

void mgpui_bulk_wait(MgpuiContext *context, int64_t site, int64_t pending,
                     int64_t readOnly) {
  Agent &agent = Agent::enter(context, site);
  agent.warpgroup.bulkReads.wait(agent.getTimeline(), pending);
  if (!readOnly)
    agent.warpgroup.bulkWrites.wait(agent.getTimeline(), pending);
}

void mgpui_cp_async(MgpuiContext *context, int64_t site, MgpuiRef source,
                    const int64_t *starts, MgpuiRef target, int64_t chunk,
                    int64_t zeroFill) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(source);
  View shared = agent.getView(target);
  View box = getGlobalBox(agent, global, starts, shared);
  checkBounds(agent, shared);
  if (zeroFill)
    checkClippedBounds(agent, global, starts, shared);
  else
    checkBounds(agent, box);
  checkChunks(agent, box, shared, chunk);
  Stamp completion =
      agent.warpgroup.cpAsyncs.issue(agent.id.firstWarp(), agent.id.numWarps());
  copyIn(agent, box, shared, {Engine::CpAsync, completion},
         zeroFill ? 0 : agent.device.getFreshBits(box.buffer->type));
}

void mgpui_cp_async_commit(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  agent.warpgroup.cpAsyncs.commit(agent.id);
}

void mgpui_cp_async_wait(MgpuiContext *context, int64_t site, int64_t pending) {
  Agent &agent = Agent::enter(context, site);
  agent.warpgroup.cpAsyncs.wait(agent.getTimeline(), pending);
}
