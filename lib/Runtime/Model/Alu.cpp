//===- Alu.cpp - Arithmetic on the registers of a whole warp --------------===//
//
// Highway compiles this file once for each instruction set, and the compiler
// turns each loop over the lanes into a few vector instructions.
//
//===----------------------------------------------------------------------===//

#include "Model/Alu.h"

#include <cmath>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Model/Alu.cpp"
#include "hwy/foreach_target.h"

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace mgpu::rt::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Doubles divide 32 bits exactly, and a CPU does that for many lanes at once.
template <typename U>
static HWY_INLINE U divide(U a, U b) {
  b = b == 0 ? 1 : b;
  if constexpr (sizeof(U) == 4)
    return static_cast<U>(static_cast<double>(a) / b);
  else
    return a / b;
}

template <typename U>
static HWY_INLINE U divideSigned(U a, U b) {
  auto getSign = [](U value) { return U{0} - (value >> (8 * sizeof(U) - 1)); };
  auto negateIf = [](U value, U sign) { return (value ^ sign) - sign; };
  return negateIf(divide(negateIf(a, getSign(a)), negateIf(b, getSign(b))),
                  getSign(a ^ b));
}

/// The conversion has already dealt with numbers that are out of range.
template <typename Integer, typename Float>
static HWY_INLINE Integer toInteger(Float value) {
  using Limits = std::numeric_limits<Integer>;
  constexpr Integer half = (Limits::max() / 2) + 1;
  constexpr Float end = Float{2} * static_cast<Float>(half);
  return static_cast<Integer>(
      value >= static_cast<Float>(Limits::min()) && value < end ? value : 0);
}

template <typename Float>
static HWY_INLINE Float getMaximum(Float a, Float b) {
  if (std::isunordered(a, b))
    return std::isnan(a) ? a : b;
  return b > a || (b == a && std::signbit(a)) ? b : a;
}

static HWY_INLINE float fromHalf(uint32_t bits) {
  return static_cast<float>(
      std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
}

static HWY_INLINE uint32_t toHalf(float value) {
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

template <typename T>
using PerLane = std::array<T, threadsPerWarp>;

template <typename T>
static HWY_INLINE PerLane<T> readAll(const Registers &registers,
                                     uint32_t name) {
  PerLane<T> values;
  std::memcpy(&values, registers.get<std::byte>(Register(name)), sizeof values);
  return values;
}

template <bool KeepsOthers, typename Result, typename Input, typename Third,
          typename Compute>
static HWY_INLINE void apply(const uint32_t *op, const Registers &registers,
                             LaneMask lanes, Compute compute) {
  const auto a = readAll<Input>(registers, op[2]);
  const auto b = readAll<Input>(registers, op[3]);
  const auto c = readAll<Third>(registers, op[4]);
  PerLane<Result> results;
  for (int lane = 0; lane < threadsPerWarp; ++lane)
    results[lane] = static_cast<Result>(compute(a[lane], b[lane], c[lane]));
  if constexpr (KeepsOthers) {
    const auto old = readAll<Result>(registers, op[1]);
    for (int lane = 0; lane < threadsPerWarp; ++lane)
      results[lane] = lanes >> lane & 1 ? results[lane] : old[lane];
  }
  std::memcpy(registers.get<std::byte>(Register(op[1])), &results,
              sizeof results);
}

template <bool KeepsOthers>
static const uint32_t *computeAs(const uint32_t *op, const Registers registers,
                                 LaneMask lanes) {
  for (;; op += 5) {
    switch (static_cast<WarpOp>(*op)) {
#define MGPU_ALU(name, Result, Input, ...)                                     \
  case WarpOp::name:                                                           \
    apply<KeepsOthers, Result, Input,                                          \
          std::conditional_t<WarpOp::name == WarpOp::SelectWide, uint32_t,     \
                             Input>>(                                          \
        op, registers, lanes,                                                  \
        []([[maybe_unused]] Input a, [[maybe_unused]] Input b,                 \
           [[maybe_unused]] auto c) HWY_ATTR { return __VA_ARGS__; });         \
    break;
#define MGPU_ALU_IN(Unsigned, Float, ...)                                      \
  {                                                                            \
    using U [[maybe_unused]] = Unsigned;                                       \
    using S [[maybe_unused]] = std::make_signed_t<Unsigned>;                   \
    using F [[maybe_unused]] = Float;                                          \
    MGPU_ALU(__VA_ARGS__)                                                      \
  }
#define MGPU_ALU_BY_WIDTH(name, ...)                                           \
  MGPU_ALU_IN(uint32_t, float, name, __VA_ARGS__)                              \
  MGPU_ALU_IN(uint64_t, double, name##Wide, __VA_ARGS__)
#include "mgpu/Runtime/WarpOps.def"
#undef MGPU_ALU_IN
    default:
      return op;
    }
  }
}

static const uint32_t *computeAll(const uint32_t *next,
                                  const Registers &registers, LaneMask lanes,
                                  bool keepsOthers) {
  return keepsOthers ? computeAs<true>(next, registers, lanes)
                     : computeAs<false>(next, registers, lanes);
}

template <typename T>
static HWY_INLINE LaneMask compareAs(const T *values, T value) {
  const hn::CappedTag<T, threadsPerWarp> d;
  LaneMask found = 0;
  for (size_t lane = 0; lane < threadsPerWarp; lane += hn::Lanes(d)) {
    uint64_t bits = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, values + lane), hn::Set(d, value)),
                      reinterpret_cast<uint8_t *>(&bits));
    found |= static_cast<LaneMask>(bits) << lane;
  }
  return found;
}

static LaneMask compareLanes(const Registers &registers, Register name,
                             uint64_t value) {
  return name.isWide() ? compareAs(registers.get<uint64_t>(name), value)
                       : compareAs(registers.get<uint32_t>(name),
                                   static_cast<uint32_t>(value));
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(computeAll);
HWY_EXPORT(compareLanes);

const uint32_t *compute(const uint32_t *next, const Registers &registers,
                        LaneMask lanes, bool keepsOthers) {
  return HWY_DYNAMIC_DISPATCH(computeAll)(next, registers, lanes, keepsOthers);
}

LaneMask Registers::findEqual(Register name, LaneMask lanes,
                              uint64_t value) const {
  return lanes & HWY_DYNAMIC_DISPATCH(compareLanes)(*this, name, value);
}

} // namespace mgpu::rt
#endif
