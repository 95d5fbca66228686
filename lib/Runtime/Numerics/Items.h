//===- Items.h - The elements of a tile, as bits ----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_ITEMS_H
#define MGPU_LIB_RUNTIME_NUMERICS_ITEMS_H

#include "mgpu/Runtime/ElementType.h"

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

namespace mgpu::rt {

static_assert(std::endian::native == std::endian::little,
              "device memory is little-endian, and the host's must match");

constexpr uint64_t lowBits(int count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

constexpr int64_t signExtend(uint64_t bits, int width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

/// Copies 1, 2, 4 or 8 bytes without a call.
inline void copyItem(void *to, const void *from, int bytes) {
  switch (bytes) {
  case 1:
    std::memcpy(to, from, 1);
    break;
  case 2:
    std::memcpy(to, from, 2);
    break;
  case 4:
    std::memcpy(to, from, 4);
    break;
  default:
    std::memcpy(to, from, 8);
  }
}

/// Generated code leaves the unused bits of an i1 or i4 undefined; this clears
/// them.
inline uint64_t readItem(const ElementInfo &info, const std::byte *items,
                         int64_t index) {
  uint64_t bits = 0;
  copyItem(&bits, items + (index * info.itemBytes()), info.itemBytes());
  return bits & lowBits(info.kind == NumberKind::Bool ? 1 : info.bits);
}

inline void writeItem(const ElementInfo &info, std::byte *items, int64_t index,
                      uint64_t bits) {
  bits &= lowBits(info.bits);
  copyItem(items + (index * info.itemBytes()), &bits, info.itemBytes());
}

/// Arithmetic on a GPU gives only this NaN in f32.
inline float makeNaNCanonical(float value) {
  return std::isnan(value) ? std::bit_cast<float>(INT32_MAX) : value;
}

/// Sets `count` items to `bits`.
void fillItems(const ElementInfo &info, std::byte *items, int64_t count,
               uint64_t bits);

/// Returns a NaN, or the largest value of a type without one.
uint64_t getPoison(const ElementInfo &info);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_ITEMS_H
