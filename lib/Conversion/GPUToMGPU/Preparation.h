//===- Preparation.h - What upstream lowers ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_PREPARATION_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_PREPARATION_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace mgpu {

/// Marks a `ub.poison` that only fills a place on a path that does not read it.
inline constexpr llvm::StringLiteral neverReadAttrName = "mgpu.never_read";
/// The memory space that an allocation had, before host code lost them all.
inline constexpr llvm::StringLiteral formerSpaceAttrName = "mgpu.former_space";

/// Reports what upstream would lower wrongly, without a word.
mlir::LogicalResult checkForUpstream(mlir::ModuleOp module);

/// Upstream turns some accesses into pointers. This keeps their indices, so
/// that they can still be checked.
void probeIndexedAccesses(mlir::ModuleOp module);

/// Returns whether its tensors are the tiles of mgpu's ops, which stay tensors.
bool hasTiles(mlir::ModuleOp module);

/// Rewrites the ops of `linalg` that are not one nest of loops.
void decomposeStructuredOps(mlir::ModuleOp module);
bool needsBufferization(mlir::ModuleOp module);
void addBufferization(mlir::OpPassManager &passes);

/// Adds the passes that `prepare` must follow. With a null `module` it adds all
/// that any may need.
void addUpstreamLowerings(mlir::ModuleOp module, mlir::OpPassManager &passes);

/// Leaves only ops that the flattener has rules for, and those that are not
/// modelled. Erases no access of the program's own.
mlir::LogicalResult
prepare(mlir::ModuleOp module,
        llvm::function_ref<bool(mlir::Operation *)> hasRule);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_PREPARATION_H
