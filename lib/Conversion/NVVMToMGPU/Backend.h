//===- Backend.h - Compiles LLVM IR to PTX ----------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_BACKEND_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_BACKEND_H

#include "llvm/Support/Error.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace mgpu {

/// Takes a module in the `llvm` and `nvvm` dialects, and returns its PTX for
/// the oldest GPU that LLVM can compile it for.
llvm::Expected<std::string> compileToPtx(mlir::Operation *module);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_BACKEND_H
