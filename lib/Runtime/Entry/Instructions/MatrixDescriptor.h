//===- MatrixDescriptor.h - MMA operands in shared memory -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_MATRIXDESCRIPTOR_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_MATRIXDESCRIPTOR_H

#include "Model/Agent.h"

namespace mgpu::rt {

/// What an instruction takes its operand to be.
struct MatrixFormat {
  ElementType type;
  /// M for an A, and N for a B.
  int64_t rows;
  int64_t k;
  /// Whether K is contiguous, which PTX calls not transposed.
  bool isKMajor = true;
  /// As in a `Buffer`. An element must take 4, 8, 16 or 32 bits.
  int storageBits = 0;
  /// For a chain whose K goes on past a swizzled row: the bytes to the next.
  int64_t rowStride = 0;
};

/// The fields of a descriptor. All but `baseOffset` count bytes.
struct MatrixDescriptor {
  /// Takes the fields that Hopper and Blackwell keep in the same bits, which
  /// are all but the swizzle.
  MatrixDescriptor(uint64_t bits, int64_t swizzle);

  /// Returns whether `next` gives the 32 bytes along K that follow an operand
  /// of this `format`, and one view can take in both. It may set the
  /// `rowStride`.
  bool isContinuedBy(Agent &agent, const MatrixDescriptor &next,
                     MatrixFormat &format) const;

  bool operator==(const MatrixDescriptor &) const = default;

  /// Within a block's shared memory, so it has no rank.
  int64_t start;
  int64_t leadingOffset, strideOffset;
  /// 32, 64 or 128, or zero for none.
  int64_t swizzle;
  int64_t baseOffset;
};

/// Returns the M x K elements that hardware would read, whether or not the
/// strides fit what was stored. They lie in the block of this `rank`, by
/// default the agent's. Stops the run if they leave their allocation.
View viewMatrixA(Agent &agent, const MatrixDescriptor &descriptor,
                 const MatrixFormat &format, std::optional<int> rank = {});

/// The same, as K x N.
View viewMatrixB(Agent &agent, const MatrixDescriptor &descriptor,
                 const MatrixFormat &format, std::optional<int> rank = {});

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_MATRIXDESCRIPTOR_H
