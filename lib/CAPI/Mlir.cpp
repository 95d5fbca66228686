//===- Mlir.cpp - The C API, for users of MLIR's --------------------------===//

#include "mgpu-c/Mlir.h"

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Pipeline/Checks.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/CAPI/Registration.h"

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(MGPU, mgpu, mgpu::MGPUDialect)

void mlirRegisterMGPUPasses() { mgpu::registerAllMGPUPasses(); }

void mgpuiRegisterDialects(MlirDialectRegistry registry) {
  mgpu::registerDialects(*unwrap(registry));
}

MgpuiProgram *mgpuiProgramCreateFromModule(MlirModule module,
                                           MlirStringRef entry) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  // Whatever it cannot write fails to load, with a reason.
  std::ignore = mlir::writeBytecodeToFile(unwrap(module), stream);
  return mgpuiProgramCreate(bytes.data(), bytes.size(), "<module>",
                            unwrap(entry).str().c_str());
}
