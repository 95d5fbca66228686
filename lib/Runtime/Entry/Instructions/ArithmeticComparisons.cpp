//===- ArithmeticComparisons.cpp - Comparisons and selections -------------===//

#include "Entry/Instructions/Arithmetic.h"

#include <cmath>

using namespace mgpu::rt;

namespace {
/// The comparison of `set` and `setp`, with its optional third operand.
class Comparison {
public:
  Comparison(Form &form, const PackedType &type);

  size_t countInputs() const { return logic ? 3 : 2; }
  bool holds(Inputs in, int lane) const;
  bool combine(bool holds, Inputs in) const;

private:
  enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
  enum Logic : uint8_t { And, Or, Xor };

  PackedType type;
  /// The outcomes for which it holds.
  int wanted = 0;
  std::optional<int> logic;
  bool flushes;
};
} // namespace

Comparison::Comparison(Form &form, const PackedType &type)
    : type(type), logic(form.takeOneOf({"and", "or", "xor"})),
      flushes(type.isFloat() && form.take("ftz")) {
  // Each list is in the order of `wanted`.
  std::optional<int> found =
      form.takeOneOf({"lt", "eq", "le", "gt", "ne", "ge"});
  if (!found && type.kind == NumberKind::Unsigned)
    found = form.takeOneOf({"lo", "eq", "ls", "hi", "ne", "hs"});
  int first = Less;
  if (!found && type.isFloat()) {
    found = form.takeOneOf(
        {"num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
    first = Less | Equal | Greater;
  }
  wanted = first + form.require(found, "a comparison that fits its type");
}

bool Comparison::holds(Inputs in, int lane) const {
  auto compare = [&](auto a, auto b) -> bool {
    return wanted & (a < b    ? Less
                     : a == b ? Equal
                     : a > b  ? Greater
                              : Unordered);
  };
  if (!type.isFloat())
    return compare(type.getInteger(in[0], lane), type.getInteger(in[1], lane));
  double a = type.getFloat(in[0], lane), b = type.getFloat(in[1], lane);
  return flushes ? compare(type.flush(a), type.flush(b)) : compare(a, b);
}

bool Comparison::combine(bool holds, Inputs in) const {
  if (!logic)
    return holds;
  bool other = in[2];
  return *logic == And  ? holds && other
         : *logic == Or ? holds || other
                        : holds != other;
}

static std::vector<PackedType> takeTypes(Form &form, size_t count) {
  std::vector<PackedType> types = takePackedTypes(form);
  if (types.size() != count)
    form.refuse(
        concat("it needs ", plural(static_cast<int64_t>(count), "type")));
  return types;
}

/// The second result is for the upper half of a pair, or else the opposite.
static Action decodeSetPredicate(Form &form) {
  PackedType type = takeTypes(form, 1)[0];
  if (type.lanes > 2)
    form.refuse("it compares at most two pairs");
  Comparison comparison(form, type);
  bool isPacked = type.lanes == 2;
  bool hasSecond = isPacked || form.signature.outputs.size() == 2;
  form.expect(comparison.countInputs(), hasSecond ? 2 : 1);
  return onOperands([=](Operands operands) {
    Inputs in = operands.in;
    bool holds = comparison.holds(in, 0);
    bool second =
        comparison.combine(isPacked ? comparison.holds(in, 1) : !holds, in);
    operands.out[0] = comparison.combine(holds, in);
    if (hasSecond)
      operands.out[1] = second;
  });
}

static Action decodeSet(Form &form) {
  std::vector<PackedType> types = takeTypes(form, 2);
  PackedType result = types[0], source = types[1];
  Comparison comparison(form, source);
  if (!result.isFloat() && result.lanes == 1) {
    result.lanes = source.lanes;
    result.bits = result.stride = result.bits / source.lanes;
  }
  if (result.lanes != source.lanes)
    form.refuse("its types must be packed alike");
  uint64_t truth = result.isFloat() ? result.encode(1) : ~uint64_t{0};
  return computing(form, comparison.countInputs(), [=](Inputs in) {
    uint64_t word = 0;
    for (int lane = 0; lane < result.lanes; ++lane)
      if (comparison.combine(comparison.holds(in, lane), in))
        word |= result.place(truth, lane);
    return word;
  });
}

static Action decodeSelectBySign(Form &form) {
  PackedType type = takeTypes(form, 2)[1];
  bool flushes = type.isFloat() && form.take("ftz");
  return computing(form, 3, [=](Inputs in) {
    double sign = type.getFloat(in[2]);
    return (flushes ? type.flush(sign) : sign) >= 0 ? in[0] : in[1];
  });
}

static Action decodeClassTest(Form &form) {
  enum Class : uint8_t { Finite, Infinite, Number, NaN, Normal, Subnormal };
  int wanted =
      form.require(form.takeOneOf({"finite", "infinite", "number", "notanumber",
                                   "normal", "subnormal"}),
                   "a class of numbers");
  bool isDouble = form.require(form.takeOneOf({"f32", "f64"}), "a float type");
  PackedType type =
      getScalarType(isDouble ? ElementType::F64 : ElementType::F32);
  return computing(form, 1, [=](Inputs in) {
    double value = type.getFloat(in[0]);
    if (wanted == Number || wanted == NaN)
      return std::isnan(value) == (wanted == NaN);
    if (wanted == Infinite)
      return std::isinf(value);
    // Zero counts as normal.
    bool isSubnormal = type.flush(value) != value;
    return std::isfinite(value) &&
           (wanted == Finite || isSubnormal == (wanted == Subnormal));
  });
}

void mgpu::rt::addComparisons(Decoders &instructions) {
  instructions[Op::Setp] = decodeSetPredicate;
  instructions[Op::Set] = decodeSet;
  instructions[Op::Slct] = decodeSelectBySign;
  instructions[Op::Testp] = decodeClassTest;
  instructions[Op::Selp] = [](Form &form) {
    takeTypes(form, 1);
    return computing(form, 3, [](Inputs in) { return in[2] ? in[0] : in[1]; });
  };
}
