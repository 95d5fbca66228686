//===- Differences.cpp - Compares the outputs of two runs -----------------===//

#include "Differences.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>

using namespace mgpu;
using llvm::StringRef;

static double getDefaultTolerance(rt::ElementType type) {
  using enum rt::ElementType;
  if (type == F64 || type == F32)
    return type == F64 ? 1e-10 : 1e-4;
  if (type == F16 || type == BF16)
    return type == F16 ? 1e-2 : 5e-2;
  return 0.25;
}

static bool areNear(double before, double after, double margin) {
  return before == after || std::abs(before - after) <= margin ||
         (std::isnan(before) && std::isnan(after));
}

static uint64_t getElementBits(const rt::Array &array, int64_t index) {
  uint64_t bits = 0;
  int bytes = rt::getInfo(array.type).itemBytes();
  std::memcpy(&bits, array.data.get() + (index * bytes), bytes);
  return bits;
}

/// Returns the largest finite magnitude, unless that is of a mask such as -1e9,
/// which would hide every other change.
static double findScale(const rt::Array &array) {
  constexpr double leastMask = 4096, leastGap = 100;
  double largest = 0, largestBelow = 0, smallestAbove = INFINITY;
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    double value = std::abs(rt::decode(array.type, getElementBits(array, i)));
    if (!std::isfinite(value))
      continue;
    largest = std::max(largest, value);
    if (value < leastMask)
      largestBelow = std::max(largestBelow, value);
    else
      smallestAbove = std::min(smallestAbove, value);
  }
  bool hasGap = largestBelow > 0 && smallestAbove > leastGap * largestBelow;
  return hasGap ? largestBelow : largest;
}

std::optional<std::string>
mgpu::findDifference(const rt::Array &before, const rt::Array &after,
                     std::optional<double> tolerance) {
  if (before.shape != after.shape ||
      rt::getInfo(before.type).bits != rt::getInfo(after.type).bits)
    return "has another shape or type";
  bool isFloat = rt::getInfo(before.type).kind == rt::NumberKind::Float;
  auto getValue = [&](const rt::Array &array, int64_t index) {
    return rt::decode(before.type, getElementBits(array, index));
  };
  int64_t size = before.size(), first = 0, count = 0;
  double scale = isFloat ? findScale(before) : 0;
  double share = tolerance.value_or(getDefaultTolerance(before.type));
  auto isNear = [&](int64_t index) {
    double old = getValue(before, index);
    double own = std::isfinite(old) ? std::abs(old) : 0;
    return areNear(old, getValue(after, index), share * std::max(scale, own));
  };
  for (int64_t i = size - 1; i >= 0; --i) {
    if (getElementBits(before, i) == getElementBits(after, i) ||
        (isFloat && isNear(i)))
      continue;
    first = i;
    ++count;
  }
  if (count == 0)
    return std::nullopt;
  rt::Shape place = before.shape;
  int64_t rest = first;
  for (int64_t &index : llvm::reverse(place))
    index = std::exchange(rest, rest / index) % index;
  return llvm::formatv(
             "differs in {0} of {1} elements; the first, at [{2:$[, ]}], "
             "was {3} and is {4}",
             count, size, llvm::iterator_range(place),
             llvm::format("%.9g", getValue(before, first)),
             llvm::format("%.9g", getValue(after, first)))
      .str();
}

static bool areAlike(StringRef before, StringRef after, double tolerance) {
  llvm::SmallVector<StringRef> olds, news;
  constexpr StringRef gaps = " \t,;:=()[]{}";
  llvm::SplitString(before, olds, gaps);
  llvm::SplitString(after, news, gaps);
  double largest = 0;
  for (StringRef word : olds)
    if (double value = 0; !word.starts_with("0x") &&
                          llvm::to_float(word, value) && std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  return llvm::equal(olds, news, [&](StringRef old, StringRef word) {
    double one = 0, other = 0;
    bool isReal = old.find_first_of(".en") != StringRef::npos ||
                  word.find_first_of(".en") != StringRef::npos;
    return old == word || (old.starts_with("0x") && word.starts_with("0x")) ||
           (isReal && llvm::to_float(old, one) && llvm::to_float(word, other) &&
            areNear(one, other, largest * tolerance));
  });
}

std::optional<std::string>
mgpu::findDifference(StringRef before, StringRef after,
                     std::optional<double> tolerance) {
  llvm::SmallVector<StringRef> olds(llvm::split(before, '\n'));
  llvm::SmallVector<StringRef> news(llvm::split(after, '\n'));
  if (olds.size() != news.size())
    return llvm::formatv("had {0} lines and has {1}", olds.size() - 1,
                         news.size() - 1)
        .str();
  auto findMismatch = [&] {
    return std::ranges::mismatch(
        olds, news, [&](StringRef old, StringRef line) {
          return areAlike(
              old, line,
              tolerance.value_or(getDefaultTolerance(rt::ElementType::F32)));
        });
  };
  auto [old, line] = findMismatch();
  if (old == olds.end())
    return std::nullopt;
  constexpr size_t mostShown = 200;
  std::string difference =
      llvm::formatv("had the line '{0}' and has '{1}'",
                    old->take_front(mostShown), line->take_front(mostShown));
  llvm::sort(olds);
  llvm::sort(news);
  return findMismatch().in1 == olds.end() ? std::nullopt
                                          : std::optional(difference);
}
