//===- Codegen.h - An object file for a lowered module ----------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_CODEGEN_H
#define MGPU_LIB_INTERPRETER_CODEGEN_H

#include "Environment.h"

namespace mlir {
class DialectRegistry;
class Operation;
} // namespace mlir

namespace mgpu {

/// Compiles the function `name` and what it calls, for
/// `CompiledFunction::load`. `module` is in the LLVM dialect.
llvm::Expected<std::string> emitObject(mlir::Operation *module,
                                       llvm::StringRef name, const Cpu &cpu);

void registerTranslations(mlir::DialectRegistry &registry);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_CODEGEN_H
