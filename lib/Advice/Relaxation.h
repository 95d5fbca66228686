//===- Relaxation.h - Finds synchronisation that can go ---------*- C++ -*-===//

#ifndef MGPU_LIB_ADVICE_RELAXATION_H
#define MGPU_LIB_ADVICE_RELAXATION_H

#include "mgpu/Advice/Advice.h"

namespace mgpu {

/// Ways to run an edited copy of a program, on the inputs in question.
struct Trials {
  /// Returns whether it is verified, with nothing new to report.
  llvm::function_ref<bool(mlir::ModuleOp)> isAsGood;
  /// Returns the message of each `mgpu.unsupported` that it reaches.
  llvm::function_ref<std::vector<std::string>(mlir::ModuleOp)> listReached;
};

/// Edits that the author of a program can make, all together.
struct Relaxation {
  std::vector<AdviceStep> steps;
  /// The program after all the steps, or null if they leave it as it is.
  mlir::OwningOpRef<mlir::ModuleOp> result;
};

/// Tries one edit after another, each on top of those that held.
/// docs/advice.md lists them. `module` is left as it is.
Relaxation relaxSync(mlir::ModuleOp module, rt::Language frontEnd,
                     Trials trials);

} // namespace mgpu

#endif // MGPU_LIB_ADVICE_RELAXATION_H
