//===- Fragments.h - Matrices in the registers of a warp --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_FRAGMENTS_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_FRAGMENTS_H

#include "Entry/Instructions/Form.h"
#include "Numerics/Mma.h"

namespace mgpu::rt {

/// The element type of an MMA's operand.
struct MmaType {
  /// As PTX spells it.
  std::string_view name;
  /// `b1` has u8, since each bit is computed on as a byte.
  ElementType element;
  int bits;

  bool is(std::string_view other) const { return name == other; }
  /// Returns how many elements of a sparse A share a nibble of metadata.
  int getChunk() const { return bits == 32 ? 2 : bits == 4 ? 8 : 4; }
};

MmaType getMmaType(std::string_view name);
std::optional<MmaType> takeMmaType(Form &form);

/// Takes the modifiers that every instruction on fragments has.
void takeSyncAligned(Form &form);

/// How a warp holds a matrix. In blocks of eight rows, four neighbouring lanes
/// share each row. A lane's registers go down the blocks, and then across.
struct Fragment {
  /// For an A, or with N as `rows` for a B.
  static Fragment ofOperand(int rows, int k, const MmaType &type);
  static Fragment ofAccumulator(int rows, int n, const MmaType &type);

  int64_t getBytes() const {
    return threadsPerWarp * registers * registerBytes;
  }

  /// Copies the inputs from `first` on into a dense, row-major matrix.
  void gather(const Meeting &warp, int first, std::byte *matrix) const;
  /// Copies such a matrix to the outputs from `first` on.
  void scatter(const Meeting &warp, int first, const std::byte *matrix) const;

  /// A multiple of eight.
  int rows;
  /// In each lane.
  int registers;
  int registerBytes = 4;
  /// How many consecutive registers lie side by side.
  int run = 1;
};

/// The metadata of 16 rows of a sparse A. A row has at most 16 nibbles.
using Nibbles = std::array<std::byte, size_t{16} * 16>;

/// Reads the input `index` of the lanes that the selector after it picks. Each
/// four lanes describe two rows, and each of them gives eight nibbles.
Nibbles gatherMetadata(Agent &warp, const Meeting &lanes, int index,
                       const MmaType &type, int k, bool isOrdered);

/// Returns `count` elements of fewer than eight `bits` with a byte for each.
Pool::Lease spreadBits(Pool &pool, const std::byte *packed, int64_t count,
                       int bits);

/// Transposes a dense matrix where it lies.
void transposeItems(Pool &pool, std::byte *matrix, int64_t rows,
                    int64_t columns, int itemBytes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_FRAGMENTS_H
