//===- WarpMma.h - The synchronous products of one warp ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_WARPMMA_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_WARPMMA_H

#include "Entry/Instructions/Arithmetic.h"
#include "Entry/Instructions/Fragments.h"
#include "Numerics/TensorCores.h"

namespace mgpu::rt {

/// The factors of a block-scaled product, as in an `MmaOperand`.
struct BlockScales {
  /// How many each row of A, and each column of B, has.
  int count;
  std::array<float, size_t{16} * 4> ofA = {}, ofB = {};
};

/// D = A x B + C, as both mma and wmma have it.
struct WarpProduct {
  /// Takes the shape, the types and what modifies the arithmetic. Refuses types
  /// that do not go together.
  WarpProduct(Form &form, MmaFamily family);

  /// The matrices are dense and packed. B is N x K, and the others row-major.
  /// `metadata` is as in an `MmaOperand`. Returns D.
  Pool::Lease run(Agent &warp, const std::byte *left, const std::byte *right,
                  const std::byte *addend, const std::byte *metadata = nullptr,
                  const BlockScales *scales = nullptr) const;

  /// The `.kind` of an mma on narrow floats. The last three are block-scaled.
  enum Kind : uint8_t { F8F6F4, MxF8F6F4, MxF4, MxF4NvF4, Plain };

  MmaFamily family;
  Kind kind = Plain;
  int m, n, k;
  MmaType a, b, c, d;
  bool saturates = false;
  /// For `f64`: that of each step.
  Rounding rounding = Rounding::Nearest;
  /// For `b1`: whether it counts the bits that differ, not those that both
  /// have.
  bool isXor = false;
};

/// Takes over for an m8n8k4 on f16.
Action decodeQuadMma(Form &form, const WarpProduct &product);

void addWarpMma(Decoders &instructions);
void addWmma(Decoders &instructions);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_WARPMMA_H
