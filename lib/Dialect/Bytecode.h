//===- Bytecode.h - The version of the dialect's bytecode -------*- C++ -*-===//

#ifndef MGPU_LIB_DIALECT_BYTECODE_H
#define MGPU_LIB_DIALECT_BYTECODE_H

#include "mgpu/Dialect/Dialect.h"

namespace mgpu {

/// Says that a file of this version cannot be read, and fails.
mlir::LogicalResult refuseBytecode(mlir::DialectBytecodeReader &reader,
                                   uint64_t version);

} // namespace mgpu

#endif // MGPU_LIB_DIALECT_BYTECODE_H
