//===- ArraySpec.cpp - Arrays described on a command line -----------------===//

#include "mgpu/Interpreter/Arrays.h"

#include "Errors.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <random>

using namespace llvm;
using namespace mgpu;

bool mgpu::isArraySpec(StringRef text) {
  return text.contains('=') && !text.ends_with(".npy") &&
         !text.split('=').first.contains('/');
}

static void setItem(rt::Array &array, int64_t item, uint64_t bits) {
  const rt::ElementInfo &info = rt::getInfo(array.type);
  bits &= maskTrailingOnes<uint64_t>(info.bits);
  std::memcpy(array.data.get() + (item * info.itemBytes()), &bits,
              info.itemBytes());
}

static void repeatFirstItem(rt::Array &array) {
  // Copies this small find their source in the cache.
  constexpr int64_t mostAtOnce = 64 << 10;
  int64_t done = rt::getInfo(array.type).itemBytes();
  for (int64_t total = array.byteSize(); done < total;) {
    int64_t bytes = std::min({done, total - done, mostAtOnce});
    std::memcpy(array.data.get() + done, array.data.get(), bytes);
    done += bytes;
  }
}

/// Floats are uniform in [-1, 1], and integers in [-4, 4) or [0, 8).
static void fillRandomly(rt::Array &array, uint64_t seed) {
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 random(seed);
  rt::NumberKind kind = rt::getInfo(array.type).kind;
  for (int64_t item = 0, size = array.size(); item < size; ++item) {
    uint64_t bits = random() >> 11;
    if (kind == rt::NumberKind::Float)
      bits = rt::encodeFloat(array.type,
                             (static_cast<double>(bits) * 0x1p-52) - 1);
    else if (kind == rt::NumberKind::Bool)
      bits %= 2;
    else
      bits = (bits % 8) - (kind == rt::NumberKind::Signed ? 4 : 0);
    setItem(array, item, bits);
  }
}

static std::optional<uint64_t> parseItem(StringRef text, rt::ElementType type) {
  const rt::ElementInfo &info = rt::getInfo(type);
  if (info.kind == rt::NumberKind::Float) {
    double value = 0;
    if (text.empty() || !to_float(text, value))
      return std::nullopt;
    uint64_t bits = rt::encodeFloat(type, value);
    if (std::isfinite(value) && !std::isfinite(rt::decode(type, bits)))
      return std::nullopt;
    return bits;
  }
  if (info.kind == rt::NumberKind::Signed) {
    int64_t value = 0;
    if (text.getAsInteger(10, value) || !isIntN(info.bits, value))
      return std::nullopt;
    return value;
  }
  bool isBool = info.kind == rt::NumberKind::Bool;
  uint64_t value = text == "true" ? 1 : 0;
  if (isBool && (text == "true" || text == "false"))
    return value;
  if (text.getAsInteger(10, value) || !isUIntN(isBool ? 1 : info.bits, value))
    return std::nullopt;
  return value;
}

Expected<rt::Array> mgpu::parseArraySpec(StringRef spec, uint64_t seed,
                                         bool withValues) {
  auto [typeText, values] = spec.split('=');
  rt::Shape shape;
  while (!typeText.empty() && isDigit(typeText.front()))
    if (typeText.consumeInteger(10, shape.emplace_back()) ||
        !typeText.consume_front("x"))
      return makeError(
          "expected sizes and a type, such as 4x8xf32, before '='");
  std::optional<rt::ElementType> type = rt::parseElementType(typeText);
  if (!type)
    return makeError("'{0}' is not an element type", typeText);
  Expected<rt::Array> array = withValues || !rt::countElements(shape)
                                  ? allocateArray(*type, shape)
                                  : rt::Array{*type, shape, nullptr};
  if (!array)
    return array;
  if (values == "random") {
    if (withValues)
      fillRandomly(*array, seed);
    return array;
  }

  std::vector<uint64_t> items;
  for (StringRef text : split(values, ',')) {
    std::optional<uint64_t> bits = parseItem(text.trim(), *type);
    if (!bits)
      return makeError("'{0}' is neither 'random' nor a value of type {1}",
                       text, typeText);
    items.push_back(*bits);
  }
  int64_t size = array->size();
  if (items.size() != 1 && std::ssize(items) != size)
    return makeError("{0} takes one value or {1}, found {2}",
                     describe(shape, *type), size, items.size());
  if (!withValues || size == 0)
    return array;
  for (auto [item, bits] : enumerate(items))
    setItem(*array, item, bits);
  if (items.size() == 1)
    repeatFirstItem(*array);
  return array;
}
