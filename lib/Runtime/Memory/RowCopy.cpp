//===- RowCopy.cpp - The inner loop of every copy -------------------------===//
//
// Highway compiles this file once for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "Memory/RowCopy.h"

#include "Memory/Buffer.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Memory/RowCopy.cpp"
#include "hwy/foreach_target.h"

#include "hwy/cache_control.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace mgpu::rt::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::CappedTag<int32_t, 16>;
constexpr int64_t vectorBytes = hn::MaxLanes(Words()) * sizeof(int32_t);

/// Rows of global memory lie too far apart for the hardware to prefetch.
constexpr int64_t rowsAhead = 16;
constexpr int64_t farStride = 1024;

/// A swizzle XORs all addresses in a vector with one key. The key's high bits
/// pick another vector, and its low bits permute this one, either way round.
template <bool ToMemory>
static void copyVectors(const RowCopy copy) {
  const Words d;
  const auto lanes = hn::Iota(d, 0);
  const int64_t keyMask = copy.swizzle == 0 ? 0 : copy.swizzle - 16;
  const int64_t ahead = copy.memoryStride >= farStride ? rowsAhead : copy.rows;
  for (int64_t row = 0; row < copy.rows; ++row) {
    for (int64_t byte = 0; byte < copy.bytes; byte += vectorBytes) {
      int64_t address = copy.address + (row * copy.memoryStride) + byte;
      if (row + ahead < copy.rows)
        hwy::Prefetch(copy.memory + address + (ahead * copy.memoryStride));
      int64_t key = (address >> 3) & keyMask;
      auto *inMemory = reinterpret_cast<int32_t *>(
          copy.memory + (address ^ (key & -vectorBytes)));
      auto *inTile = reinterpret_cast<int32_t *>(
          copy.tile + (row * copy.tileStride) + byte);
      auto words = hn::LoadU(d, ToMemory ? inTile : inMemory);
      if constexpr (vectorBytes > 16) {
        auto laneKey =
            hn::Set(d, static_cast<int32_t>((key & (vectorBytes - 1)) / 4));
        words = hn::TableLookupLanes(
            words, hn::IndicesFromVec(d, hn::Xor(lanes, laneKey)));
      }
      hn::StoreU(words, d, ToMemory ? inMemory : inTile);
    }
  }
}

static void copyPieces(const RowCopy &copy) {
  for (int64_t row = 0; row < copy.rows; ++row) {
    for (int64_t byte = 0, size = 0; byte < copy.bytes; byte += size) {
      int64_t address = copy.address + (row * copy.memoryStride) + byte;
      size = copy.bytes - byte;
      if (copy.swizzle != 0)
        size = std::min(size, 16 - (address % 16));
      std::byte *inMemory = copy.memory + swizzleAddress(address, copy.swizzle);
      std::byte *inTile = copy.tile + (row * copy.tileStride) + byte;
      std::memcpy(copy.toMemory ? inMemory : inTile,
                  copy.toMemory ? inTile : inMemory, size);
    }
  }
}

static void copyAll(const RowCopy &copy) {
  if ((copy.address | copy.memoryStride | copy.bytes) % vectorBytes != 0 &&
      (copy.swizzle != 0 || copy.bytes % vectorBytes != 0))
    copyPieces(copy);
  else if (copy.toMemory)
    copyVectors<true>(copy);
  else
    copyVectors<false>(copy);
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(copyAll);

void copyRows(const RowCopy &copy) { HWY_DYNAMIC_DISPATCH(copyAll)(copy); }

} // namespace mgpu::rt
#endif
