//===- CopyLimits.cpp - What hardware allows a copy -----------------------===//

#include "Units/Copies/CopyLimits.h"

#include "Memory/Footprint.h"
#include "Units/OpLimits.h"

#include <iomanip>

using namespace mgpu::rt;

static constexpr int64_t maxMapExtent = int64_t{1} << 32;
static constexpr int64_t mapStrideBound = int64_t{1} << 40;
static constexpr int64_t maxBoxExtent = 256;
static constexpr int64_t sharedAlignment = 128;

std::string MapLimits::inBytes(int64_t elements) const {
  return concat(std::setprecision(17),
                static_cast<double>(elements) * bits / 8);
}

bool MapLimits::checkRank(Context &context, int64_t rank, int64_t tiled) {
  if (rank >= 1 && rank + tiled <= maxMapRank)
    return true;
  context.report(Check::TensorMapLimit, "a tensor map has 1 to ", maxMapRank,
                 " dimensions, but this copy needs ", rank + tiled,
                 tiled > 0 ? ", counting each tiled one twice" : "");
  return false;
}

bool MapLimits::checkExtent(int d, int64_t extent) {
  return (extent >= 1 && extent <= maxMapExtent) ||
         fail(Check::TensorMapLimit, "a tensor map's sizes are 1 to ",
              maxMapExtent, ", but dimension ", d, " of '", name, "' has ",
              extent);
}

bool MapLimits::checkBase(int64_t offset) {
  return isMultiple(offset, globalAlignment) ||
         fail(Check::TensorMapAlignment,
              "a tensor map's base must be aligned to ", globalAlignment,
              " bytes, but this view starts at byte ", inBytes(offset), " of '",
              name, "'");
}

bool MapLimits::checkStride(int d, int64_t stride) {
  return (isMultiple(stride, globalAlignment) && stride >= 0 &&
          static_cast<double>(stride) * bits < mapStrideBound * 8) ||
         fail(Check::TensorMapAlignment,
              "a tensor map's strides must be multiples of ", globalAlignment,
              " bytes below 2^40, but dimension ", d, " of '", name, "' has ",
              inBytes(stride));
}

bool MapLimits::checkBoxExtent(int d, int64_t extent) {
  return extent <= maxBoxExtent ||
         fail(Check::BoxLimit, "a box has at most ", maxBoxExtent,
              " elements in each dimension, found ", extent, " in dimension ",
              d);
}

bool MapLimits::checkRows(int64_t length, int sharedBits, int64_t swizzle) {
  if (!isMultiple(length, globalAlignment))
    return fail(Check::BoxLimit, "a box's rows must be a multiple of ",
                globalAlignment, " bytes, found ", inBytes(length));
  if (length * sharedBits / 8 < swizzle)
    context.journal.choices.add(context.site, Reach::None, [] {
      return "the rows of this box are narrower than its swizzle, and PTX does "
             "not say where they then lie";
    });
  return swizzle == 0 || length * sharedBits / 8 <= swizzle ||
         fail(Check::BoxLimit, "a box's rows must fit the swizzle of ", swizzle,
              " bytes, found ", inBytes(length));
}

bool MapLimits::checkPaddedRows(int64_t length, int64_t extent,
                                int64_t swizzle) {
  if (length != paddedRow || extent % paddedRow != 0)
    return fail(Check::PaddedCopy, "a copy that pads needs rows of ", paddedRow,
                " elements, out of a multiple of that; found ", length,
                " out of ", extent);
  return swizzle == 0 || swizzle == paddedRow ||
         fail(Check::PaddedCopy,
              "a copy that pads needs a swizzle of 128 bytes or none, found ",
              swizzle);
}

bool MapLimits::checkPaddedOffset(int64_t offset) {
  constexpr int64_t paddedAlignment = 32;
  return isMultiple(offset, paddedAlignment) ||
         fail(Check::PaddedCopy,
              "a copy that pads needs the base and strides of '", name,
              "' to be multiples of ", paddedAlignment, " bytes");
}

bool MapLimits::checkRowStart(int64_t start) {
  return isMultiple(start, globalAlignment) ||
         fail(Check::BoxAlignment, "a box must start at a multiple of ",
              globalAlignment, " bytes, but ", context.who(),
              " starts at byte ", inBytes(start), " of a row of '", name, "'");
}

bool MapLimits::checkSharedStart(const Buffer &shared, int64_t address) {
  return address % sharedAlignment == 0 ||
         fail(Check::BoxAlignment, "a box must be aligned to ", sharedAlignment,
              " bytes in shared memory, but this view of '", shared.name,
              "' is at byte ", address);
}

namespace {
/// A tensor copy, with one shared dimension for each global one.
class TensorCopy : MapLimits {
public:
  TensorCopy(Context &context, const View &global, const int64_t *starts,
             const View &shared)
      : MapLimits(context, global.buffer->name, global.buffer->bits()),
        global(global), starts(starts), shared(shared) {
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
  bool checkForm() { return checkMap() && checkPadding() && checkBox(); }
  bool checkStart();

private:
  bool checkMap();
  bool checkBox();
  bool checkPadding();

  /// Views forget a tiling that changes no address, but it still lets a long
  /// box be described as a stack of short ones.
  void restoreTiling(Dim &dim) const {
    for (int64_t tile : shared.buffer->tiling)
      if (dim.tile == 0 && dim.size % tile == 0 && tile > 1) {
        dim.tile = tile;
        dim.tileStride = tile * dim.stride;
      }
  }

  const View &global;
  const int64_t *starts;
  const View &shared;
  DimStorage box;
  /// The dimension that is contiguous in global memory.
  int inner = -1;
};
} // namespace

bool TensorCopy::checkMap() {
  int64_t tiled = std::count_if(box.data(), box.data() + global.rank,
                                [](const Dim &dim) { return dim.tile != 0; });
  if (!checkRank(context, global.rank, tiled))
    return false;
  for (int d = 0; d < global.rank; ++d)
    if (!checkExtent(d, global[d].extent))
      return false;
  if (inner < 0)
    return fail(Check::TensorMapLayout,
                "a tensor map needs a dimension with "
                "stride 1, but this view of '",
                name, "' has none");
  if (!checkBase(global.offset))
    return false;
  for (int d = 0; d < global.rank; ++d)
    if (d != inner && global[d].extent > 1 && !checkStride(d, global[d].stride))
      return false;
  return true;
}

bool TensorCopy::checkBox() {
  for (int d = 0; d < global.rank; ++d) {
    const Dim &dim = box[d];
    int64_t extent =
        dim.tile == 0 ? dim.extent : std::max(dim.tile, dim.extent / dim.tile);
    if (!checkBoxExtent(d, extent))
      return false;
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
  return checkRows(row.tile != 0 ? row.tile : row.extent, shared.buffer->bits(),
                   shared.swizzle);
}

void mgpu::rt::requirePadding(Context &context) {
  requireFeature(context, &Target::isBlackwell,
                 "a copy that pads its elements");
}

bool TensorCopy::checkPadding() {
  if (!shared.buffer->isPadded())
    return true;
  requirePadding(context);
  int64_t rowLength =
      box[inner].tile != 0 ? box[inner].tile : box[inner].extent;
  if (!checkPaddedRows(rowLength, global[inner].extent, shared.swizzle) ||
      !checkPaddedOffset(global.offset))
    return false;
  for (int d = 0; d < global.rank; ++d)
    if (d != inner && global[d].extent != 1 &&
        !checkPaddedOffset(global[d].stride))
      return false;
  return true;
}

bool TensorCopy::checkStart() {
  for (int d = 0; d < global.rank; ++d)
    if (starts[d] < INT32_MIN || starts[d] > INT32_MAX)
      return fail(Check::BoxLimit, "a box's coordinates have 32 bits, found ",
                  starts[d]);
  if (!checkRowStart(starts[inner]) ||
      !checkSharedStart(*shared.buffer, shared.addressOf(shared.firstOffset())))
    return false;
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
  if (copy.checkForm())
    copy.checkStart();
}

void mgpu::rt::checkTensorCopyForm(Context &context, const View &global,
                                   const View &shared) {
  TensorCopy(context, global, nullptr, shared).checkForm();
}

void mgpu::rt::checkStoreStart(Context &context, const BufferName &name,
                               std::span<const int64_t> starts) {
  for (size_t d = 0; d < starts.size(); ++d)
    if (starts[d] < 0)
      context.report(Check::TmaBounds,
                     "a TMA store cannot start at a negative index, but ",
                     context.who(), " starts at ", starts[d], " in dimension ",
                     d, " of '", name, "'");
}

bool ScatteredRows::add(Context &context, const BufferName &name, int64_t row,
                        int64_t extent) {
  if (row < 0 || row >= extent || rows.insert(row).second)
    return true;
  context.report(Check::UnorderedCopies, "the scatter by ", context.who(),
                 " writes row ", row, " of '", name,
                 "' twice, in no fixed order");
  return false;
}

static void refusePadding(Context &context, const View &shared) {
  if (shared.buffer->isPadded())
    context.halt(Check::NotModelled,
                 "only tensor copies are modelled on the padded elements of '",
                 shared.buffer->name, "'");
}

bool mgpu::rt::checkBulkAlignment(Context &context, const View &side) {
  int bits = side.buffer->bits();
  int64_t address = side.addressOf(side.firstOffset());
  if (side.size() % (globalAlignment * 8 / bits) == 0 &&
      address % globalAlignment == 0 && side.firstOffset() * bits % 8 == 0)
    return true;
  context.report(Check::BulkAlignment,
                 "a bulk copy's size and addresses must be multiples of ",
                 globalAlignment, " bytes, but it takes ",
                 plural(side.size() * bits / 8, "byte"), " at byte ", address,
                 " in '", side.buffer->name, "'");
  return false;
}

void mgpu::rt::checkBulkSize(Context &context, int64_t bytes) {
  if (bytes % globalAlignment != 0)
    context.report(Check::BulkAlignment,
                   "a bulk copy's size must be a multiple of ", globalAlignment,
                   " bytes, found ", bytes);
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
    if (!checkBulkAlignment(context, *side))
      break;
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
