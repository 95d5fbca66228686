//===- Jit.h - Machine code for a lowered module ----------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_JIT_H
#define MGPU_LIB_INTERPRETER_JIT_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace mlir {
class ExecutionEngine;
} // namespace mlir

namespace mgpu {

class CompiledFunction {
public:
  /// Compiles `name` and what it calls. `module` is in the LLVM dialect.
  static llvm::Expected<CompiledFunction> compile(mlir::ModuleOp module,
                                                  llvm::StringRef name);

  /// Takes the address of each argument, and then one for all the results.
  void operator()(void **addresses) const { function(addresses); }

private:
  std::shared_ptr<mlir::ExecutionEngine> engine;
  void (*function)(void **) = nullptr;
};

void registerTranslations(mlir::DialectRegistry &registry);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_JIT_H
