//===- ElementType.cpp - Decoding and rounding of scalars -----------------===//

#include "mgpu/Runtime/ElementType.h"

#include "Numerics/Items.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

using namespace mgpu::rt;

static constexpr std::array<ElementInfo, 21> elementInfos = {{
    {"i1", NumberKind::Bool, 8},
    {"i4", NumberKind::Signed, 4},
    {"i8", NumberKind::Signed, 8},
    {"i16", NumberKind::Signed, 16},
    {"i32", NumberKind::Signed, 32},
    {"i64", NumberKind::Signed, 64},
    {"ui4", NumberKind::Unsigned, 4},
    {"ui8", NumberKind::Unsigned, 8},
    {"ui16", NumberKind::Unsigned, 16},
    {"ui32", NumberKind::Unsigned, 32},
    {"ui64", NumberKind::Unsigned, 64},
    {"f8E4M3FN", NumberKind::Float, 8, 4, false},
    {"f8E5M2", NumberKind::Float, 8, 5, true},
    {"f16", NumberKind::Float, 16, 5, true},
    {"bf16", NumberKind::Float, 16, 8, true},
    {"f32", NumberKind::Float, 32, 8, true},
    {"f64", NumberKind::Float, 64, 11, true},
    {"f4E2M1FN", NumberKind::Float, 4, 2, false, false},
    {"f6E2M3FN", NumberKind::Float, 6, 2, false, false},
    {"f6E3M2FN", NumberKind::Float, 6, 3, false, false},
    {"f8E8M0FNU", NumberKind::Float, 8, 8, false},
}};

const ElementInfo &mgpu::rt::getInfo(ElementType type) {
  return elementInfos[static_cast<size_t>(type)];
}

std::optional<ElementType> mgpu::rt::parseElementType(std::string_view name) {
  if (name == "index")
    return ElementType::I64;
  for (size_t i = 0; i < elementInfos.size(); ++i)
    if (elementInfos[i].name == name)
      return static_cast<ElementType>(i);
  return std::nullopt;
}

namespace {
/// The fields of a sign-exponent-mantissa format narrower than a double.
struct FloatFormat {
  explicit FloatFormat(const ElementInfo &info)
      : mantissaBits(info.bits - 1 - info.exponentBits),
        minExponent(2 - (1 << (info.exponentBits - 1))),
        sign(uint64_t{1} << (info.bits - 1)), nan(sign - 1),
        overflow(info.hasInfinity ? nan & ~lowBits(mantissaBits) : nan) {}

  int mantissaBits;
  /// The exponent of the smallest normal number.
  int minExponent;
  uint64_t sign;
  uint64_t nan;
  /// The magnitude of a value that is too large.
  uint64_t overflow;
};
} // namespace

/// Exact for the exponents of the formats here, and faster than ldexp.
static double powerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

static double decodeFloat(const ElementInfo &info, uint64_t bits) {
  FloatFormat format(info);
  uint64_t magnitude = bits & (format.sign - 1);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (magnitude < format.overflow || !info.hasNaN) {
    // Subnormals and the lowest normal exponent share one spacing.
    int binade =
        std::max(static_cast<int>(magnitude >> format.mantissaBits) - 1, 0);
    uint64_t units =
        magnitude - (static_cast<uint64_t>(binade) << format.mantissaBits);
    value = static_cast<double>(units) *
            powerOfTwo(format.minExponent + binade - format.mantissaBits);
  } else if (magnitude == format.overflow && info.hasInfinity) {
    value = std::numeric_limits<double>::infinity();
  }
  return bits & format.sign ? -value : value;
}

/// f8E8M0FNU holds a power of two or a NaN, with neither sign nor zero.
static constexpr int scaleBias = 127;
static constexpr uint64_t scaleNaN = 0xFF;

static double decodeScale(uint64_t bits) {
  return bits == scaleNaN ? std::numeric_limits<double>::quiet_NaN()
                          : powerOfTwo(static_cast<int>(bits) - scaleBias);
}

/// Takes the magnitude. A tie goes up, and so does all below the lowest power.
static uint64_t encodeScale(double value) {
  if (!std::isfinite(value))
    return scaleNaN;
  uint64_t magnitude = std::bit_cast<uint64_t>(std::fabs(value));
  int exponent =
      static_cast<int>((magnitude + (uint64_t{1} << 51)) >> 52) - 1023;
  return std::clamp<int>(exponent + scaleBias, 0, scaleNaN);
}

double mgpu::rt::decode(ElementType type, uint64_t bits) {
  const ElementInfo &info = getInfo(type);
  switch (info.kind) {
  case NumberKind::Bool:
    return static_cast<double>(bits & 1);
  case NumberKind::Signed:
    return static_cast<double>(signExtend(bits, info.bits));
  case NumberKind::Unsigned:
    return static_cast<double>(bits & lowBits(info.bits));
  case NumberKind::Float:
    if (type == ElementType::F8E8M0FNU)
      return decodeScale(bits & scaleNaN);
    return type == ElementType::F64 ? std::bit_cast<double>(bits)
                                    : decodeFloat(info, bits);
  }
  __builtin_unreachable();
}

uint64_t mgpu::rt::encodeFloat(ElementType type, double value) {
  if (type == ElementType::F64)
    return std::bit_cast<uint64_t>(value);
  if (type == ElementType::F8E8M0FNU)
    return encodeScale(value);
  FloatFormat format(getInfo(type));
  uint64_t sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value))
    return sign | format.nan;
  double magnitude = std::fabs(value);
  // No format here reaches 2^129, and this keeps the scaling below in range.
  if (magnitude >= 0x1p129)
    return sign | format.overflow;
  int exponent = static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52);
  exponent = std::max(exponent - 1023, format.minExponent);
  auto units = static_cast<uint64_t>(
      std::nearbyint(magnitude * powerOfTwo(format.mantissaBits - exponent)));
  // A mantissa that rounds up past its end carries into the exponent.
  auto binade = static_cast<uint64_t>(exponent - format.minExponent);
  return sign |
         std::min((binade << format.mantissaBits) + units, format.overflow);
}
