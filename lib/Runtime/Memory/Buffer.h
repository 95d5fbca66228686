//===- Buffer.h - A named allocation ----------------------------*- C++ -*-===//
//
// This folder owns allocations, buffers and views, and moves their bytes. It
// may use the numerics, and checks no order.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_BUFFER_H
#define MGPU_LIB_RUNTIME_MEMORY_BUFFER_H

#include "Memory/RegionMap.h"
#include "Support/AgentId.h"
#include "Support/Fields.h"
#include "mgpu/Runtime/Array.h"
#include "mgpu/Runtime/Finding.h"

namespace mgpu::rt {

enum class Space : uint8_t { Shared, Global, Registers, Tensor };

/// The `device` of a multimem view or address.
inline constexpr int everyDevice = -2;

inline constexpr int64_t tmemLanes = 128;
inline constexpr int64_t tmemColumns = 512;
inline constexpr int64_t tmemCellBytes = 4;
inline constexpr int64_t tmemLaneBytes = tmemColumns * tmemCellBytes;

/// Maps an address to the one that holds its data, and back (SW1). `width` is
/// 32, 64 or 128 bytes, or zero for none.
constexpr int64_t swizzleAddress(int64_t address, int64_t width) {
  return width == 0 ? address : address ^ ((address >> 3) & (width - 16));
}

/// A buffer of global memory is an `Allocation`. Any other stands for one
/// allocating op, and each block or warpgroup has bytes for it.
struct Buffer {
  BufferName name;
  /// The same in every block, and different for each buffer of a run.
  int64_t number;
  Space space;
  ElementType type;
  Shape shape;
  /// Tile sizes of the trailing dimensions.
  Shape tiling = {};
  int64_t swizzle = 0;
  /// Where it starts in shared memory. Other buffers start at zero.
  int64_t address = 0;
  /// The room that an element takes, if that is more than its own bits.
  int storageBits = 0;
  /// For global memory: among how many devices it is divided.
  int parts = 1;
  /// For global memory that lanes reach across devices: each device's buffer,
  /// and which of them this is. A multimem address has `everyDevice`, and no
  /// bytes of its own.
  std::vector<Buffer *> copies = {};
  int device = noDevice;
  /// For tensor memory: whether each quarter of the lanes holds a copy.
  bool isReplicated = false;
  /// Set for `split_scales`, to their first column. No strides can express that
  /// layout, so their views are row-major, and `getReplicas` finds the cells.
  std::optional<int64_t> splitScalesColumn = {};

  /// For shared memory: counts the buffers that its host thread made before.
  size_t ordinal = 0;
  /// Whether its values are neither stored nor read.
  bool isSkipped = false;

  /// For mbarriers: set if they are managed, to their arrival count.
  std::optional<int64_t> managedArrivals = {};
  /// Bit i is set if an arrival spreads along axis i of the cluster.
  int64_t collectiveAxes = 0;

  /// Set if it only gives the bytes of another buffer another type.
  Buffer *origin = nullptr;

  Buffer &getOrigin() { return origin ? *origin : *this; }
  const Buffer &getOrigin() const { return origin ? *origin : *this; }

  bool isMultimem() const { return device == everyDevice; }
  int bits() const { return storageBits ? storageBits : getInfo(type).bits; }
  bool isPadded() const { return bits() != getInfo(type).bits; }
  int64_t byteSize() const {
    return ((countElements(shape).value_or(0) * bits()) + 7) / 8;
  }
};

/// Returns the smallest box of elements that holds `bytes`: "'a'[1, 0:64]".
std::string describeElements(const Buffer &buffer, const Footprint &bytes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_BUFFER_H
