//===- Callee.h - Chooses the function or kernel to run ---------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_CALLEE_H
#define MGPU_LIB_INTERPRETER_CALLEE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/Error.h"

namespace mgpu {

struct Callee {
  /// With no name, takes `main`, or else the only public function, or else the
  /// only kernel. With `wantsKernel` it takes nothing but a kernel.
  static llvm::Expected<Callee> find(mlir::ModuleOp module,
                                     llvm::StringRef name, bool wantsKernel);

  /// A function, or the `gpu.binary` that holds it.
  mlir::Operation *op;
  std::string name;
  bool isKernel;
};

/// Such as "kernel scale(x: !llvm.ptr, n: i32)".
std::string formatSignature(mlir::FunctionOpInterface function, bool isKernel);

/// Calls `work`, and returns the errors that it emits, with their places.
llvm::Error catchErrors(mlir::MLIRContext *context,
                        llvm::function_ref<void()> work);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_CALLEE_H
