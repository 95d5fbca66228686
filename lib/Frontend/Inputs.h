//===- Inputs.h - The arrays that a command line names ----------*- C++ -*-===//

#ifndef MGPU_LIB_FRONTEND_INPUTS_H
#define MGPU_LIB_FRONTEND_INPUTS_H

#include "mgpu/Interpreter/Interpreter.h"

namespace mgpu {

/// Finds the entry for the inputs that `call` names. If their types decide it,
/// this loads them into `call.inputs`, unless they are there.
llvm::Expected<Entry> findEntry(mlir::ModuleOp module, llvm::StringRef name,
                                Call &call, int threads);

/// Loads them if that has not. An input is a path, a description such as
/// "4xf32=0", or "TYPE=PATH.npy".
llvm::Error loadInputs(const Entry &entry, Call &call, int threads,
                       llvm::function_ref<bool(size_t)> needsValues = nullptr);

/// Returns the file that an input names, which may not exist.
llvm::StringRef getInputPath(llvm::StringRef input);

} // namespace mgpu

#endif // MGPU_LIB_FRONTEND_INPUTS_H
