//===- RowCopy.h - The inner loop of every copy -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_ROWCOPY_H
#define MGPU_LIB_RUNTIME_MEMORY_ROWCOPY_H

#include <cstddef>
#include <cstdint>

namespace mgpu::rt {

/// A rectangle of bytes in a memory, and its place in a tile. Either way, it is
/// made of equal runs that lie evenly spaced in the memory.
struct RowCopy {
  struct Repeat {
    int64_t count = 1, stride = 0;
  };

  std::byte *memory;
  /// Of the first run, before the swizzle.
  int64_t address;
  int64_t swizzle;
  int64_t runBytes;
  /// The runs of a row, the rows of a band, and the bands.
  Repeat runs, rows, bands;
  std::byte *tile;
  int64_t tileStride;
  bool toMemory;
};

void copyRows(const RowCopy &copy);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_ROWCOPY_H
