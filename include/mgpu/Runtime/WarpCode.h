//===- WarpCode.h - The code that a warp runs -------------------*- C++ -*-===//
//
// A kernel of lanes is not compiled to machine code. It becomes an array of
// 32-bit words, which the runtime interprets for 32 lanes at a time.
//
// A function is its bytes of registers, its bytes of stack for each lane, and a
// list of its parameters. Its ops follow, each a `WarpOp` and its fields. A
// *list* is a count and that many registers. A *place* is an index of a word.
// The kernel is the function at place 0. Blocks lie in an order in which a loop
// is contiguous, and lanes that have branched meet again further on.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_RUNTIME_WARPCODE_H
#define MGPU_RUNTIME_WARPCODE_H

#include <cstdint>

namespace mgpu::rt {

/// A value for each of 32 lanes, side by side. Each has 4 bytes, or else 8, and
/// is extended with zeros.
class Register {
public:
  enum Bank : uint8_t {
    Frame,
    Constants,
    /// Has one register: a digest of the counts of the loops that a lane is in.
    Iterations,
  };
  static constexpr int64_t maxOffset = int64_t{8} << 24;

  /// `offset` is a multiple of 8.
  constexpr Register(Bank bank, int64_t offset, int bits)
      : word(static_cast<uint32_t>(offset << 5 | (bits - 1) << 2 | bank)) {}
  explicit constexpr Register(uint32_t word) : word(word) {}

  constexpr Bank getBank() const { return static_cast<Bank>(word & 3); }
  constexpr int getBits() const { return static_cast<int>(word >> 2 & 63) + 1; }
  constexpr bool isWide() const { return word & 32 << 2; }
  constexpr int64_t getOffset() const { return int64_t{word >> 8} * 8; }

  static constexpr int64_t countBytes(int bits) {
    return bits > 32 ? 256 : 128;
  }

  uint32_t word;
};

enum class WarpOp : uint8_t {
// These have a result and three inputs, of which they may ignore some. Those
// for 64 bits follow those for 32.
#define MGPU_ALU(name, ...) name,
#define MGPU_ALU_BY_WIDTH(name, ...) name, name##Wide,
#include "mgpu/Runtime/WarpOps.def"
  /// A place.
  Jump,
  /// A condition, and the places for true and for false.
  Branch,
  /// The place of a function, and lists of its arguments and its results.
  Call,
  /// A list of results.
  Return,
  /// A result, and an offset in the lane's part of the frame's stack.
  StackAddress,
  /// A value, its address and its bytes. Such memory is the host's, and holds
  /// only parameters, tiles and the arguments of calls.
  Load,
  Store,
  /// A `WarpCall`, a result and a list of arguments.
  Invoke,
  // The rest start with a site, and stand for the ABI's functions.
  /// A result.
  Step,
  /// The first index and the stride.
  EnterLoop,
  ExitLoop,
  /// A version.
  Spin,
  /// The address of an `MgpuiInstruction`, the numbers of its inputs and its
  /// outputs, and those.
  Instruction,
};

/// The other functions that a lane may call.
enum class WarpCall : uint8_t {
#define MGPU_WARP_CALL(name, ...) name,
#include "mgpu/Runtime/WarpOps.def"
};

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_WARPCODE_H
