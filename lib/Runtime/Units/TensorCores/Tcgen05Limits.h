//===- Tcgen05Limits.h - What hardware allows a tcgen05 MMA -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05LIMITS_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05LIMITS_H

#include "Model/Agent.h"

#include <bitset>

namespace mgpu::rt {

/// Returns how many elements of a full row of a sparse A one nibble of metadata
/// places.
int getSparseChunk(ElementType type, int storageBits);

inline constexpr int64_t maxTcgen05N = 256;

/// One block's share of the operands.
struct Tcgen05Mma {
  View a, b, acc;
  std::optional<View> aScales, bScales, metadata;
  bool paired;
  /// Whether the metadata is in the hardware's order.
  bool interleaved;
  bool saturates = false;
  bool accumulates = false;

  /// Set for a single instruction, whose lanes can see every byte. Its K is not
  /// split, padded floats have the hardware's order of bits, and the replicas
  /// of scales may differ. Only then are the fields below set.
  bool isInstruction = false;
  /// With a split accumulator, an A in tensor memory is there once for each
  /// part of the columns. These copies are for all parts but the first.
  std::vector<View> upperA = {};
  /// How many instructions it stands for, which follow each other along K.
  int64_t steps = 1;
  bool negates = false;
  /// The accumulator is first divided by two to this power.
  int inputShift = 0;
  /// For each block of the pair: the lanes that keep their values.
  std::array<std::bitset<tmemLanes>, 2> disabledLanes = {};
  /// Set for `.ws`, which splits the accumulator until it fills all lanes.
  bool isStationary = false;
  /// For `.ws`: how many columns of `b` it skips, and which of the rest count
  /// as zeros.
  int64_t columnShift = 0;
  std::bitset<maxTcgen05N> zeroColumns = {};

  /// Returns in how many parts one block's B is multiplied.
  int64_t countParts() const {
    return isStationary ? tmemLanes / acc[0].extent : 1;
  }
  int64_t getK() const { return b[0].extent; }
  /// One instruction takes 32 bytes of each row of A.
  int64_t getInstructionK() const {
    return (metadata ? 512 : 256) / a.buffer->bits();
  }
  int64_t getSparseChunk() const {
    return rt::getSparseChunk(a.buffer->type, a.buffer->bits());
  }
};

/// Reports an MMA that has neither 64 nor 128 rows in each block (TC14), and
/// then returns false.
bool checkMmaRows(Context &context, int64_t rows);

/// Stops the run unless `.ws` has this shape (TC14).
void checkStationaryShape(Context &context, int64_t m, int64_t n,
                          bool isSparse);

/// Reports the limits on an MMA's types and shapes (TC14 to TC16), and stops
/// the run if it cannot be computed at all.
void checkTcgen05Compiles(Context &context, const Tcgen05Mma &mma);

/// Takes an operand in shared memory whose K runs along `kDim` (TC14).
void checkTcgen05Transposition(Context &context, const View &operand, int kDim);

/// Reports the limits that an MMA breaks (TC14 to TC16, SW2, SW4), and stops
/// the run if it cannot be computed at all.
void checkTcgen05Mma(Agent &agent, const Tcgen05Mma &mma);

/// Reports the first nibble of loaded metadata that has no meaning (TC16).
void checkMetadata(Agent &agent, const Tcgen05Mma &mma,
                   std::span<const std::byte> nibbles);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05LIMITS_H
