//===- Bounds.h - Keeps an access inside its memref -------------*- C++ -*-===//
//
// Each `memref` here is a ranked one of the source.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_BOUNDS_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_BOUNDS_H

#include "GPUToMGPU/Memory.h"

namespace mgpu {

/// Locates `length` elements of a row. A run reports them if they lie outside
/// `memref` or a memref that it is a view of (MEM1), and goes on.
Place locateChecked(Flattener &f, mlir::Value memref, mlir::ValueRange indices,
                    int64_t length = 1);
/// The offsets of a gather may run on into later rows.
Place locateGathered(Flattener &f, mlir::Value memref,
                     mlir::ValueRange indices);
/// For an access to all of `memref`.
void checkWhole(Flattener &f, mlir::Value memref);

/// A view forgets its source when `op` passes it on. So a run in which one
/// overhangs is not verified.
void checkEscapes(Flattener &f, mlir::Operation *op);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_BOUNDS_H
