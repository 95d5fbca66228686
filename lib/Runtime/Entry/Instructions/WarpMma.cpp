//===- WarpMma.cpp - The synchronous products of one warp -----------------===//

#include "Entry/Instructions/WarpMma.h"

#include "Numerics/Items.h"
#include "Units/OpLimits.h"
#include "Units/TensorCores/Products.h"

using namespace mgpu::rt;

namespace {
/// A and B may be either operand type, and C and D either accumulator type.
struct WarpTyping {
  std::array<std::string_view, 2> operands, accumulators;
};
} // namespace

static bool hasWarpTyping(const WarpProduct &product) {
  if (product.kind != WarpProduct::Plain) {
    auto fits = [&](const MmaType &type) {
      const ElementInfo &info = getInfo(type.element);
      return info.kind == NumberKind::Float && info.bits <= type.bits &&
             type.bits <= 8;
    };
    return fits(product.a) && fits(product.b) && product.c.is(product.d.name) &&
           (product.d.is("f32") ||
            (product.d.is("f16") && product.kind == WarpProduct::F8F6F4));
  }
  static constexpr std::array<WarpTyping, 8> typings = {{
      {{"f16"}, {"f16", "f32"}},
      {{"bf16"}, {"f32"}},
      {{"tf32"}, {"f32"}},
      {{"f64"}, {"f64"}},
      {{"e4m3", "e5m2"}, {"f16", "f32"}},
      {{"s8", "u8"}, {"s32"}},
      {{"s4", "u4"}, {"s32"}},
      {{"b1"}, {"s32"}},
  }};
  return std::ranges::any_of(typings, [&](const WarpTyping &typing) {
    auto has = [](const auto &names, const MmaType &type) {
      return std::ranges::count(names, type.name) > 0;
    };
    return has(typing.operands, product.a) && has(typing.operands, product.b) &&
           has(typing.accumulators, product.c) &&
           has(typing.accumulators, product.d);
  });
}

WarpProduct::WarpProduct(Form &form, MmaFamily family) : family(family) {
  takeSyncAligned(form);
  std::tie(m, n, k) = std::tuple_cat(form.require(form.takeShape(), "a shape"));
  d = form.require(takeMmaType(form), "types");
  a = form.require(takeMmaType(form), "types");
  if (std::optional<MmaType> third = takeMmaType(form)) {
    b = *third;
    c = form.require(takeMmaType(form), "four types");
  } else {
    // A wmma on f16 names only its accumulators' types.
    c = a;
    a = b = getMmaType("f16");
  }
  if (family == MmaFamily::Mma)
    kind = static_cast<Kind>(form.takeOneOf({"kind::f8f6f4", "kind::mxf8f6f4",
                                             "kind::mxf4", "kind::mxf4nvf4"})
                                 .value_or(Plain));
  if (kind == MxF4 || kind == MxF4NvF4)
    a.bits = b.bits = 4;
  if (!hasWarpTyping(*this))
    form.refuse("it has no such types");
  saturates = d.is("s32") && form.take("satfinite");
  if (d.is("f64"))
    rounding = takeRounding(form).value_or(Rounding::Nearest);
  if (a.is("b1")) {
    isXor = form.require(form.takeOneOf({"and", "xor"}), ".and or .xor");
    form.take("popc");
  }
}

static void multiplyDoubles(const WarpProduct &product, const std::byte *left,
                            const std::byte *right, std::byte *sums) {
  const ElementInfo &info = getInfo(ElementType::F64);
  auto get = [&](const std::byte *items, int64_t index) {
    return std::bit_cast<double>(readItem(info, items, index));
  };
  for (int64_t row = 0; row < product.m; ++row)
    for (int64_t column = 0; column < product.n; ++column) {
      int64_t index = (row * product.n) + column;
      double sum = get(sums, index);
      for (int64_t i = 0; i < product.k; ++i)
        sum = fuseDoubles(get(left, (row * product.k) + i),
                          get(right, (column * product.k) + i), sum,
                          product.rounding);
      writeItem(info, sums, index, std::bit_cast<uint64_t>(sum));
    }
}

static Pool::Lease convertSums(Pool &pool, const std::byte *items,
                               int64_t count, ElementType from,
                               ElementType to) {
  Pool::Lease result = pool.lease(count * getInfo(to).itemBytes());
  if (from == to)
    std::copy_n(items, count * getInfo(to).itemBytes(), result.data());
  else
    for (int64_t i = 0; i < count; ++i)
      writeItem(
          getInfo(to), result.data(), i,
          encodeFloat(to, decode(from, readItem(getInfo(from), items, i))));
  return result;
}

/// Bits differ where one is set and the other is not, either way round.
static void countDifferences(Agent &warp, const Mma &mma, Pool::Lease &left,
                             Pool::Lease &right) {
  auto flip = [&](Pool::Lease &bits, int64_t rows) {
    for (std::byte &bit : std::span(bits.data(), rows * mma.k))
      bit ^= std::byte{1};
  };
  flip(left, mma.m);
  runMma(warp, MmaFamily::Mma, mma);
  flip(left, mma.m);
  flip(right, mma.n);
  runMma(warp, MmaFamily::Mma, mma);
}

/// Returns the elements with a byte for each, in its low bits. It is empty if
/// they lie so already. A byte holds six bits at its bottom, and four in its
/// middle.
static Pool::Lease spreadOperand(Pool &pool, const MmaType &type,
                                 const std::byte *items, int64_t count) {
  if (type.bits < 8)
    return spreadBits(pool, items, count, type.bits);
  int bits = getInfo(type.element).bits;
  if (bits >= 8)
    return {};
  Pool::Lease bare = pool.lease(count);
  std::transform(items, items + count, bare.data(), [bits](std::byte item) {
    return item >> (6 - bits) & static_cast<std::byte>(lowBits(bits));
  });
  return bare;
}

Pool::Lease WarpProduct::run(Agent &warp, const std::byte *left,
                             const std::byte *right, const std::byte *addend,
                             const std::byte *metadata,
                             const BlockScales *scales) const {
  Pool &pool = warp.worker.pool;
  chargeProduct(warp, m, n, k);
  int64_t count = int64_t{m} * n;
  ElementType wider = c.bits > d.bits ? c.element : d.element;
  Pool::Lease sums = convertSums(pool, addend, count, c.element, wider);
  if (a.is("f64")) {
    multiplyDoubles(*this, left, right, sums.data());
    return sums;
  }
  Pool::Lease leftItems =
      spreadOperand(pool, a, left, int64_t{m} * (metadata ? k / 2 : k));
  Pool::Lease rightItems = spreadOperand(pool, b, right, int64_t{n} * k);
  left = leftItems.data() ? leftItems.data() : left;
  right = rightItems.data() ? rightItems.data() : right;
  Mma mma{.m = m,
          .n = n,
          .k = k,
          .a = {.type = a.element,
                .items = left,
                .transposed = false,
                .metadata = metadata,
                .chunk = a.getChunk()},
          .b = {b.element, right, true},
          .resultType = wider,
          .result = sums.data(),
          .resultStride = n,
          .instructionK = k,
          .accumulate = true,
          .saturate = saturates};
  if (scales) {
    mma.a.scales = scales->ofA.data();
    mma.b.scales = scales->ofB.data();
    mma.a.scaleRun = mma.b.scaleRun = k / scales->count;
  }
  if (isXor)
    countDifferences(warp, mma, leftItems, rightItems);
  else
    runMma(warp, family, mma);
  if (c.element != d.element)
    noteUnknownBits(warp, "an MMA whose C and D differ in type");
  if (wider != d.element)
    return convertSums(pool, sums.data(), count, wider, d.element);
  return sums;
}

/// `k` counts the elements that a row of A stores.
static bool hasMmaShape(const WarpProduct &product, int k) {
  const MmaType &type = product.a;
  if (product.n != 8 || k > 256)
    return false;
  if (type.is("f64"))
    return k == 4 ? product.m == 8 || product.m == 16
                  : product.m == 16 && (k == 8 || k == 16);
  int bits = k * type.bits;
  return product.m == 16 ? bits == 128 || bits == 256
                         : product.m == 8 && bits == 128 && product.d.is("s32");
}

namespace {
/// What the modifiers of a block-scaled mma say of its scales.
struct ScaleFormat {
  ScaleFormat(Form &form, WarpProduct::Kind kind);

  /// Takes a register, a byte and a lane in each four for A, from the input
  /// `first` on, and then the same for B.
  BlockScales gather(Agent &warp, const Meeting &lanes, int first) const;

  static constexpr int inputs = 6;
  int count;
  bool isE4M3;
};
} // namespace

ScaleFormat::ScaleFormat(Form &form, WarpProduct::Kind kind) {
  form.require(form.takeOneOf({"block_scale"}), ".block_scale");
  isE4M3 = form.require(form.takeOneOf({"ue8m0", "ue4m3"}), "a type of scale");
  std::optional<int> given = form.takeNumber("scale_vec::", "X");
  bool isFree = kind == WarpProduct::MxF4NvF4;
  int usual = kind == WarpProduct::MxF8F6F4 ? 1 : 2;
  count = isFree ? form.require(given, "a .scale_vec") : given.value_or(usual);
  if ((!isFree || count != 4) && (count != usual || isE4M3))
    form.refuse("its kind has no such scales");
}

BlockScales ScaleFormat::gather(Agent &warp, const Meeting &lanes,
                                int first) const {
  BlockScales scales{count};
  for (bool isA : {true, false}) {
    int input = first + (isA ? 0 : inputs / 2);
    auto byte = static_cast<uint16_t>(lanes.getUniform(warp, input + 1));
    auto giver = static_cast<uint16_t>(lanes.getUniform(warp, input + 2));
    checkScaleSelectors(warp, isA, count, byte, giver);
    // Rows r and r + 8 of A come from a pair of lanes.
    for (int row = 0; row < (isA ? 16 : 8); ++row) {
      int lane = (row % 8 * 4) + (isA ? (2 * giver) + (row / 8) : giver);
      uint64_t bits = lanes.getOperands(lane).in[input] >> (8 * byte);
      for (int i = 0; i < count; ++i, bits >>= 8) {
        if (isE4M3 && (bits & 0x80))
          warp.report(Check::NotModelled,
                      "a negative scale is not modelled: ue4m3 has no sign");
        (isA ? scales.ofA : scales.ofB)[(row * count) + i] = static_cast<float>(
            decode(isE4M3 ? ElementType::F8E4M3FN : ElementType::F8E8M0FNU,
                   bits & 0xFF));
      }
    }
  }
  return scales;
}

static Action decodeMma(Form &form) {
  bool isOrdered = form.take("sp::ordered_metadata");
  bool isSparse = isOrdered || form.take("sp");
  // PTX gives 8-bit floats only the ordered values, with either modifier.
  isOrdered |= form.opcode.has("e4m3") || form.opcode.has("e5m2");
  WarpProduct product(form, MmaFamily::Mma);
  if (!isSparse && product.a.is("f16") &&
      std::array{product.m, product.n, product.k} == std::array{8, 8, 4})
    return decodeQuadMma(form, product);
  int storedK = isSparse ? product.k / 2 : product.k;
  std::optional<ScaleFormat> scaling;
  if (product.kind != WarpProduct::Plain && product.kind != WarpProduct::F8F6F4)
    scaling.emplace(form, product.kind);
  if (!hasMmaShape(product, storedK) ||
      (scaling && storedK * product.a.bits != 256) ||
      (isSparse && (product.m != 16 || product.k % 2 != 0 ||
                    product.a.is("f64") || product.a.is("b1"))))
    form.refuse("its shape does not fit its types");
  if (form.takeOneOf({"row", "col"}) != 0 || !form.take("col"))
    form.refuse("it needs .row.col");
  auto a = Fragment::ofOperand(product.m, storedK, product.a);
  auto b = Fragment::ofOperand(product.n, product.k, product.b);
  auto c = Fragment::ofAccumulator(product.m, product.n, product.c);
  auto d = Fragment::ofAccumulator(product.m, product.n, product.d);
  form.expect(a.registers + b.registers + c.registers + (isSparse ? 2 : 0) +
                  (scaling ? ScaleFormat::inputs : 0),
              d.registers);

  return inWarp([=](Agent &warp, const Meeting &lanes) {
    int next = 0;
    auto gather = [&](const Fragment &fragment) {
      Pool::Lease matrix = warp.worker.pool.lease(fragment.getBytes());
      fragment.gather(lanes, next, matrix.data());
      next += fragment.registers;
      return matrix;
    };
    Pool::Lease left = gather(a);
    Pool::Lease right = gather(b);
    Pool::Lease addend = gather(c);
    Nibbles metadata;
    if (isSparse)
      metadata =
          gatherMetadata(warp, lanes, next, product.a, product.k, isOrdered);
    std::optional<BlockScales> scales;
    if (scaling)
      scales = scaling->gather(warp, lanes, next + (isSparse ? 2 : 0));
    Pool::Lease sums = product.run(
        warp, left.data(), right.data(), addend.data(),
        isSparse ? metadata.data() : nullptr, scales ? &*scales : nullptr);
    d.scatter(lanes, 0, sums.data());
  });
}

void mgpu::rt::addWarpMma(Decoders &instructions) {
  instructions[Op::Mma] = decodeMma;
}
