//===- WarpMma.cpp - The synchronous products of one warp -----------------===//

#include "Entry/Instructions/WarpMma.h"

#include "Numerics/Items.h"
#include "Units/OpLimits.h"
#include "Units/TensorCores/Products.h"

#include <cmath>

using namespace mgpu::rt;

namespace {
/// A and B may be either operand type, and C and D either accumulator type.
struct WarpTyping {
  std::array<std::string_view, 2> operands, accumulators;
};
} // namespace

static bool hasWarpTyping(const WarpProduct &product) {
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
  if (!hasWarpTyping(*this))
    form.refuse("it has no such types");
  saturates = d.is("s32") && form.take("satfinite");
  if (d.is("f64"))
    form.take("rn");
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
        sum = std::fma(get(left, (row * product.k) + i),
                       get(right, (column * product.k) + i), sum);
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

Pool::Lease WarpProduct::run(Agent &warp, const std::byte *left,
                             const std::byte *right, const std::byte *addend,
                             const std::byte *metadata) const {
  Pool &pool = warp.worker.pool;
  chargeProduct(warp, m, n, k);
  int64_t count = int64_t{m} * n;
  ElementType wider = c.bits > d.bits ? c.element : d.element;
  Pool::Lease sums = convertSums(pool, addend, count, c.element, wider);
  if (a.is("f64")) {
    multiplyDoubles(*this, left, right, sums.data());
    return sums;
  }
  Pool::Lease leftItems, rightItems;
  if (a.bits < 8) {
    leftItems =
        spreadBits(pool, left, int64_t{m} * (metadata ? k / 2 : k), a.bits);
    rightItems = spreadBits(pool, right, int64_t{n} * k, b.bits);
    left = leftItems.data();
    right = rightItems.data();
  }
  Mma mma{.m = m,
          .n = n,
          .k = k,
          .a = {.type = a.element,
                .items = left,
                .transposed = false,
                .metadata = metadata,
                .chunk = getChunk()},
          .b = {b.element, right, true},
          .resultType = wider,
          .result = sums.data(),
          .resultStride = n,
          .instructionK = k,
          .accumulate = true,
          .saturate = saturates};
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

/// A row has at most 16 nibbles.
using Nibbles = std::array<std::byte, size_t{16} * 16>;

/// Reads the input `index` of the lanes that the selector after it picks. Each
/// four lanes describe two rows, and each of them gives eight nibbles.
static Nibbles gatherMetadata(Agent &warp, const Meeting &lanes, int index,
                              const WarpProduct &product, bool isOrdered) {
  int perRow = product.k / product.getChunk();
  int givers = perRow / 4;
  uint64_t selector = lanes.getUniform(warp, index + 1);
  checkSparsitySelector(warp, selector, perRow);
  // A register is split between the two rows, unless the elements are narrow.
  int run = product.a.bits >= 16 ? 4 : 8;
  Nibbles nibbles;
  for (int row = 0; row < product.m; ++row)
    for (int chunk = 0; chunk < perRow; ++chunk) {
      int position = ((((chunk / run) * 2) + (row / 8)) * run) + (chunk % run);
      uint64_t lane =
          (int64_t{row} % 8 * 4) + (selector * givers) + (position / 8);
      uint64_t nibble =
          lanes.getOperands(lane).in[index] >> (position % 8 * 4) & 15;
      uint64_t first = nibble % 4, second = nibble / 4;
      if (product.getChunk() == 2
              ? nibble != 4 && nibble != 14
              : first == second || (isOrdered && first > second))
        warp.report(Check::BadMetadata, "lane ", lane, " of ", warp.id,
                    " gives the metadata ", nibble, " for chunk ", chunk,
                    " of row ", row, ", which this instruction does not take");
      nibbles[(row * perRow) + chunk] = static_cast<std::byte>(nibble);
    }
  return nibbles;
}

static Action decodeMma(Form &form) {
  bool isOrdered = form.take("sp::ordered_metadata");
  bool isSparse = isOrdered || form.take("sp");
  // PTX gives 8-bit floats only the ordered values, with either modifier.
  isOrdered |= form.opcode.has("e4m3") || form.opcode.has("e5m2");
  WarpProduct product(form, MmaFamily::Mma);
  int storedK = isSparse ? product.k / 2 : product.k;
  if (!hasMmaShape(product, storedK) ||
      (isSparse && (product.m != 16 || product.k % 2 != 0 ||
                    product.a.is("f64") || product.a.is("b1"))))
    form.refuse("its shape does not fit its types");
  if (form.takeOneOf({"row", "col"}) != 0 || !form.take("col"))
    form.refuse("it needs .row.col");
  auto a = Fragment::ofOperand(product.m, storedK, product.a);
  auto b = Fragment::ofOperand(product.n, product.k, product.b);
  auto c = Fragment::ofAccumulator(product.m, product.n, product.c);
  auto d = Fragment::ofAccumulator(product.m, product.n, product.d);
  form.expect(a.registers + b.registers + c.registers + (isSparse ? 2 : 0),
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
      metadata = gatherMetadata(warp, lanes, next, product, isOrdered);
    Pool::Lease sums =
        product.run(warp, left.data(), right.data(), addend.data(),
                    isSparse ? metadata.data() : nullptr);
    d.scatter(lanes, 0, sums.data());
  });
}

void mgpu::rt::addWarpMma(Decoders &instructions) {
  instructions[Op::Mma] = decodeMma;
}
