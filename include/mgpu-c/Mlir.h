//===- Mlir.h - The C API, for users of MLIR's ------------------*- C -*-===//
//
// The program that uses these must share its MLIR with libmgpu-c.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_C_MLIR_H
#define MGPU_C_MLIR_H

// NOLINTBEGIN(modernize-*): this header is C.

#include "mgpu-c/Interpreter.h"

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(MGPU, mgpu);

/// Lets pipelines name mgpu's passes, `mgpu-check` among them.
MLIR_CAPI_EXPORTED void mlirRegisterMGPUPasses(void);

/// Adds the dialects and the interfaces that `mgpu-check` needs.
MLIR_CAPI_EXPORTED void mgpuiRegisterDialects(MlirDialectRegistry registry);

/// Like `mgpuiProgramCreate`. The program has its own copy of the module, and
/// may outlive its context.
MLIR_CAPI_EXPORTED MgpuiProgram *
mgpuiProgramCreateFromModule(MlirModule module, MlirStringRef entry);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*)

#endif // MGPU_C_MLIR_H
