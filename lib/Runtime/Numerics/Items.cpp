//===- Items.cpp - The elements of a tile, as bits ------------------------===//

#include "Numerics/Items.h"

#include <algorithm>

using namespace mgpu::rt;

void mgpu::rt::fillItems(const ElementInfo &info, std::byte *items,
                         int64_t count, uint64_t bits) {
  // Fills a block that stays in the cache, then repeats it.
  int64_t block = std::min<int64_t>(count, 256);
  for (int64_t i = 0; i < block; ++i)
    writeItem(info, items, i, bits);
  for (int64_t done = block; done < count; done += block)
    std::memcpy(items + (done * info.itemBytes()), items,
                std::min(block, count - done) * info.itemBytes());
}

uint64_t mgpu::rt::getPoison(const ElementInfo &info) {
  if (info.kind == NumberKind::Bool)
    return 1;
  bool hasSign =
      info.kind != NumberKind::Unsigned && info.exponentBits < info.bits;
  return lowBits(hasSign ? info.bits - 1 : info.bits);
}
