//===- CopyLimits.cpp - What hardware allows a copy -----------------------===//

#include "Machine/CopyLimits.h"

#include "Machine/Agent.h"
#include "Memory/Footprint.h"

#include <iomanip>

using namespace mgpu::rt;

static constexpr int64_t maxMapRank = 5;
static constexpr int64_t maxMapExtent = int64_t{1} << 32;
static constexpr int64_t mapStrideBound = int64_t{1} << 40;
static constexpr int64_t maxBoxExtent = 256;
static constexpr int64_t globalAlignment = 16;
static constexpr int64_t sharedAlignment = 128;

namespace {
/// A tensor copy, with one shared dimension for each global one.
class TensorCopy {
public:
  TensorCopy(Context &context, const View &global, const int64_t *starts,
             const View &shared)
      : context(context), global(global), starts(starts), shared(shared),
        bits(global.buffer->bits()), name(global.buffer->name) {
    int leading = global.rank - shared.rank;
    for (int d = 0; d < global.rank; ++d) {
      box[d] = d < leading ? Dim() : shared[d - leading];
      if (box[d].size > maxBoxExtent)
        restoreTiling(box[d]);
    }
    // A dimension of size 1 can have any stride, so it is the last choice.
    for (int d = 0; d < global.rank; ++d)
      if (global[d].stride == 1 && (inner < 0 || global[inner].extent <= 1))
        inner = d;
  }

  // Each returns false after a finding.
  bool checkMap();
  bool checkBox();
  bool checkPadding();
  bool checkStart();

private:
  /// Views forget a tiling that changes no address, but it still lets a long
  /// box be described as a stack of short ones.
  void restoreTiling(Dim &dim) const {
    for (int64_t tile : shared.buffer->tiling)
      if (dim.tile == 0 && dim.size % tile == 0 && tile > 1) {
        dim.tile = tile;
        dim.tileStride = tile * dim.stride;
      }
  }

  /// Takes a size in elements, and a power of two. Returns whether it is whole
  /// units of bytes.
  bool isMultiple(int64_t elements, int64_t unit) const {
    return (static_cast<uint64_t>(elements) * bits & ((unit * 8) - 1)) == 0;
  }
  std::string inBytes(int64_t elements) const {
    return concat(std::setprecision(17),
                  static_cast<double>(elements) * bits / 8);
  }

  template <typename... Parts>
  bool fail(Check check, const Parts &...message) {
    context.report(check, message...);
    return false;
  }

  Context &context;
  const View &global;
  const int64_t *starts;
  const View &shared;
  int bits;
  const std::string &name;
  DimStorage box;
  /// The dimension that is contiguous in global memory.
  int inner = -1;
};
} // namespace

bool TensorCopy::checkMap() {
  int64_t tiled = std::count_if(box.data(), box.data() + global.rank,
                                [](const Dim &dim) { return dim.tile != 0; });
  if (global.rank < 1 || global.rank + tiled > maxMapRank)
    return fail(Check::TensorMapLimit, "a tensor map has 1 to ", maxMapRank,
                " dimensions, but this copy needs ", global.rank + tiled,
                tiled > 0 ? ", counting each tiled one twice" : "");
  for (int d = 0; d < global.rank; ++d)
    if (global[d].extent < 1 || global[d].extent > maxMapExtent)
      return fail(Check::TensorMapLimit, "a tensor map's sizes are 1 to ",
                  maxMapExtent, ", but dimension ", d, " of '", name, "' has ",
                  global[d].extent);
  if (inner < 0)
    return fail(Check::TensorMapLayout,
                "a tensor map needs a dimension with "
                "stride 1, but this view of '",
                name, "' has none");
  if (!isMultiple(global.offset, globalAlignment))
    return fail(Check::TensorMapAlignment,
                "a tensor map's base must be aligned "
                "to ",
                globalAlignment, " bytes, but this view starts at byte ",
                inBytes(global.offset), " of '", name, "'");
  for (int d = 0; d < global.rank; ++d) {
    int64_t stride = global[d].stride;
    if (d != inner && global[d].extent > 1 &&
        (!isMultiple(stride, globalAlignment) ||
         stride * bits / 8 >= mapStrideBound))
      return fail(Check::TensorMapAlignment,
                  "a tensor map's strides must be multiples of ",
                  globalAlignment, " bytes below 2^40, but dimension ", d,
                  " of '", name, "' has ", inBytes(stride));
  }
  return true;
}

bool TensorCopy::checkBox() {
  for (int d = 0; d < global.rank; ++d) {
    const Dim &dim = box[d];
    int64_t extent =
        dim.tile == 0 ? dim.extent : std::max(dim.tile, dim.extent / dim.tile);
    if (extent > maxBoxExtent)
      return fail(Check::BoxLimit, "a box has at most ", maxBoxExtent,
                  " elements in each dimension, found ", extent,
                  " in dimension ", d);
  }
  if (shared.overhangs())
    return false;
  if (!isDense(shared))
    return fail(Check::BoxLayout,
                "a box must fill one run of shared memory, "
                "but this view of '",
                shared.buffer->name, "' has gaps");
  const Dim &row = box[inner];
  if (row.extent > 1 && row.stride != 1)
    return fail(Check::TensorMapLayout, "TMA cannot transpose: dimension ",
                inner, " is contiguous in '", name, "' but not in '",
                shared.buffer->name, "'");
  int64_t rowLength = row.tile != 0 ? row.tile : row.extent;
  if (!isMultiple(rowLength, globalAlignment))
    return fail(Check::BoxLimit, "a box's rows must be a multiple of ",
                globalAlignment, " bytes, found ", inBytes(rowLength));
  if (shared.swizzle != 0 &&
      rowLength * shared.buffer->bits() / 8 > shared.swizzle)
    return fail(Check::BoxLimit, "a box's rows must fit the swizzle of ",
                shared.swizzle, " bytes, found ", inBytes(rowLength));
  return true;
}

bool TensorCopy::checkPadding() {
  constexpr int64_t paddedRow = 128;
  constexpr int64_t paddedAlignment = 32;
  if (!shared.buffer->isPadded())
    return true;
  context.agent->require(&Target::isBlackwell, "a copy that pads its elements");
  int64_t rowLength =
      box[inner].tile != 0 ? box[inner].tile : box[inner].extent;
  if (rowLength != paddedRow || global[inner].extent % paddedRow != 0)
    return fail(Check::PaddedCopy, "a copy that pads needs rows of ", paddedRow,
                " elements, out of a multiple of that; found ", rowLength,
                " out of ", global[inner].extent);
  if (shared.swizzle != 0 && shared.swizzle != paddedRow)
    return fail(Check::PaddedCopy,
                "a copy that pads needs a swizzle of 128 bytes or none, found ",
                shared.swizzle);
  bool isAligned = isMultiple(global.offset, paddedAlignment);
  for (int d = 0; d < global.rank; ++d)
    isAligned &= d == inner || global[d].extent == 1 ||
                 isMultiple(global[d].stride, paddedAlignment);
  return isAligned ||
         fail(Check::PaddedCopy,
              "a copy that pads needs the base and strides of '", name,
              "' to be multiples of ", paddedAlignment, " bytes");
}

bool TensorCopy::checkStart() {
  for (int d = 0; d < global.rank; ++d)
    if (starts[d] < INT32_MIN || starts[d] > INT32_MAX)
      return fail(Check::BoxLimit, "a box's coordinates have 32 bits, found ",
                  starts[d]);
  if (!isMultiple(starts[inner], globalAlignment))
    return fail(Check::BoxAlignment, "a box must start at a multiple of ",
                globalAlignment, " bytes, but ", context.who(),
                " starts at byte ", inBytes(starts[inner]), " of a row of '",
                name, "'");
  int64_t address = shared.addressOf(shared.firstOffset());
  if (address % sharedAlignment != 0)
    return fail(Check::BoxAlignment, "a box must be aligned to ",
                sharedAlignment, " bytes in shared memory, but this view of '",
                shared.buffer->name, "' is at byte ", address);
  for (int d = 0; d < global.rank; ++d) {
    int64_t tile = box[d].tile;
    if (tile == 0)
      continue;
    if (starts[d] % tile != 0)
      return fail(Check::TileAlignment,
                  "a tiled copy must start at a multiple "
                  "of its tile size ",
                  tile, ", but ", context.who(), " starts at ", starts[d],
                  " in dimension ", d);
    int64_t extent = global[d].extent;
    if (extent % tile != 0 && starts[d] < extent &&
        starts[d] + box[d].extent > extent)
      return fail(Check::TileAlignment,
                  "a tiled copy can clip only at a "
                  "multiple of its tile size ",
                  tile, ", but dimension ", d, " of '", name, "' ends at ",
                  extent, "; copy one tile at a time");
  }
  return true;
}

void mgpu::rt::checkTensorCopy(Context &context, const View &global,
                               const int64_t *starts, const View &shared) {
  TensorCopy copy(context, global, starts, shared);
  if (copy.checkMap() && copy.checkPadding() && copy.checkBox())
    copy.checkStart();
}

static void refusePadding(Context &context, const View &shared) {
  if (shared.buffer->isPadded())
    context.halt(Check::NotModelled,
                 "only tensor copies are modelled on the padded elements of '",
                 shared.buffer->name, "'");
}

bool mgpu::rt::checkBulkCopy(Context &context, const View &globalBox,
                             const View &shared) {
  refusePadding(context, shared);
  for (const View *side : {&shared, &globalBox}) {
    if (side->overhangs())
      continue;
    if (side == &shared ? !isDense(shared) : !isRowMajor(globalBox)) {
      context.report(Check::BulkLayout,
                     "a bulk copy takes one run of bytes, but "
                     "this part of '",
                     side->buffer->name, "' is not one");
      return side != &shared && !shared.overhangs();
    }
    int64_t unit = globalAlignment * 8 / side->buffer->bits();
    int64_t address = side->addressOf(side->firstOffset());
    if (side->size() % unit != 0 || address % globalAlignment != 0 ||
        side->firstOffset() * side->buffer->bits() % 8 != 0) {
      context.report(Check::BulkAlignment,
                     "a bulk copy's size and addresses must be multiples of ",
                     globalAlignment, " bytes, but it takes ",
                     plural(side->size() * side->buffer->bits() / 8, "byte"),
                     " at byte ", address, " in '", side->buffer->name, "'");
      break;
    }
  }
  return !shared.overhangs();
}

/// Returns whether `side` falls into aligned chunks along dimension `along`.
/// The last chunk of a row may be cut short by the edge of the buffer.
static bool fallsIntoChunks(const View &side, int along, int64_t chunkBytes) {
  int64_t chunk = chunkBytes * 8 / side.buffer->bits();
  if (chunk <= 1)
    return true;
  if (along < 0)
    return false;
  const Dim &row = side[along];
  bool fits =
      row.stride == 1 && row.step == 1 &&
      (row.extent | row.skip | row.tile | row.tileStride) % chunk == 0 &&
      side.firstOffset() % chunk == 0 && side.buffer->address % chunkBytes == 0;
  for (const Dim &dim : side.dims())
    if (&dim != &row && dim.size > 1)
      fits = fits && (dim.stride | dim.tileStride) % chunk == 0;
  return fits;
}

void mgpu::rt::checkChunks(Context &context, View globalBox, View shared,
                           int64_t chunkBytes) {
  refusePadding(context, shared);
  if (globalBox.isVoid || shared.overhangs())
    return;
  // Between two contiguous runs, a chunk may span rows.
  if (!globalBox.overhangs() && isRowMajor(globalBox) && isRowMajor(shared)) {
    globalBox = flatten(globalBox);
    shared = flatten(shared);
  }
  int along = -1;
  for (int d = 0; d < shared.rank; ++d)
    if (shared[d].stride == 1 && shared[d].size > 1)
      along = d;
  for (const View *side : {&globalBox, &shared}) {
    if (fallsIntoChunks(*side, along, chunkBytes))
      continue;
    context.report(Check::CpAsyncAlignment,
                   "cp.async moves contiguous, aligned chunks of ", chunkBytes,
                   " bytes, but the ", join(side->shape(), "x"),
                   " elements at byte ", side->addressOf(side->firstOffset()),
                   " in '", side->buffer->name, "' do not fall into such");
    return;
  }
}
