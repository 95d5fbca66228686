//===- Footprint.h - The bytes that a view covers ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_FOOTPRINT_H
#define MGPU_LIB_RUNTIME_MEMORY_FOOTPRINT_H

#include "Memory/View.h"

namespace mgpu::rt {

/// Every swizzle repeats after this many bytes.
inline constexpr int64_t swizzlePeriod = 1024;

/// Returns the physical bytes of the elements inside the buffer. A `mask` is a
/// tile of i1 in the view's shape that selects among them.
Footprint getFootprint(const View &view, const std::byte *mask = nullptr);

/// Returns the first of some bytes, and the one after the last.
std::pair<int64_t, int64_t> getAddressRange(const Footprint &bytes);

/// Keeps the footprints of recent views, since a pipeline takes the same few in
/// every round.
class FootprintCache {
public:
  /// The result lasts until the next call.
  const Footprint &get(const View &view);

private:
  struct Entry {
    View view;
    Footprint bytes;
  };
  std::array<std::unique_ptr<Entry>, 1024> entries;
};

/// Returns whether the elements fill one run of memory, in any order.
bool isDense(const View &view);

/// Returns whether they do so in the order of their indices.
bool isRowMajor(const View &view);

/// Returns the bytes of a dense view as they lie in memory: one dimension, with
/// neither tiling nor swizzle.
View flatten(const View &dense);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_FOOTPRINT_H
