//===- WarpMma.h - The synchronous products of one warp ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_WARPMMA_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_WARPMMA_H

#include "Entry/Instructions/Fragments.h"
#include "Numerics/TensorCores.h"

namespace mgpu::rt {

/// D = A x B + C, as both mma and wmma have it.
struct WarpProduct {
  /// Takes the shape, the types and what modifies the arithmetic. Refuses types
  /// that do not go together.
  WarpProduct(Form &form, MmaFamily family);

  /// The matrices are dense and packed. B is N x K, and the others row-major.
  /// `metadata` is as in an `MmaOperand`. Returns D.
  Pool::Lease run(Agent &warp, const std::byte *left, const std::byte *right,
                  const std::byte *addend,
                  const std::byte *metadata = nullptr) const;

  /// Returns how many elements of a sparse A share a nibble of metadata.
  int getChunk() const { return a.bits == 32 ? 2 : a.bits == 4 ? 8 : 4; }

  MmaFamily family;
  int m, n, k;
  MmaType a, b, c, d;
  bool saturates = false;
  /// For `b1`: whether it counts the bits that differ, not those that both
  /// have.
  bool isXor = false;
};

void addWarpMma(Decoders &instructions);
void addWmma(Decoders &instructions);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_WARPMMA_H
