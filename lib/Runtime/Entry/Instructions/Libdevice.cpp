//===- Libdevice.cpp - The functions of CUDA's libdevice ------------------===//
//
// The conversion has turned those that are ops or instructions into them. A
// pure one of the rest comes as the instruction `libdevice.NAME`, and one that
// takes a pointer as a call. Each is computed in a wider type and then rounded,
// so it is within CUDA's bounds, and a GPU's last bits differ.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/Arithmetic.h"
#include "Entry/Instructions/Library.h"
#include "Numerics/SpecialFunctions.h"

#include <cmath>
#include <cstdlib>
#include <numbers>

using namespace mgpu::rt;

template <typename Number>
using BitsOf = std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t>;

template <typename Number>
static Number fromRegister(uint64_t word) {
  return std::bit_cast<Number>(static_cast<BitsOf<Number>>(word));
}

/// Hosts differ in their NaNs, so this gives those of a GPU.
template <typename Number>
static uint64_t toRegister(Number value) {
  if constexpr (std::is_floating_point_v<Number>)
    if (std::isnan(value))
      return sizeof(Number) == 4 ? INT32_MAX : 0xFFF8'0000'0000'0000;
  return std::bit_cast<BitsOf<Number>>(value);
}

static constexpr int pointerBits = 64;

static void expectWidths(Form &form, const std::vector<int> &inputs,
                         const std::vector<int> &outputs) {
  form.expect(inputs.size(), outputs.size());
  if (form.signature.inputs != inputs || form.signature.outputs != outputs)
    form.refuse("libdevice declares it with other types");
}

/// Returns the decoder of a function that has these types. `Compute` is a
/// lambda without captures.
template <typename Result, typename... Arguments, typename Compute>
static Decoder decodePure(Compute /*compute*/) {
  return [](Form &form) {
    expectWidths(form, {8 * sizeof(Arguments)...}, {8 * sizeof(Result)});
    // One type of action serves all, which keeps the code small.
    uint64_t (*run)(Inputs) = [](Inputs in) {
      return [&]<size_t... Index>(std::index_sequence<Index...>) {
        return toRegister(static_cast<Result>(
            Compute()(fromRegister<Arguments>(in[Index])...)));
      }(std::index_sequence_for<Arguments...>());
    };
    return computing(form, sizeof...(Arguments), run);
  };
}

namespace {
/// The functions on one type of float. Those on `float` have an `f` after their
/// names.
template <typename Float>
struct RealFunctions {
  static constexpr bool isSingle = sizeof(Float) == 4;
  static constexpr int bits = 8 * sizeof(Float);
  using Wide = std::conditional_t<isSingle, double, long double>;
  using Special = SpecialFunctions<Wide>;

  static std::string spell(const char *name) {
    return concat(name, isSingle ? "f" : "");
  }

  static void addElementary(FunctionDecoders &pure);
  static void addSpecial(FunctionDecoders &pure);
  static void addExact(FunctionDecoders &pure);
  static void addThroughPointers(FunctionDecoders &calls);

  /// An infinity wins over a NaN, as in `hypot`.
  template <typename... Rest>
  static Wide getNorm(Wide first, Rest... rest) {
    first = std::fabs(first);
    ((first = std::hypot(first, Wide{rest})), ...);
    return first;
  }
  static Decoder decodeBessel(double (*compute)(int, double));
  static Decoder decodeNorm(bool isReciprocal);
  template <typename Split>
  static Decoder decodeSplit(int inputs, Split split);
};
} // namespace

template <typename Float>
void RealFunctions<Float>::addElementary(FunctionDecoders &pure) {
  using F = Float;
  pure[spell("sinpi")] =
      decodePure<F, F>([](F x) { return Special::sinPi(x); });
  pure[spell("cospi")] =
      decodePure<F, F>([](F x) { return Special::cosPi(x); });
  pure[spell("exp10")] =
      decodePure<F, F>([](Wide x) { return std::pow(Wide{10}, x); });
  pure[spell("rcbrt")] =
      decodePure<F, F>([](Wide x) { return 1 / std::cbrt(x); });
  pure[spell("powi")] =
      decodePure<F, F, int32_t>([](Wide x, Wide n) { return std::pow(x, n); });
  auto norm = [](auto... x) { return getNorm(x...); };
  auto reciprocal = [](auto... x) { return 1 / getNorm(x...); };
  pure[spell("hypot")] = decodePure<F, F, F>(norm);
  pure[spell("norm3d")] = decodePure<F, F, F, F>(norm);
  pure[spell("norm4d")] = decodePure<F, F, F, F, F>(norm);
  pure[spell("rhypot")] = decodePure<F, F, F>(reciprocal);
  pure[spell("rnorm3d")] = decodePure<F, F, F, F>(reciprocal);
  pure[spell("rnorm4d")] = decodePure<F, F, F, F, F>(reciprocal);
}

/// The time that these take grows with their order, so it counts as steps.
template <typename Float>
Decoder RealFunctions<Float>::decodeBessel(double (*compute)(int, double)) {
  return [compute](Form &form) -> Action {
    expectWidths(form, {32, bits}, {bits});
    return [compute](Context &context, Operands operands) {
      auto order = fromRegister<int32_t>(operands.in[0]);
      context.charge(std::max(order, 0));
      operands.out[0] = toRegister(static_cast<Float>(
          order < 0 ? NAN
                    : compute(order, fromRegister<Float>(operands.in[1]))));
    };
  };
}

template <typename Float>
void RealFunctions<Float>::addSpecial(FunctionDecoders &pure) {
  using F = Float;
  static constexpr Wide root2 = std::numbers::sqrt2_v<Wide>;
  auto add = [&](const char *name, auto compute) {
    pure[spell(name)] = decodePure<F, F>(compute);
  };
  add("erfinv", [](Wide y) { return Special::inverseErf(y); });
  add("erfcinv", [](Wide y) { return Special::inverseErfc(y); });
  add("erfcx", [](Wide x) { return Special::scaledErfc(x); });
  add("normcdf", [](Wide x) { return std::erfc(-x / root2) / 2; });
  add("normcdfinv",
      [](Wide p) { return 0 - (root2 * Special::inverseErfc(2 * p)); });
  add("tgamma", [](Wide x) { return std::tgamma(x); });
  // The plain one writes a global variable.
  add("lgamma", [](long double x) {
    int sign = 0;
    return lgammal_r(x, &sign);
  });
  add("cyl_bessel_i0", [](Wide x) { return Special::besselI(0, x); });
  add("cyl_bessel_i1", [](Wide x) { return Special::besselI(1, x); });
  add("j0", [](double x) { return j0(x); });
  add("j1", [](double x) { return j1(x); });
  add("y0", [](double x) { return y0(x); });
  add("y1", [](double x) { return y1(x); });
  pure[spell("jn")] = decodeBessel(jn);
  pure[spell("yn")] = decodeBessel(yn);
}

template <typename Float>
void RealFunctions<Float>::addExact(FunctionDecoders &pure) {
  using F = Float;
  pure[spell("fdim")] =
      decodePure<F, F, F>([](F x, F y) { return std::fdim(x, y); });
  pure[spell("remainder")] =
      decodePure<F, F, F>([](F x, F y) { return std::remainder(x, y); });
  pure[spell("nextafter")] =
      decodePure<F, F, F>([](F x, F y) { return std::nextafter(x, y); });
  pure[spell("ldexp")] = pure[spell("scalbn")] =
      decodePure<F, F, int32_t>([](F x, int n) { return std::ldexp(x, n); });
  pure[spell("logb")] = decodePure<F, F>([](F x) { return std::logb(x); });
  pure[spell("ilogb")] = decodePure<int32_t, F>(
      [](F x) { return x == 0 || std::isnan(x) ? INT32_MIN : std::ilogb(x); });
  // It saturates, as a conversion does.
  pure[spell("llround")] = decodePure<int64_t, F>([](F x) -> int64_t {
    if (std::fabs(x) < F{0x1p63})
      return std::llround(x);
    return x > 0 ? INT64_MAX : INT64_MIN;
  });
  pure[isSingle ? "isnanf" : "isnand"] =
      decodePure<int32_t, F>([](F x) { return std::isnan(x); });
  pure[isSingle ? "isinff" : "isinfd"] =
      decodePure<int32_t, F>([](F x) { return std::isinf(x); });
  pure[isSingle ? "finitef" : "isfinited"] =
      decodePure<int32_t, F>([](F x) { return std::isfinite(x); });
  pure[isSingle ? "signbitf" : "signbitd"] =
      decodePure<int32_t, F>([](F x) { return std::signbit(x); });
}

static void addIntegerFunctions(FunctionDecoders &pure) {
  auto down = [](int64_t x, int64_t y) { return (x + y) >> 1; };
  auto up = [](int64_t x, int64_t y) { return (x + y + 1) >> 1; };
  pure["hadd"] = decodePure<int32_t, int32_t, int32_t>(down);
  pure["rhadd"] = decodePure<int32_t, int32_t, int32_t>(up);
  pure["uhadd"] = decodePure<uint32_t, uint32_t, uint32_t>(down);
  pure["urhadd"] = decodePure<uint32_t, uint32_t, uint32_t>(up);
  auto findFirst = [](uint64_t x) { return x ? std::countr_zero(x) + 1 : 0; };
  pure["ffs"] = decodePure<int32_t, uint32_t>(findFirst);
  pure["ffsll"] = decodePure<int32_t, uint64_t>(findFirst);
}

static Action decodePureLibdevice(Form &form) {
  static const FunctionDecoders functions = [] {
    FunctionDecoders pure;
    auto addAll = [&]<typename Float>() {
      RealFunctions<Float>::addElementary(pure);
      RealFunctions<Float>::addSpecial(pure);
      RealFunctions<Float>::addExact(pure);
    };
    addAll.operator()<float>();
    addAll.operator()<double>();
    addIntegerFunctions(pure);
    pure["frsqrt_rn"] = decodePure<float, float>(
        [](long double x) { return 1 / std::sqrt(x); });
    return pure;
  }();
  const std::vector<std::string> &words = form.opcode.getModifiers();
  auto found = words.empty() ? functions.end() : functions.find(words.front());
  if (found == functions.end())
    form.refuse("libdevice has no such function");
  form.take(found->first);
  return found->second(form);
}

void mgpu::rt::addPureLibdevice(Decoders &instructions) {
  instructions[Op::Libdevice] = decodePureLibdevice;
}

template <typename Number>
static void storeNumber(Context &context, uint64_t address, Number value) {
  auto bits = static_cast<BitsOf<Number>>(toRegister(value));
  storeBytes(context, address, StateSpace::Generic,
             std::as_bytes(std::span(&bits, 1)), sizeof(bits));
}

/// It takes a count, and a pointer to that many numbers.
template <typename Float>
Decoder RealFunctions<Float>::decodeNorm(bool isReciprocal) {
  return [isReciprocal](Form &form) -> Action {
    expectWidths(form, {32, pointerBits}, {bits});
    return [isReciprocal](Context &context, Operands operands) {
      Wide norm = 0;
      for (int64_t i = 0; i < fromRegister<int32_t>(operands.in[0]); ++i) {
        Float x = 0;
        context.charge(1);
        loadBytes(context, operands.in[1] + (i * sizeof(x)),
                  StateSpace::Generic, std::as_writable_bytes(std::span(&x, 1)),
                  sizeof(x));
        norm = getNorm(norm, x);
      }
      operands.out[0] =
          toRegister(static_cast<Float>(isReciprocal ? 1 / norm : norm));
    };
  };
}

/// `split(x, y)` returns a result, and what goes through the pointer that
/// follows one or two `inputs`.
template <typename Float>
template <typename Split>
Decoder RealFunctions<Float>::decodeSplit(int inputs, Split split) {
  return [=](Form &form) -> Action {
    std::vector<int> widths(inputs, bits);
    widths.push_back(pointerBits);
    expectWidths(form, widths, {bits});
    return [=](Context &context, Operands operands) {
      auto [result, stored] =
          split(fromRegister<Float>(operands.in[0]),
                fromRegister<Float>(operands.in[inputs - 1]));
      storeNumber(context, operands.in[inputs], stored);
      operands.out[0] = toRegister(result);
    };
  };
}

/// `compute` returns a sine and a cosine.
template <typename Float, typename Compute>
static Decoder decodeSinCos(Compute compute) {
  return [compute](Form &form) -> Action {
    expectWidths(form, {8 * sizeof(Float), pointerBits, pointerBits}, {});
    return [compute](Context &context, Operands operands) {
      auto [sine, cosine] = compute(fromRegister<Float>(operands.in[0]));
      storeNumber(context, operands.in[1], static_cast<Float>(sine));
      storeNumber(context, operands.in[2], static_cast<Float>(cosine));
    };
  };
}

template <typename Float>
void RealFunctions<Float>::addThroughPointers(FunctionDecoders &calls) {
  auto add = [&](const char *name, Decoder decoder) {
    calls["__nv_" + spell(name)] = std::move(decoder);
  };
  add("sincos", decodeSinCos<Float>([](Wide x) {
        return std::pair(std::sin(x), std::cos(x));
      }));
  add("sincospi", decodeSinCos<Float>([](Wide x) {
        return std::pair(Special::sinPi(x), Special::cosPi(x));
      }));
  add("frexp", decodeSplit(1, [](Float x, Float) {
        int exponent = 0;
        Float fraction = std::isfinite(x) ? std::frexp(x, &exponent) : x;
        return std::pair(fraction, exponent);
      }));
  add("modf", decodeSplit(1, [](Float x, Float) {
        Float whole = 0, fraction = std::modf(x, &whole);
        return std::pair(fraction, whole);
      }));
  // CUDA promises the quotient's sign and its last three bits.
  add("remquo", decodeSplit(2, [](Float x, Float y) {
        int quotient = 0;
        Float rest = std::remquo(x, y, &quotient);
        return std::pair(rest, quotient % 8);
      }));
  add("norm", decodeNorm(/*isReciprocal=*/false));
  add("rnorm", decodeNorm(/*isReciprocal=*/true));
  // Its text gives the payload of a quiet NaN.
  add("nan", [](Form &form) -> Action {
    expectWidths(form, {pointerBits}, {bits});
    return [](Context &context, Operands operands) {
      constexpr int payloadBits = std::numeric_limits<Float>::digits - 2;
      std::string tag = loadString(context, operands.in[0]);
      char *end = nullptr;
      uint64_t payload = std::strtoull(tag.c_str(), &end, 0);
      operands.out[0] = (lowBits(bits - 1) ^ lowBits(payloadBits)) |
                        (*end == '\0' ? payload & lowBits(payloadBits) : 0);
    };
  });
}

void mgpu::rt::addLibdevice(FunctionDecoders &functions) {
  RealFunctions<float>::addThroughPointers(functions);
  RealFunctions<double>::addThroughPointers(functions);
  functions["__nv_fast_sincosf"] = decodeSinCos<float>([](float x) {
    return std::pair(std::sin(reduceAngle(x)), std::cos(reduceAngle(x)));
  });
}
