//===- TensorMapCopies.cpp - cp.async.bulk.tensor and its kin -------------===//

#include "Entry/Instructions/Copies.h"
#include "Entry/Instructions/TensorMapBoxes.h"
#include "Units/Atomics/Fences.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

/// How many rows a gather or a scatter takes.
static constexpr int chosenRows = 4;
/// `im2col::w::128` loads a halo for each group of this many pixels.
static constexpr int64_t groupPixels = 32;

namespace {
/// How an instruction walks its tensor.
struct Walk {
  Walk(Form &form, bool isStore);

  int countCoordinates() const { return choosesRows ? 1 + chosenRows : rank; }
  /// A wide walk has its halo and one offset.
  int countOffsets() const {
    if (mode >= MapMode::Wide)
      return 2;
    return mode == MapMode::Im2col && !isStore ? rank - 2 : 0;
  }

  bool isStore;
  int rank;
  MapMode mode = MapMode::Tiled;
  bool choosesRows = false;
};

/// One run of a tensor instruction. Making it checks the limits.
class TensorRequest {
public:
  /// `in` points at the map, which the coordinates follow.
  TensorRequest(Agent &agent, const Walk &walk, Inputs in,
                Inputs offsetInputs = {});

  int64_t countRows() const;

  /// Calls `use(box)` on each box that the instruction is made of.
  template <typename Use>
  void forEachBox(const Use &use) const;

  const TensorMap map;

private:
  void checkMode() const;
  void checkStart() const;
  void checkWideStart() const;
  void checkDirection() const;

  int64_t countGroups() const {
    return map.mode == MapMode::Wide128 ? map.box[0] / groupPixels : 1;
  }
  Im2col getPixels() const;
  /// Returns whether PTX's text alone fixes the pixels of a wide copy.
  bool isSpelledOut() const;

  Agent &agent;
  const Walk &walk;
  Inputs coordinates;
  /// For chosen rows, that of the first.
  MapBox first = {};
  Indices offsets = {};
  int64_t halo = 0;
};
} // namespace

Walk::Walk(Form &form, bool isStore)
    : isStore(isStore),
      rank(form.require(form.takeNumber("", "d"), "a rank such as .2d")) {
  if (rank < 1 || rank > maxMapRank)
    form.refuse(concat("a tensor has 1 to ", maxMapRank, " dimensions"));
  if (form.take(isStore ? "tile::scatter4" : "tile::gather4")) {
    choosesRows = true;
    if (rank != 2)
      form.refuse("a gather or a scatter has 2 dimensions");
  } else if (form.take(isStore ? "im2col_no_offs" : "im2col")) {
    mode = MapMode::Im2col;
  } else if (!isStore && form.take("im2col::w")) {
    mode = MapMode::Wide;
  } else if (!isStore && form.take("im2col::w::128")) {
    mode = MapMode::Wide128;
  } else {
    form.take("tile");
  }
  if (mode != MapMode::Tiled && rank < 3)
    form.refuse("an im2col copy has at least 3 dimensions");
}

TensorRequest::TensorRequest(Agent &agent, const Walk &walk, Inputs in,
                             Inputs offsetInputs)
    : map(TensorMap::load(agent, in[0])), agent(agent), walk(walk),
      coordinates(in + 1) {
  checkMode();
  int last = map.rank - 1;
  for (int d = 0; d <= last; ++d) {
    first.starts[d] = static_cast<int32_t>(coordinates[last - d]);
    first.counts[d] = map.isIm2col() && d != last ? 1 : map.box[d];
    if (map.steps[d] != 1)
      first.counts[d] = (first.counts[d] + map.steps[d] - 1) / map.steps[d];
  }
  if (map.isWide()) {
    halo = static_cast<uint16_t>(offsetInputs[0]);
    offsets[map.rank - 3] = static_cast<uint16_t>(offsetInputs[1]);
  } else {
    for (int i = 0, count = walk.countOffsets(); i < count; ++i)
      offsets[i] = static_cast<uint16_t>(offsetInputs[count - 1 - i]);
  }
  checkStart();
  checkDirection();
}

void TensorRequest::checkMode() const {
  const BufferName &name = map.start.buffer->name;
  if (map.rank != walk.rank)
    agent.halt(Check::TensorMapLayout, "this copy has ",
               plural(walk.rank, "dimension"), ", but its tensor map of '",
               name, "' has ", map.rank);
  static constexpr std::array modes = {"tiles", "im2col", "im2col::w",
                                       "im2col::w::128"};
  if (map.mode != walk.mode)
    agent.halt(Check::TensorMapLayout, "this copy needs a tensor map for ",
               modes[static_cast<size_t>(walk.mode)], ", but that of '", name,
               "' is for ", modes[static_cast<size_t>(map.mode)]);
  if (map.type >= MapType::U4)
    requireFeature(agent, &Target::isBlackwell,
                   "a tensor map of 4- or 6-bit elements");
  if (map.hasWideAtoms())
    requireFeature(agent, &Target::isBlackwell,
                   "a swizzle of 32- or 64-byte atoms");
  if (!walk.choosesRows)
    return;
  if (map.box[0] != 1)
    agent.halt(Check::RowCount,
               "a gather or a scatter needs a box of one row, but the tensor "
               "map of '",
               name, "' has ", map.box[0]);
}

void TensorRequest::checkStart() const {
  const BufferName &name = map.start.buffer->name;
  int64_t column = first.starts[map.rank - 1];
  if (map.pads() && column % paddedRow != 0)
    agent.halt(Check::PaddedCopy, "a copy that pads starts at a multiple of ",
               paddedRow, " elements, but ", agent.id, " starts at ", column);
  // The copy can go on from any whole byte.
  if (!MapLimits(agent, name, map.getBits()).checkRowStart(column) &&
      column * map.getBits() % 8 != 0)
    throw Halt();
  if (map.isWide())
    return checkWideStart();
  if (map.isIm2col() && !map.getWalk().checkStart(
                            agent, name, first.starts.data(), offsets.data()))
    throw Halt();
}

/// Unlike any other walk, this one may start to the left of its corners.
void TensorRequest::checkWideStart() const {
  constexpr int64_t offsetRange = 32;
  int64_t haloRange = map.mode == MapMode::Wide ? 512 : 32;
  int width = map.rank - 2;
  if (halo >= haloRange || offsets[width - 1] >= offsetRange)
    agent.halt(Check::Im2colLimit, "this im2col copy takes a halo below ",
               haloRange, " and an offset below ", offsetRange, ", found ",
               halo, " and ", offsets[width - 1]);
  int64_t end = map.extents[width] + map.upper[width];
  if (first.starts[width] >= end)
    agent.halt(Check::Im2colStart, "windows start below ", end,
               " in dimension ", width, " of '", map.start.buffer->name,
               "', but ", agent.id, " starts at ", first.starts[width]);
}

void TensorRequest::checkDirection() const {
  if (!walk.isStore) {
    if (map.pads() && map.swizzle == MapSwizzle::Atoms64)
      agent.halt(Check::PaddedCopy,
                 "a load that pads cannot swizzle atoms of 64 bytes");
    return;
  }
  if (map.type == MapType::PaddedU4)
    agent.halt(Check::PaddedCopy, "padded 4-bit elements can only be loaded");
  for (int d = 1; map.isIm2col() && d < map.rank - 1; ++d)
    if (map.lower[d] < 0 || map.upper[d] > 0)
      agent.halt(Check::Im2colLimit,
                 "an im2col store needs its windows inside the tensor, but the "
                 "corners in dimension ",
                 d, " are ", map.lower[d], " and ", map.upper[d]);
}

int64_t TensorRequest::countRows() const {
  if (walk.choosesRows)
    return chosenRows;
  if (map.isIm2col())
    return map.box[0] + (countGroups() * halo);
  int64_t rows = 1;
  for (int d = 0; d < map.rank - 1; ++d)
    rows *= first.counts[d];
  return rows;
}

Im2col TensorRequest::getPixels() const {
  Im2col pixels = map.getWalk();
  // With one window in the other dimensions, each image gives a single row.
  for (int d = 1; map.isWide() && d < map.rank - 2; ++d)
    pixels.windows[d] = {first.starts[d] + 1, first.starts[d], 0};
  return pixels;
}

bool TensorRequest::isSpelledOut() const {
  int width = map.rank - 2;
  int64_t start = first.starts[width];
  int64_t last = start + ((countRows() - 1) * map.steps[width]);
  return halo == 0 && start >= map.lower[width] &&
         last < map.extents[width] + map.upper[width];
}

template <typename Use>
void TensorRequest::forEachBox(const Use &use) const {
  if (!walk.choosesRows && !map.isIm2col())
    return use(first);
  MapBox box = first;
  if (walk.choosesRows) {
    for (; box.firstRow < chosenRows; ++box.firstRow) {
      box.starts[0] = static_cast<int32_t>(coordinates[1 + box.firstRow]);
      use(box);
    }
    return;
  }
  if (map.isWide() && !isSpelledOut())
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "a GPU may load other pixels here, or in another order: PTX's "
             "text does not fix them for a wide im2col copy that has a halo or "
             "passes a corner";
    });
  // A halo repeats the pixels that follow its group.
  Im2col pixels = getPixels();
  int width = map.rank - 2;
  int64_t size = map.box[0] / countGroups();
  for (int64_t group = 0; group < countGroups(); ++group) {
    int64_t begin = group * size;
    pixels.pixels = begin + size + halo;
    pixels.forEachRun(first.starts.data(), offsets.data(),
                      [&](const int64_t *starts, int64_t row, int64_t count) {
                        int64_t skipped = std::max<int64_t>(begin - row, 0);
                        if (skipped >= count)
                          return;
                        std::copy_n(starts, map.rank, box.starts.begin());
                        box.starts[width] += skipped * map.steps[width];
                        box.counts[width] = count - skipped;
                        box.firstRow = row + skipped + (group * halo);
                        use(box);
                      });
  }
}

/// Its inputs are the target, the map, the coordinates, the barrier, the
/// offsets, the mask and the cache policy.
static Action decodeTensorLoad(Form &form, Route route) {
  Walk walk(form, /*isStore=*/false);
  std::optional<int> group = form.takeOneOf({"cta_group::1", "cta_group::2"});
  if (group == 1)
    route.flags |= MgpuiSignalPaired;
  int barrier = 2 + walk.countCoordinates();
  int mask = barrier + 1 + walk.countOffsets();
  form.expect(mask + route.isMulticast() + form.takeCacheHints(), 0);
  return inLane([=](Agent &agent, Operands operands) {
    Inputs in = operands.in;
    TensorRequest request(agent, walk, in + 1, in + barrier + 1);
    if (route.target == StateSpace::Cluster && agent.getTarget().isBlackwell &&
        (request.map.type >= MapType::U4 || request.map.hasWideAtoms()))
      requireFeature(agent, &Target::hasTcgen05,
                     "a copy into .shared::cluster with elements of 4 or 6 "
                     "bits, or with a swizzle of wide atoms,");
    keepIntegers(agent, *request.map.start.buffer);
    View rows =
        getSharedRows(agent, request.map, resolve(agent, in[0], route.target),
                      request.countRows());
    Signal signal = route.getSignal(agent, in[barrier], in + mask);
    bool isEcho = false;
    for (const Delivery &delivery : getDeliveries(agent, rows, signal))
      TensorMap::noteRead(agent, in[1],
                          delivery.barrier->checker.getCopyStamp(),
                          std::exchange(isEcho, true));
    request.forEachBox([&](const MapBox &box) {
      loadBox(agent, request.map, box, rows, signal);
    });
  });
}

/// Its inputs are the map, the coordinates, the source and the cache policy.
static Action decodeTensorStore(Form &form, MgpuiReduction reduction) {
  Walk walk(form, /*isStore=*/true);
  if (walk.choosesRows && reduction != MgpuiReduceNone)
    form.refuse("a scatter cannot reduce");
  int source = 1 + walk.countCoordinates();
  form.expect(source + 1 + form.takeCacheHints(), 0);
  return inLane([=](Agent &agent, Operands operands) {
    TensorRequest request(agent, walk, operands.in);
    const TensorMap &map = request.map;
    const BufferName &name = map.start.buffer->name;
    View rows = getSharedRows(
        agent, map, resolve(agent, operands.in[source], StateSpace::Shared),
        request.countRows());
    ScatteredRows chosen;
    request.forEachBox([&](const MapBox &box) {
      checkStoreStart(agent, name, std::span(box.starts).first(map.rank));
      if (!walk.choosesRows ||
          chosen.add(agent, name, box.starts[0], map.extents[0]))
        storeBox(agent, map, box, rows, reduction);
    });
    if (std::optional<Stamp> end =
            agent.getQueues().bulkReads.getIssued(agent.id))
      TensorMap::noteRead(agent, operands.in[0], *end);
  });
}

static Action decodeTensorCopy(Form &form) {
  Route route(form);
  if (route.isLoad())
    return decodeTensorLoad(form, route);
  if (!route.isStore())
    form.refuse("one side of a tensor copy is global memory");
  return decodeTensorStore(form, MgpuiReduceNone);
}

static Action decodeTensorReduction(Form &form) {
  if (!Route(form).isStore())
    form.refuse("a tensor copy reduces only into global memory");
  return decodeTensorStore(form,
                           form.require(form.takeReduction(), "a reduction"));
}

/// It has the limits of a load. Whatever it reads, it changes no result.
static Action decodeTensorPrefetch(Form &form) {
  if (!form.take("L2") || !form.take("global"))
    form.refuse("it needs .L2.global");
  Walk walk(form, /*isStore=*/false);
  int offsets = 1 + walk.countCoordinates();
  form.expect(offsets + walk.countOffsets() + form.takeCacheHints(), 0);
  return inLane([=](Agent &agent, Operands operands) {
    TensorMap::noteRead(agent, operands.in[0], agent.getTimeline().now().stamp,
                        /*isEcho=*/false);
    TensorRequest checked(agent, walk, operands.in, operands.in + offsets);
  });
}

static Action decodeReplace(Form &form) {
  auto field = static_cast<MapField>(form.require(
      form.takeOneOf({"global_address", "rank", "box_dim", "global_dim",
                      "global_stride", "element_stride", "elemtype",
                      "interleave_layout", "swizzle_mode", "swizzle_atomicity",
                      "fill_mode"}),
      "a field"));
  bool isWide = field == MapField::Address || field == MapField::Stride;
  if (!form.take("tile") || !form.take("b1024") ||
      !form.take(isWide ? "b64" : "b32"))
    form.refuse("it needs .tile, .b1024 and the type of its field");
  StateSpace space = form.takeSpace().value_or(StateSpace::Generic);
  bool hasDim = field >= MapField::Box && field <= MapField::Step;
  form.expect(2 + hasDim, 0);
  return inLane([=](Agent &lane, Operands operands) {
    uint64_t value = operands.in[1 + hasDim];
    replaceInMap(lane, operands.in[0], space, field,
                 hasDim ? operands.in[1] : 0,
                 isWide ? value : static_cast<uint32_t>(value));
  });
}

static Action decodePublish(Form &form) {
  for (const char *modifier : {"global", "shared::cta", "tensormap::generic",
                               "release", "sync", "aligned"})
    if (!form.take(modifier))
      form.refuse(concat("it needs .", modifier));
  MgpuiScope scope = form.require(form.takeScope(), "a scope");
  form.expect(3, 0);
  return inWarp([=](Agent &warp, const Meeting &meeting) {
    std::array<std::byte, tensorMapBytes> bytes;
    loadBytes(warp, meeting.getUniform(warp, 1), StateSpace::Shared, bytes,
              tensorMapAlignment);
    storeBytes(warp, meeting.getUniform(warp, 0), StateSpace::Global, bytes,
               tensorMapAlignment);
    releaseTensorMaps(warp, scope, meeting.getUniform(warp, 0));
  });
}

void mgpu::rt::addTensorCopies(Decoders &instructions) {
  instructions[Op::TensorCopy] = decodeTensorCopy;
  instructions[Op::TensorReduce] = decodeTensorReduction;
  instructions[Op::TensorPrefetch] = decodeTensorPrefetch;
  instructions[Op::TensormapReplace] = decodeReplace;
  instructions[Op::TensormapPublish] = decodePublish;
}
