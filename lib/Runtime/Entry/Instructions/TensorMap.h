//===- TensorMap.h - The 128 bytes that describe a tensor -------*- C++ -*-===//
//
// The hardware's encoding is not public, so a map has one of mgpu's own. It
// holds no host pointer, and is checked each time that it is read.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TENSORMAP_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TENSORMAP_H

#include "Units/Accesses/Addresses.h"
#include "Units/Copies/Im2col.h"

namespace mgpu::rt {

inline constexpr int64_t tensorMapBytes = 128;
inline constexpr int64_t tensorMapAlignment = 64;

/// The values are those of the driver's CUtensorMapDataType.
enum class MapType : uint8_t {
  U8,
  U16,
  U32,
  I32,
  U64,
  I64,
  F16,
  F32,
  F64,
  BF16,
  F32Ftz,
  TF32,
  TF32Ftz,
  U4,
  PaddedU4,
  PaddedU6,
};

/// The values are those of the driver's CUtensorMapSwizzle.
enum class MapSwizzle : uint8_t {
  None,
  Bytes32,
  Bytes64,
  Bytes128,
  Atoms32,
  Atoms32Flipped,
  Atoms64,
};

/// What a map is encoded for. The last two are `im2col::w` and its `::128`.
enum class MapMode : uint8_t { Tiled, Im2col, Wide, Wide128 };

/// Its dimensions are in the order of a view's, which is the reverse of the
/// driver's and of PTX's.
struct TensorMap {
  /// Stops the run unless the driver would accept it, and sets `start`.
  void check(Context &context);

  /// Checks the map, and writes it.
  void store(Context &context, uint64_t address);
  /// Reads it without telling the checker, which `noteRead` then does.
  static TensorMap load(Agent &agent, uint64_t address);
  /// `end` is when the copy that has loaded the map is done with it.
  static void noteRead(Agent &agent, uint64_t address, const Stamp &end,
                       bool isEcho = false);

  /// The width of an element in global memory.
  int getBits() const;
  /// Views take elements narrower than a byte as the bytes that hold them.
  ElementType getViewType() const;
  bool pads() const { return type >= MapType::PaddedU4; }
  int64_t getSwizzleBytes() const;
  /// Returns whether its swizzle moves more than 16 bytes together.
  bool hasWideAtoms() const { return swizzle > MapSwizzle::Bytes128; }
  bool isIm2col() const { return mode != MapMode::Tiled; }
  bool isWide() const { return mode >= MapMode::Wide; }
  Im2col getWalk() const;

  uint64_t base = 0;
  Pointer start = {};
  int rank = 0;
  MapType type = MapType::U8;
  MapSwizzle swizzle = MapSwizzle::None;
  bool fillsNaN = false;
  MapMode mode = MapMode::Tiled;
  Indices extents = {};
  /// In bytes, for each dimension but the last.
  Indices strides = {};
  /// For im2col, the first counts the pixels, and the spatial ones are unused.
  Indices box = {};
  Indices steps = {1, 1, 1, 1, 1};
  /// For im2col: the corners in each spatial dimension.
  Indices lower = {}, upper = {};
};

/// The fields that `tensormap.replace` sets.
enum class MapField : uint8_t {
  Address,
  Rank,
  Box,
  Extent,
  Stride,
  Step,
  Type,
  Interleave,
  Swizzle,
  Atomicity,
  Fill,
};

/// `dim` counts from the innermost dimension. The map need not be valid until a
/// copy reads it.
void replaceInMap(Agent &agent, uint64_t address, StateSpace space,
                  MapField field, uint64_t dim, uint64_t value);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TENSORMAP_H
