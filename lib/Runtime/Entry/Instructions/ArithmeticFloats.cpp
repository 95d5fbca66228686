//===- ArithmeticFloats.cpp - Arithmetic on floats, packed or not ---------===//
//
// All is computed in doubles. For narrower types that is exact, or close enough
// not to change how the result rounds. An `.approx` instruction gives the
// rounded true value, which is within each of the ISA's bounds, unless those
// bounds show how the hardware errs.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/Arithmetic.h"
#include "Numerics/Simd.h"

#include <cfenv>
#include <cmath>
#include <numbers>

using namespace mgpu::rt;

namespace {
/// The operands of one lane of a packed instruction.
using Floats = std::array<double, 3>;

struct FloatForm {
  FloatForm(Form &form, size_t count, bool mayMixTypes = false);

  bool isDouble() const { return result.element == ElementType::F64; }
  /// Whether it takes and gives one f32, rounded to the nearest.
  bool isPlainSingle() const {
    auto isSingle = [](const PackedType &type) {
      return type.isScalar(ElementType::F32) && type.mantissaBits == 23;
    };
    return isSingle(result) && std::ranges::all_of(inputs, isSingle) &&
           rounding == Rounding::Nearest && !clamps.toUnit &&
           !clamps.toPositive;
  }

  size_t count;
  PackedType result;
  std::array<PackedType, 3> inputs;
  Rounding rounding = Rounding::Nearest;
  bool flushes;
  Clamps clamps;
};
} // namespace

FloatForm::FloatForm(Form &form, size_t count, bool mayMixTypes)
    : count(count), flushes(form.take("ftz")), clamps(form) {
  std::vector<PackedType> types = takePackedTypes(form);
  if (types.empty() || types.size() > (mayMixTypes ? 3 : 1))
    form.refuse("it needs one float type");
  for (const PackedType &type : types)
    if (!type.isFloat() || type.lanes != types[0].lanes)
      form.refuse("its types must be floats, and be packed alike");
  // A second type is that of all operands but the last, and a third the last's.
  result = types[0];
  inputs.fill(types[types.size() > 1]);
  inputs[count - 1] = types[types.size() > 2 ? 2 : 0];
}

static bool isDoubleNaN(uint64_t bits) {
  return std::isnan(std::bit_cast<double>(bits));
}

/// A NaN keeps its payload in an instruction on doubles, and only in one.
static uint64_t propagateNaN(std::span<const uint64_t> inputs,
                             uint64_t result) {
  constexpr uint64_t quiet = uint64_t{1} << 51;
  auto first = std::ranges::find_if(inputs, isDoubleNaN);
  return first != inputs.end() && isDoubleNaN(result) ? *first | quiet : result;
}

using Singles = std::array<float, threadsPerWarp>;

/// Does for a whole warp what `mapFloats` does in its usual case. `compute`
/// takes the operands of all lanes, even of idle ones, and has no branches if
/// it is to be quick.
template <size_t Count, typename Compute>
static RunAtOnce mapSingles(const FloatForm &floats, Compute compute) {
  constexpr uint32_t sign = 1U << 31, exponent = 0xFFU << 23;
  auto flush = [kept = floats.flushes ? sign : ~0U](uint32_t bits) {
    return (bits & exponent) == 0 ? bits & kept : bits;
  };
  return [=, count = floats.count](Warp &, LaneMask lanes, Operands operands) {
    std::array<Singles, Count> values;
    for (size_t i = 0; i < Count; ++i)
      operands.in.registers->readAll(
          operands.in.getName(static_cast<int64_t>(i < count ? i : 0)),
          allLanes, [&own = values[i], flush](int lane, uint64_t word) {
            own[lane] =
                std::bit_cast<float>(flush(static_cast<uint32_t>(word)));
          });
    Singles results = compute(values, lanes);
    operands.out.setAll(0, lanes, [&results, flush](int lane) {
      return std::isnan(results[lane])
                 ? ~sign
                 : flush(std::bit_cast<uint32_t>(results[lane]));
    });
    return LaneMask{0};
  };
}

template <typename Compute>
static Action mapFloats(Form &form, const FloatForm &floats, Compute compute) {
  Action action = computing(form, floats.count, [floats, compute](Inputs in) {
    const PackedType &result = floats.result;
    // The gross approximations, which are those that flush a double, take and
    // give only its upper half.
    uint64_t kept = ~lowBits(floats.isDouble() && floats.flushes ? 32 : 0);
    uint64_t word = 0;
    for (int lane = 0; lane < result.lanes; ++lane) {
      Floats values = {};
      for (size_t i = 0; i < floats.count; ++i) {
        values[i] = floats.inputs[i].getFloat(in[i] & kept, lane);
        if (floats.flushes)
          values[i] = floats.inputs[i].flush(values[i]);
      }
      double value = compute(values);
      if (floats.rounding != Rounding::Nearest)
        value = result.round(value, floats.rounding);
      uint64_t bits = result.encode(floats.clamps.apply(value));
      bool isSubnormal =
          (bits & lowBits(result.bits - 1)) <= lowBits(result.mantissaBits);
      if (floats.flushes && isSubnormal)
        bits &= ~lowBits(result.mantissaBits);
      word |= result.place(bits, lane);
    }
    return floats.isDouble() && !floats.flushes
               ? propagateNaN(in.take<Floats().size()>(floats.count), word)
               : word & kept;
  });
  if (floats.isPlainSingle())
    action.runAtOnce =
        mapSingles<3>(floats, [compute](const auto &x, LaneMask lanes) {
          Singles results = {};
          forEachLane(lanes, [&](int i) {
            results[i] =
                static_cast<float>(compute(Floats{x[0][i], x[1][i], x[2][i]}));
          });
          return results;
        });
  return action;
}

/// Returns a sum that rounds to any narrower type as the exact one would: if it
/// is inexact, its last bit is set.
static double addForNarrowing(double a, double b, Rounding rounding) {
  double sum = a + b;
  if (sum == 0 && rounding == Rounding::Down)
    return -(-a - b);
  double fromB = sum - a;
  double error = (a - (sum - fromB)) + (b - fromB);
  if (!std::isfinite(sum) || error == 0 || std::bit_cast<uint64_t>(sum) & 1)
    return sum;
  return std::nextafter(sum, std::copysign(HUGE_VAL, error));
}

using Operation = double (*)(const Floats &);

/// Nothing is wide enough to hold a double's exact result, so the host rounds.
static double runWithRounding(Operation operation, const Floats &values,
                              Rounding rounding) {
  static constexpr std::array modes = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                                       FE_UPWARD};
  // The compiler must not move the arithmetic out from between the two calls.
  volatile Operation opaque = operation;
  std::fesetround(modes[static_cast<int>(rounding)]);
  double result = opaque(values);
  std::fesetround(FE_TONEAREST);
  return result;
}

double mgpu::rt::fuseDoubles(double a, double b, double c, Rounding rounding) {
  Operation fuse = [](const Floats &x) { return std::fma(x[0], x[1], x[2]); };
  return rounding == Rounding::Nearest
             ? fuse({a, b, c})
             : runWithRounding(fuse, {a, b, c}, rounding);
}

static Action mapRounded(Form &form, const FloatForm &floats,
                         Operation operation) {
  if (!floats.isDouble() || floats.rounding == Rounding::Nearest)
    return mapFloats(form, floats, operation);
  return mapFloats(form, floats,
                   [operation, rounding = floats.rounding](const Floats &x) {
                     return runWithRounding(operation, x, rounding);
                   });
}

/// `getTerms` gives two exact doubles, whose sum is the result.
template <typename GetTerms>
static Decoder decodeSum(size_t count, Operation forDoubles,
                         GetTerms getTerms) {
  return [=](Form &form) {
    FloatForm floats(form, count, /*mayMixTypes=*/true);
    floats.rounding = takeRounding(form).value_or(Rounding::Nearest);
    if (floats.isDouble())
      return mapRounded(form, floats, forDoubles);
    return mapFloats(form, floats,
                     [getTerms, rounding = floats.rounding](const Floats &x) {
                       auto [a, b] = getTerms(x);
                       return addForNarrowing(a, b, rounding);
                     });
  };
}

static Action decodeProduct(Form &form) {
  FloatForm floats(form, 2, /*mayMixTypes=*/true);
  floats.rounding = takeRounding(form).value_or(Rounding::Nearest);
  return mapRounded(form, floats, [](const Floats &x) { return x[0] * x[1]; });
}

/// For an instruction that is either approximate or rounded.
static Decoder decodeEither(size_t count, Operation operation) {
  return [=](Form &form) {
    FloatForm floats(form, count);
    if (!form.take("approx"))
      floats.rounding = form.require(takeRounding(form), "a rounding mode");
    return mapRounded(form, floats, operation);
  };
}

static Decoder decodeFunction(Operation operation, bool isApproximate = true) {
  return [=](Form &form) {
    if (isApproximate && !form.take("approx"))
      form.refuse("it needs .approx");
    return mapFloats(form, FloatForm(form, 1), operation);
  };
}

double mgpu::rt::reduceAngle(double angle) {
  constexpr double revolution = 2 * std::numbers::pi;
  double exact = angle * static_cast<float>(1 / revolution);
  double cut =
      std::bit_cast<double>(std::bit_cast<uint64_t>(exact) & ~lowBits(52 - 23));
  return std::remainder(cut, 1) * revolution;
}

static Action decodeQuotient(Form &form) {
  Operation divide = [](const Floats &x) { return x[0] / x[1]; };
  if (form.take("full"))
    return mapFloats(form, FloatForm(form, 2), divide);
  if (!form.take("approx"))
    return decodeEither(2, divide)(form);
  // It multiplies by a reciprocal, which is flushed if it is subnormal.
  return mapFloats(form, FloatForm(form, 2), [](const Floats &x) {
    return std::fabs(x[1]) > 0x1p126 ? x[0] * std::copysign(0.0, x[1])
                                     : x[0] / x[1];
  });
}

/// Softmax spends most of its time in this and the next.
static Singles pickExtrema(const Singles &a, const Singles &b, bool isMax,
                           bool keepsNaN) {
  // Integers order the zeros too.
  auto getRank = [flip = isMax ? 0 : -1](float value) {
    auto bits = std::bit_cast<int32_t>(value);
    return bits ^ (bits >> 31 & INT32_MAX) ^ flip;
  };
  auto rankOrNaN = [=, ofNaN = keepsNaN ? INT32_MAX : INT32_MIN](float value) {
    return std::isnan(value) ? ofNaN : getRank(value);
  };
  Singles results;
  for (int i = 0; i < threadsPerWarp; ++i) {
    float first = a[i], second = b[i];
    results[i] = rankOrNaN(second) > rankOrNaN(first) ? second : first;
  }
  return results;
}

static Action decodePower(Form &form) {
  if (!form.take("approx"))
    form.refuse("it needs .approx");
  FloatForm floats(form, 1);
  Action action =
      mapFloats(form, floats, [](const Floats &x) { return std::exp2(x[0]); });
  if (floats.isPlainSingle())
    action.runAtOnce = mapSingles<1>(floats, [](const auto &x, LaneMask) {
      Singles results;
      raiseTwo(x[0].data(), results.data(), threadsPerWarp);
      return results;
    });
  return action;
}

static Action decodeExtremum(Form &form, bool isMax) {
  size_t count = form.signature.inputs.size() == 3 ? 3 : 2;
  bool keepsNaN = form.take("NaN"), dropsSigns = form.take("abs");
  bool combinesSigns = count == 2 && dropsSigns && form.take("xorsign");
  FloatForm floats(form, count);
  Action action = mapFloats(form, floats, [=](const Floats &x) {
    double best = dropsSigns ? std::fabs(x[0]) : x[0];
    for (size_t i = 1; i < count; ++i) {
      double other = dropsSigns ? std::fabs(x[i]) : x[i];
      // Of two zeros, the negative one is the less.
      bool isLess = other == best ? std::signbit(other) : other < best;
      if (std::isnan(best) || std::isnan(other))
        best = std::isnan(best) == keepsNaN ? best : other;
      else if (isLess != isMax)
        best = other;
    }
    bool isNegative = std::signbit(x[0]) != std::signbit(x[1]);
    return combinesSigns && isNegative ? -best : best;
  });
  if (floats.isPlainSingle() && count == 2 && !dropsSigns)
    action.runAtOnce = mapSingles<2>(floats, [=](const auto &x, LaneMask) {
      return pickExtrema(x[0], x[1], isMax, keepsNaN);
    });
  return action;
}

static Action decodeAbsolute(Form &form) {
  FloatForm floats(form, 1);
  if (!floats.isDouble())
    return mapFloats(form, floats,
                     [](const Floats &x) { return std::fabs(x[0]); });
  return computing(form, 1, [](Inputs in) {
    return isDoubleNaN(in[0]) ? in[0] : in[0] & lowBits(63);
  });
}

/// It moves one bit, even into a NaN.
static Action decodeCopySign(Form &form) {
  PackedType type = FloatForm(form, 2).result;
  if (type.lanes > 1)
    form.refuse("it takes no packed type");
  return computing(form, 2, [bits = type.bits - 1](Inputs in) {
    return (in[0] & uint64_t{1} << bits) | (in[1] & lowBits(bits));
  });
}

void mgpu::rt::addFloatArithmetic(Decoders &instructions) {
  using In = const Floats &;
  instructions[Op::Add] = decodeSum(
      2, [](In x) { return x[0] + x[1]; },
      [](In x) { return std::pair(x[0], x[1]); });
  instructions[Op::Sub] = decodeSum(
      2, [](In x) { return x[0] - x[1]; },
      [](In x) { return std::pair(x[0], -x[1]); });
  instructions[Op::Fma] = instructions[Op::Mad] = decodeSum(
      3, [](In x) { return std::fma(x[0], x[1], x[2]); },
      [](In x) { return std::pair(x[0] * x[1], x[2]); });
  instructions[Op::Mul] = decodeProduct;
  instructions[Op::Div] = decodeQuotient;
  instructions[Op::Rcp] = decodeEither(1, [](In x) { return 1 / x[0]; });
  instructions[Op::Sqrt] =
      decodeEither(1, [](In x) { return std::sqrt(x[0]); });
  instructions[Op::Rsqrt] =
      decodeFunction([](In x) { return 1 / std::sqrt(x[0]); });
  instructions[Op::Ex2] = decodePower;
  instructions[Op::Lg2] = decodeFunction([](In x) { return std::log2(x[0]); });
  instructions[Op::Sin] =
      decodeFunction([](In x) { return std::sin(reduceAngle(x[0])); });
  instructions[Op::Cos] =
      decodeFunction([](In x) { return std::cos(reduceAngle(x[0])); });
  instructions[Op::Tanh] = decodeFunction([](In x) { return std::tanh(x[0]); });
  instructions[Op::Abs] = decodeAbsolute;
  instructions[Op::Neg] =
      decodeFunction([](In x) { return -x[0]; }, /*isApproximate=*/false);
  instructions[Op::Min] = [](Form &form) {
    return decodeExtremum(form, false);
  };
  instructions[Op::Max] = [](Form &form) { return decodeExtremum(form, true); };
  instructions[Op::Copysign] = decodeCopySign;
}
