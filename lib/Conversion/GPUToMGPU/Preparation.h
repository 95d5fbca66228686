//===- Preparation.h - What upstream lowers ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_PREPARATION_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_PREPARATION_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace mgpu {

/// Marks a `ub.poison` that only fills a place on a path that does not read it.
inline constexpr llvm::StringLiteral neverReadAttrName = "mgpu.never_read";

/// Reports what upstream would lower wrongly, without a word.
mlir::LogicalResult checkForUpstream(mlir::ModuleOp module);

/// Upstream turns some accesses into pointers. This keeps their indices, so
/// that they can still be checked.
void probeIndexedAccesses(mlir::ModuleOp module);

/// Adds the passes that `prepare` must follow, if `module` needs any.
void addUpstreamLowerings(mlir::ModuleOp module, mlir::OpPassManager &passes);

/// Leaves only ops that the flattener has rules for, and those that are not
/// modelled. Erases no access of the program's own.
mlir::LogicalResult prepare(mlir::ModuleOp module);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_PREPARATION_H
