//===- Tcgen05Operands.h - Reads the operands of an MMA ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05OPERANDS_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05OPERANDS_H

#include "Units/TensorCores/MmaOperands.h"
#include "Units/TensorCores/Tcgen05Limits.h"

namespace mgpu::rt {

inline View inBlock(View view, int peer) {
  view.peer = peer;
  return view;
}

/// Returns the columns of B that the block `peer` holds.
LoadedOperand loadHalfOfB(Agent &agent, const Tcgen05Mma &mma, int peer,
                          Mover reader);

/// Returns one of the `countParts` parts of B, for `.ws`.
LoadedOperand loadPartOfB(Agent &agent, const Tcgen05Mma &mma, int64_t part,
                          Mover reader);

/// What only one block's accumulator needs: A, its metadata, and all scales.
class BlockOperands {
public:
  BlockOperands(Agent &agent, const Tcgen05Mma &mma, int peer, Mover reader);

  /// `half` picks the columns of B: those of a block of the pair, or a part.
  MmaOperand getA(int64_t half) const;
  /// Returns null if there are none.
  const float *getBScales(int64_t half) const;

private:
  const Tcgen05Mma &mma;
  /// One for all columns, or one for each half.
  std::vector<LoadedOperand> a;
  std::vector<float> aScales, bScales;
  Pool::Lease metadata;
};

/// Padded floats of 4 and 6 bits come in groups of this many elements and
/// bytes. In shared memory a group is packed from its first bit on. In tensor
/// memory each element has a byte.
inline constexpr int64_t paddedGroup = 16;

/// Takes a matrix of bytes in shared memory, whose rows are contiguous. Returns
/// those that hold padded floats of `bits` bits, by row and group.
View dropPadding(const View &bytes, int bits);

/// Turns a tile of such bytes into `count` bytes as tensor memory holds them.
void spreadPadded(const std::byte *packed, int bits, int64_t count,
                  std::byte *spread);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05OPERANDS_H
