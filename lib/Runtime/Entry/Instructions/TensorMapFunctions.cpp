//===- TensorMapFunctions.cpp - The host functions that encode maps -------===//

#include "Entry/Instructions/Form.h"
#include "Entry/Instructions/TensorMap.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

/// Reads a C array. `Item` is the type that it has there.
template <typename Item>
static void loadArray(Context &context, uint64_t address, int count,
                      int64_t *to) {
  std::array<Item, maxMapRank> items = {};
  if (count > 0)
    loadBytes(context, address, StateSpace::Generic,
              std::as_writable_bytes(std::span(items).first(count)));
  std::copy_n(items.begin(), count, to);
}

/// The driver lists the innermost dimension first.
template <typename Item>
static void loadReversed(Context &context, uint64_t address, int count,
                         int64_t *to) {
  loadArray<Item>(context, address, count, to);
  std::reverse(to, to + count);
}

static uint32_t getEnumerator(Context &context, uint64_t input, uint32_t last,
                              const char *what) {
  auto value = static_cast<uint32_t>(input);
  if (value > last)
    context.halt(Check::TensorMapLimit, "a tensor map's ", what, " is 0 to ",
                 last, ", found ", value);
  return value;
}

static MapType getDriverType(Context &context, uint64_t input) {
  return static_cast<MapType>(getEnumerator(
      context, input, static_cast<uint32_t>(MapType::PaddedU6), "data type"));
}

static TensorMap startMap(Context &context, uint64_t rank) {
  if (context.agent)
    context.halt(Check::NotModelled, "only host code can encode a tensor map");
  // Any larger one could overflow, and is as wrong.
  if (!MapLimits::checkRank(
          context, static_cast<int32_t>(std::min<uint64_t>(rank, INT32_MAX))))
    throw Halt();
  return {.rank = static_cast<int>(rank)};
}

/// `in` has the driver's last three arguments.
static void setModes(Context &context, TensorMap &map, uint64_t interleave,
                     Inputs in) {
  if (getEnumerator(context, interleave, 2, "interleave") != 0)
    context.halt(Check::NotModelled,
                 "an interleaved tensor map is not modelled");
  map.swizzle = static_cast<MapSwizzle>(getEnumerator(
      context, in[0], static_cast<uint32_t>(MapSwizzle::Atoms64), "swizzle"));
  getEnumerator(context, in[1], 3, "L2 promotion");
  map.fillsNaN = getEnumerator(context, in[2], 1, "fill mode") != 0;
}

/// Takes the arguments that all of the driver's functions start with.
static TensorMap startDriverMap(Context &context, Inputs in) {
  TensorMap map = startMap(context, static_cast<uint32_t>(in[2]));
  map.type = getDriverType(context, in[1]);
  map.base = in[3];
  loadReversed<int64_t>(context, in[4], map.rank, map.extents.data());
  loadReversed<int64_t>(context, in[5], map.rank - 1, map.strides.data());
  return map;
}

static void encodeTiled(Context &context, Operands operands) {
  Inputs in = operands.in;
  TensorMap map = startDriverMap(context, in);
  loadReversed<uint32_t>(context, in[6], map.rank, map.box.data());
  loadReversed<uint32_t>(context, in[7], map.rank, map.steps.data());
  setModes(context, map, in[8], in + 9);
  map.store(context, in[0]);
}

static void encodeIm2col(Context &context, Operands operands) {
  Inputs in = operands.in;
  TensorMap map = startDriverMap(context, in);
  map.mode = MapMode::Im2col;
  loadReversed<int32_t>(context, in[6], map.rank - 2, &map.lower[1]);
  loadReversed<int32_t>(context, in[7], map.rank - 2, &map.upper[1]);
  map.box[map.rank - 1] = static_cast<uint32_t>(in[8]);
  map.box[0] = static_cast<uint32_t>(in[9]);
  loadReversed<uint32_t>(context, in[10], map.rank, map.steps.data());
  setModes(context, map, in[11], in + 12);
  map.store(context, in[0]);
}

static void encodeIm2colWide(Context &context, Operands operands) {
  constexpr int64_t fixedPixels = 128;
  requireFeature(context, &Target::isBlackwell, "a wide im2col map");
  Inputs in = operands.in;
  TensorMap map = startDriverMap(context, in);
  bool isFixed = getEnumerator(context, in[12], 1, "wide mode") != 0;
  map.mode = isFixed ? MapMode::Wide128 : MapMode::Wide;
  int width = std::max(map.rank - 2, 0);
  map.lower[width] = static_cast<int32_t>(in[6]);
  map.upper[width] = static_cast<int32_t>(in[7]);
  map.box[map.rank - 1] = static_cast<uint32_t>(in[8]);
  map.box[0] = isFixed ? fixedPixels : static_cast<uint32_t>(in[9]);
  loadReversed<uint32_t>(context, in[10], map.rank, map.steps.data());
  setModes(context, map, in[11], in + 13);
  map.store(context, in[0]);
}

/// Turns strides in elements of `bits` into strides in bytes.
static void scaleStrides(Context &context, TensorMap &map, int bits) {
  int last = map.rank - 1;
  if (map.strides[last] != 1)
    context.halt(Check::TensorMapLayout,
                 "a tensor map's last dimension must have stride 1, found ",
                 map.strides[last]);
  const BufferName &name =
      resolveAny(context, map.base, StateSpace::Global).buffer->name;
  for (int d = 0; d < last; ++d) {
    if (!MapLimits(context, name, bits).checkStride(d, map.strides[d]))
      throw Halt();
    map.strides[d] = map.strides[d] * bits / 8;
  }
}

/// MLIR's runner takes the descriptor of a memref, and returns a new map.
static void encodeMemref(Context &context, Operands operands) {
  Inputs in = operands.in;
  TensorMap map = startMap(context, in[0]);
  map.type = getDriverType(context, in[2]);
  setModes(context, map, in[3], in + 4);
  // The words are two pointers, the offset, the sizes and the strides. The
  // runner does not add the offset.
  auto getWord = [&](int index) { return in[1] + (index * sizeof(int64_t)); };
  int64_t base = 0;
  loadArray<int64_t>(context, getWord(1), 1, &base);
  map.base = base;
  loadArray<int64_t>(context, getWord(3), map.rank, map.extents.data());
  loadArray<int64_t>(context, getWord(3 + map.rank), map.rank,
                     map.strides.data());
  loadArray<int64_t>(context, in[7], map.rank, map.box.data());
  scaleStrides(context, map, map.getBits());
  uint64_t address = allocateBytes(context, "tensor map", tensorMapBytes);
  map.store(context, address);
  operands.out[0] = address;
}

/// Takes the arguments that both of Mosaic's functions start with. Returns the
/// map, and how many elements of the tensor make one of the map.
static std::pair<TensorMap, int> startMosaicMap(Context &context, Inputs in) {
  using enum MapType;
  static constexpr std::array<std::pair<MapType, int>, 11> types = {{
      {U8, 2},
      {U8, 1},
      {U16, 1},
      {U32, 1},
      {U64, 1},
      {F16, 1},
      {F32, 1},
      {BF16, 1},
      {U8, 4},
      {I32, 1},
      {I64, 1},
  }};
  TensorMap map = startMap(context, in[3]);
  auto [type, packing] =
      types[getEnumerator(context, in[2], types.size() - 1, "element type")];
  map.type = type;
  map.base = in[1];
  loadArray<int64_t>(context, in[4], map.rank, map.extents.data());
  loadArray<int64_t>(context, in[5], map.rank, map.strides.data());
  scaleStrides(context, map, map.getBits() / packing);
  if (!std::has_single_bit(in[6]) || in[6] < 16 || in[6] > 128)
    context.halt(Check::TensorMapLimit,
                 "a swizzle has 16, 32, 64 or 128 bytes, found ", in[6]);
  map.swizzle = static_cast<MapSwizzle>(std::countr_zero(in[6] / 16));
  return {map, packing};
}

static void finishMosaicMap(Context &context, TensorMap &map, int packing,
                            uint64_t address) {
  for (Indices *sizes : {&map.extents, &map.box}) {
    int64_t &length = (*sizes)[map.rank - 1];
    if (length % packing != 0)
      context.halt(Check::TensorMapLayout,
                   "a tensor map needs rows of whole bytes, found ", length,
                   " elements of ", 8 / packing, " bits");
    length /= packing;
  }
  map.store(context, address);
}

static void encodeMosaicTiled(Context &context, Operands operands) {
  auto [map, packing] = startMosaicMap(context, operands.in);
  loadArray<int64_t>(context, operands.in[7], map.rank, map.box.data());
  finishMosaicMap(context, map, packing, operands.in[0]);
}

static void encodeMosaicIm2col(Context &context, Operands operands) {
  Inputs in = operands.in;
  auto [map, packing] = startMosaicMap(context, in);
  map.mode = MapMode::Im2col;
  loadArray<int32_t>(context, in[7], map.rank - 2, &map.lower[1]);
  loadArray<int32_t>(context, in[8], map.rank - 2, &map.upper[1]);
  map.box[map.rank - 1] = static_cast<int64_t>(in[9]);
  map.box[0] = static_cast<int64_t>(in[10]);
  loadArray<int32_t>(context, in[11], map.rank - 2, &map.steps[1]);
  finishMosaicMap(context, map, packing, in[0]);
}

void mgpu::rt::addTensorMapFunctions(FunctionDecoders &functions) {
  using Encode = void (*)(Context &, Operands);
  auto add = [&](const char *name, Encode encode, int inputs, int outputs) {
    functions[name] = [=](Form &form) -> Action {
      form.expect(inputs, outputs);
      return encode;
    };
  };
  add("mgpuTensorMapEncodeTiledMemref", encodeMemref, 8, 1);
  add("mosaic_gpu_init_tma_desc", encodeMosaicTiled, 8, 0);
  add("mosaic_gpu_init_tma_im2col_desc", encodeMosaicIm2col, 12, 0);

  // What the driver would refuse stops the run, so the status is always
  // success.
  auto addDriver = [&](const char *name, Encode encode, int inputs) {
    functions[name] = [=](Form &form) -> Action {
      form.expect(inputs, 1);
      return [encode](Context &context, Operands operands) {
        encode(context, operands);
        operands.out[0] = 0;
      };
    };
  };
  addDriver("cuTensorMapEncodeTiled", encodeTiled, 12);
  addDriver("cuTensorMapEncodeIm2col", encodeIm2col, 15);
  addDriver("cuTensorMapEncodeIm2colWide", encodeIm2colWide, 16);
}
