//===- TmemAccesses.cpp - Views, loads and stores of tensor memory --------===//

#include "Units/TensorMemory/TmemAccesses.h"

#include "Memory/Footprint.h"
#include "Model/Cluster.h"
#include "Numerics/Reduce.h"

using namespace mgpu::rt;

/// Returns how many parts of a split matrix lie below each other.
static int64_t countParts(int64_t rows) {
  return rows == lanesPerWarp ? warpsPerWarpgroup : 2;
}

/// Returns the two dimensions of a matrix that starts at lane 0, column 0.
static std::array<Dim, 2> layOut(int64_t rows, int64_t columns, int64_t layout,
                                 int64_t storageBits) {
  int64_t lane = tmemLaneBytes * 8 / storageBits;
  Dim down{rows, 0, rows, lane};
  Dim across{columns, 0, columns, 1};
  auto cut = [](Dim &dim, int64_t tile, int64_t tileStride) {
    if (dim.size > tile && tileStride != tile * dim.stride) {
      dim.tile = tile;
      dim.tileStride = tileStride;
    }
  };
  if (layout == MgpuiTmemScales) {
    cut(down, lanesPerWarp, tmemCellBytes);
    cut(across, tmemCellBytes, rows / lanesPerWarp * tmemCellBytes);
  } else if (layout == MgpuiTmemSplit) {
    cut(across, columns / countParts(rows), rows * lane);
  } else {
    cut(down, rows / warpsPerWarpgroup, lanesPerWarp * lane);
  }
  return {down, across};
}

/// Returns a view of split scales as a quarter of the lanes holds it. The rows
/// of the other half overhang.
static View placeSplitScales(const View &view, int64_t firstColumn,
                             int64_t quarter) {
  int64_t columns = view.buffer->shape[1];
  View half{.buffer = view.buffer,
            .offset = firstColumn * tmemCellBytes,
            .rank = 2,
            .peer = view.peer,
            .isVoid = view.isVoid};
  half.storage = layOut(splitScalesHalf, columns, MgpuiTmemScales, 8);
  std::array<int64_t, 2> starts = {(view.offset / columns) - view[0].skip -
                                       (quarter / 2 * splitScalesHalf),
                                   (view.offset % columns) - view[1].skip};
  std::array<int64_t, 2> sizes = {view[0].extent, view[1].extent};
  return half.slice({starts.data(), sizes.data()}, noSite);
}

std::vector<View> mgpu::rt::getReplicas(const View &view) {
  const Buffer &matrix = *view.buffer;
  std::vector<View> replicas(matrix.isReplicated ? warpsPerWarpgroup : 1, view);
  for (int64_t i = 0; i < std::ssize(replicas); ++i) {
    if (matrix.splitScalesColumn)
      replicas[i] = placeSplitScales(view, *matrix.splitScalesColumn, i);
    replicas[i].offset += i * lanesPerWarp * tmemLaneBytes * 8 / matrix.bits();
  }
  return replicas;
}

static int64_t countColumns(int64_t rows, int64_t columns, int64_t layout,
                            int64_t storageBits) {
  int64_t cells =
      (((layout == MgpuiTmemSplit ? columns / countParts(rows) : columns) *
        storageBits) +
       31) /
      32;
  if (layout == MgpuiTmemSplitScales)
    return cells * (splitScalesHalf / lanesPerWarp);
  return layout == MgpuiTmemScales ? cells * (rows / lanesPerWarp) : cells;
}

/// Findings tell matrices apart by name, which is the same on every thread.
static int64_t numberMatrix(const char *name) {
  return -2 - static_cast<int64_t>(std::hash<std::string>()(name) >> 2);
}

static View viewMatrix(Agent &agent, const char *name, int64_t address,
                       const TmemFormat &format, Buffer *origin) {
  auto [type, rows, columns, storageBits, layout] = format;
  int64_t lane = address >> tmemLaneShift;
  int64_t column = address & 0xFFFF;
  bool usesHalf = layout == MgpuiTmemRows && rows < tmemLanes;
  if (lane != 0 && (lane != lanesPerWarp / 2 || !usesHalf))
    agent.halt(Check::TmemBounds, "'", name, "' must start at lane 0",
               usesHalf ? " or 16" : "", ", but ", agent.id, " gives lane ",
               lane);
  int64_t end = column + countColumns(rows, columns, layout, storageBits);
  if (end > tmemColumns)
    agent.halt(Check::TmemBounds, "tensor memory has ", tmemColumns,
               " columns, but '", name, "' of ", agent.id, " takes ", column,
               ":", end);

  // No named matrix has a negative address.
  bool isSkipped = origin && agent.skipsValues;
  std::pair key(std::string(name),
                std::array<int64_t, 7>{
                    origin ? ~address : address, static_cast<int64_t>(type),
                    rows, columns, layout, storageBits, isSkipped});
  auto [entry, isNew] = agent.worker.matrices.try_emplace(key);
  Buffer &matrix = entry->second;
  bool isSplitScales = layout == MgpuiTmemSplitScales;
  if (isNew) {
    matrix = {.name = name,
              .number = numberMatrix(name),
              .space = Space::Tensor,
              .type = type,
              .shape = {rows, columns},
              .storageBits = static_cast<int>(storageBits),
              .isReplicated = layout == MgpuiTmemScales || isSplitScales,
              .splitScalesColumn =
                  isSplitScales ? std::optional(column) : std::nullopt};
    matrix.origin = origin;
    matrix.isSkipped = isSkipped;
  }
  if (isSplitScales)
    return View::whole(matrix);
  View view{.buffer = &matrix,
            .offset = ((lane * tmemColumns) + column) * 32 / storageBits,
            .rank = 2};
  view.storage = layOut(rows, columns, layout, storageBits);
  return view;
}

View mgpu::rt::viewCells(Agent &agent) {
  auto view = [&](Buffer *origin) {
    return viewMatrix(agent, "tensor memory", 0,
                      {ElementType::I32, tmemLanes, tmemColumns, 32}, origin);
  };
  return view(agent.skipsValues ? view(nullptr).buffer : nullptr);
}

View mgpu::rt::viewTmemOperand(Agent &agent, const char *name, int64_t address,
                               const TmemFormat &format) {
  return viewMatrix(agent, name, address, format,
                    &viewCells(agent).buffer->getOrigin());
}

void mgpu::rt::checkOwnLanes(Agent &warp, const View &view) {
  int64_t first = warp.id.warp * lanesPerWarp;
  const Footprint &bytes = warp.worker.footprints.get(view);
  if (std::ranges::any_of(bytes, [&](const Span &span) {
        return span.address < first * tmemLaneBytes ||
               span.address + ((span.count - 1) * span.stride) + span.bytes >
                   (first + lanesPerWarp) * tmemLaneBytes;
      }))
    warp.report(Check::ForeignLanes, warp.id, " reaches only lanes ", first,
                ":", first + lanesPerWarp, ", but takes ",
                describeElements(*view.buffer, bytes));
}

void mgpu::rt::loadTmem(Agent &agent, const View &view, std::byte *tile) {
  if (view.overhangs())
    std::fill_n(tile, view.size() * view.element().itemBytes(), std::byte{0});
  Stamp done = agent.warpgroup.tmemLoads.issue(agent.id.firstWarp(),
                                               agent.id.numWarps());
  Mover reader{Engine::TmemMove, done};
  if (view.buffer->splitScalesColumn && agent.id.isWarpgroup())
    for (const View &replica : getReplicas(view))
      readView(agent, replica, reader, tile);
  else
    readView(agent, view, reader, tile);
}

void mgpu::rt::storeTmem(Agent &agent, const View &view,
                         const std::byte *tile) {
  Stamp done = agent.warpgroup.tmemStores.issue(agent.id.firstWarp(),
                                                agent.id.numWarps());
  for (const View &replica :
       agent.id.isWarpgroup() ? getReplicas(view) : std::vector{view})
    writeView(agent, replica, {Engine::TmemMove, done}, tile);
}

void mgpu::rt::waitForTmem(Agent &agent, Effect effect) {
  bool loads = effect == Effect::Read;
  (loads ? agent.warpgroup.tmemLoads : agent.warpgroup.tmemStores)
      .waitForAll(agent.getTimeline());
  agent.observer().waitForGroups(Engine::TmemMove,
                                 loads ? "TMEM loads" : "TMEM stores");
}

View mgpu::rt::viewTmem(Agent &agent, const char *name, int64_t address,
                        const TmemFormat &format) {
  return viewMatrix(agent, name, address, format, nullptr);
}

static std::vector<int64_t> &getUnusedLoads(Agent &agent) {
  Agent::UnusedLoads &own = agent.unusedLoads;
  Time awaited = agent.warpgroup.tmemLoads.getAwaited(agent.id.firstWarp());
  if (std::exchange(own.awaited, awaited) != awaited)
    own.ops.clear();
  return own.ops;
}

void mgpu::rt::trackTmemLoad(Agent &agent, int64_t load, bool isUsed) {
  // It stands for the loads whose values can no longer be told apart.
  constexpr int64_t lost = -1;
  std::vector<int64_t> &unused = getUnusedLoads(agent);
  bool wasUnused = std::erase(unused, load) > 0;
  if (!isUsed) {
    if (wasUnused && !std::ranges::count(unused, lost))
      unused.push_back(lost);
    return unused.push_back(load);
  }
  auto hasNone = [&](Agent &other) {
    return !other.id.sharesWarpWith(agent.id) || getUnusedLoads(other).empty();
  };
  Warpgroup &warpgroup = agent.warpgroup;
  if (hasNone(agent) && hasNone(warpgroup) &&
      std::ranges::all_of(warpgroup.warps,
                          [&](const auto &warp) { return hasNone(*warp); }))
    warpgroup.tmemLoads.handOnUnawaited(agent.getTimeline());
}
