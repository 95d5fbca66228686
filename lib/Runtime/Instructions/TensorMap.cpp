//===- TensorMap.cpp - The 128 bytes that describe a tensor ---------------===//

#include "Instructions/TensorMap.h"

#include "Machine/CopyLimits.h"

#include <bit>

using namespace mgpu::rt;

static constexpr int64_t mapAlignment = 64;
static constexpr int64_t maxStep = 8;

ElementType TensorMap::getViewType() const {
  using enum ElementType;
  static constexpr std::array types = {U8,  U16,  U32, I32, U64, I64, F16, F32,
                                       F64, BF16, F32, F32, F32, U8,  U8,  U8};
  return types[static_cast<size_t>(type)];
}

int TensorMap::getBits() const {
  if (type >= MapType::U4)
    return type == MapType::PaddedU6 ? 6 : 4;
  return getInfo(getViewType()).bits;
}

int64_t TensorMap::getSwizzleBytes() const {
  if (swizzle == MapSwizzle::None)
    return 0;
  return 16 << static_cast<int>(std::min(swizzle, MapSwizzle::Bytes128));
}

Im2col TensorMap::getWalk() const {
  Im2col walk{.rank = rank, .pixels = box[0], .channels = box[rank - 1]};
  for (int d = 1; d < rank - 1; ++d)
    walk.windows[d] = {extents[d], lower[d], upper[d], steps[d]};
  return walk;
}

static bool checkTensor(const TensorMap &map, MapLimits &elements,
                        MapLimits &bytes) {
  int last = map.rank - 1;
  for (int d = 0; d <= last; ++d)
    if (!elements.checkExtent(d, map.extents[d]))
      return false;
  if (!bytes.checkBase(map.start.offset) ||
      (map.pads() && !bytes.checkPaddedOffset(map.start.offset)))
    return false;
  for (int d = 0; d < last; ++d)
    if (!bytes.checkStride(d, map.strides[d]) ||
        (map.pads() && !bytes.checkPaddedOffset(map.strides[d])))
      return false;
  if (map.type == MapType::U4 && map.extents[last] % 2 != 0)
    return elements.fail(Check::TensorMapLayout,
                         "a tensor map of 4-bit elements needs rows of whole "
                         "bytes, found ",
                         map.extents[last], " elements");
  if (map.fillsNaN && getInfo(map.getViewType()).kind != NumberKind::Float)
    return elements.fail(Check::TensorMapLayout,
                         "only a tensor map of floats can fill with NaN");
  return true;
}

static bool checkBox(Context &context, const TensorMap &map,
                     MapLimits &limits) {
  int last = map.rank - 1;
  if (map.isIm2col) {
    Im2col walk = map.getWalk();
    if (!walk.checkSizes(context) || !walk.checkCorners(context))
      return false;
  }
  for (int d = 0; d <= last; ++d) {
    if (map.steps[d] < 1 || map.steps[d] > maxStep)
      return limits.fail(Check::BoxLimit, "a box's element strides are 1 to ",
                         maxStep, ", found ", map.steps[d], " in dimension ",
                         d);
    if (map.isIm2col && d != 0 && d != last)
      continue;
    if (map.box[d] < 1)
      return limits.fail(Check::BoxLimit, "a box cannot be empty, but it has ",
                         map.box[d], " elements in dimension ", d);
    if (!map.isIm2col && !limits.checkBoxExtent(d, map.box[d]))
      return false;
  }
  int64_t swizzle = map.getSwizzleBytes();
  if (map.pads())
    return limits.checkPaddedRows(map.box[last], map.extents[last], swizzle);
  return limits.checkRows(map.box[last], map.getBits(), swizzle);
}

/// Returns what is not modelled about a valid map, if anything.
static const char *findObstacle(const TensorMap &map) {
  if (map.type >= MapType::F32Ftz && map.type <= MapType::TF32Ftz)
    return "rounds to tf32 or flushes subnormals";
  if (map.swizzle == MapSwizzle::Atoms32Flipped)
    return "flips halves of 8 bytes";
  if (map.hasWideAtoms() && !map.pads() &&
      map.box[map.rank - 1] * map.getBits() != map.getSwizzleBytes() * 8)
    return "swizzles atoms of 32 or 64 bytes in rows of less than 128";
  return nullptr;
}

void TensorMap::check(Context &context) {
  start = resolve(context, base, StateSpace::Global);
  MapLimits elements(context, start.buffer->name, getBits());
  MapLimits bytes(context, start.buffer->name, 8);
  if (!checkTensor(*this, elements, bytes) ||
      !checkBox(context, *this, elements))
    throw Halt();
  if (const char *obstacle = findObstacle(*this))
    context.halt(Check::NotModelled, "a tensor map that ", obstacle,
                 " is not modelled");
}

namespace {
/// A map as it lies in memory.
struct EncodedMap {
  uint64_t getChecksum() const;

  uint64_t checksum;
  uint64_t base;
  std::array<int64_t, maxMapRank - 1> strides;
  /// Each is one less than the extent, which can be 2^32.
  std::array<uint32_t, maxMapRank> lastIndices;
  std::array<int16_t, maxMapRank> box, lower, upper;
  std::array<uint8_t, maxMapRank> steps;
  uint8_t rank, type, swizzle, fillsNaN, isIm2col;
  std::array<uint8_t, 20> unused;
};
static_assert(sizeof(EncodedMap) == tensorMapBytes &&
              std::has_unique_object_representations_v<EncodedMap>);
} // namespace

uint64_t EncodedMap::getChecksum() const {
  auto words = std::bit_cast<std::array<uint64_t, tensorMapBytes / 8>>(*this);
  uint64_t sum = 1;
  for (uint64_t word : std::span(words).subspan(1))
    sum = std::rotl((sum ^ word) * 0x9E3779B97F4A7C15, 29);
  return sum;
}

static void checkMapAddress(Context &context, uint64_t address) {
  if (address % mapAlignment == 0)
    return;
  Pointer place = resolve(context, address, StateSpace::Global);
  context.halt(Check::TensorMapAlignment, "a tensor map must be aligned to ",
               mapAlignment, " bytes, but this one is at byte ", place.offset,
               " of '", place.buffer->name, "'");
}

void TensorMap::store(Context &context, uint64_t address) {
  checkMapAddress(context, address);
  check(context);
  EncodedMap encoded = {};
  encoded.base = base;
  encoded.rank = static_cast<uint8_t>(rank);
  encoded.type = static_cast<uint8_t>(type);
  encoded.swizzle = static_cast<uint8_t>(swizzle);
  encoded.fillsNaN = fillsNaN;
  encoded.isIm2col = isIm2col;
  for (int d = 0; d < rank; ++d) {
    if (d < rank - 1)
      encoded.strides[d] = strides[d];
    encoded.lastIndices[d] = static_cast<uint32_t>(extents[d] - 1);
    encoded.box[d] = static_cast<int16_t>(box[d]);
    encoded.lower[d] = static_cast<int16_t>(lower[d]);
    encoded.upper[d] = static_cast<int16_t>(upper[d]);
    // The driver ignores the step along a row.
    encoded.steps[d] = d < rank - 1 ? static_cast<uint8_t>(steps[d]) : 1;
  }
  encoded.checksum = encoded.getChecksum();
  storeBytes(context, address, StateSpace::Generic,
             std::as_bytes(std::span(&encoded, 1)));
}

TensorMap TensorMap::load(Context &context, uint64_t address) {
  checkMapAddress(context, address);
  EncodedMap encoded = {};
  loadBytes(context, address, StateSpace::Global,
            std::as_writable_bytes(std::span(&encoded, 1)));
  TensorMap map{.base = encoded.base,
                .rank = encoded.rank,
                .type = static_cast<MapType>(encoded.type),
                .swizzle = static_cast<MapSwizzle>(encoded.swizzle),
                .fillsNaN = encoded.fillsNaN != 0,
                .isIm2col = encoded.isIm2col != 0};
  if (encoded.checksum != encoded.getChecksum() || map.rank < 1 ||
      map.rank > maxMapRank || map.type > MapType::PaddedU6 ||
      map.swizzle > MapSwizzle::Atoms64 || encoded.steps[map.rank - 1] != 1) {
    Pointer place = resolve(context, address, StateSpace::Global);
    context.halt(Check::TensorMapLayout, context.who(), " takes byte ",
                 place.offset, " of '", place.buffer->name,
                 "' for a tensor map, but none has been encoded there, or it "
                 "has been changed since");
  }
  for (int d = 0; d < map.rank; ++d) {
    if (d < map.rank - 1)
      map.strides[d] = encoded.strides[d];
    map.extents[d] = int64_t{encoded.lastIndices[d]} + 1;
    map.box[d] = encoded.box[d];
    map.lower[d] = encoded.lower[d];
    map.upper[d] = encoded.upper[d];
    map.steps[d] = encoded.steps[d];
  }
  map.check(context);
  return map;
}
