//===- Array.cpp - A dense array in host memory ---------------------------===//

#include "mgpu/Runtime/Array.h"

#include <algorithm>
#include <cstdlib>

using namespace mgpu::rt;

std::optional<int64_t> mgpu::rt::countElements(std::span<const int64_t> shape) {
  // Zero sizes are left out of the product, so that strides stay in range too.
  int64_t product = 1;
  for (int64_t size : shape)
    if (size < 0 ||
        __builtin_mul_overflow(product, std::max<int64_t>(size, 1), &product) ||
        product > maxElements)
      return std::nullopt;
  return std::ranges::count(shape, 0) > 0 ? 0 : product;
}

Bytes mgpu::rt::allocateBytes(int64_t size) {
  constexpr int64_t cacheLine = 64;
  int64_t padded = (std::max<int64_t>(size, 1) + cacheLine - 1) & -cacheLine;
  void *memory = std::aligned_alloc(cacheLine, padded);
  if (!memory)
    return nullptr;
  return {static_cast<std::byte *>(memory), std::free};
}

std::optional<Array> Array::allocate(ElementType type, Shape shape) {
  if (!countElements(shape))
    return std::nullopt;
  Array array{type, std::move(shape), nullptr};
  array.data = allocateBytes(array.byteSize());
  return array.data ? std::optional(array) : std::nullopt;
}
