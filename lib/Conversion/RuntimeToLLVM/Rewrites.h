//===- Rewrites.h - The pipeline's own steps --------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_RUNTIMETOLLVM_REWRITES_H
#define MGPU_LIB_CONVERSION_RUNTIMETOLLVM_REWRITES_H

#include "mlir/IR/BuiltinOps.h"

namespace mgpu {

/// Rewrites the scalar floating-point ops that LLVM cannot compile, compiles
/// differently from CPU to CPU, or cannot vectorise.
mlir::LogicalResult expandFloats(mlir::ModuleOp module);

/// Gives a value to the scalar ops whose result LLVM would treat as poison, and
/// on which it would then drop guards. Shifts and conversions act as in PTX.
mlir::LogicalResult removePoison(mlir::ModuleOp module);

/// Gives a `tensor.empty` that is read a value, in place of the heap's garbage.
mlir::LogicalResult fillEmptyTensors(mlir::ModuleOp module);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_RUNTIMETOLLVM_REWRITES_H
