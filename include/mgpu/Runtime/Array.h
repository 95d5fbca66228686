//===- Array.h - A dense array in host memory -------------------*- C++ -*-===//

#ifndef MGPU_RUNTIME_ARRAY_H
#define MGPU_RUNTIME_ARRAY_H

#include "mgpu/Runtime/ElementType.h"

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace mgpu::rt {

using Shape = std::vector<int64_t>;

/// The most elements that one array or buffer can have.
inline constexpr int64_t maxElements = (int64_t{1} << 40) - 1;

/// Returns nothing for a negative size, or for more than `maxElements`.
std::optional<int64_t> countElements(std::span<const int64_t> shape);

using Bytes = std::shared_ptr<std::byte>;

/// Returns uninitialised, cache-aligned memory, or null if there is none.
Bytes allocateBytes(int64_t size);

/// Row-major, with `itemBytes` per element. Copies share the data.
struct Array {
  ElementType type;
  Shape shape;
  Bytes data;

  /// Returns an uninitialised array, or nothing if it is too large.
  static std::optional<Array> allocate(ElementType type, Shape shape);

  int64_t size() const { return countElements(shape).value_or(0); }
  int64_t byteSize() const { return size() * getInfo(type).itemBytes(); }
};

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_ARRAY_H
