//===- Pool.cpp - Memory within a budget ----------------------------------===//

#include "Support/Pool.h"

#include <algorithm>
#include <bit>

using namespace mgpu::rt;

Bytes Budget::allocate(int64_t size) {
  bool fits = left->fetch_sub(size) >= size;
  Bytes bytes = fits ? allocateBytes(size) : nullptr;
  if (!bytes) {
    *left += size;
    throw OutOfMemory(size);
  }
  return {bytes.get(),
          [bytes, size, left = left](std::byte *) { *left += size; }};
}

std::byte *Pool::take(int64_t size) {
  if (size < 0 || size > budget.getLimit())
    throw OutOfMemory(size);
  auto sizeClass = static_cast<int>(
      std::bit_width(static_cast<uint64_t>(std::max<int64_t>(size, 64) - 1)));
  Header *header = freeLists[sizeClass];
  if (header) {
    freeLists[sizeClass] = header->nextFree;
  } else {
    blocks.push_back(budget.allocate((int64_t{1} << sizeClass) +
                                     static_cast<int64_t>(sizeof(Header))));
    header = new (blocks.back().get()) Header{sizeClass, nullptr};
  }
  return reinterpret_cast<std::byte *>(header + 1);
}

void Pool::give(void *block) {
  Header *header = static_cast<Header *>(block) - 1;
  header->nextFree = freeLists[header->sizeClass];
  freeLists[header->sizeClass] = header;
}
