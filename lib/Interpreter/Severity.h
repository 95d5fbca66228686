//===- Severity.h - Overrides of severities, as text ------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_SEVERITY_H
#define MGPU_LIB_INTERPRETER_SEVERITY_H

#include "mgpu/Interpreter/Interpreter.h"

namespace mgpu {

/// Applies the settings in the module's `mgpu.severity`.
llvm::Error readSeverities(mlir::ModuleOp module, rt::Severities &severities);

/// Returns whether any part of `location` is at "FILE" or "FILE:LINE". The file
/// is a path, or the end of one.
bool isAt(mlir::Location location, llvm::StringRef place);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_SEVERITY_H
