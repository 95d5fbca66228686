//===- Copies.cpp - TMA, bulk copies and cp.async -------------------------===//

#include "Machine/BarrierOps.h"
#include "Machine/Cluster.h"
#include "Machine/CopyLimits.h"
#include "Machine/Im2col.h"
#include "Machine/Movement.h"
#include "Memory/Footprint.h"
#include "Numerics/Items.h"

#include <numeric>
#include <set>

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

/// Copies `box` to `target` in each block that `signal` names. The barriers
/// also get the bytes of `dropped` more elements.
static void copyIn(Agent &agent, const View &box, const View &target,
                   Engine engine, std::optional<uint64_t> fill,
                   const Signal &signal, int64_t dropped = 0) {
  PerBlock<Delivery> deliveries = getDeliveries(agent, target, signal);
  Cargo cargo(agent, box, target,
              {engine, deliveries[0].barrier->checker.getCopyStamp()}, fill);
  // The source is read once, so each target's completion shows that it is over.
  for (size_t i = 1; i < deliveries.size() && box.buffer->writable; ++i)
    noteView(agent, box,
             {.engine = engine,
              .completion = deliveries[i].barrier->checker.getCopyStamp(),
              .isEcho = true},
             Effect::Read);
  for (auto [peer, barrier] : deliveries) {
    Mover writer{engine, barrier->checker.getCopyStamp()};
    if (peer == target.peer) {
      cargo.write(agent, target, writer);
      continue;
    }
    View remote = target;
    remote.peer = peer;
    cargo.write(agent, remote, writer);
  }
  for (const Delivery &delivery : deliveries)
    delivery.barrier->deliver(agent,
                              (box.size() + dropped) * box.element().bits / 8);
}

/// `source` and `box` have equally many elements.
static void copyOut(Agent &agent, const View &source, const View &box,
                    Engine engine, int64_t reductionCode) {
  checkLocal(agent, source);
  auto reduction = static_cast<MgpuiReduction>(reductionCode);
  if (reduction != MgpuiReduceNone)
    checkReduction(
        agent, engine == Engine::Tma ? Reducer::TensorCopy : Reducer::BulkCopy,
        reduction, box.buffer->type);
  Queues &queues = agent.getQueues();
  int warp = agent.id.firstWarp();
  Pool::Lease tile =
      readTile(agent, source, {engine, queues.bulkReads.issue(warp, 1)});
  Mover writer{engine, queues.bulkWrites.issue(warp, 1)};
  if (reduction == MgpuiReduceNone)
    writeView(agent, box, writer, tile.data());
  else
    reduceView(agent, box, writer.atomicIn(MgpuiScopeDevice), reduction,
               tile.data());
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
         {barriers, slot, mask, flags});
}

/// Stores the part of `shared` that falls inside `global`.
static void storeClipped(Agent &agent, const View &shared, const View &global,
                         const int64_t *starts, int64_t reduction) {
  checkClippedBounds(agent, global, starts, shared);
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

/// Calls `copy(starts, row)` for each row of a gather or a scatter (TMA15).
template <typename Copy>
static void forEachChosenRow(Agent &agent, const View &global, const void *rows,
                             int64_t column, const View &shared,
                             const Copy &copy) {
  constexpr int64_t groupRows = 4;
  agent.require(&Target::isBlackwell, "a gather or a scatter");
  checkBounds(agent, shared, Check::TmaBounds);
  int64_t count = shared[0].extent;
  if (count % groupRows != 0)
    agent.report(Check::RowCount, "a gather or a scatter takes rows ",
                 groupRows, " at a time, found ", count);
  auto takeRows = [&](int64_t first, int64_t height) {
    std::array<int64_t, 2> starts = {first, 0};
    std::array<int64_t, 2> sizes = {height, shared[1].extent};
    return shared.slice({starts.data(), sizes.data()}, agent.site);
  };
  for (int64_t row = 0; row < count; ++row) {
    std::array<int64_t, 2> starts = {static_cast<const int32_t *>(rows)[row],
                                     column};
    if (row % groupRows == 0)
      checkTensorCopy(agent, global, starts.data(),
                      takeRows(row, std::min(groupRows, count - row)));
    copy(starts.data(), takeRows(row, 1));
  }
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
                            row, Engine::Tma, 0, {barriers, slot, mask, flags});
                   });
}

void mgpui_tma_scatter(MgpuiContext *context, int64_t site, MgpuiRef source,
                       MgpuiRef target, const void *rows, int64_t column) {
  Agent &agent = Agent::enter(context, site);
  View global = agent.getView(target);
  std::set<int64_t> chosen;
  forEachChosenRow(
      agent, global, rows, column, agent.getView(source),
      [&](const int64_t *starts, const View &row) {
        bool isInside = starts[0] >= 0 && starts[0] < global[0].extent;
        if (isInside && !chosen.insert(starts[0]).second)
          agent.report(Check::UnorderedCopies, "the scatter by ", agent.id,
                       " writes row ", starts[0], " of '", global.buffer->name,
                       "' twice, in no fixed order");
        else
          storeClipped(agent, row, global, starts, MgpuiReduceNone);
      });
}

void mgpui_tma_im2col(MgpuiContext *context, int64_t site, MgpuiRef source,
                      const int64_t *starts, MgpuiRef target, MgpuiRef barriers,
                      int64_t slot, const int64_t *offsets,
                      const int64_t *lower, const int64_t *upper) {
  Agent &agent = Agent::enter(context, site);
  Im2col copy{agent.getView(source),
              agent.getView(target),
              starts,
              offsets,
              lower,
              upper};
  checkBounds(agent, copy.shared, Check::TmaBounds);
  copy.checkLimits(agent);
  copy.forEachRun(agent.site, [&](const int64_t *first, const View &rows) {
    checkClippedBounds(agent, copy.global, first, rows);
    copyIn(agent, getGlobalBox(agent, copy.global, first, rows), rows,
           Engine::Tma, 0, {barriers, slot});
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

void mgpui_bulk_load(MgpuiContext *context, int64_t site, MgpuiRef source,
                     const int64_t *starts, MgpuiRef target, MgpuiRef barriers,
                     int64_t slot, int64_t mask, int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] = getBulkSides(agent, source, starts, target);
  copyIn(agent, box, shared, Engine::Bulk, std::nullopt,
         {barriers, slot, mask, flags});
}

void mgpui_bulk_store(MgpuiContext *context, int64_t site, MgpuiRef source,
                      MgpuiRef target, const int64_t *starts,
                      int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] = getBulkSides(agent, target, starts, source);
  copyOut(agent, shared, box, Engine::Bulk, reduction);
}

void mgpui_bulk_load_clipped(MgpuiContext *context, int64_t site,
                             MgpuiRef source, const int64_t *starts,
                             MgpuiRef target, MgpuiRef barriers, int64_t slot,
                             int64_t mask, int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] =
      getBulkSides(agent, source, starts, target, /*clipped=*/true);
  copyIn(agent, box, shared, Engine::Bulk, std::nullopt,
         {barriers, slot, mask, flags},
         agent.getView(target).size() - shared.size());
}

void mgpui_bulk_store_clipped(MgpuiContext *context, int64_t site,
                              MgpuiRef source, MgpuiRef target,
                              const int64_t *starts, int64_t reduction) {
  Agent &agent = Agent::enter(context, site);
  auto [box, shared] =
      getBulkSides(agent, target, starts, source, /*clipped=*/true);
  copyOut(agent, shared, box, Engine::Bulk, reduction);
}

void mgpui_bulk_copy(MgpuiContext *context, int64_t site, MgpuiRef source,
                     MgpuiRef target, MgpuiRef barriers, int64_t slot) {
  Agent &agent = Agent::enter(context, site);
  std::array sides = {agent.getView(source), agent.getView(target)};
  checkLocal(agent, sides[0]);
  if (sides[1].peer == noPeer)
    agent.report(
        Check::BulkBounds,
        "a bulk copy out of shared memory cannot target its own block, but ",
        agent.id, "'s does");
  for (View &side : sides)
    if (checkBounds(agent, side, Check::BulkBounds) &&
        checkBulkCopy(agent, flatten(side), side))
      side = flatten(side);
  copyIn(agent, sides[0], sides[1], Engine::Bulk, 0, {barriers, slot});
}

static void storeAsync(Agent &agent, MgpuiRef ref, const Box &box,
                       const void *tile, const Signal &signal,
                       MgpuiReduction reduction) {
  View target = agent.getView(ref).slice(box, agent.site);
  checkBounds(agent, target);
  for (const Span &span : getFootprint(target))
    if ((span.address | span.bytes | span.stride) % 4 != 0) {
      agent.report(
          Check::AsyncStoreAlignment,
          "an async store moves aligned words of 4 bytes, but it takes ",
          plural(span.bytes, "byte"), " at byte ", span.address, " in '",
          target.buffer->name, "'");
      break;
    }
  MBarrier &barrier =
      *getDeliveries(agent, target, signal, Check::AsyncStoreBarrier)[0]
           .barrier;
  Mover writer{Engine::AsyncStore, barrier.checker.getCopyStamp()};
  const auto *items = static_cast<const std::byte *>(tile);
  if (reduction == MgpuiReduceNone) {
    writeView(agent, target, writer, items);
  } else {
    checkReduction(agent, Reducer::AsyncRed, reduction, target.buffer->type);
    reduceView(agent, target, writer.atomicIn(MgpuiScopeCluster), reduction,
               items);
  }
  barrier.deliver(agent, target.size() * target.element().bits / 8);
}

void mgpui_store_async(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, const int64_t *sizes,
                       const void *tile, MgpuiRef barriers, int64_t slot) {
  storeAsync(Agent::enter(context, site), ref, {starts, sizes}, tile,
             {barriers, slot}, MgpuiReduceNone);
}

void mgpui_red_async(MgpuiContext *context, int64_t site, MgpuiRef ref,
                     const int64_t *starts, const int64_t *sizes,
                     const void *tile, MgpuiRef barriers, int64_t slot,
                     int64_t reduction) {
  storeAsync(Agent::enter(context, site), ref, {starts, sizes}, tile,
             {barriers, slot}, static_cast<MgpuiReduction>(reduction));
}

void mgpui_bulk_commit(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  agent.getQueues().bulkReads.commit(agent.id);
  agent.getQueues().bulkWrites.commit(agent.id);
}

void mgpui_bulk_wait(MgpuiContext *context, int64_t site, int64_t pending,
                     int64_t readOnly) {
  Agent &agent = Agent::enter(context, site);
  agent.getQueues().bulkReads.wait(agent.getTimeline(), pending);
  if (!readOnly)
    agent.getQueues().bulkWrites.wait(agent.getTimeline(), pending);
  if (AgentTrace *trace = agent.getTrace())
    trace->waitForGroups(Engine::Tma,
                         readOnly ? "the reads of TMA stores" : "TMA stores",
                         pending);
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
  Stamp completion =
      agent.getQueues().cpAsyncs.issue(agent.id.firstWarp(), agent.id.numWarps());
  Mover mover{Engine::CpAsync, completion};
  Cargo(agent, box, shared, mover,
        zeroFill ? std::optional<uint64_t>(0) : std::nullopt)
      .write(agent, shared, mover);
}

void mgpui_cp_async_commit(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  agent.getQueues().cpAsyncs.commit(agent.id);
}

void mgpui_cp_async_wait(MgpuiContext *context, int64_t site, int64_t pending) {
  Agent &agent = Agent::enter(context, site);
  agent.getQueues().cpAsyncs.wait(agent.getTimeline(), pending);
  if (AgentTrace *trace = agent.getTrace())
    trace->waitForGroups(Engine::CpAsync, "cp.async", pending);
}
