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

#include "mgpu/Runtime/Register.h"

namespace mgpu::rt {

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
