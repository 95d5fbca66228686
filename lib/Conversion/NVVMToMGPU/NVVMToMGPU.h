//===- NVVMToMGPU.h - From NVVM and inline PTX to instructions --*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_NVVMTOMGPU_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_NVVMTOMGPU_H

#include "mlir/IR/BuiltinOps.h"

namespace mgpu {

/// Replaces each `nvvm` op, `llvm.inline_asm` and call of an NVVM intrinsic
/// under `root` by `mgpu.ptx` ops on scalars, or by `mgpu.unsupported`. Their
/// types must be LLVM's.
///
/// Pointers, vectors and structs are taken apart and put together with ops of
/// the `llvm` dialect: ptrtoint, inttoptr, bitcast, extractvalue, insertvalue,
/// extractelement, insertelement and poison. A pointer's integer is an i64, and
/// is an address in the pointer's own address space.
///
/// What has no pattern here becomes a call of what LLVM's backend makes of it.
/// So do the other ops of the `llvm` dialect that `needsBackend` picks.
void lowerNVVMToPTX(
    mlir::Operation *root,
    llvm::function_ref<bool(mlir::Operation *)> needsBackend = nullptr);

/// Adds what that and `importBinaries` need.
void getLoweringDialects(mlir::DialectRegistry &registry);
void loadLoweringDialects(mlir::MLIRContext &context);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_NVVMTOMGPU_H
