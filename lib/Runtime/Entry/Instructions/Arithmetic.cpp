//===- Arithmetic.cpp - The numbers in a lane's registers -----------------===//

#include "Entry/Instructions/Arithmetic.h"

#include <cmath>

using namespace mgpu::rt;

WideInteger PackedType::saturate(WideInteger value) const {
  WideInteger most = lowBits(isSigned() ? bits - 1 : bits);
  return std::clamp<WideInteger>(value, isSigned() ? -most - 1 : 0, most);
}

double PackedType::flush(double value) const {
  int exponent =
      static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023;
  return exponent < minExponent ? std::copysign(0.0, value) : value;
}

template <typename Float>
static Float getSpacingOf(const PackedType &type, Float value) {
  int exponent = value == 0 ? type.minExponent : std::ilogb(value);
  return std::ldexp(Float{1},
                    std::max(exponent, type.minExponent) - type.mantissaBits);
}

double PackedType::getSpacing(double value) const {
  return getSpacingOf(*this, value);
}

long double mgpu::rt::roundToInteger(long double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::Nearest:
    return std::rint(value);
  case Rounding::Zero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  case Rounding::NearestAway:
    return std::round(value);
  }
  __builtin_unreachable();
}

double PackedType::round(long double value, Rounding rounding) const {
  if (!std::isfinite(value))
    return static_cast<double>(value);
  long double spacing = getSpacingOf(*this, value);
  value = roundToInteger(value / spacing, rounding) * spacing;
  if (std::fabs(value) <= largest)
    return static_cast<double>(value);
  bool staysFinite = rounding == Rounding::Zero ||
                     rounding == (value < 0 ? Rounding::Up : Rounding::Down);
  double magnitude = staysFinite ? largest : HUGE_VAL;
  return value < 0 ? -magnitude : magnitude;
}

uint64_t PackedType::encode(double value) const {
  if (std::isnan(value))
    return lowBits(element == ElementType::F8E8M0FNU ? bits : bits - 1);
  if (element == ElementType::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  return encodeFloat(element, value);
}

PackedType mgpu::rt::getScalarType(ElementType element) {
  const ElementInfo &info = getInfo(element);
  PackedType type{element, info.kind, 1, info.bits,
                  static_cast<int>(std::bit_ceil<unsigned>(info.bits))};
  if (!type.isFloat())
    return type;
  bool isScale = element == ElementType::F8E8M0FNU;
  type.mantissaBits = isScale ? 0 : info.bits - 1 - info.exponentBits;
  type.minExponent = (isScale ? 1 : 2) - (1 << (info.exponentBits - 1));
  uint64_t magnitudes = lowBits(info.exponentBits + type.mantissaBits);
  uint64_t special = info.hasInfinity ? uint64_t{1} << type.mantissaBits
                                      : uint64_t{info.hasNaN};
  type.largest = decode(element, magnitudes - special);
  return type;
}

static std::optional<PackedType> parsePackedType(std::string_view name) {
  int lanes = name.ends_with("x2") ? 2 : name.ends_with("x4") ? 4 : 1;
  name.remove_suffix(lanes > 1 ? 2 : 0);
  std::optional<ElementType> element = parseTypeModifier(name);
  if (!element)
    return std::nullopt;
  PackedType type = getScalarType(*element);
  type.lanes = lanes;
  if (name == "tf32") {
    type.mantissaBits = 10;
    type.largest = 0x1.ffcp127;
  }
  if (lanes * type.stride > 64)
    return std::nullopt;
  return type;
}

template <typename Use>
static void forEachType(const Form &form, const Use &use) {
  for (std::string_view name : form.opcode.getModifiers())
    if (std::optional<PackedType> type = parsePackedType(name))
      use(name, *type);
}

std::vector<PackedType> mgpu::rt::takePackedTypes(Form &form) {
  std::vector<PackedType> types;
  forEachType(form, [&](std::string_view name, const PackedType &type) {
    form.take(name);
    auto holdsIt = [&](int bits) { return bits >= type.lanes * type.stride; };
    if (std::ranges::none_of(form.signature.inputs, holdsIt) &&
        std::ranges::none_of(form.signature.outputs, holdsIt))
      form.refuse(concat("none of its operands is as wide as .", name));
    types.push_back(type);
  });
  return types;
}

PackedType mgpu::rt::takeIntegerType(Form &form, bool mayBePacked) {
  std::vector<PackedType> types = takePackedTypes(form);
  if (types.size() != 1 || types[0].isFloat() ||
      (types[0].lanes > 1 && !mayBePacked))
    form.refuse("it needs one integer type");
  return types[0];
}

bool mgpu::rt::hasFloatType(const Form &form) {
  bool found = false;
  forEachType(form, [&](std::string_view, const PackedType &type) {
    found |= type.isFloat();
  });
  return found;
}

std::optional<Rounding> mgpu::rt::takeRounding(Form &form, bool toInteger) {
  std::optional<int> choice = toInteger
                                  ? form.takeOneOf({"rni", "rzi", "rmi", "rpi"})
                                  : form.takeOneOf({"rn", "rz", "rm", "rp"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

Clamps::Clamps(Form &form)
    : toUnit(form.take("sat")), toPositive(form.take("relu")) {}

double Clamps::apply(double value) const {
  if (toUnit)
    return value > 0 ? std::min(value, 1.0) : 0;
  return toPositive && value <= 0 ? 0 : value;
}

void mgpu::rt::addArithmetic(Decoders &instructions) {
  addBitOperations(instructions);
  addComparisons(instructions);
  addConversions(instructions);
  addIntegerArithmetic(instructions);
  addPureLibdevice(instructions);
  addVideoInstructions(instructions);

  // Many names serve both kinds of number.
  Decoders floats;
  addFloatArithmetic(floats);
  for (auto &[op, forFloats] : floats) {
    Decoder &decoder = instructions[op];
    decoder = [forFloats, forIntegers = decoder](Form &form) {
      return forIntegers && !hasFloatType(form) ? forIntegers(form)
                                                : forFloats(form);
    };
  }
}
