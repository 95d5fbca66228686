//===- ArithmeticBits.cpp - Logic, shifts and bit fields ------------------===//

#include "Entry/Instructions/Arithmetic.h"

using namespace mgpu::rt;

static uint32_t low32(uint64_t word) { return static_cast<uint32_t>(word); }

/// `compute(type, inputs)` may leave bits set above the result.
template <typename Compute>
static Decoder onBits(size_t count, Compute compute) {
  return [=](Form &form) {
    PackedType type = takeIntegerType(form);
    return computing(form, count, [=](Inputs in) { return compute(type, in); });
  };
}

template <typename Compute>
static Decoder onBitsOrPredicates(size_t count, Compute compute) {
  return [=](Form &form) {
    uint64_t mask = lowBits(form.take("pred") ? 1 : takeIntegerType(form).bits);
    return computing(form, count,
                     [=](Inputs in) { return compute(in) & mask; });
  };
}

static void takeB32(Form &form) {
  if (!form.take("b32"))
    form.refuse("it needs .b32");
}

/// Returns a function from an operand to a count of at most 32 bits.
static auto takeCountMode(Form &form) {
  bool wraps = form.require(form.takeOneOf({"clamp", "wrap"}), "a mode");
  return [wraps](uint64_t count) {
    return static_cast<int>(wraps ? count % 32 : std::min(low32(count), 32u));
  };
}

static Action decodePermute(Form &form) {
  // Each mode has four selectors, which are written as in the default mode.
  static constexpr uint16_t selectors[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  takeB32(form);
  std::optional<int> mode =
      form.takeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  return computing(form, 3, [mode](Inputs in) {
    uint64_t bytes = in[1] << 32 | low32(in[0]), result = 0;
    uint64_t selector = mode ? selectors[*mode][in[2] % 4] : in[2];
    for (int i = 0; i < 4; ++i, selector >>= 4) {
      uint64_t byte = bytes >> (selector % 8 * 8) & 0xFF;
      if (selector & 8)
        byte = byte & 0x80 ? 0xFF : 0;
      result |= byte << (8 * i);
    }
    return result;
  });
}

static uint32_t lookUpBits(Inputs in) {
  uint64_t result = 0;
  for (int row = 0; row < 8; ++row)
    if (in[3] >> row & 1)
      result |= (row & 4 ? in[0] : ~in[0]) & (row & 2 ? in[1] : ~in[1]) &
                (row & 1 ? in[2] : ~in[2]);
  return low32(result);
}

static Action decodeLookUp(Form &form) {
  takeB32(form);
  std::optional<int> isAnd = form.takeOneOf({"or", "and"});
  if (!isAnd)
    return computing(form, 4, lookUpBits);
  form.expect(5, 2);
  return onOperands([isAnd = *isAnd](Operands operands) {
    uint32_t result = lookUpBits(operands.in);
    bool other = operands.in[4];
    operands.out[0] = result;
    operands.out[1] = isAnd ? result && other : result || other;
  });
}

static Action decodeFunnelShift(Form &form) {
  takeB32(form);
  bool isRight = form.require(form.takeOneOf({"l", "r"}), "a direction");
  return computing(form, 3, [isRight, count = takeCountMode(form)](Inputs in) {
    uint64_t both = in[1] << 32 | low32(in[0]);
    return low32(both >> (isRight ? count(in[2]) : 32 - count(in[2])));
  });
}

static uint64_t extractField(const PackedType &type, Inputs in) {
  int start = static_cast<uint8_t>(in[1]), length = static_cast<uint8_t>(in[2]);
  if (length == 0)
    return 0;
  length = std::min(length, type.bits);
  auto field =
      static_cast<uint64_t>(type.getInteger(in[0]) >> std::min(start, 64));
  return type.isSigned() ? signExtend(field, length) : field & lowBits(length);
}

static uint64_t insertField(const PackedType &type, Inputs in) {
  int start = static_cast<uint8_t>(in[2]), length = static_cast<uint8_t>(in[3]);
  if (start >= type.bits)
    return in[1];
  uint64_t mask = lowBits(length) << start;
  return (in[1] & ~mask) | (in[0] << start & mask);
}

static uint64_t reverseBits(const PackedType &type, Inputs in) {
  uint64_t result = 0;
  for (int i = 0; i < type.bits; ++i)
    result = result << 1 | (in[0] >> i & 1);
  return result;
}

static Action decodeFindTop(Form &form) {
  bool isDistance = form.take("shiftamt");
  PackedType type = takeIntegerType(form);
  return computing(form, 1, [=](Inputs in) {
    WideInteger value = type.getInteger(in[0]);
    auto bits = static_cast<uint64_t>(value < 0 ? ~value : value);
    int top = static_cast<int>(std::bit_width(bits)) - 1;
    return low32(isDistance && bits ? type.bits - 1 - top : top);
  });
}

static uint32_t findNth(uint32_t mask, uint32_t base, int64_t offset) {
  int64_t left = std::abs(offset);
  for (uint32_t at = base; at < 32; at += offset < 0 ? -1 : 1) {
    if (mask >> at & 1 && --left <= 0)
      return at;
    if (offset == 0)
      break;
  }
  return ~uint32_t{0};
}

static Action decodeFindNth(Form &form) {
  takeB32(form);
  form.expect(3, 1);
  return [](Context &context, Operands operands) {
    Inputs in = operands.in;
    operands.out[0] =
        low32(in[1]) < 32
            ? findNth(low32(in[0]), low32(in[1]), signExtend(in[2], 32))
            : context.takeUndefined("the result of fns with a base above 31");
  };
}

static Action decodeExtend(Form &form) {
  bool isSigned = form.require(form.takeOneOf({"u32", "s32"}), "a type");
  return computing(form, 2, [isSigned, count = takeCountMode(form)](Inputs in) {
    int bits = count(in[1]);
    return isSigned && bits ? signExtend(in[0], bits) : in[0] & lowBits(bits);
  });
}

void mgpu::rt::addBitOperations(Decoders &instructions) {
  using Type = const PackedType &;
  instructions[Op::And] =
      onBitsOrPredicates(2, [](Inputs in) { return in[0] & in[1]; });
  instructions[Op::Or] =
      onBitsOrPredicates(2, [](Inputs in) { return in[0] | in[1]; });
  instructions[Op::Xor] =
      onBitsOrPredicates(2, [](Inputs in) { return in[0] ^ in[1]; });
  instructions[Op::Not] =
      onBitsOrPredicates(1, [](Inputs in) { return ~in[0]; });
  instructions[Op::Cnot] =
      onBits(1, [](Type type, Inputs in) { return !type.getBits(in[0], 0); });
  instructions[Op::Shl] = onBits(2, [](Type, Inputs in) {
    return low32(in[1]) < 64 ? in[0] << low32(in[1]) : 0;
  });
  instructions[Op::Shr] = onBits(2, [](Type type, Inputs in) {
    return type.getInteger(in[0]) >> std::min(low32(in[1]), 64u);
  });
  instructions[Op::Popc] = onBits(1, [](Type type, Inputs in) {
    return std::popcount(type.getBits(in[0], 0));
  });
  instructions[Op::Clz] = onBits(1, [](Type type, Inputs in) {
    return type.bits - static_cast<int>(std::bit_width(type.getBits(in[0], 0)));
  });
  instructions[Op::Brev] = onBits(1, reverseBits);
  instructions[Op::Bfe] = onBits(3, extractField);
  instructions[Op::Bfi] = onBits(4, insertField);
  instructions[Op::Bfind] = decodeFindTop;
  instructions[Op::Fns] = decodeFindNth;
  instructions[Op::Szext] = decodeExtend;
  instructions[Op::Bmsk] = [](Form &form) {
    takeB32(form);
    return computing(form, 2, [count = takeCountMode(form)](Inputs in) {
      return low32(lowBits(count(in[1])) << count(in[0]));
    });
  };
  instructions[Op::Shf] = decodeFunnelShift;
  instructions[Op::Lop3] = decodeLookUp;
  instructions[Op::Prmt] = decodePermute;
}
