//===- Conversions.cpp - The forms of cvt ---------------------------------===//

#include "Entry/Instructions/Arithmetic.h"

#include <cmath>

using namespace mgpu::rt;

/// `s2f6` is a signed byte that counts these.
static constexpr double fixedUnit = 1.0 / 64;

namespace {
/// A conversion to floats from floats.
struct FloatConversion {
  FloatConversion(Form &form, const PackedType &to, const PackedType &from);

  /// Scalars come highest lane first.
  double read(Inputs in, int lane) const {
    double value = from.lanes == 1 ? from.getFloat(in[to.lanes - 1 - lane])
                                   : from.getFloat(in[0], lane);
    return flushes && from.element == ElementType::F32 ? from.flush(value)
                                                       : value;
  }
  size_t countSources() const { return from.lanes == 1 ? to.lanes : 1; }
  uint64_t write(double value, int lane) const;

  PackedType to, from;
  Rounding rounding = Rounding::Nearest;
  Clamps clamps;
  bool flushes, staysFinite;
};
} // namespace

FloatConversion::FloatConversion(Form &form, const PackedType &to,
                                 const PackedType &from)
    : to(to), from(from), clamps(form), flushes(form.take("ftz")),
      staysFinite(form.take("satfinite")) {
  if (from.lanes != 1 && from.lanes != to.lanes)
    form.refuse("its types must be packed alike");
  if (to.bits <= 8 && to.element != ElementType::F8E8M0FNU && !staysFinite)
    form.refuse("it needs .satfinite");
}

uint64_t FloatConversion::write(double value, int lane) const {
  value = clamps.apply(to.element == ElementType::F8E8M0FNU ? std::fabs(value)
                                                            : value);
  // `encode` rounds to the nearest, but knows neither tf32 nor flushing.
  if (rounding != Rounding::Nearest || to.element == ElementType::F32)
    value = to.round(value, rounding);
  if (staysFinite)
    value = std::clamp(value, -to.largest, to.largest);
  if (flushes && to.element == ElementType::F32)
    value = to.flush(value);
  return to.place(to.encode(value), lane);
}

/// Adds `count` random bits to the highest that are dropped, and keeps the
/// carry.
static double roundByChance(const PackedType &to, double value, uint64_t random,
                            int count) {
  if (!std::isfinite(value))
    return value;
  double spacing = to.getSpacing(value);
  double units =
      (std::fabs(value) / spacing) +
      std::ldexp(static_cast<double>(random & lowBits(count)), -count);
  return std::copysign(std::floor(units) * spacing, value);
}

/// The ISA gives 16 random bits to each pair of values, but not how the two
/// share them. Here each takes a byte.
static Action decodeStochasticQuad(Form &form,
                                   const FloatConversion &conversion) {
  form.expect(5, 1);
  return [conversion, isUsed = form.signature.isUsed](Context &context,
                                                      Operands operands) {
    const PackedType &to = conversion.to;
    uint64_t word = 0;
    bool isOpen = false;
    for (int lane = 0; lane < 4; ++lane) {
      double value = conversion.read(operands.in, lane);
      auto convert = [&](uint64_t random, int count) {
        return conversion.write(roundByChance(to, value, random, count), lane);
      };
      int byte = to.bits == 4 ? (lane % 2 * 2) + (lane / 2) : lane;
      word |= convert(operands.in[4] >> (8 * byte), 8);
      isOpen |= convert(0, 16) != convert(UINT16_MAX, 16);
    }
    operands.out[0] = word;
    if (isOpen && isUsed)
      context.journal.choices.add(context.site, Reach::None, [] {
        return "a GPU may round the other way here: PTX does not say how two "
               "values share their random bits";
      });
  };
}

static Action decodeStochastic(Form &form, const FloatConversion &conversion) {
  const PackedType &to = conversion.to, &from = conversion.from;
  bool isQuad = to.bits <= 8 && to.lanes == 4;
  if (!from.isScalar(ElementType::F32) ||
      (!isQuad && (to.bits != 16 || to.lanes != 2)))
    form.refuse(".rs takes f32 to two halves, or to four narrower floats");
  if (isQuad)
    return decodeStochasticQuad(form, conversion);
  int dropped = from.mantissaBits - to.mantissaBits;
  return computing(form, 3, [=](Inputs in) {
    uint64_t word = 0;
    for (int lane = 0; lane < 2; ++lane)
      word |= conversion.write(roundByChance(to, conversion.read(in, lane),
                                             to.getBits(in[2], lane), dropped),
                               lane);
    return word;
  });
}

static Action decodeFloatToFloat(Form &form, const PackedType &to,
                                 const PackedType &from) {
  FloatConversion conversion(form, to, from);
  if (form.take("rs"))
    return decodeStochastic(form, conversion);
  std::optional<Rounding> whole = takeRounding(form, /*toInteger=*/true);
  std::optional<Rounding> rounding =
      form.take("rna") ? Rounding::NearestAway : takeRounding(form);
  if (to.mantissaBits < from.mantissaBits && to.bits != from.bits)
    form.require(rounding, "a rounding mode");
  conversion.rounding = rounding.value_or(Rounding::Nearest);
  return computing(form, conversion.countSources(), [=](Inputs in) {
    uint64_t word = 0;
    for (int lane = 0; lane < to.lanes; ++lane) {
      double value = conversion.read(in, lane);
      if (whole)
        value = static_cast<double>(roundToInteger(value, *whole));
      word |= conversion.write(value, lane);
    }
    return word;
  });
}

static Action decodeIntegerToFloat(Form &form, const PackedType &to,
                                   const PackedType &from) {
  FloatConversion conversion(form, to, from);
  Rounding rounding = form.require(takeRounding(form), "a rounding mode");
  return computing(form, 1, [=](Inputs in) {
    auto exact = static_cast<long double>(from.getInteger(in[0]));
    return conversion.write(to.round(exact, rounding), 0);
  });
}

static Action decodeFloatToInteger(Form &form, const PackedType &to,
                                   const PackedType &from) {
  Rounding rounding = form.require(takeRounding(form, /*toInteger=*/true),
                                   "a mode of rounding to integers");
  bool flushes = form.take("ftz") && from.element == ElementType::F32;
  // It saturates anyway.
  form.take("sat");
  return computing(form, 1, [=](Inputs in) {
    double value = from.getFloat(in[0]);
    if (std::isnan(value)) {
      bool isWide = from.bits == 64 || to.bits == 64;
      return to.getInteger(uint64_t{isWide} << (to.bits - 1));
    }
    value = std::clamp(flushes ? from.flush(value) : value, -0x1p65, 0x1p65);
    return to.saturate(
        static_cast<WideInteger>(roundToInteger(value, rounding)));
  });
}

/// For `s2f6x2`, whose other type is `floats`.
static Action decodeFixedPoint(Form &form, const PackedType &floats) {
  bool isScaled = form.take("scaled::n2::ue8m0");
  if (!form.take("rn"))
    form.refuse("it needs .rn");
  PackedType bytes = getScalarType(ElementType::I8);
  PackedType scales = getScalarType(ElementType::F8E8M0FNU);
  bytes.lanes = 2;
  // The type of the source follows that of the result.
  const std::vector<std::string> &modifiers = form.opcode.getModifiers();
  bool isFromFixed =
      floats.lanes == 2 &&
      std::ranges::find(modifiers, "s2f6x2") >
          std::ranges::find_if(modifiers, [](std::string_view modifier) {
            return modifier.ends_with("f16x2");
          });
  FloatConversion conversion(form, isFromFixed ? floats : bytes,
                             isFromFixed ? bytes : floats);
  size_t sources = conversion.countSources();
  return computing(form, sources + isScaled, [=](Inputs in) {
    uint64_t word = 0;
    for (int lane = 0; lane < 2; ++lane) {
      double value = conversion.read(in, lane);
      double unit =
          fixedUnit * (isScaled ? scales.getFloat(in[sources], lane) : 1);
      if (isFromFixed) {
        word |= conversion.write(value * unit, lane);
        continue;
      }
      double units = std::rint(conversion.clamps.apply(value / unit));
      units = std::isnan(units) ? INT8_MAX
                                : std::clamp<double>(units, INT8_MIN, INT8_MAX);
      word |= bytes.place(static_cast<int>(units), lane);
    }
    return word;
  });
}

/// An integer result is extended, since its register may be wider.
static Action decodeConversion(Form &form) {
  std::vector<PackedType> types = takePackedTypes(form);
  if (types.size() == 1 && types[0].isFloat() && form.take("s2f6x2"))
    return decodeFixedPoint(form, types[0]);
  if (types.size() != 2)
    form.refuse("it needs two known types");
  PackedType to = types[0], from = types[1];
  if (to.isFloat() && from.isFloat())
    return decodeFloatToFloat(form, to, from);
  if (to.lanes > 1 || from.lanes > 1)
    form.refuse("only floats convert in packs");
  if (to.isFloat())
    return decodeIntegerToFloat(form, to, from);
  if (from.isFloat())
    return decodeFloatToInteger(form, to, from);
  return computing(form, 1, [=, saturates = form.take("sat")](Inputs in) {
    WideInteger value = from.getInteger(in[0]);
    return saturates ? to.saturate(value) : to.getInteger(value);
  });
}

static Action decodePack(Form &form) {
  int choice = form.require(
      form.takeOneOf({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"}),
      "a narrow integer type");
  PackedType to =
      getScalarType(choice % 2 ? ElementType::I32 : ElementType::U32);
  to.bits = to.stride = 2 << (choice / 2);
  bool hasRest = to.bits < 16;
  if (!form.take("sat") || !form.take("s32") || (hasRest && !form.take("b32")))
    form.refuse("it needs .sat, .s32 and, for less than 16 bits, .b32");
  return computing(form, hasRest ? 3 : 2, [=](Inputs in) {
    return to.place(to.saturate(signExtend(in[0], 32)), 1) |
           to.place(to.saturate(signExtend(in[1], 32)), 0) |
           (hasRest ? in[2] << (2 * to.bits) : 0);
  });
}

void mgpu::rt::addConversions(Decoders &instructions) {
  instructions[Op::Cvt] = decodeConversion;
  instructions[Op::CvtPack] = decodePack;
}
