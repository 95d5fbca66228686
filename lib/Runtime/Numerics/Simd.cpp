//===- Simd.cpp - Kernels chosen by the CPU's features --------------------===//
//
// Highway compiles this file once for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "Numerics/Simd.h"

#include "Numerics/Items.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Numerics/Simd.cpp"
#include "hwy/foreach_target.h"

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
    for (int64_t j = 0; j < Vectors; ++j)
      sums[i][j] = hn::Zero(d);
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

static void transposeAll(const float *source, int64_t rows, int64_t columns,
                         float *target, int64_t targetStride) {
  const Floats d;
  const hn::RebindToSigned<Floats> integers;
  auto offsets = hn::Mul(hn::Iota(integers, 0),
                         hn::Set(integers, static_cast<int32_t>(columns)));
  int64_t row = 0;
  for (; row + lanes <= rows && columns <= INT32_MAX / lanes; row += lanes)
    for (int64_t column = 0; column < columns; ++column)
      hn::StoreU(hn::GatherIndex(d, source + (row * columns) + column, offsets),
                 d, target + (column * targetStride) + row);
  for (; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      target[(column * targetStride) + row] = source[(row * columns) + column];
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(multiplyAll);
HWY_EXPORT(decodeAll);
HWY_EXPORT(transposeAll);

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

} // namespace mgpu::rt
#endif
