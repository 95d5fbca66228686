//===- LaunchAttributes.h - What a launch of lanes inherits -----*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_LAUNCHATTRIBUTES_H
#define MGPU_LIB_CONVERSION_LAUNCHATTRIBUTES_H

#include "llvm/ADT/StringRef.h"

namespace mgpu {

/// That of the widest swizzle pattern, and of a block's first byte.
inline constexpr int64_t mostSmemAlignment = 1024;
/// ptxas gives dynamic shared memory this much, whatever it declares.
inline constexpr int64_t leastDynamicSmemAlignment = 16;

/// On an `mgpu.launch_lanes`: the alignment of its dynamic shared memory, if
/// that is not the most.
inline constexpr llvm::StringLiteral smemAlignmentAttrName =
    "mgpu.smem_alignment";

/// On an `mgpu.launch_lanes`: the registers that each thread starts with.
inline constexpr llvm::StringLiteral registersAttrName = "mgpu.registers";

/// On an `mgpu.launch_lanes`, or on a launch of the `gpu` dialect. They are the
/// clauses of `mgpu.launch` with the same names, and the first is a count.
inline constexpr llvm::StringLiteral devicesAttrName = "mgpu.devices";
inline constexpr llvm::StringLiteral staggeredAttrName = "mgpu.staggered";
inline constexpr llvm::StringLiteral dependentAttrName = "mgpu.dependent";

/// On an `llvm.mlir.global`: a function that completes its initial value.
inline constexpr llvm::StringLiteral initializerAttrName = "mgpu.initializer";

/// The function that stands for a loop which takes from a counter.
inline constexpr llvm::StringLiteral takeCountName = "mgpui_take_count";

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_LAUNCHATTRIBUTES_H
