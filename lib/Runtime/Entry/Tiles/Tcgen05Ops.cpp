//===- Tcgen05Ops.cpp - Tensor memory and tcgen05 -------------------------===//

#include "Entry/Tiles/Refs.h"
#include "Numerics/Items.h"
#include "Units/TensorCores/MmaOperands.h"
#include "Units/TensorCores/Tcgen05.h"
#include "Units/TensorMemory/TensorMemory.h"
#include "Units/TensorMemory/TmemAccesses.h"

using namespace mgpu::rt;

void mgpui_tmem_alloc(MgpuiContext *context, int64_t site, MgpuiRef slotRef,
                      int64_t columns, int64_t paired) {
  Agent &agent = Agent::enter(context, site);
  enterPairable(agent, paired != 0);
  View slot = agent.getView(slotRef);
  checkLocal(agent, slot);
  checkBounds(agent, slot);
  agent.block.get<TensorMemory>().allocate(agent, slot, columns, paired != 0);
}

void mgpui_tmem_dealloc(MgpuiContext *context, int64_t site, int64_t address,
                        int64_t columns, int64_t paired) {
  Agent &agent = Agent::enter(context, site);
  enterPairable(agent, paired != 0);
  agent.block.get<TensorMemory>().deallocate(agent, address, columns,
                                             paired != 0);
}

void mgpui_tmem_relinquish(MgpuiContext *context, int64_t site,
                           int64_t paired) {
  Agent &agent = Agent::enter(context, site);
  enterPairable(agent, paired != 0);
  agent.block.get<TensorMemory>().relinquish(agent, paired != 0);
}

/// Returns the box of a load or a store.
static View takeTmemBox(Agent &agent, MgpuiRef ref, const Box &box) {
  View view = agent.getView(ref).slice(box, agent.site);
  checkBounds(agent, view);
  if (agent.id.isWarpgroup())
    return view;
  int64_t wanted = view.sizeInside();
  if (view.buffer->isReplicated)
    view = getReplicas(view)[agent.id.warp];
  int64_t first = agent.id.warp * lanesPerWarp;
  if (view.sizeInside() < wanted)
    agent.report(Check::ForeignLanes, agent.id, " reaches only lanes ", first,
                 ":", first + lanesPerWarp, ", which hold the other half of '",
                 view.buffer->name, "'");
  checkOwnLanes(agent, view);
  return view;
}

MgpuiRef mgpui_tmem_view(MgpuiContext *context, int64_t site, const char *name,
                         int64_t address, int64_t type, int64_t rows,
                         int64_t columns, int64_t layout, int64_t storageBits) {
  Agent &agent = Agent::enter(context, site);
  return agent.getRef(
      viewTmem(agent, name, address,
               {static_cast<ElementType>(type), rows, columns, storageBits,
                static_cast<MgpuiTmemLayout>(layout)}));
}

void mgpui_tmem_load(MgpuiContext *context, int64_t site, MgpuiRef ref,
                     const int64_t *starts, const int64_t *sizes, void *tile) {
  Agent &agent = Agent::enter(context, site);
  loadTmem(agent, takeTmemBox(agent, ref, {starts, sizes}),
           static_cast<std::byte *>(tile));
}

void mgpui_tmem_reduce_rows(MgpuiContext *context, int64_t site, MgpuiRef ref,
                            const void *tile, const int64_t *sizes,
                            int64_t reduction, int64_t absolute,
                            int64_t keepsNaN, void *reduced) {
  Agent &agent = Agent::enter(context, site);
  reduceRows(static_cast<MgpuiReduction>(reduction),
             agent.worker.views.getBuffer(ref).type,
             {absolute != 0, keepsNaN != 0},
             static_cast<const std::byte *>(tile), sizes[0], sizes[1],
             static_cast<std::byte *>(reduced));
}

void mgpui_tmem_store(MgpuiContext *context, int64_t site, MgpuiRef ref,
                      const int64_t *starts, const int64_t *sizes,
                      const void *tile) {
  Agent &agent = Agent::enter(context, site);
  storeTmem(agent, takeTmemBox(agent, ref, {starts, sizes}),
            static_cast<const std::byte *>(tile));
}

void mgpui_tmem_wait_load(MgpuiContext *context, int64_t site) {
  waitForTmem(Agent::enter(context, site), Effect::Read);
}

void mgpui_tmem_wait_store(MgpuiContext *context, int64_t site) {
  waitForTmem(Agent::enter(context, site), Effect::Write);
}

void mgpui_tmem_track_load(MgpuiContext *context, int64_t site, int64_t load,
                           int64_t isUsed) {
  trackTmemLoad(Agent::enterQuery(context, site), load, isUsed != 0);
}

/// Turns scales from the order in which the copy reads them into a matrix.
static Pool::Lease arrangeScales(Agent &agent, const View &target,
                                 const std::byte *staged, bool isSplit) {
  Pool::Lease matrix = agent.leaseTile(target);
  int64_t columns = target[1].extent;
  for (int64_t row = 0; row < target[0].extent; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      int64_t block = isSplit ? (column / 4 * 2) + (row / 128)
                              : (row / 128 * (columns / 4)) + (column / 4);
      int64_t index =
          (block * 512) + (row % 32 * 16) + (row / 32 % 4 * 4) + (column % 4);
      writeItem(target.element(), matrix.data(), (row * columns) + column,
                readItem(target.element(), staged, index));
    }
  }
  return matrix;
}

static bool isStagedAsSplitScales(const View &source) {
  return source.rank == 4 && source[2].extent == 64;
}

static void checkCopy(Agent &agent, const View &source, const View &target) {
  bool isStagedAsScales = source.rank == 4;
  int64_t rowBits = target[1].extent * target.buffer->bits();
  if (isStagedAsSplitScales(source) !=
      target.buffer->splitScalesColumn.has_value())
    agent.report(Check::ScaleLayout,
                 "a target with the 'split_scales' layout, and no other, is "
                 "copied from blocks of 64x16 bytes");
  else if (isStagedAsScales != target.buffer->isReplicated)
    agent.report(Check::ScaleLayout,
                 "a target with the 'scales' layout, and no other, is copied "
                 "from blocks of 32x16 bytes");
  else if (isStagedAsScales && (source[3].stride != 1 ||
                                source[2].stride != 16 || source.swizzle != 0))
    agent.report(Check::ScaleLayout, "each block of ", source[2].extent,
                 "x16 scales in '", source.buffer->name,
                 "' must be contiguous and unswizzled");
  if (isStagedAsScales || target.buffer->type == ElementType::U4)
    return;
  if (rowBits % 128 != 0 || source.buffer->bits() != target.buffer->bits())
    agent.report(
        Check::MmaLayout,
        "tcgen05.cp moves multiples of 16 bytes of each row as they are, but '",
        source.buffer->name, "' has ", target[1].extent, " elements of ",
        source.buffer->bits(), " bits for ones of ", target.buffer->bits());
  else if (checkOperandLayout(agent, source, 1, "tcgen05.cp") &&
           source[1].stride != 1)
    agent.report(Check::MmaLayout,
                 "tcgen05.cp cannot transpose, so the rows of '",
                 source.buffer->name, "' must be contiguous");
}

void mgpui_tcgen05_mma(MgpuiContext *context, int64_t site, MgpuiRef a,
                       MgpuiRef b, MgpuiRef acc, int64_t accumulate,
                       int64_t flags, MgpuiRef aScales, MgpuiRef bScales,
                       MgpuiRef metadata) {
  Agent &agent = Agent::enter(context, site);
  auto take = [&](MgpuiRef ref) {
    View view = agent.getView(ref);
    checkLocal(agent, view);
    checkBounds(agent, view);
    return view;
  };
  auto takeIf = [&](MgpuiMmaFlag flag, MgpuiRef ref) {
    return flags & flag ? std::optional(take(ref)) : std::nullopt;
  };
  issueTcgen05Mma(agent, {.a = take(a),
                          .b = take(b),
                          .acc = take(acc),
                          .aScales = takeIf(MgpuiMmaScaled, aScales),
                          .bScales = takeIf(MgpuiMmaScaled, bScales),
                          .metadata = takeIf(MgpuiMmaSparse, metadata),
                          .paired = (flags & MgpuiMmaPaired) != 0,
                          .interleaved = (flags & MgpuiMmaInterleaved) != 0,
                          .saturates = (flags & MgpuiMmaSaturate) != 0,
                          .accumulates = accumulate != 0});
}

void mgpui_tcgen05_cp(MgpuiContext *context, int64_t site, MgpuiRef sourceRef,
                      MgpuiRef targetRef, int64_t paired) {
  Agent &agent = Agent::enter(context, site);
  View source = agent.getView(sourceRef);
  View target = agent.getView(targetRef);
  checkLocal(agent, source);
  checkBounds(agent, target);
  if (checkBounds(agent, source))
    checkCopy(agent, source, target);
  Arrangement arrange;
  if (source.rank == 4)
    arrange = [&](const std::byte *staged) {
      return arrangeScales(agent, target, staged,
                           isStagedAsSplitScales(source));
    };
  issueTcgen05Copy(agent, source, target, paired != 0, arrange);
}

void mgpui_tcgen05_commit(MgpuiContext *context, int64_t site,
                          MgpuiRef barriers, int64_t slot, int64_t mask,
                          int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  commitTcgen05(agent, {getBarrier(agent, barriers, slot), mask, flags});
}

void mgpui_tcgen05_fence(MgpuiContext *context, int64_t site, int64_t after) {
  fenceTcgen05(Agent::enter(context, site), after != 0);
}
