//===- TensorMapBoxes.cpp - Moves the boxes of a tensor map ---------------===//

#include "Entry/Instructions/TensorMapBoxes.h"

#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "Units/Accesses/Movement.h"
#include "Units/Copies/Copies.h"
#include "Units/Copies/CopyLimits.h"

using namespace mgpu::rt;

/// The bytes that the finest swizzle keeps together, and that padding fills.
static constexpr int64_t chunkBytes = 16;
static constexpr int64_t lineBytes = 128;

/// Returns whether shared memory has a layout that no view can express. Views
/// then take it as bytes, in rows of one line each.
static bool needsArranging(const TensorMap &map) {
  return map.pads() || map.hasWideAtoms();
}

/// Turns a position along a row into one for the map's view type.
static int64_t toViewUnits(const TensorMap &map, int64_t elements) {
  return map.type < MapType::U4 ? elements : elements * map.getBits() / 8;
}

static int64_t getSharedRowLength(const TensorMap &map) {
  return needsArranging(map) ? lineBytes
                             : toViewUnits(map, map.box[map.rank - 1]);
}

View mgpu::rt::getSharedRows(Agent &agent, const TensorMap &map,
                             const Pointer &start, int64_t rows) {
  const Buffer &buffer = *start.buffer;
  if (!MapLimits(agent, buffer.name, 8)
           .checkSharedStart(buffer, buffer.address + start.offset))
    throw Halt();
  ElementType type = needsArranging(map) ? ElementType::U8 : map.getViewType();
  View view = viewAt(agent, start, type, rows * getSharedRowLength(map));
  if (!checkBounds(agent, view, Check::TmaBounds))
    throw Halt();
  view.swizzle = map.hasWideAtoms() ? 0 : map.getSwizzleBytes();
  // The swizzle may move the chunks of a partial line past the end.
  int64_t end = view.addressOf(view.offset + view.size());
  for (int64_t chunk = end - (end % lineBytes); chunk < end;
       chunk += chunkBytes)
    if (swizzleAddress(chunk, view.swizzle) + chunkBytes >
        buffer.address + buffer.byteSize())
      agent.halt(Check::TmaBounds, agent.id, " reaches outside '", buffer.name,
                 "': the swizzle moves the box's last bytes past its end");
  return view;
}

/// Returns how many of start, start + step, ... lie below `bound`.
static int64_t countSteps(int64_t start, int64_t step, int64_t bound) {
  int64_t distance = std::max<int64_t>(bound - start, 0);
  return step == 1 ? distance : (distance + step - 1) / step;
}

/// The result overhangs where the box leaves the tensor. The tensor itself may
/// be larger than its buffer, so long as no copy goes there.
static View getGlobalSide(Agent &agent, const TensorMap &map,
                          const MapBox &box) {
  Buffer &buffer = *map.start.buffer;
  View view{.buffer = &reinterpret(agent, buffer, map.getViewType()),
            .rank = map.rank,
            .device = buffer.isMultimem() ? everyDevice : noDevice};
  int shift = std::countr_zero<unsigned>(view.element().itemBytes());
  // Doubles cannot overflow, and are exact inside any buffer.
  auto first = static_cast<double>(map.start.offset >> shift);
  double reach = 1;
  for (int d = 0; d < map.rank; ++d) {
    int64_t start = box.starts[d], count = box.counts[d];
    int64_t extent = map.extents[d], step = map.steps[d];
    int64_t stride = map.strides[d] >> shift;
    if (d == map.rank - 1) {
      start = toViewUnits(map, start);
      count = toViewUnits(map, count);
      extent = toViewUnits(map, extent);
      stride = 1;
    }
    int64_t skip = std::min(countSteps(start, step, 0), count);
    int64_t size = std::min(countSteps(start, step, extent), count) - skip;
    view.storage[d] = {count, size > 0 ? skip : 0, size, stride * step};
    view.isVoid |= size == 0;
    first += static_cast<double>(start + (skip * step)) *
             static_cast<double>(stride);
    reach += static_cast<double>((size - 1) * stride * step);
  }
  if (view.isVoid)
    return view;
  if (first < 0 ||
      first + reach > static_cast<double>(buffer.byteSize() >> shift))
    agent.halt(Check::Bounds, agent.id, " reaches outside '", buffer.name,
               "', which has ", plural(buffer.byteSize(), "byte"),
               ": its tensor map describes a ",
               join(std::span(map.extents).first(map.rank), "x"),
               " tensor that does not fit, and it takes the box at [",
               join(std::span(box.starts).first(map.rank), ", "), "]");
  view.offset = static_cast<int64_t>(first);
  return view;
}

static int64_t countRows(const TensorMap &map, const MapBox &box) {
  int64_t rows = 1;
  for (int d = 0; d < map.rank - 1; ++d)
    rows *= box.counts[d];
  return rows;
}

static View getSharedSide(const TensorMap &map, const MapBox &box,
                          const View &rows) {
  int64_t length = getSharedRowLength(map);
  int64_t size = countRows(map, box) * length;
  View side = rows;
  side.offset += box.firstRow * length;
  side.storage[0] = {size, 0, size};
  return side;
}

/// Gives both sides one shape, of as few dimensions as possible. A compiler
/// describes tiles by extra dimensions of the map, and this makes them tiles
/// of `shared` again, for which copies have their fast path.
static void matchShapes(View &global, View &shared) {
  struct Axis {
    Dim global, shared;
  };
  // Innermost first.
  std::array<Axis, maxMapRank> axes;
  int count = 0;
  int64_t stride = 1;
  for (int d = global.rank - 1; d >= 0; stride *= global[d--].extent) {
    int64_t extent = global[d].extent;
    if (extent == 1 && count > 0)
      continue;
    int place = count++;
    for (; place > 1 && axes[place - 1].global.stride > global[d].stride;
         --place)
      axes[place] = axes[place - 1];
    axes[place] = {global[d], {extent, 0, extent, stride}};
  }

  int last = 0;
  for (const Axis &outer : std::span(axes).subspan(1, count - 1)) {
    Axis &inner = axes[last];
    int64_t run = inner.global.extent;
    if (inner.global.size != run || inner.shared.tile != 0 ||
        outer.global.stride != run * inner.global.stride) {
      axes[++last] = outer;
      continue;
    }
    inner.global = {outer.global.extent * run, outer.global.skip * run,
                    outer.global.size * run, inner.global.stride};
    inner.shared.extent = inner.shared.size = inner.global.extent;
    if (outer.shared.stride != run * inner.shared.stride) {
      inner.shared.tile = run;
      inner.shared.tileStride = outer.shared.stride;
    }
  }
  global.rank = shared.rank = last + 1;
  for (int d = 0; d <= last; ++d) {
    global.storage[d] = axes[last - d].global;
    shared.storage[d] = axes[last - d].shared;
  }
}

/// Returns where the `index`-th chunk of a box lies among the bytes of
/// `shared`.
static int64_t placeChunk(const TensorMap &map, const View &shared,
                          int64_t index) {
  int64_t byte = index * chunkBytes;
  int64_t line = shared.addressOf(shared.offset + byte) / lineBytes;
  if (map.swizzle == MapSwizzle::Atoms32)
    return byte ^ (line % 4 * 32);
  return map.swizzle == MapSwizzle::Atoms64 ? byte ^ (line % 2 * 64) : byte;
}

/// Returns how many bytes of global memory go with a chunk.
static int64_t getPayload(const TensorMap &map) {
  return map.pads() ? chunkBytes * map.getBits() / 8 : chunkBytes;
}

void mgpu::rt::loadBox(Agent &agent, const TensorMap &map, const MapBox &box,
                       const View &rows, const Signal &signal) {
  View global = getGlobalSide(agent, map, box);
  View shared = getSharedSide(map, box, rows);
  uint64_t fill = map.fillsNaN ? getPoison(global.element()) : 0;
  if (!needsArranging(map)) {
    matchShapes(global, shared);
    return copyIn(agent, global, shared, Engine::Tma, fill, signal);
  }
  auto arrange = [&](const std::byte *from, std::byte *to) {
    // What the padding holds is undefined.
    fillItems(shared.element(), to, shared.size(),
              agent.getFreshBits(ElementType::U8) ^ agent.getOpaqueKey());
    if (map.pads())
      agent.assumes(Premise::OpaqueBits);
    int64_t payload = getPayload(map);
    for (int64_t i = 0; i < shared.size() / chunkBytes; ++i)
      std::memcpy(to + placeChunk(map, shared, i), from + (i * payload),
                  payload);
  };
  copyInArranged(agent, global, shared, fill, signal, arrange);
}

/// A store takes each 6-bit element from the low bits of a byte.
static void packSixBits(const std::byte *chunk, std::byte *packed) {
  for (int64_t group = 0; group < chunkBytes / 4; ++group) {
    uint32_t bits = 0;
    for (int i = 0; i < 4; ++i)
      bits |= (static_cast<uint32_t>(chunk[(group * 4) + i]) & 63) << (6 * i);
    std::memcpy(packed + (group * 3), &bits, 3);
  }
}

static void storeArranged(Agent &agent, const TensorMap &map,
                          const View &global, const View &shared,
                          MgpuiReduction reduction) {
  int64_t payload = getPayload(map);
  int64_t itemBytes = global.element().itemBytes();
  // Elements that are dropped are not read either.
  std::vector<std::byte> mask(shared.size());
  forEachElement(global, [&](int64_t item, int64_t) {
    int64_t byte = item * itemBytes;
    std::byte *chunk = &mask[placeChunk(map, shared, byte / payload)];
    if (map.pads())
      std::fill_n(chunk, chunkBytes, std::byte{1});
    else
      std::fill_n(chunk + (byte % payload), itemBytes, std::byte{1});
  });
  Pool::Lease read = readForStore(agent, shared, Engine::Tma, mask.data());
  Pool::Lease tile = agent.leaseTile(global);
  for (int64_t i = 0; i < shared.size() / chunkBytes; ++i) {
    const std::byte *chunk = read.data() + placeChunk(map, shared, i);
    if (map.pads())
      packSixBits(chunk, tile.data() + (i * payload));
    else
      std::memcpy(tile.data() + (i * payload), chunk, payload);
  }
  writeForStore(agent, global, Engine::Tma, reduction, tile.data());
}

/// Returns whether two elements of a box are the same bytes.
static bool overlapsItself(const View &global) {
  if (global.isVoid)
    return false;
  // Usually each stride clears all that the smaller ones reach.
  auto clearsSmaller = [&](const Dim &dim) {
    int64_t reach = 1;
    for (const Dim &other : global.dims())
      if (&other != &dim && other.stride <= dim.stride)
        reach += (other.size - 1) * other.stride;
    return dim.size == 1 || dim.stride >= reach;
  };
  if (std::ranges::all_of(global.dims(), clearsSmaller))
    return false;
  View rows = global;
  int64_t length = global[--rows.rank].size;
  std::vector<int64_t> starts;
  forEachElement(rows,
                 [&](int64_t, int64_t offset) { starts.push_back(offset); });
  std::ranges::sort(starts);
  return std::ranges::adjacent_find(starts, [&](int64_t first, int64_t next) {
           return next - first < length;
         }) != starts.end();
}

/// Each row then finds what the rows before it have left.
static void storeByRows(Agent &agent, const TensorMap &map, const MapBox &box,
                        const View &rows, MgpuiReduction reduction) {
  for (int64_t row = 0, count = countRows(map, box); row < count; ++row) {
    MapBox one = box;
    one.firstRow += row;
    int64_t rest = row;
    for (int d = map.rank - 2; d >= 0; rest /= box.counts[d--]) {
      one.starts[d] += rest % box.counts[d] * map.steps[d];
      one.counts[d] = 1;
    }
    storeBox(agent, map, one, rows, reduction);
  }
}

void mgpu::rt::storeBox(Agent &agent, const TensorMap &map, const MapBox &box,
                        const View &rows, MgpuiReduction reduction) {
  View global = getGlobalSide(agent, map, box);
  if (overlapsItself(global)) {
    if (reduction != MgpuiReduceNone)
      return storeByRows(agent, map, box, rows, reduction);
    agent.report(Check::UnorderedCopies, "the TMA store by ", agent.id,
                 " writes elements of '", global.buffer->name,
                 "' twice, in no fixed order: its map's strides overlap");
  }
  View shared = getSharedSide(map, box, rows);
  if (needsArranging(map))
    return storeArranged(agent, map, global, shared, reduction);
  matchShapes(global, shared);
  storeInside(agent, shared, global, reduction);
}
