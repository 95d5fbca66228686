//===- Arithmetic.h - The numbers in a lane's registers ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_ARITHMETIC_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_ARITHMETIC_H

#include "Entry/Instructions/Form.h"
#include "Numerics/Items.h"

namespace mgpu::rt {

/// Holds any integer of an instruction, whether it is signed or not.
using WideInteger = __int128;

enum class Rounding : uint8_t { Nearest, Zero, Down, Up, NearestAway };

/// The type of an operand: one or more numbers, with the first in the low bits.
struct PackedType {
  bool isFloat() const { return kind == NumberKind::Float; }
  bool isSigned() const { return kind == NumberKind::Signed; }
  bool isScalar(ElementType type) const {
    return lanes == 1 && element == type;
  }

  uint64_t getBits(uint64_t word, int lane) const {
    return word >> (lane * stride) & lowBits(bits);
  }
  uint64_t place(uint64_t value, int lane) const {
    return (value & lowBits(bits)) << (lane * stride);
  }

  WideInteger getInteger(uint64_t word, int lane = 0) const {
    uint64_t value = getBits(word, lane);
    return isSigned() ? WideInteger{signExtend(value, bits)} : value;
  }
  WideInteger saturate(WideInteger value) const;

  double getFloat(uint64_t word, int lane = 0) const {
    uint64_t value = getBits(word, lane);
    if (element == ElementType::F32)
      return std::bit_cast<float>(static_cast<uint32_t>(value));
    return decode(element, value);
  }
  /// Turns a subnormal number into a zero of its sign.
  double flush(double value) const;
  /// Returns the distance between the type's numbers around `value`.
  double getSpacing(double value) const;
  /// Returns the nearest number of the type in that direction, or an infinity.
  /// Only a long double holds every 64-bit integer.
  double round(long double value, Rounding rounding) const;
  /// Returns the bits of the nearest number, or of PTX's canonical NaN.
  uint64_t encode(double value) const;

  ElementType element;
  NumberKind kind;
  int lanes = 1;
  /// Of one number, and from one to the next.
  int bits, stride;
  /// The rest describes floats. `tf32` is an f32 with a shorter mantissa.
  int mantissaBits = 0, minExponent = 0;
  double largest = 0;
};

/// Takes all types, in their order.
std::vector<PackedType> takePackedTypes(Form &form);
/// Refuses unless there is exactly one, of an integer.
PackedType takeIntegerType(Form &form, bool mayBePacked = false);
PackedType getScalarType(ElementType element);

/// Takes `rn` and its kin, or with `toInteger`, `rni` and its kin.
std::optional<Rounding> takeRounding(Form &form, bool toInteger = false);
long double roundToInteger(long double value, Rounding rounding);
/// Returns a * b + c, rounded once.
double fuseDoubles(double a, double b, double c, Rounding rounding);

/// A GPU turns an angle into revolutions with one multiplication in f32. So the
/// error of a sine grows with its angle, as the ISA's bounds do.
double reduceAngle(double angle);

/// What an instruction does to a float before it writes it.
struct Clamps {
  /// Takes `sat` and `relu`.
  explicit Clamps(Form &form);
  double apply(double value) const;

  bool toUnit, toPositive;
};

/// Returns the action of an instruction with one result: `compute(inputs)`.
template <typename Compute>
Action computing(Form &form, size_t inputs, Compute compute) {
  form.expect(inputs, 1);
  return onOperands([compute](Operands operands) {
    operands.out[0] = static_cast<uint64_t>(compute(operands.in));
  });
}

/// Returns whether any of its types is a float.
bool hasFloatType(const Form &form);

void addBitOperations(Decoders &instructions);
void addComparisons(Decoders &instructions);
void addConversions(Decoders &instructions);
void addFloatArithmetic(Decoders &instructions);
void addIntegerArithmetic(Decoders &instructions);
void addPureLibdevice(Decoders &instructions);
void addVideoInstructions(Decoders &instructions);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_ARITHMETIC_H
