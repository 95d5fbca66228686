//===- NumericsTest.cpp - Float formats and SIMD kernels ------------------===//

#include "Numerics/Items.h"
#include "Numerics/Simd.h"

#include "hwy/targets.h"
#include "llvm/ADT/APFloat.h"
#include "gtest/gtest.h"

#include <cmath>
#include <random>

using namespace mgpu::rt;
using llvm::APFloat;

static const llvm::fltSemantics &getSemantics(ElementType type) {
  switch (type) {
  case ElementType::F8E4M3FN:
    return APFloat::Float8E4M3FN();
  case ElementType::F8E5M2:
    return APFloat::Float8E5M2();
  case ElementType::F4E2M1FN:
    return APFloat::Float4E2M1FN();
  case ElementType::F6E2M3FN:
    return APFloat::Float6E2M3FN();
  case ElementType::F6E3M2FN:
    return APFloat::Float6E3M2FN();
  case ElementType::F8E8M0FNU:
    return APFloat::Float8E8M0FNU();
  case ElementType::F16:
    return APFloat::IEEEhalf();
  case ElementType::BF16:
    return APFloat::BFloat();
  default:
    return APFloat::IEEEsingle();
  }
}

/// APFloat would turn the NaN of a format without a mantissa into an infinity.
static double toDouble(const APFloat &value) {
  return value.isNaN() ? std::nan("") : value.convertToDouble();
}

static double decodeWithLLVM(ElementType type, uint64_t bits) {
  return toDouble(
      APFloat(getSemantics(type), llvm::APInt(getInfo(type).bits, bits)));
}

/// Tells the zeros apart, but not the NaNs.
static bool isSame(double left, double right) {
  return (std::isnan(left) && std::isnan(right)) ||
         std::bit_cast<uint64_t>(left) == std::bit_cast<uint64_t>(right);
}

static testing::AssertionResult encodesLikeLLVM(ElementType type,
                                                double value) {
  // APFloat is undefined on a sign that the format lacks; mgpu drops it.
  APFloat expected(type == ElementType::F8E8M0FNU ? std::fabs(value) : value);
  bool losesInfo = false;
  expected.convert(getSemantics(type), APFloat::rmNearestTiesToEven,
                   &losesInfo);
  // APFloat keeps an infinity even where the format has no bits for one.
  if (expected.isInfinity() && !getInfo(type).hasNaN)
    expected = APFloat::getLargest(getSemantics(type), expected.isNegative());
  double actual = decodeWithLLVM(type, encodeFloat(type, value));
  if (isSame(actual, toDouble(expected)))
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << value << " rounds to " << actual << ", not " << toDouble(expected);
}

namespace {
class NarrowFloat : public testing::TestWithParam<ElementType> {};

class Simd : public testing::TestWithParam<int64_t> {
protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  /// Small integers, whose sums are exact in any order.
  std::vector<float> makeValues(int64_t count) {
    std::vector<float> values(count);
    for (float &value : values)
      value = static_cast<float>(random() % 17) - 8;
    return values;
  }

  std::mt19937 random{static_cast<uint32_t>(
      std::countr_zero(static_cast<uint64_t>(GetParam())))};
};
} // namespace

INSTANTIATE_TEST_SUITE_P(
    Types, NarrowFloat,
    testing::Values(ElementType::F4E2M1FN, ElementType::F6E2M3FN,
                    ElementType::F6E3M2FN, ElementType::F8E8M0FNU,
                    ElementType::F8E4M3FN, ElementType::F8E5M2,
                    ElementType::F16, ElementType::BF16),
    [](const auto &instance) {
      return std::string(getInfo(instance.param).name);
    });

TEST_P(NarrowFloat, ConvertsEveryValue) {
  ElementType type = GetParam();
  for (uint64_t bits = 0; bits <= lowBits(getInfo(type).bits); ++bits) {
    double value = decodeWithLLVM(type, bits);
    ASSERT_TRUE(isSame(decode(type, bits), value)) << bits;
    ASSERT_TRUE(encodesLikeLLVM(type, value));
  }
}

TEST_P(NarrowFloat, RoundsAroundEveryMidpoint) {
  ElementType type = GetParam();
  double gap = 0;
  // The poison has the largest magnitude.
  uint64_t last = getPoison(getInfo(type));
  for (uint64_t bits = 0;
       bits <= last && std::isfinite(decodeWithLLVM(type, bits)); ++bits) {
    double low = decodeWithLLVM(type, bits);
    // The last midpoint is where overflow starts.
    if (double high = decodeWithLLVM(type, std::min(bits + 1, last));
        bits < last && std::isfinite(high))
      gap = high - low;
    double middle = low + (gap / 2);
    for (double value : {std::nextafter(middle, 0.0), middle,
                         std::nextafter(middle, HUGE_VAL)}) {
      ASSERT_TRUE(encodesLikeLLVM(type, value));
      ASSERT_TRUE(encodesLikeLLVM(type, -value));
    }
  }
}

TEST_P(NarrowFloat, RoundsEveryExponentOfADouble) {
  for (int exponent = -1074; exponent <= 1024; ++exponent)
    for (double mantissa : {1.0, -1.0, 1.75, -1.999})
      ASSERT_TRUE(encodesLikeLLVM(GetParam(), std::ldexp(mantissa, exponent)));
}

TEST(Decode, ReadsIntegersAtTheirWidth) {
  EXPECT_EQ(decode(ElementType::I1, 0xFE), 0);
  EXPECT_EQ(decode(ElementType::I4, 0x78), -8);
  EXPECT_EQ(decode(ElementType::U4, 0x78), 8);
  EXPECT_EQ(decode(ElementType::I32, 0xFFFFFFFF), -1);
  EXPECT_EQ(decode(ElementType::U64, uint64_t{1} << 63), 0x1p63);
}

INSTANTIATE_TEST_SUITE_P(Targets, Simd,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &instance) {
                           return std::string(hwy::TargetName(instance.param));
                         });

static void multiplyPlainly(const Gemm &gemm) {
  for (int64_t i = 0; i < gemm.m; ++i) {
    for (int64_t j = 0; j < gemm.n; ++j) {
      float &sum = gemm.c[(i * gemm.cStride) + j];
      if (!gemm.accumulate)
        sum = 0;
      for (int64_t k = 0; k < gemm.k; ++k)
        sum += gemm.a[(i * gemm.aStride) + k] * gemm.b[(k * gemm.bStride) + j];
    }
  }
}

TEST_P(Simd, MultipliesEveryBlockShape) {
  for (int64_t m = 1; m <= 17; ++m) {
    for (int64_t n : {16, 32, 48, 64, 80, 144}) {
      for (bool accumulate : {false, true}) {
        auto k = static_cast<int64_t>(random() % 20);
        // Odd strides misalign the rows, and leave gaps that must not change.
        std::vector<float> a = makeValues(m * (k + 1));
        std::vector<float> b = makeValues((k + 1) * (n + 3));
        std::vector<float> actual = makeValues(m * (n + 5));
        std::vector<float> expected = actual;
        Gemm gemm{m,     n,         k,     a.data(),
                  k + 1, b.data(),  n + 3, actual.data(),
                  n + 5, accumulate};
        multiply(gemm);
        gemm.c = expected.data();
        multiplyPlainly(gemm);
        ASSERT_EQ(actual, expected) << m << "x" << n << "x" << k;
      }
    }
  }
}

TEST_P(Simd, DecodesEveryOperand) {
  for (ElementType type :
       {ElementType::I8, ElementType::U8, ElementType::F8E4M3FN,
        ElementType::F8E5M2, ElementType::F16, ElementType::BF16}) {
    const ElementInfo &info = getInfo(type);
    for (int64_t count : {0, 3, 256, 65536 + 7}) {
      std::vector<std::byte> items(count * info.itemBytes());
      for (int64_t i = 0; i < count; ++i)
        writeItem(info, items.data(), i, i);
      std::vector<float> values(count + 1, 42);
      decodeOperands(type, items.data(), values.data(), count);
      for (int64_t i = 0; i < count; ++i)
        ASSERT_TRUE(isSame(values[i], decode(type, i & lowBits(info.bits))))
            << info.name << " item " << i;
      EXPECT_EQ(values.back(), 42);
    }
  }
}

TEST_P(Simd, TruncatesF32ToTf32) {
  std::vector<float> items(37, -0x1.007FFEp3F);
  std::vector<float> values(items.size());
  decodeOperands(ElementType::F32, reinterpret_cast<std::byte *>(items.data()),
                 values.data(), std::ssize(items));
  EXPECT_EQ(values, std::vector<float>(items.size(), -0x1.004p3F));
}

TEST_P(Simd, RaisesTwoAsADoubleWould) {
  // A prime step reaches every exponent, the subnormals and the NaNs.
  constexpr uint64_t step = 4099;
  std::array<float, 33> powers = {}, results = {};
  for (uint64_t bits = 0; bits >> 32 == 0;) {
    for (float &power : powers)
      power = std::bit_cast<float>(static_cast<uint32_t>(bits += step));
    raiseTwo(powers.data(), results.data(), powers.size());
    for (size_t i = 0; i < powers.size(); ++i)
      ASSERT_TRUE(
          isSame(results[i], static_cast<float>(std::exp2(double{powers[i]}))))
          << powers[i];
  }
}

TEST_P(Simd, RaisesTheFirstOfEachGroup) {
  constexpr size_t groups = 6;
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (int count : {2, timesPerGroup}) {
    std::vector<uint32_t> target((groups + 1) * timesPerGroup), source = target;
    std::ranges::generate(target, std::ref(random));
    std::ranges::generate(source, std::ref(random));
    std::vector<uint32_t> expected = target;
    for (size_t i = 0; i < groups * timesPerGroup; ++i)
      if (static_cast<int>(i % timesPerGroup) < count)
        expected[i] = std::max(expected[i], source[i]);
    raiseGroups(target.data(), source.data(), groups, count);
    ASSERT_EQ(target, expected) << count;
  }
}

TEST_P(Simd, Transposes) {
  for (int64_t rows : {1, 7, 16, 35}) {
    for (int64_t columns : {1, 5, 32}) {
      int64_t stride = rows + 2;
      std::vector<float> source = makeValues(rows * columns);
      std::vector<float> actual = makeValues(columns * stride);
      std::vector<float> expected = actual;
      for (int64_t i = 0; i < rows * columns; ++i)
        expected[(i % columns * stride) + (i / columns)] = source[i];
      transposeFloats(source.data(), rows, columns, actual.data(), stride);
      ASSERT_EQ(actual, expected) << rows << "x" << columns;
    }
  }
}
