//===- Codegen.h - An object file for a lowered module ----------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_CODEGEN_H
#define MGPU_LIB_INTERPRETER_CODEGEN_H

#include "Environment.h"

namespace mlir {
class DialectRegistry;
class Operation;
} // namespace mlir

namespace mgpu {

struct Object {
  std::string bytes;
  /// The most stack that any one of its functions takes.
  uint64_t frameBytes = 0;
};

/// Compiles the function `name` and what it calls, for
/// `CompiledFunction::load`. `module` is in the LLVM dialect.
llvm::Expected<Object> emitObject(mlir::Operation *module, llvm::StringRef name,
                                  const Cpu &cpu);

void registerTranslations(mlir::DialectRegistry &registry);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_CODEGEN_H
