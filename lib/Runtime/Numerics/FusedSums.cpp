//===- FusedSums.cpp - Products summed as a tensor core does --------------===//
//
// Highway compiles this file once for each instruction set. Each lane of a
// vector is a column of the result. Exponents and sums are integers. A product
// is exact in f32, and so is its scaling, so a conversion to an integer cuts it
// as the hardware does. That takes under half the steps of integer shifts.
//
//===----------------------------------------------------------------------===//

#include "Numerics/FusedSums.h"

#include "Numerics/Items.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Numerics/FusedSums.cpp"
#include "hwy/foreach_target.h"

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace mgpu::rt::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, gemmColumnUnit>;
using Ints = hn::RebindToSigned<Floats>;
using FloatVector = hn::Vec<Floats>;
using IntVector = hn::Vec<Ints>;
constexpr int64_t lanes = hn::MaxLanes(Floats());

/// With these exponents, a zero never sets the alignment, and an infinity or a
/// NaN always does, whatever the other factor is. Any two add up in 16 bits.
constexpr int zeroExponent = -(1 << 10), specialExponent = 1 << 13;
/// Between these alignments, every product that counts fits an f32.
constexpr int lowestInFloats = -78, highestInFloats = 118;
/// The alignment goes no further below the result's smallest normal number.
constexpr int deepestAlignment = 7;

static HWY_INLINE IntVector splat(int value) { return hn::Set(Ints(), value); }

static int getMinExponent(ElementType type) {
  return 2 - (1 << (getInfo(type).exponentBits - 1));
}

static HWY_INLINE IntVector getExponents(FloatVector value, int minExponent) {
  IntVector magnitude = hn::BitCast(Ints(), hn::Abs(value));
  IntVector own = hn::Sub(hn::ShiftRight<23>(magnitude), splat(127));
  IntVector exponent =
      hn::IfThenElse(hn::Eq(magnitude, splat(0)), splat(zeroExponent),
                     hn::Max(own, splat(minExponent)));
  return hn::IfThenElse(hn::Eq(own, splat(128)), splat(specialExponent),
                        exponent);
}

static HWY_INLINE FloatVector getPowersOfTwo(IntVector exponent) {
  return hn::BitCast(Floats(),
                     hn::ShiftLeft<23>(hn::Add(exponent, splat(127))));
}

/// Takes numbers that fit, and cuts them towards zero.
static HWY_INLINE IntVector cutToIntegers(FloatVector value) {
  // Highway's own conversion spends three more steps on saturating.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return {_mm512_cvttps_epi32(value.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return {_mm256_cvttps_epi32(value.raw)};
#else
  // A sum that has a NaN is done again, but C++ cannot convert one.
  return hn::ConvertTo(Ints(), hn::IfThenZeroElse(hn::IsNaN(value), value));
#endif
}

/// Each lane holds two exponents of 16 bits, for neighbours along K. Raises
/// those of `largest` to the sums of the other two's.
static HWY_INLINE IntVector raisePairs(IntVector largest, IntVector a,
                                       IntVector b) {
#if HWY_TARGET == HWY_SCALAR
  auto raise = [&](int shift) {
    auto get = [&](IntVector x) {
      return static_cast<int16_t>(x.raw >> shift);
    };
    return (std::max<int>(get(largest), get(a) + get(b)) & 0xFFFF) << shift;
  };
  return splat(raise(0) | raise(16));
#else
  const hn::Repartition<int16_t, Ints> d;
  return hn::BitCast(Ints(),
                     hn::Max(hn::BitCast(d, largest),
                             hn::Add(hn::BitCast(d, a), hn::BitCast(d, b))));
#endif
}

namespace {
/// Adds one group of K to some rows and one vector of columns at a time.
class GroupAdder {
public:
  explicit GroupAdder(const Summation &summation)
      : alignedBits(summation.alignedBits),
        isHalf(summation.result == ElementType::F16),
        resultBits(std::min(alignedBits, 23)),
        minExponentOfB(getMinExponent(summation.b)),
        minExponentOfResult(getMinExponent(summation.result)) {}

  void setB(const float *first, int64_t stride, int64_t count);

  struct Left {
    const float *values;
    int64_t valueStride;
    const int16_t *exponents;
    int64_t exponentStride;
  };

  template <int64_t Rows>
  void add(const Left &a, float *c, int64_t cStride, bool accumulates) const;

private:
  FloatVector round(IntVector sum, IntVector alignment) const;
  FloatVector addSpecials(const float *a, FloatVector c) const;
  FloatVector addInDoubles(const float *a, FloatVector c,
                           IntVector alignment) const;

  FloatVector right[Summation::largestGroup] = {};
  IntVector rightExponents[Summation::largestGroup / 2] = {};
  int64_t terms = 0;
  int alignedBits;
  bool isHalf;
  int resultBits, minExponentOfB, minExponentOfResult;
};
} // namespace

void GroupAdder::setB(const float *first, int64_t stride, int64_t count) {
  terms = count;
  for (int64_t k = 0; k < terms; k += 2) {
    right[k] = hn::LoadU(Floats(), first + (k * stride));
    right[k + 1] = k + 1 < terms
                       ? hn::LoadU(Floats(), first + ((k + 1) * stride))
                       : hn::Zero(Floats());
    rightExponents[k / 2] =
        hn::Or(hn::And(getExponents(right[k], minExponentOfB), splat(0xFFFF)),
               hn::ShiftLeft<16>(getExponents(right[k + 1], minExponentOfB)));
  }
}

HWY_INLINE FloatVector GroupAdder::round(IntVector sum,
                                         IntVector alignment) const {
  const Floats d;
  IntVector magnitude = hn::Abs(sum);
  // Without the bit after the first 24, a conversion cannot round up.
  FloatVector cut =
      hn::ConvertTo(d, hn::AndNot(hn::ShiftRight<24>(magnitude), magnitude));
  IntVector bits = hn::BitCast(
      Ints(),
      hn::Mul(cut, getPowersOfTwo(hn::Sub(alignment, splat(alignedBits)))));
  FloatVector value =
      hn::BitCast(d, hn::And(bits, splat(-(1 << (23 - resultBits)))));
  if (isHalf) {
    // An odd last bit stands for all that was cut, so that it breaks a tie.
    IntVector lost = hn::Min(hn::Sub(magnitude, cutToIntegers(cut)), splat(1));
    value = hn::BitCast(d, hn::Or(bits, lost));
    // The last bit of this has the place of the last bit of an f16.
    FloatVector large = getPowersOfTwo(
        hn::Add(hn::Max(getExponents(value, minExponentOfResult), splat(-14)),
                splat(13)));
    value = hn::Sub(hn::Add(value, large), large);
    value = hn::IfThenElse(hn::Gt(value, hn::Set(d, 65504)), hn::Inf(d), value);
  }
  return hn::Or(value, hn::BitCast(d, hn::And(sum, splat(INT32_MIN))));
}

/// Returns the infinity or the NaN of the columns that have one among their
/// terms.
FloatVector GroupAdder::addSpecials(const float *a, FloatVector c) const {
  const Floats d;
  // Finite terms must not overflow here.
  auto tame = [&](FloatVector x) HWY_ATTR {
    FloatVector one = hn::Set(d, 1);
    return hn::IfThenElse(hn::IsFinite(x),
                          hn::Min(hn::Max(x, hn::Neg(one)), one), x);
  };
  FloatVector sum = tame(c);
  for (int64_t k = 0; k < terms; ++k)
    sum = hn::MulAdd(tame(hn::Set(d, a[k])), tame(right[k]), sum);
  return hn::IfThenElse(hn::IsNaN(sum), hn::BitCast(d, splat(INT32_MAX)), sum);
}

/// For the rare sums that leave the range of f32, or of a 32-bit integer.
FloatVector GroupAdder::addInDoubles(const float *a, FloatVector c,
                                     IntVector alignment) const {
  float values[lanes];
  int32_t exponents[lanes];
  double scales[lanes], sums[lanes];
  hn::StoreU(c, Floats(), values);
  hn::StoreU(hn::Min(alignment, splat(256)), Ints(), exponents);
  for (int64_t j = 0; j < lanes; ++j) {
    int lowest = minExponentOfResult - deepestAlignment;
    scales[j] = std::ldexp(1.0, alignedBits - std::max(exponents[j], lowest));
    // Adding zero drops the sign of a zero.
    sums[j] = std::trunc(values[j] * scales[j]) + 0.0;
  }
  for (int64_t k = 0; k < terms; ++k) {
    hn::StoreU(right[k], Floats(), values);
    for (int64_t j = 0; j < lanes; ++j)
      sums[j] += std::trunc(double{a[k]} * values[j] * scales[j]);
  }
  for (int64_t j = 0; j < lanes; ++j) {
    double sum = sums[j] / scales[j];
    if (isHalf) {
      sum = decode(ElementType::F16, encodeFloat(ElementType::F16, sum));
    } else {
      double unit =
          std::ldexp(1.0, std::clamp(std::ilogb(sum), -126, 512) - resultBits);
      sum = std::trunc(sum / unit) * unit;
    }
    values[j] = static_cast<float>(sum);
  }
  return hn::LoadU(Floats(), values);
}

template <int64_t Rows>
void GroupAdder::add(const Left &a, float *c, int64_t cStride,
                     bool accumulates) const {
  const Floats d;
  auto getC = [&](int64_t i) HWY_ATTR {
    return accumulates ? hn::LoadU(d, c + (i * cStride)) : hn::Zero(d);
  };
  IntVector largest[Rows], alignment[Rows], firstHalf[Rows], sums[Rows];
  FloatVector scales[Rows];
  std::fill_n(largest, Rows, splat(std::bit_cast<int32_t>(0x80008000U)));
  for (int64_t k = 0; k < terms; k += 2)
#pragma GCC unroll 4
    for (int64_t i = 0; i < Rows; ++i) {
      int32_t pair = 0;
      std::memcpy(&pair, a.exponents + (i * a.exponentStride) + k, sizeof pair);
      largest[i] = raisePairs(largest[i], splat(pair), rightExponents[k / 2]);
    }
  int lowest = std::max(lowestInFloats, minExponentOfResult - deepestAlignment);
#pragma GCC unroll 4
  for (int64_t i = 0; i < Rows; ++i) {
    largest[i] = hn::Max(
        hn::ShiftRight<16>(hn::Max(largest[i], hn::ShiftLeft<16>(largest[i]))),
        getExponents(getC(i), minExponentOfResult));
    alignment[i] = hn::Max(largest[i], splat(lowest));
    scales[i] = getPowersOfTwo(hn::Sub(splat(alignedBits), alignment[i]));
    sums[i] = cutToIntegers(hn::Mul(getC(i), scales[i]));
  }
  auto addTerms = [&](int64_t first, int64_t end) HWY_ATTR {
#pragma GCC unroll 2
    for (int64_t k = first; k < end; ++k)
#pragma GCC unroll 4
      for (int64_t i = 0; i < Rows; ++i) {
        FloatVector left = hn::Set(d, a.values[(i * a.valueStride) + k]);
        sums[i] =
            hn::Add(sums[i],
                    cutToIntegers(hn::Mul(hn::Mul(left, right[k]), scales[i])));
      }
  };
  // Neither half can overflow, so their signs show whether the whole does.
  addTerms(0, terms / 2);
  std::ranges::copy(sums, firstHalf);
  addTerms(terms / 2, terms);
#pragma GCC unroll 4
  for (int64_t i = 0; i < Rows; ++i) {
    IntVector secondHalf = hn::Sub(sums[i], firstHalf[i]);
    IntVector overflows = hn::Or(
        hn::And(hn::Xor(sums[i], firstHalf[i]), hn::Xor(sums[i], secondHalf)),
        hn::Abs(sums[i]));
    auto isTiny = hn::And(hn::Lt(largest[i], splat(lowestInFloats)),
                          hn::Gt(largest[i], splat(zeroExponent / 2)));
    auto isRare = hn::Or(hn::Or(isTiny, hn::Lt(overflows, splat(0))),
                         hn::Gt(largest[i], splat(highestInFloats)));
    FloatVector sum = round(sums[i], alignment[i]);
    if (HWY_UNLIKELY(!hn::AllFalse(Ints(), isRare))) {
      const float *left = a.values + (i * a.valueStride);
      auto isSpecial = hn::Gt(largest[i], splat(specialExponent / 2));
      if (!hn::AllFalse(Ints(), hn::AndNot(isSpecial, isRare)))
        sum = addInDoubles(left, getC(i), largest[i]);
      sum = hn::IfThenElse(hn::RebindMask(d, isSpecial),
                           addSpecials(left, getC(i)), sum);
    }
    hn::StoreU(sum, d, c + (i * cStride));
  }
}

/// Writes rows of `stride` exponents, which end in those of zeros.
static void listExponents(const Gemm &gemm, int minExponent, int16_t *exponents,
                          int64_t stride) {
  const hn::Rebind<int16_t, Ints> narrow;
  for (int64_t row = 0; row < gemm.m; ++row)
    for (int64_t k = 0; k < stride; k += lanes) {
      const float *values = gemm.a + (row * gemm.aStride) + k;
      float last[lanes] = {};
      if (k + lanes > gemm.k) {
        std::copy_n(values, std::max<int64_t>(gemm.k - k, 0), last);
        values = last;
      }
      IntVector wide = getExponents(hn::LoadU(Floats(), values), minExponent);
      hn::StoreU(hn::DemoteTo(narrow, wide), narrow,
                 exponents + (row * stride) + k);
    }
}

static void multiplyGroups(const Gemm &gemm, const Summation &summation,
                           Pool &scratch) {
  int64_t stride =
      (gemm.k + gemmColumnUnit - 1) / gemmColumnUnit * gemmColumnUnit;
  Pool::Lease exponents =
      scratch.lease(gemm.m * stride * int64_t{sizeof(int16_t)});
  listExponents(gemm, getMinExponent(summation.a), exponents.as<int16_t>(),
                stride);
  GroupAdder adder(summation);
  for (int64_t column = 0; column < gemm.n; column += lanes)
    for (int64_t k = 0; k < gemm.k; k += summation.group) {
      adder.setB(gemm.b + (k * gemm.bStride) + column, gemm.bStride,
                 std::min(summation.group, gemm.k - k));
      auto add = [&]<int64_t Rows>(int64_t row) HWY_ATTR {
        adder.add<Rows>({gemm.a + (row * gemm.aStride) + k, gemm.aStride,
                         exponents.as<int16_t>() + (row * stride) + k, stride},
                        gemm.c + (row * gemm.cStride) + column, gemm.cStride,
                        gemm.accumulate || k > 0);
      };
      int64_t row = 0;
      for (; row + 4 <= gemm.m; row += 4)
        add.template operator()<4>(row);
      for (; row < gemm.m; ++row)
        add.template operator()<1>(row);
    }
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(multiplyGroups);

void multiplyFused(const Gemm &gemm, const Summation &summation,
                   Pool &scratch) {
  HWY_DYNAMIC_DISPATCH(multiplyGroups)(gemm, summation, scratch);
}

} // namespace mgpu::rt
#endif
