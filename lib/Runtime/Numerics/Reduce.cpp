//===- Reduce.cpp - Reductions into memory --------------------------------===//

#include "Numerics/Reduce.h"

#include "Numerics/Items.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

using namespace mgpu::rt;

std::string_view mgpu::rt::getName(MgpuiReduction reduction) {
  static constexpr std::array names = {"none", "add", "min", "max", "inc",
                                       "dec",  "and", "or",  "xor"};
  return names[reduction];
}

static std::vector<ElementType> getReducibleTypes(MgpuiReduction reduction,
                                                  Reducer reducer) {
  using enum ElementType;
  switch (reduction) {
  case MgpuiReduceAdd:
    if (reducer == Reducer::MultimemLoad)
      return {I32, U32, U64, F8E4M3FN, F8E5M2, F16, BF16, F32, F64};
    if (reducer == Reducer::AsyncRed)
      return {I32, U32, U64};
    if (reducer == Reducer::TensorCopy)
      return {I32, U32, U64, F16, BF16, F32};
    if (reducer == Reducer::BulkCopy || reducer == Reducer::MultimemRed)
      return {I32, U32, U64, F16, BF16, F32, F64};
    return {I32, U32, I64, U64, F16, BF16, F32, F64};
  case MgpuiReduceMin:
  case MgpuiReduceMax:
    if (reducer == Reducer::MultimemLoad)
      return {I32, U32, I64, U64, F8E4M3FN, F8E5M2, F16, BF16};
    if (reducer == Reducer::AsyncRed)
      return {I32, U32};
    // Only the vector forms of red take floats, and only in global memory.
    if (reducer == Reducer::SharedRed || reducer == Reducer::MultimemRed)
      return {I32, U32, I64, U64};
    return {I32, U32, I64, U64, F16, BF16};
  case MgpuiReduceInc:
  case MgpuiReduceDec:
    if (reducer == Reducer::MultimemLoad || reducer == Reducer::MultimemRed)
      return {};
    return {U32};
  case MgpuiReduceAnd:
  case MgpuiReduceOr:
  case MgpuiReduceXor:
    if (reducer == Reducer::AsyncRed)
      return {I32, U32};
    return {I32, U32, I64, U64};
  case MgpuiReduceNone:
    break;
  }
  return {};
}

bool mgpu::rt::isHardwareReduction(MgpuiReduction reduction, ElementType type,
                                   Reducer reducer) {
  return std::ranges::count(getReducibleTypes(reduction, reducer), type) > 0;
}

std::string mgpu::rt::listReducibleTypes(MgpuiReduction reduction,
                                         Reducer reducer) {
  std::string names;
  for (ElementType type : getReducibleTypes(reduction, reducer))
    names.append(names.empty() ? "" : ", ").append(getInfo(type).name);
  return names;
}

static bool isLess(ElementType type, uint64_t left, uint64_t right) {
  const ElementInfo &info = getInfo(type);
  if (info.kind == NumberKind::Float) {
    double a = decode(type, left);
    double b = decode(type, right);
    return a < b || (a == b && std::signbit(a) && !std::signbit(b));
  }
  if (info.kind == NumberKind::Signed)
    return signExtend(left, info.bits) < signExtend(right, info.bits);
  return left < right;
}

static uint64_t combine(MgpuiReduction reduction, ElementType type,
                        uint64_t old, uint64_t given) {
  bool isFloat = getInfo(type).kind == NumberKind::Float;
  // As PTX's min and max do, these keep a number rather than a NaN.
  bool oldIsNaN = isFloat && std::isnan(decode(type, old));
  switch (reduction) {
  case MgpuiReduceAdd:
    return isFloat ? encodeFloat(type, decode(type, old) + decode(type, given))
                   : old + given;
  case MgpuiReduceMin:
    return oldIsNaN || isLess(type, given, old) ? given : old;
  case MgpuiReduceMax:
    return oldIsNaN || isLess(type, old, given) ? given : old;
  case MgpuiReduceInc:
    return old >= given ? 0 : old + 1;
  case MgpuiReduceDec:
    return old == 0 || old > given ? given : old - 1;
  case MgpuiReduceAnd:
    return old & given;
  case MgpuiReduceOr:
    return old | given;
  case MgpuiReduceXor:
    return old ^ given;
  case MgpuiReduceNone:
    break;
  }
  return given;
}

void mgpu::rt::reduceItems(MgpuiReduction reduction, ElementType type,
                           std::byte *target, const std::byte *source,
                           int64_t count, bool flushes) {
  // Split-K kernels spend their time here.
  if (reduction == MgpuiReduceAdd && type == ElementType::F32) {
    auto *sums = reinterpret_cast<float *>(target);
    const auto *terms = reinterpret_cast<const float *>(source);
    float least = flushes ? std::numeric_limits<float>::min() : 0;
    auto flush = [least](float value) {
      return std::fabs(value) < least ? std::copysign(0.0F, value) : value;
    };
    for (int64_t i = 0; i < count; ++i)
      sums[i] = flush(flush(sums[i]) + flush(terms[i]));
    return;
  }
  const ElementInfo &info = getInfo(type);
  for (int64_t i = 0; i < count; ++i)
    writeItem(info, target, i,
              combine(reduction, type, readItem(info, target, i),
                      readItem(info, source, i)));
}

void mgpu::rt::reduceRows(MgpuiReduction reduction, ElementType type,
                          FloatMode mode, const std::byte *matrix, int64_t rows,
                          int64_t columns, std::byte *reduced) {
  const ElementInfo &info = getInfo(type);
  uint64_t kept = lowBits(mode.absolute ? info.bits - 1 : info.bits);
  for (int64_t row = 0; row < rows; ++row) {
    uint64_t best = 0;
    for (int64_t column = 0; column < columns; ++column) {
      uint64_t item = readItem(info, matrix, (row * columns) + column) & kept;
      bool decides = mode.keepsNaN && std::isnan(decode(type, item));
      best =
          column == 0 || decides ? item : combine(reduction, type, best, item);
      if (decides)
        break;
    }
    writeItem(info, reduced, row, best);
  }
}

void mgpu::rt::reduceAcross(MgpuiReduction reduction, ElementType type,
                            const std::vector<std::vector<std::byte>> &tiles,
                            std::byte *result) {
  const ElementInfo &info = getInfo(type);
  int64_t count = std::ssize(tiles.front()) / info.itemBytes();
  if (reduction != MgpuiReduceAdd || info.kind != NumberKind::Float ||
      info.bits >= 32) {
    std::ranges::copy(tiles.front(), result);
    for (const std::vector<std::byte> &tile : std::span(tiles).subspan(1))
      reduceItems(reduction, type, result, tile.data(), count);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    float sum = -0.0F;
    for (const std::vector<std::byte> &tile : tiles)
      sum += static_cast<float>(decode(type, readItem(info, tile.data(), i)));
    writeItem(info, result, i, encodeFloat(type, sum));
  }
}
