//===- WarpCompiler.h - From a lane's LLVM IR to a warp's code --*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_WARPCOMPILER_H
#define MGPU_LIB_INTERPRETER_WARPCOMPILER_H

#include "llvm/IR/Function.h"
#include "llvm/Support/Error.h"

namespace mgpu {

/// Replaces the body of a kernel of lanes by a call of `mgpui_run_warp`, with
/// the code of all that it ran. Calls `simplify` on each such function first,
/// which must keep the order of its blocks.
llvm::Error
compileForWarps(llvm::Function &kernel,
                llvm::function_ref<void(llvm::Function &)> simplify);

/// Makes the instructions that are left, which are those of host code, call
/// `mgpui_instruction`.
void lowerHostInstructions(llvm::Module &module);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_WARPCOMPILER_H
