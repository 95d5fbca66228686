//===- ArithmeticIntegers.cpp - Arithmetic on integers, packed or not -----===//

#include "Entry/Instructions/Arithmetic.h"

using namespace mgpu::rt;

using Integers = std::array<WideInteger, 3>;

/// `compute` gives the exact result, which then wraps or saturates.
template <typename Compute>
static Decoder mapIntegers(size_t count, Compute compute) {
  return [=](Form &form) {
    PackedType type = takeIntegerType(form, /*mayBePacked=*/true);
    bool saturates = form.take("sat"), hasRelu = form.take("relu");
    return computing(form, count, [=](Inputs in) {
      uint64_t word = 0;
      for (int lane = 0; lane < type.lanes; ++lane) {
        Integers values = {};
        for (size_t i = 0; i < count; ++i)
          values[i] = type.getInteger(in[i], lane);
        WideInteger value = compute(values);
        if (saturates)
          value = type.saturate(value);
        word |= type.place(hasRelu && value < 0 ? 0 : value, lane);
      }
      return word;
    });
  };
}

/// The `24` forms multiply the low 24 bits, and their high part starts at 16.
static Decoder decodeMultiply(bool adds, bool is24) {
  return [=](Form &form) {
    enum Part : uint8_t { Low, High, Whole };
    int part =
        form.require(form.takeOneOf({"lo", "hi", "wide"}), ".lo, .hi or .wide");
    PackedType type = takeIntegerType(form), factor = type, sum = type;
    if (part == Whole && (is24 || type.bits > 32))
      form.refuse(".wide does not go with its type");
    factor.bits = is24 ? 24 : type.bits;
    sum.bits *= part == Whole ? 2 : 1;
    int shift = part != High ? 0 : is24 ? 16 : type.bits;
    bool saturates = adds && part == High && form.take("sat");
    return computing(form, adds ? 3 : 2, [=](Inputs in) {
      // The product of two u64 fills all 128 bits.
      using Bits = unsigned __int128;
      Bits product = static_cast<Bits>(factor.getInteger(in[0])) *
                     static_cast<Bits>(factor.getInteger(in[1]));
      WideInteger value =
          sum.getInteger(static_cast<uint64_t>(product >> shift));
      value += adds ? sum.getInteger(in[2]) : 0;
      return saturates ? sum.saturate(value) : value;
    });
  };
}

/// A division by zero may give any value, and does not trap.
static Decoder decodeDivision(bool givesRemainder) {
  return [=](Form &form) -> Action {
    PackedType type = takeIntegerType(form);
    form.expect(2, 1);
    return [=](Context &context, Operands operands) {
      WideInteger a = type.getInteger(operands.in[0]);
      WideInteger b = type.getInteger(operands.in[1]);
      operands.out[0] = type.place(
          b == 0 ? context.takeUndefined("the result of a division by zero")
                 : static_cast<uint64_t>(givesRemainder ? a % b : a / b),
          0);
    };
  };
}

/// `dp4a` has four bytes in A, and `dp2a` two halves.
static Decoder decodeDotProduct(int terms) {
  return [terms](Form &form) {
    int first = 0;
    if (terms == 2)
      first = 2 * form.require(form.takeOneOf({"lo", "hi"}), ".lo or .hi");
    auto takeType = [&](int bits) {
      bool isSigned = form.require(form.takeOneOf({"u32", "s32"}), "two types");
      PackedType type =
          getScalarType(isSigned ? ElementType::I32 : ElementType::U32);
      type.bits = type.stride = bits;
      return type;
    };
    PackedType a = takeType(32 / terms), b = takeType(8);
    return computing(form, 3, [=](Inputs in) {
      WideInteger sum = in[2];
      for (int i = 0; i < terms; ++i)
        sum += a.getInteger(in[0], i) * b.getInteger(in[1], first + i);
      return sum;
    });
  };
}

void mgpu::rt::addIntegerArithmetic(Decoders &instructions) {
  using In = const Integers &;
  instructions[Op::Add] = mapIntegers(2, [](In x) { return x[0] + x[1]; });
  instructions[Op::Sub] = mapIntegers(2, [](In x) { return x[0] - x[1]; });
  instructions[Op::Neg] = mapIntegers(1, [](In x) { return -x[0]; });
  instructions[Op::Abs] =
      mapIntegers(1, [](In x) { return x[0] < 0 ? -x[0] : x[0]; });
  instructions[Op::Min] =
      mapIntegers(2, [](In x) { return std::min(x[0], x[1]); });
  instructions[Op::Max] =
      mapIntegers(2, [](In x) { return std::max(x[0], x[1]); });
  instructions[Op::Sad] = mapIntegers(3, [](In x) {
    return x[2] + std::max(x[0], x[1]) - std::min(x[0], x[1]);
  });
  instructions[Op::Div] = decodeDivision(/*givesRemainder=*/false);
  instructions[Op::Rem] = decodeDivision(/*givesRemainder=*/true);
  instructions[Op::Mul] = decodeMultiply(/*adds=*/false, /*is24=*/false);
  instructions[Op::Mad] = decodeMultiply(/*adds=*/true, /*is24=*/false);
  instructions[Op::Mul24] = decodeMultiply(/*adds=*/false, /*is24=*/true);
  instructions[Op::Mad24] = decodeMultiply(/*adds=*/true, /*is24=*/true);
  instructions[Op::Dp2a] = decodeDotProduct(2);
  instructions[Op::Dp4a] = decodeDotProduct(4);
}
