//===- OptDriver.h - MLIR's driver, with mgpu's diagnostics -----*- C++ -*-===//

#ifndef MGPU_TOOLS_MGPU_OPT_OPTDRIVER_H
#define MGPU_TOOLS_MGPU_OPT_OPTDRIVER_H

#include "Sources.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

namespace mgpu {

/// As `MlirOptMain`, but diagnostics go through `printDiagnostic`, unless they
/// are being verified.
mlir::LogicalResult runPipeline(llvm::raw_ostream &out,
                                std::unique_ptr<llvm::MemoryBuffer> input,
                                mlir::DialectRegistry &registry,
                                const mlir::MlirOptMainConfig &config,
                                Sources &sources);

} // namespace mgpu

#endif // MGPU_TOOLS_MGPU_OPT_OPTDRIVER_H
