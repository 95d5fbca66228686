//===- Transfer.h - Moves data between views and tiles ----------*- C++ -*-===//
//
// A tile has the view's whole shape. Items whose elements lie outside the
// buffer are neither read nor written.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_TRANSFER_H
#define MGPU_LIB_RUNTIME_MEMORY_TRANSFER_H

#include "Memory/View.h"
#include "mgpu/Runtime/ABI.h"

namespace mgpu::rt {

inline bool isSelected(const std::byte *mask, int64_t item) {
  return (mask[item] & std::byte{1}) != std::byte{0};
}

template <typename Use>
void forEachElementFrom(const View &view, const Use &use, int d, int64_t item,
                        int64_t offset) {
  const Dim &dim = view[d];
  item = (item * dim.extent) + dim.skip;
  for (int64_t i = 0; i < dim.size; ++i) {
    if (d + 1 == view.rank)
      use(item + i, offset + dim.offsetOf(i));
    else
      forEachElementFrom(view, use, d + 1, item + i, offset + dim.offsetOf(i));
  }
}

/// Calls `use(item, offset)` for each element inside the buffer.
template <typename Use>
void forEachElement(const View &view, const Use &use) {
  if (view.isVoid)
    return;
  if (view.rank == 0)
    use(0, view.offset);
  else
    forEachElementFrom(view, use, 0, 0, view.offset);
}

/// `memory` is where the addresses of the view's space start.
void gather(const View &view, const std::byte *memory, std::byte *tile,
            const std::byte *mask = nullptr);
void scatter(const View &view, std::byte *memory, const std::byte *tile,
             const std::byte *mask = nullptr);

/// Returns whether a view's rows can be copied as bytes.
bool hasContiguousRows(const View &view);

/// Like `scatter` for such a view, from rows that are `stride` items apart.
void scatterRows(const View &view, std::byte *memory, const std::byte *rows,
                 int64_t stride);

/// Combines a tile with the view's elements. `scratch` has room for another,
/// and `flushes` is as for `reduceItems`.
void reduceInto(const View &view, std::byte *memory, MgpuiReduction reduction,
                const std::byte *tile, std::byte *scratch, bool flushes);

/// Sets every element of `buffer` that lies in `bytes` to `bits`.
void fillMemory(const Buffer &buffer, std::byte *memory, const Span &bytes,
                uint64_t bits);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_TRANSFER_H
