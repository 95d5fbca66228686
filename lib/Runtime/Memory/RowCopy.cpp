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

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace mgpu::rt::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::CappedTag<int32_t, 16>;
constexpr int64_t vectorBytes = hn::MaxLanes(Words()) * sizeof(int32_t);

/// Calls `copyRun(address, inTile)` in the order of the tile.
template <typename CopyRun>
static HWY_INLINE void forEachRun(const RowCopy &copy, const CopyRun &copyRun) {
  std::byte *tileRow = copy.tile;
  for (int64_t band = 0; band < copy.bands.count; ++band) {
    int64_t first = copy.address + (band * copy.bands.stride);
    for (int64_t row = 0; row < copy.rows.count; ++row) {
      for (int64_t run = 0; run < copy.runs.count; ++run)
        copyRun(first + (run * copy.runs.stride),
                tileRow + (run * copy.runBytes));
      first += copy.rows.stride;
      tileRow += copy.tileStride;
    }
  }
}

/// A swizzle XORs all addresses in a vector with one key. The key's high bits
/// pick another vector, and its low bits permute this one, either way round.
/// `RunBytes` is zero if it is not known here.
template <bool ToMemory, int64_t RunBytes>
static void copyVectors(const RowCopy copy) {
  const Words d;
  const auto lanes = hn::Iota(d, 0);
  const int64_t keyMask = copy.swizzle == 0 ? 0 : copy.swizzle - 16;
  const int64_t runBytes = RunBytes != 0 ? RunBytes : copy.runBytes;
  forEachRun(copy, [&](int64_t first, std::byte *run) HWY_ATTR {
    for (int64_t byte = 0; byte < runBytes; byte += vectorBytes) {
      int64_t address = first + byte;
      int64_t key = (address >> 3) & keyMask;
      auto *inMemory = reinterpret_cast<int32_t *>(
          copy.memory + (address ^ (key & -vectorBytes)));
      auto *inTile = reinterpret_cast<int32_t *>(run + byte);
      auto words = hn::LoadU(d, ToMemory ? inTile : inMemory);
      if constexpr (vectorBytes > 16) {
        auto laneKey =
            hn::Set(d, static_cast<int32_t>((key & (vectorBytes - 1)) / 4));
        words = hn::TableLookupLanes(
            words, hn::IndicesFromVec(d, hn::Xor(lanes, laneKey)));
      }
      hn::StoreU(words, d, ToMemory ? inMemory : inTile);
    }
  });
}

static void copyPieces(const RowCopy &copy) {
  forEachRun(copy, [&](int64_t first, std::byte *run) HWY_ATTR {
    for (int64_t byte = 0, size = 0; byte < copy.runBytes; byte += size) {
      int64_t address = first + byte;
      size = copy.runBytes - byte;
      if (copy.swizzle != 0)
        size = std::min(size, 16 - (address % 16));
      std::byte *inMemory = copy.memory + swizzleAddress(address, copy.swizzle);
      std::memcpy(copy.toMemory ? inMemory : run + byte,
                  copy.toMemory ? run + byte : inMemory, size);
    }
  });
}

static void copyAll(const RowCopy &copy) {
  constexpr int64_t usualRun = 128;
  int64_t starts =
      copy.address | copy.runs.stride | copy.rows.stride | copy.bands.stride;
  if (copy.runBytes % vectorBytes != 0 ||
      (copy.swizzle != 0 && starts % vectorBytes != 0))
    copyPieces(copy);
  else if (copy.runBytes == usualRun)
    (copy.toMemory ? copyVectors<true, usualRun>
                   : copyVectors<false, usualRun>)(copy);
  else
    (copy.toMemory ? copyVectors<true, 0> : copyVectors<false, 0>)(copy);
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(copyAll);

void copyRows(const RowCopy &copy) { HWY_DYNAMIC_DISPATCH(copyAll)(copy); }

} // namespace mgpu::rt
#endif
