//===- Simd.cpp - Kernels chosen by the CPU's features --------------------===//
//
// Highway compiles this file once for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "Numerics/Simd.h"

#include "Numerics/Items.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Numerics/Simd.cpp"
#include "hwy/foreach_target.h"

#include "hwy/cache_control.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace mgpu::rt::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, gemmColumnUnit>;
constexpr int64_t lanes = hn::MaxLanes(Floats());

/// Six rows of this many vectors fill the register file, with room left for
/// one row of B and one element of A.
constexpr int64_t panelVectors = lanes == 16 ? 4 : 2;

/// Computes a block of C that stays in registers for the whole of K.
template <int64_t Rows, int64_t Vectors>
static void multiplyBlock(const Gemm &gemm, int64_t row, int64_t column) {
  const Floats d;
  const float *a = gemm.a + (row * gemm.aStride);
  const float *b = gemm.b + column;
  float *c = gemm.c + (row * gemm.cStride) + column;
  hn::Vec<Floats> sums[Rows][Vectors];
#pragma GCC unroll 8
  for (int64_t i = 0; i < Rows; ++i)
#pragma GCC unroll 8
    for (int64_t j = 0; j < Vectors; ++j) {
      sums[i][j] = hn::Zero(d);
      hwy::Prefetch(c + (i * gemm.cStride) + (j * lanes));
    }
  for (int64_t k = 0; k < gemm.k; ++k, b += gemm.bStride) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < Rows; ++i) {
      auto left = hn::Set(d, a[(i * gemm.aStride) + k]);
#pragma GCC unroll 8
      for (int64_t j = 0; j < Vectors; ++j)
        sums[i][j] =
            hn::MulAdd(left, hn::LoadU(d, b + (j * lanes)), sums[i][j]);
    }
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < Rows; ++i)
#pragma GCC unroll 8
    for (int64_t j = 0; j < Vectors; ++j) {
      // Adding C last keeps a large accumulator from rounding each product.
      float *out = c + (i * gemm.cStride) + (j * lanes);
      if (gemm.accumulate)
        sums[i][j] = hn::Add(sums[i][j], hn::LoadU(d, out));
      hn::StoreU(sums[i][j], d, out);
    }
}

template <int64_t Vectors>
static void multiplyPanel(const Gemm gemm, int64_t column) {
  int64_t row = 0;
  for (; row + 6 <= gemm.m; row += 6)
    multiplyBlock<6, Vectors>(gemm, row, column);
  for (; row + 4 <= gemm.m; row += 4)
    multiplyBlock<4, Vectors>(gemm, row, column);
  for (; row < gemm.m; ++row)
    multiplyBlock<1, Vectors>(gemm, row, column);
}

static void multiplyAll(const Gemm &gemm) {
  int64_t column = 0;
  for (; column + (panelVectors * lanes) <= gemm.n;
       column += panelVectors * lanes)
    multiplyPanel<panelVectors>(gemm, column);
  for (; column < gemm.n; column += lanes)
    multiplyPanel<1>(gemm, column);
}

/// Converts whole vectors, and returns how many items that was.
template <typename Item>
static int64_t promote(const std::byte *items, float *values, int64_t count) {
  const Floats d;
  const hn::Rebind<Item, Floats> narrow;
  const auto *source = reinterpret_cast<const Item *>(items);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(hn::PromoteTo(d, hn::LoadU(narrow, source + i)), d, values + i);
  return i;
}

/// The loops are simple enough for the compiler to vectorise.
static void decodeAll(ElementType type, const std::byte *items, float *values,
                      int64_t count) {
  auto each = [&]<typename Item>(Item, auto convert) {
    const auto *source = reinterpret_cast<const Item *>(items);
    for (int64_t i = 0; i < count; ++i)
      values[i] = convert(source[i]);
  };
  auto fromInteger = [](int item) { return static_cast<float>(item); };
  const ElementInfo &info = getInfo(type);
  int64_t done = 0;
  switch (type) {
  case ElementType::F32:
    each(uint32_t{},
         [](uint32_t item) { return std::bit_cast<float>(item & ~0x1FFFU); });
    return;
  case ElementType::BF16:
    each(uint16_t{},
         [](uint32_t item) { return std::bit_cast<float>(item << 16); });
    return;
  case ElementType::I8:
    each(int8_t{}, fromInteger);
    return;
  case ElementType::U8:
    each(uint8_t{}, fromInteger);
    return;
  case ElementType::F16:
    // Highway's portable conversion turns infinities and NaNs into numbers.
    if (HWY_TARGET <= HWY_AVX2)
      done = promote<hwy::float16_t>(items, values, count);
    break;
  default:
    if (info.itemBytes() == 1 && count > 256) {
      std::array<float, 256> table{};
      for (size_t bits = 0; bits < table.size(); ++bits)
        table[bits] = static_cast<float>(decode(type, bits));
      each(uint8_t{}, [&](uint8_t item) { return table[item]; });
      return;
    }
  }
  for (int64_t i = done; i < count; ++i)
    values[i] = static_cast<float>(decode(type, readItem(info, items, i)));
}

#if HWY_TARGET != HWY_SCALAR
/// Fills each 16 bytes of a vector from a place `stride` after the last.
template <typename Tag>
static HWY_INLINE hn::Vec<Tag> loadQuads(Tag d, const float *first,
                                         int64_t stride) {
  constexpr int64_t quads = hn::MaxLanes(Tag()) / 4;
  if constexpr (quads == 1) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, loadQuads(half, first + (quads / 2 * stride), stride),
                       loadQuads(half, first, stride));
  }
}

/// Transposes four columns of `lanes` rows, as 4x4 matrices side by side.
static HWY_INLINE void transposeStrip(const float *source, int64_t stride,
                                      float *target, int64_t targetStride) {
  const Floats d;
  auto load = [&](int64_t row) HWY_ATTR {
    return loadQuads(d, source + (row * stride), 4 * stride);
  };
  auto row0 = load(0), row1 = load(1), row2 = load(2), row3 = load(3);
  auto store = [&](hn::Vec<Floats> even, hn::Vec<Floats> odd,
                   float *first) HWY_ATTR {
    hn::StoreU(hn::InterleaveLower(d, even, odd), d, first);
    hn::StoreU(hn::InterleaveUpper(d, even, odd), d, first + targetStride);
  };
  store(hn::InterleaveLower(d, row0, row2), hn::InterleaveLower(d, row1, row3),
        target);
  store(hn::InterleaveUpper(d, row0, row2), hn::InterleaveUpper(d, row1, row3),
        target + (2 * targetStride));
}
#endif

static void transposeAll(const float *source, int64_t rows, int64_t columns,
                         float *target, int64_t targetStride) {
  int64_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; row + lanes <= rows && columns % 4 == 0; row += lanes)
    for (int64_t column = 0; column < columns; column += 4)
      transposeStrip(source + (row * columns) + column, columns,
                     target + (column * targetStride) + row, targetStride);
#endif
  for (; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      target[(column * targetStride) + row] = source[(row * columns) + column];
}

static void raiseTwoTo(const float *HWY_RESTRICT powers,
                       float *HWY_RESTRICT results, int64_t count) {
  // Taylor's series, highest term first. It errs by less than 2^-46.
  static constexpr auto terms = [] {
    std::array<double, 12> all = {1};
    for (size_t i = 1; i < all.size(); ++i)
      all[i] = all[i - 1] * std::numbers::ln2 / static_cast<double>(i);
    std::ranges::reverse(all);
    return all;
  }();
  // The bits that a normal f32 drops, and the least that the error can't reach.
  constexpr uint32_t dropped = (1U << 29) - 1, margin = 1U << 9;
  uint32_t isDoubtful = 0;
  for (int64_t i = 0; i < count; ++i) {
    float given = powers[i];
    double power = std::min(std::max(given, -200.0F), 200.0F);
    double shifted = power + 0x1.8p52, rest = power - (shifted - 0x1.8p52);
    double sum = 0;
    for (double term : terms)
      sum = (sum * rest) + term;
    uint64_t bits =
        std::bit_cast<uint64_t>(sum) + (std::bit_cast<uint64_t>(shifted) << 52);
    results[i] = std::isnan(given)
                     ? given
                     : static_cast<float>(std::bit_cast<double>(bits));
    uint32_t pastTie = static_cast<uint32_t>(bits) + (dropped / 2) + margin;
    isDoubtful |= static_cast<uint32_t>((pastTie & dropped) < 2 * margin) |
                  (static_cast<uint32_t>(given < -126) &
                   static_cast<uint32_t>(given > -151));
  }
  for (int64_t i = 0; isDoubtful != 0 && i < count; ++i)
    results[i] = static_cast<float>(std::exp2(double{powers[i]}));
}

static void raiseAll(uint32_t *target, const uint32_t *source, size_t groups,
                     int count) {
  const hn::Rebind<uint32_t, Floats> d;
  auto getMask = [&](int64_t first) HWY_ATTR {
    auto position = hn::And(hn::Iota(d, first), hn::Set(d, timesPerGroup - 1));
    return hn::VecFromMask(d, hn::Lt(position, hn::Set(d, count)));
  };
  constexpr int64_t period = std::max<int64_t>(lanes, timesPerGroup);
  for (int64_t first = 0; first < period; first += lanes) {
    auto mask = getMask(first);
    for (size_t i = first; i < groups * timesPerGroup; i += period)
      hn::StoreU(hn::Max(hn::LoadU(d, target + i),
                         hn::And(mask, hn::LoadU(d, source + i))),
                 d, target + i);
  }
}

static Lead compareAll(const uint32_t *first, const uint32_t *second,
                       size_t groups) {
  const hn::CappedTag<uint32_t, timesPerGroup> d;
  auto firstLead = hn::Zero(d), secondLead = hn::Zero(d);
  for (size_t i = 0; i < groups * timesPerGroup; i += hn::Lanes(d)) {
    auto one = hn::LoadU(d, first + i), other = hn::LoadU(d, second + i);
    auto most = hn::Max(one, other);
    firstLead = hn::Or(firstLead, hn::Xor(most, other));
    secondLead = hn::Or(secondLead, hn::Xor(most, one));
  }
  return {!hn::AllTrue(d, hn::Eq(firstLead, hn::Zero(d))),
          !hn::AllTrue(d, hn::Eq(secondLead, hn::Zero(d)))};
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(multiplyAll);
HWY_EXPORT(decodeAll);
HWY_EXPORT(transposeAll);
HWY_EXPORT(raiseTwoTo);
HWY_EXPORT(raiseAll);
HWY_EXPORT(compareAll);

void honourCpuSetting() {
  [[maybe_unused]] static const bool once = [] {
    const char *setting = std::getenv("MGPU_CPU");
    std::string_view cpu = setting ? setting : "";
    // Better targets have lower bits.
    if (cpu == "x86-64-v3")
      hwy::DisableTargets(HWY_AVX2 - 1);
    else if (cpu == "x86-64" || cpu == "x86-64-v2")
      hwy::DisableTargets((HWY_SSSE3 * 2) - 1);
    return true;
  }();
}

void multiply(const Gemm &gemm) { HWY_DYNAMIC_DISPATCH(multiplyAll)(gemm); }

void decodeOperands(ElementType type, const std::byte *items, float *values,
                    int64_t count) {
  HWY_DYNAMIC_DISPATCH(decodeAll)(type, items, values, count);
}

void transposeFloats(const float *source, int64_t rows, int64_t columns,
                     float *target, int64_t targetStride) {
  HWY_DYNAMIC_DISPATCH(transposeAll)(source, rows, columns, target,
                                     targetStride);
}

void raiseTwo(const float *powers, float *results, int64_t count) {
  HWY_DYNAMIC_DISPATCH(raiseTwoTo)(powers, results, count);
}

void raiseGroups(uint32_t *target, const uint32_t *source, size_t groups,
                 int count) {
  HWY_DYNAMIC_DISPATCH(raiseAll)(target, source, groups, count);
}

Lead compareGroups(const uint32_t *first, const uint32_t *second,
                   size_t groups) {
  return HWY_DYNAMIC_DISPATCH(compareAll)(first, second, groups);
}

} // namespace mgpu::rt
#endif
