//===- Verifiers.h - What verifiers share -----------------------*- C++ -*-===//

#ifndef MGPU_LIB_DIALECT_VERIFIERS_H
#define MGPU_LIB_DIALECT_VERIFIERS_H

#include "mgpu/Dialect/Dialect.h"

namespace mgpu {

/// Checks that a tile can be loaded from `ref`, or stored to it, at `indices`.
mlir::LogicalResult verifyAccess(mlir::Operation *op, mlir::ShapedType ref,
                                 mlir::ValueRange indices, mlir::Type tile);

} // namespace mgpu

#endif // MGPU_LIB_DIALECT_VERIFIERS_H
