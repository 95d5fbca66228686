//===- FusedSumsTest.cpp - The SIMD sums against a plain model ------------===//

#include "Numerics/FusedSums.h"

#include "Numerics/Items.h"

#include "hwy/targets.h"
#include "gtest/gtest.h"

#include <cmath>
#include <numeric>
#include <random>
#include <span>

using namespace mgpu::rt;

namespace {
class FusedSums : public testing::TestWithParam<int64_t> {
protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  std::vector<float> draw(ElementType type, int64_t count, bool isFactor);
  void compare(const Summation &summation, int64_t m, int64_t k,
               std::vector<float> a, std::vector<float> b);

  std::mt19937 random{static_cast<uint32_t>(
      std::countr_zero(static_cast<uint64_t>(GetParam())))};
  static constexpr int64_t n = 32;
};
} // namespace

static int getLowestExponent(ElementType type) {
  return 2 - (1 << (getInfo(type).exponentBits - 1));
}

static int getExponent(double value, ElementType type) {
  return value == 0 ? -1000
                    : std::max(std::ilogb(value), getLowestExponent(type));
}

static double cutAt(double value, int exponent) {
  return std::ldexp(std::trunc(std::ldexp(value, -exponent)), exponent);
}

/// One step, in doubles, which hold each product and the whole sum exactly.
static float addPlainly(const Summation &summation, std::span<const float> a,
                        const float *b, int64_t bStride, float c) {
  int largest = std::max(getLowestExponent(summation.result) - 7,
                         getExponent(c, summation.result));
  std::vector<double> terms = {c};
  for (float left : a) {
    terms.push_back(double{left} * *b);
    if (std::isfinite(terms.back()))
      largest = std::max(largest, getExponent(left, summation.a) +
                                      getExponent(*b, summation.b));
    b += bStride;
  }
  if (double all = std::accumulate(terms.begin(), terms.end(), 0.0);
      !std::isfinite(all))
    return makeNaNCanonical(static_cast<float>(all));
  double sum = 0;
  for (double term : terms)
    sum += cutAt(term, largest - summation.alignedBits);
  if (summation.result == ElementType::F32)
    sum = cutAt(sum, getExponent(sum, ElementType::F32) -
                         std::min(summation.alignedBits, 23));
  return static_cast<float>(
      decode(summation.result, encodeFloat(summation.result, sum)));
}

/// Each call picks a range of exponents, and shares of zeros and of specials.
std::vector<float> FusedSums::draw(ElementType type, int64_t count,
                                   bool isFactor) {
  const ElementInfo &info = getInfo(type);
  int mantissaBits = info.bits - 1 - info.exponentBits;
  uint64_t fields = 1 << info.exponentBits;
  uint64_t spread = std::min(fields, uint64_t{1} << (random() % 6));
  uint64_t lowest =
      random() % 2 ? (fields - spread) / 2 : random() % (fields - spread + 1);
  uint64_t zeros = random() % 3 * 90, specials = random() % 4 == 0 ? 3 : 0;
  uint64_t cleared = type == ElementType::F32 && isFactor ? 13 : 0;
  cleared += random() % 2 * random() % (mantissaBits - cleared + 1);
  std::vector<float> values(count);
  for (float &value : values) {
    uint64_t magnitude = (lowest + random() % spread) << mantissaBits |
                         (random() & lowBits(mantissaBits)) >> cleared
                                                                   << cleared;
    uint64_t dice = random() % 200;
    if (dice < specials)
      magnitude =
          dice == 0 ? lowBits(info.bits - 1) : (fields - 1) << mantissaBits;
    else if (dice < zeros)
      magnitude = 0;
    value = static_cast<float>(
        decode(type, magnitude | random() % 2 << (info.bits - 1)));
  }
  return values;
}

void FusedSums::compare(const Summation &summation, int64_t m, int64_t k,
                        std::vector<float> a, std::vector<float> b) {
  std::vector<float> actual = draw(summation.result, m * n, false);
  bool accumulates = random() % 4 != 0;
  std::vector<float> expected = accumulates ? actual : std::vector(m * n, 0.0F);
  for (int64_t i = 0; i < m * n; ++i)
    for (int64_t first = 0; first < k; first += summation.group)
      expected[i] =
          addPlainly(summation,
                     std::span(a).subspan((i / n * k) + first,
                                          std::min(summation.group, k - first)),
                     &b[(first * n) + (i % n)], n, expected[i]);
  Budget budget(1 << 24);
  Pool pool(budget);
  multiplyFused(
      {m, n, k, a.data(), k, b.data(), n, actual.data(), n, accumulates},
      summation, pool);
  for (int64_t i = 0; i < m * n; ++i)
    ASSERT_EQ(std::bit_cast<uint32_t>(actual[i]),
              std::bit_cast<uint32_t>(expected[i]))
        << getInfo(summation.a).name << " into "
        << getInfo(summation.result).name << " with " << summation.alignedBits
        << " bits: " << actual[i] << " for " << expected[i];
}

static std::vector<Summation> listSummations() {
  using enum ElementType;
  std::vector<Summation> all = {{16, 25, BF16, BF16, F32},
                                {8, 25, F32, F32, F32}};
  for (ElementType result : {F32, F16}) {
    all.push_back({16, 25, F16, F16, result});
    all.push_back({32, 25, F6E2M3FN, F4E2M1FN, result});
    for (int bits : {13, 25}) {
      all.push_back({32, bits, F8E4M3FN, F8E4M3FN, result});
      all.push_back({32, bits, F8E5M2, F8E4M3FN, result});
      all.push_back({32, bits, F8E4M3FN, F8E5M2, result});
    }
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(Targets, FusedSums,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &instance) {
                           return std::string(hwy::TargetName(instance.param));
                         });

TEST_P(FusedSums, AgreeWithAPlainModel) {
  for (const Summation &summation : listSummations())
    for (int64_t round = 0; round < 150 && !HasFailure(); ++round) {
      int64_t m = 1 + (round % 6);
      int64_t k = (summation.group * (1 + (round % 2))) - (round % 7 / 6 * 3);
      std::vector<float> a = draw(summation.a, m * k, true);
      compare(summation, m, k, a, draw(summation.b, k * n, true));
    }
}

TEST_P(FusedSums, HoldTheLargestSumOfEitherSign) {
  auto getWidest = [](ElementType type, int64_t count, float sign) {
    const ElementInfo &info = getInfo(type);
    int bits = std::min(info.bits - 1 - info.exponentBits, 10);
    return std::vector(count, sign * (2 - std::ldexp(1.0F, -bits)));
  };
  for (const Summation &summation : listSummations())
    for (int round = 0; round < 20; ++round)
      compare(summation, 1, summation.group,
              getWidest(summation.a, summation.group, round % 2 ? 1 : -1),
              getWidest(summation.b, summation.group * n, 1));
}
