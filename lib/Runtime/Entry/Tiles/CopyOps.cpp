//===- CopyOps.cpp - TMA, bulk copies and cp.async ------------------------===//

#include "Entry/Tiles/Refs.h"
#include "Numerics/Items.h"
#include "Units/Accesses/Movement.h"
#include "Units/Copies/Copies.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/Copies/Im2col.h"
#include "Units/OpLimits.h"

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
  for (int d = 0; d < global.rank; ++d)
    asDeclared.storage[d] = {global[d].extent, 0, global[d].extent, 0};
  if (getGlobalBox(agent, asDeclared, starts, shared).sizeInside() !=
      getGlobalBox(agent, global, starts, shared).sizeInside())
    checkBounds(agent, global);
}

/// Stores the part of `shared` that falls inside `global`.
static void storeClipped(Agent &agent, const View &shared, const View &global,
                         const int64_t *starts, int64_t reduction) {
  checkClippedBounds(agent, global, starts, shared);
  checkStoreStart(agent, global.buffer->name, {starts, starts + global.rank});
  storeInside(agent, shared, getGlobalBox(agent, global, starts, shared),
              static_cast<MgpuiReduction>(reduction));
}

/// Calls `copy(starts, row)` for each row of a gather or a scatter (TMA15).
template <typename Copy>
static void forEachChosenRow(Agent &agent, const View &global, const void *rows,
                             int64_t column, const View &shared,
                             const Copy &copy) {
  checkBounds(agent, shared, Check::TmaBounds);
  int64_t count = shared[0].extent;
  checkChosenRows(agent, count);
  for (int64_t row = 0; row < count; ++row) {
    std::array<int64_t, 2> starts = {static_cast<const int32_t *>(rows)[row],
                                     column};
    if (row % gatheredRows == 0)
      checkTensorCopy(agent, global, starts.data(),
                      takeRows(shared, row, std::min(gatheredRows, count - row),
                               agent.site));
    copy(starts.data(), takeRows(shared, row, 1, agent.site));
  }
}

/// Returns whether a box is inside its buffer up to the very end, if at all,
/// and leaves it nowhere else.
static bool runsOffTheEnd(const View &box) {
  if (!box.overhangs() || !box.overhang.isPastEnd)
    return false;
  return box.isVoid ||
         box.firstOffset() + box.sizeInside() == box.endOfBuffer();
}

/// Returns the two sides of a bulk copy: the global box, and the shared bytes.
/// If it is `clipped`, both stop where the global buffer does.
static std::pair<View, View> getBulkSides(Agent &agent, MgpuiRef globalRef,
                                          const int64_t *starts,
                                          MgpuiRef sharedRef,
                                          bool clipped = false) {
  View shared = agent.getView(sharedRef);
  View box = getGlobalBox(agent, agent.getView(globalRef), starts, shared);
  bool isShortened = clipped && runsOffTheEnd(box);
  if (!isShortened)
    checkBounds(agent, box, Check::BulkBounds);
  checkBounds(agent, shared, Check::BulkBounds);
  if (!checkBulkCopy(agent, box, shared))
    return {box, shared};
  if (!isShortened)
    return {box, flatten(shared)};

  int64_t start = 0, kept = box.sizeInside();
  shared = flatten(shared).slice({&start, &kept}, agent.site);
  // The shortened copy is the one that hardware sees.
  if (kept > 0)
    checkBulkCopy(agent, box.inside(), shared);
  return {flatten(box).slice({&start, &kept}, agent.site), shared};
}

void mgpui_tma_load(MgpuiContext *context, int64_t site, MgpuiRef source,
                    const int64_t *starts, MgpuiRef target, MgpuiRef barriers,
                    int64_t slot, int64_t nanFill, int64_t mask,
                    int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(source);
  View shared = agent.getView(target);
  checkBounds(agent, shared, Check::TmaBounds);
  checkClippedBounds(agent, global, starts, shared);
  checkTensorCopy(agent, global, starts, shared);
  copyIn(agent, getGlobalBox(agent, global, starts, shared), shared,
         Engine::Tma, nanFill ? getPoison(shared.element()) : 0,
         {getBarrier(agent, barriers, slot), mask, flags});
}

void mgpui_tma_store(MgpuiContext *context, int64_t site, MgpuiRef source,
                     MgpuiRef target, const int64_t *starts,
                     int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  View shared = agent.getView(source);
  View global = agent.getView(target);
  checkBounds(agent, shared, Check::TmaBounds);
  checkTensorCopy(agent, global, starts, shared);
  storeClipped(agent, shared, global, starts, reduction);
}

void mgpui_tma_gather(MgpuiContext *context, int64_t site, MgpuiRef source,
                      const void *rows, int64_t column, MgpuiRef target,
                      MgpuiRef barriers, int64_t slot, int64_t mask,
                      int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(source);
  forEachChosenRow(agent, global, rows, column, agent.getView(target),
                   [&](const int64_t *starts, const View &row) {
                     checkClippedBounds(agent, global, starts, row);
                     copyIn(agent, getGlobalBox(agent, global, starts, row),
                            row, Engine::Tma, 0,
                            {getBarrier(agent, barriers, slot), mask, flags});
                   });
}

void mgpui_tma_scatter(MgpuiContext *context, int64_t site, MgpuiRef source,
                       MgpuiRef target, const void *rows, int64_t column) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(target);
  ScatteredRows chosen;
  forEachChosenRow(
      agent, global, rows, column, agent.getView(source),
      [&](const int64_t *starts, const View &row) {
        if (chosen.add(agent, global.buffer->name, starts[0], global[0].extent))
          storeClipped(agent, row, global, starts, MgpuiReduceNone);
      });
}

void mgpui_tma_im2col(MgpuiContext *context, int64_t site, MgpuiRef source,
                      const int64_t *starts, MgpuiRef target, MgpuiRef barriers,
                      int64_t slot, const int64_t *offsets,
                      const int64_t *lower, const int64_t *upper) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(source);
  View shared = agent.getView(target);
  Im2col walk{.rank = global.rank,
              .pixels = shared[0].extent,
              .channels = shared[1].extent};
  for (int d = 1; d < global.rank - 1; ++d)
    walk.windows[d] = {global[d].extent, lower[d - 1], upper[d - 1]};
  checkBounds(agent, shared, Check::TmaBounds);
  walk.checkCopy(agent, global, shared, starts, offsets);
  walk.forEachRun(
      starts, offsets, [&](const int64_t *first, int64_t row, int64_t count) {
        View rows = takeRows(shared, row, count, agent.site);
        checkClippedBounds(agent, global, first, rows);
        copyIn(agent, getGlobalBox(agent, global, first, rows), rows,
               Engine::Tma, 0, {getBarrier(agent, barriers, slot)});
      });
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

void mgpui_bulk_load(MgpuiContext *context, int64_t site, MgpuiRef source,
                     const int64_t *starts, MgpuiRef target, MgpuiRef barriers,
                     int64_t slot, int64_t mask, int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] = getBulkSides(agent, source, starts, target);
  copyIn(agent, box, shared, Engine::Bulk, std::nullopt,
         {getBarrier(agent, barriers, slot), mask, flags});
}

void mgpui_bulk_store(MgpuiContext *context, int64_t site, MgpuiRef source,
                      MgpuiRef target, const int64_t *starts,
                      int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] = getBulkSides(agent, target, starts, source);
  copyOut(agent, shared, box, Engine::Bulk,
          static_cast<MgpuiReduction>(reduction));
}

void mgpui_bulk_load_clipped(MgpuiContext *context, int64_t site,
                             MgpuiRef source, const int64_t *starts,
                             MgpuiRef target, MgpuiRef barriers, int64_t slot,
                             int64_t mask, int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] =
      getBulkSides(agent, source, starts, target, /*clipped=*/true);
  copyIn(agent, box, shared, Engine::Bulk, std::nullopt,
         {getBarrier(agent, barriers, slot), mask, flags},
         agent.getView(target).size() - shared.size());
}

void mgpui_bulk_store_clipped(MgpuiContext *context, int64_t site,
                              MgpuiRef source, MgpuiRef target,
                              const int64_t *starts, int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] =
      getBulkSides(agent, target, starts, source, /*clipped=*/true);
  copyOut(agent, shared, box, Engine::Bulk,
          static_cast<MgpuiReduction>(reduction));
}

void mgpui_bulk_copy(MgpuiContext *context, int64_t site, MgpuiRef source,
                     MgpuiRef target, MgpuiRef barriers, int64_t slot) {
  Agent &agent = Agent::enter(context, site);
  copyToPeer(agent, agent.getView(source), agent.getView(target),
             {getBarrier(agent, barriers, slot)});
}

void mgpui_red_async(MgpuiContext *context, int64_t site, MgpuiRef ref,
                     const int64_t *starts, const int64_t *sizes,
                     const void *tile, MgpuiRef barriers, int64_t slot,
                     int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  storeAsync(agent, agent.getView(ref).slice({starts, sizes}, agent.site),
             static_cast<const std::byte *>(tile),
             {getBarrier(agent, barriers, slot)},
             static_cast<MgpuiReduction>(reduction));
}

void mgpui_store_async(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, const int64_t *sizes,
                       const void *tile, MgpuiRef barriers, int64_t slot) {
  mgpui_red_async(context, site, ref, starts, sizes, tile, barriers, slot,
                  MgpuiReduceNone);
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
  checkLocal(agent, shared);
  checkChunks(agent, box, shared, chunk);
  copyChunks(agent, box, shared,
             zeroFill ? std::optional<uint64_t>(0) : std::nullopt);
}

void mgpui_bulk_commit(MgpuiContext *context, int64_t site) {
  commitBulkCopies(Agent::enter(context, site));
}

void mgpui_bulk_wait(MgpuiContext *context, int64_t site, int64_t pending,
                     int64_t readOnly) {
  waitForBulkCopies(Agent::enter(context, site), pending, readOnly != 0);
}

void mgpui_cp_async_commit(MgpuiContext *context, int64_t site) {
  commitChunks(Agent::enter(context, site));
}

void mgpui_cp_async_wait(MgpuiContext *context, int64_t site, int64_t pending) {
  waitForChunks(Agent::enter(context, site), pending);
}
