//===- TensorMap.cpp - The 128 bytes that describe a tensor ---------------===//

#include "Entry/Instructions/TensorMap.h"

#include "Memory/Transfer.h"
#include "Units/Accesses/Movement.h"
#include "Units/Atomics/Fences.h"
#include "Units/Copies/CopyLimits.h"

#include <bit>

using namespace mgpu::rt;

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
  Im2col walk{.rank = rank,
              .pixels = box[0],
              .channels = box[rank - 1],
              .isWide = isWide()};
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
  if (map.isWide() && map.swizzle != MapSwizzle::Bytes64 &&
      map.swizzle != MapSwizzle::Bytes128 && map.swizzle != MapSwizzle::Atoms32)
    return limits.fail(Check::Im2colLayout,
                       "a wide im2col map swizzles 64 or 128 bytes, in atoms "
                       "of 16 or 32");
  if (map.isIm2col()) {
    Im2col walk = map.getWalk();
    if (!walk.checkSizes(context) || !walk.checkCorners(context))
      return false;
  }
  for (int d = 0; d <= last; ++d) {
    if (map.steps[d] < 1 || map.steps[d] > maxStep)
      return limits.fail(Check::BoxLimit, "a box's element strides are 1 to ",
                         maxStep, ", found ", map.steps[d], " in dimension ",
                         d);
    if (map.isIm2col() && d != 0 && d != last)
      continue;
    if (map.box[d] < 1)
      return limits.fail(Check::BoxLimit, "a box cannot be empty, but it has ",
                         map.box[d], " elements in dimension ", d);
    if (!map.isIm2col() && !limits.checkBoxExtent(d, map.box[d]))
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
  start = resolveAny(context, base, StateSpace::Global);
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
/// A map as it lies in memory. Its dimensions start with the innermost, so that
/// a new rank moves none. Zeros are a sound start for `tensormap.replace`.
struct EncodedMap {
  uint64_t getChecksum() const;
  void setSwizzle(uint64_t mode, uint64_t atomicity) {
    swizzle = static_cast<uint8_t>(mode | atomicity << 4);
  }

  uint64_t checksum;
  uint64_t base;
  std::array<int64_t, maxMapRank - 1> strides;
  std::array<int64_t, maxMapRank> extents;
  std::array<int16_t, maxMapRank> box, lower, upper;
  std::array<uint8_t, maxMapRank> steps;
  /// `swizzle` has the mode in its low four bits, and the atomicity above.
  uint8_t lastDim, type, swizzle, fillsNaN, mode;
};
static_assert(sizeof(EncodedMap) == tensorMapBytes &&
              std::has_unique_object_representations_v<EncodedMap>);
} // namespace

static constexpr int widestSwizzle = static_cast<int>(MapSwizzle::Bytes128);

uint64_t EncodedMap::getChecksum() const {
  auto words = std::bit_cast<std::array<uint64_t, tensorMapBytes / 8>>(*this);
  uint64_t sum = 0;
  for (uint64_t word : std::span(words).subspan(1))
    sum = std::rotl((sum ^ word) * 0x9E3779B97F4A7C15, 29);
  return sum;
}

static void checkMapAddress(Context &context, uint64_t address) {
  if (address % tensorMapAlignment == 0)
    return;
  Pointer place = resolve(context, address, StateSpace::Global);
  context.halt(Check::TensorMapAlignment, "a tensor map must be aligned to ",
               tensorMapAlignment, " bytes, but this one is at byte ",
               place.offset, " of '", place.buffer->name, "'");
}

void TensorMap::store(Context &context, uint64_t address) {
  checkMapAddress(context, address);
  check(context);
  EncodedMap encoded = {};
  encoded.base = base;
  encoded.lastDim = static_cast<uint8_t>(rank - 1);
  encoded.type = static_cast<uint8_t>(type);
  int width = std::min(static_cast<int>(swizzle), widestSwizzle);
  encoded.setSwizzle(width, static_cast<int>(swizzle) - width);
  encoded.fillsNaN = fillsNaN;
  encoded.mode = static_cast<uint8_t>(mode);
  for (int d = 0, stored = rank - 1; d < rank; ++d, --stored) {
    if (stored > 0)
      encoded.strides[stored - 1] = strides[d];
    encoded.extents[stored] = extents[d];
    encoded.box[stored] = static_cast<int16_t>(box[d]);
    encoded.lower[stored] = static_cast<int16_t>(lower[d]);
    encoded.upper[stored] = static_cast<int16_t>(upper[d]);
    // The driver ignores the step along a row.
    encoded.steps[stored] = stored > 0 ? static_cast<uint8_t>(steps[d]) : 1;
  }
  encoded.checksum = encoded.getChecksum();
  storeBytes(context, address, StateSpace::Generic,
             std::as_bytes(std::span(&encoded, 1)));
}

static View viewMap(Agent &agent, uint64_t address) {
  return viewAt(agent, resolve(agent, address, StateSpace::Global),
                ElementType::U8, tensorMapBytes);
}

TensorMap TensorMap::load(Agent &agent, uint64_t address) {
  checkMapAddress(agent, address);
  View bytes = viewMap(agent, address);
  if (!checkBounds(agent, bytes))
    throw Halt();
  EncodedMap encoded = {};
  gather(bytes, getMemory(agent, bytes),
         reinterpret_cast<std::byte *>(&encoded));
  int mode = encoded.swizzle & 0xF;
  int atomicity = mode == widestSwizzle ? encoded.swizzle >> 4 : 0;
  TensorMap map{.base = encoded.base,
                .rank = encoded.lastDim + 1,
                .type = static_cast<MapType>(encoded.type),
                .swizzle = static_cast<MapSwizzle>(mode + atomicity),
                .fillsNaN = encoded.fillsNaN != 0,
                .mode = static_cast<MapMode>(encoded.mode)};
  if (encoded.checksum != encoded.getChecksum() || map.base == 0 ||
      map.rank > maxMapRank || map.type > MapType::PaddedU6 ||
      map.swizzle > MapSwizzle::Atoms64 || map.mode > MapMode::Wide128)
    agent.halt(Check::TensorMapLayout, agent.id, " takes byte ", bytes.offset,
               " of '", bytes.buffer->name,
               "' for a tensor map, but none has been encoded there, or it "
               "has been changed since");
  if (mode != 0 && mode < widestSwizzle && encoded.swizzle >> 4 != 0)
    agent.halt(Check::TensorMapLayout,
               "a tensor map that swizzles fewer than 128 bytes must have an "
               "atomicity of 16 bytes");
  for (int d = 0, stored = map.rank - 1; d < map.rank; ++d, --stored) {
    if (stored > 0)
      map.strides[d] = encoded.strides[stored - 1];
    map.extents[d] = encoded.extents[stored];
    map.box[d] = encoded.box[stored];
    map.lower[d] = encoded.lower[stored];
    map.upper[d] = encoded.upper[stored];
    map.steps[d] = stored > 0 ? encoded.steps[stored] : 1;
  }
  if (encoded.steps[0] != 1)
    agent.halt(Check::BoxLimit,
               "a tensor map's element stride along a row must be 1, found ",
               int{encoded.steps[0]});
  map.check(agent);
  return map;
}

void TensorMap::noteRead(Agent &agent, uint64_t address, const Stamp &end,
                         bool isEcho) {
  View bytes = viewMap(agent, address);
  if (!prepareMapRead(agent, address) &&
      (bytes.buffer->space != Space::Global ||
       Allocation::of(*bytes.buffer).home != Home::Parameters))
    agent.report(Check::UncachedTensorMap, agent.id,
                 " takes a tensor map from '", bytes.buffer->name,
                 "', which its block has not acquired with "
                 "fence.proxy.tensormap::generic.acquire");
  noteView(agent, bytes,
           {.engine = Engine::TensorMap, .completion = end, .isEcho = isEcho},
           Effect::Read);
}

/// PTX numbers the types in another order than the driver.
static MapType decodeMapType(uint64_t number) {
  using enum MapType;
  static constexpr std::array fromEight = {F32Ftz, F64, BF16};
  return number >= 8 && number < 8 + fromEight.size()
             ? fromEight[number - 8]
             : static_cast<MapType>(number);
}

static void setField(EncodedMap &map, MapField field, uint64_t dim,
                     uint64_t value) {
  // Too large a value stays so, and is reported when a copy takes the map.
  auto byte = static_cast<uint8_t>(std::min<uint64_t>(value, UINT8_MAX));
  switch (field) {
  case MapField::Address:
    map.base = value;
    return;
  case MapField::Rank:
    map.lastDim = byte;
    return;
  case MapField::Box:
    map.box[dim] = static_cast<int16_t>(std::min<uint64_t>(value, INT16_MAX));
    return;
  case MapField::Extent:
    map.extents[dim] = static_cast<int64_t>(value);
    return;
  case MapField::Stride:
    map.strides[dim] = static_cast<int64_t>(value);
    return;
  case MapField::Step:
    map.steps[dim] = byte;
    return;
  case MapField::Type:
    map.type = static_cast<uint8_t>(decodeMapType(byte));
    return;
  case MapField::Interleave:
    return;
  case MapField::Swizzle:
    return map.setSwizzle(value, map.swizzle >> 4);
  case MapField::Atomicity:
    return map.setSwizzle(map.swizzle & 0xF, std::min<uint64_t>(value, 0xF));
  case MapField::Fill:
    map.fillsNaN = byte;
  }
}

void mgpu::rt::replaceInMap(Agent &agent, uint64_t address, StateSpace space,
                            MapField field, uint64_t dim, uint64_t value) {
  uint64_t dims = maxMapRank - (field == MapField::Stride ? 1 : 0);
  if (dim >= dims)
    agent.halt(Check::TensorMapLimit,
               "a tensor map has this field for "
               "dimensions 0 to ",
               dims - 1, ", found ", dim);
  if ((field == MapField::Interleave && value != 0) ||
      (field == MapField::Swizzle && value > widestSwizzle))
    agent.halt(Check::NotModelled, "a tensor map that is interleaved, or "
                                   "swizzles 96 bytes, is not modelled");
  if (resolve(agent, address, space).peer != noPeer)
    agent.halt(Check::Bounds, agent.id,
               " edits a tensor map in another block's shared memory");
  EncodedMap map = {};
  std::span bytes = std::as_writable_bytes(std::span(&map, 1));
  loadBytes(agent, address, space, bytes, tensorMapAlignment);
  // What was no map does not become one.
  uint64_t damage = map.checksum ^ map.getChecksum();
  if (damage == 0 && static_cast<MapMode>(map.mode) != MapMode::Tiled)
    agent.report(Check::NotModelled,
                 "tensormap.replace.tile on an im2col map is not modelled: PTX "
                 "defines it for tiled maps only");
  setField(map, field, dim, value);
  map.checksum = map.getChecksum() ^ damage;
  storeBytes(agent, address, space, bytes, tensorMapAlignment);
}
