//===- RowCopy.h - The inner loop of every copy -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_ROWCOPY_H
#define MGPU_LIB_RUNTIME_MEMORY_ROWCOPY_H

#include <cstddef>
#include <cstdint>

namespace mgpu::rt {

/// A rectangle of bytes in a memory, and its place in a tile.
struct RowCopy {
  std::byte *memory;
  /// Of the first row, before the swizzle.
  int64_t address;
  int64_t memoryStride;
  int64_t swizzle;
  std::byte *tile;
  int64_t tileStride;
  int64_t rows;
  int64_t bytes;
  bool toMemory;
};

void copyRows(const RowCopy &copy);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_ROWCOPY_H
