//===- Dialect.h - The mgpu dialect, its types and ops ----------*- C++ -*-===//

#ifndef MGPU_DIALECT_DIALECT_H
#define MGPU_DIALECT_DIALECT_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#include "mgpu/Dialect/Dialect.h.inc"
#include "mgpu/Dialect/Enums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "mgpu/Dialect/Types.h.inc"

namespace mgpu {

/// The most dimensions that a ref or a tile can have.
inline constexpr int64_t maxRefRank = 8;

/// Returns how many bits an element of `type` takes in shared memory, or zero
/// if refs cannot hold it.
unsigned getStorageBits(mlir::Type type);

/// Returns true for the scalars and tensors that ops of this dialect take.
bool isTileType(mlir::Type type);

/// Returns true for the scalars that a lane's instructions take.
bool isWordType(mlir::Type type);

/// Returns the shape of a tile, which is empty for a scalar.
llvm::ArrayRef<int64_t> getTileShape(mlir::Type tile);

/// Returns the type of the row indices that pick the rows of `matrix`.
mlir::Type getRowsType(mlir::Type matrix);

/// Returns true for the type of a loaded response to `mgpu.clc.try_cancel`.
bool isCancelResponse(mlir::Type type);

/// Returns the `i1` tile of the same shape.
mlir::Type getMaskType(mlir::Type tile);

/// Returns the version of the dialect that wrote the bytecode being read.
uint64_t getBytecodeVersion(mlir::DialectBytecodeReader &reader);

} // namespace mgpu

#define GET_OP_CLASSES
#include "mgpu/Dialect/Ops.h.inc"

#endif // MGPU_DIALECT_DIALECT_H
