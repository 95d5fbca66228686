//===- Array.cpp - A dense array in host memory ---------------------------===//

#include "mgpu/Runtime/Array.h"

#include "Support/HostLimits.h"
#include "Support/Sanitizers.h"

#include <algorithm>
#include <cstdlib>

#include <sys/mman.h>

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
  constexpr int64_t cacheLine = 64, hugePage = 2 << 20;
  // Faults on small pages would cost more than filling them.
  int64_t unit = size >= 2 * hugePage ? hugePage : cacheLine;
  int64_t padded = (std::max<int64_t>(size, 1) + unit - 1) & -unit;
  void *memory = std::aligned_alloc(unit, padded);
  if (!memory)
    return nullptr;
#ifdef MADV_HUGEPAGE
  if (unit == hugePage)
    madvise(memory, size & -hugePage, MADV_HUGEPAGE);
#endif
  sanitizers::forbid(static_cast<std::byte *>(memory) + size, padded - size);
  return {static_cast<std::byte *>(memory), std::free};
}

std::optional<Array> Array::allocate(ElementType type, Shape shape) {
  if (!countElements(shape))
    return std::nullopt;
  Array array{type, std::move(shape), nullptr};
  if (array.byteSize() > getHostMemory())
    return std::nullopt;
  array.data = allocateBytes(array.byteSize());
  return array.data ? std::optional(array) : std::nullopt;
}
