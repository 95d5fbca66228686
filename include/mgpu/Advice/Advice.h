//===- Advice.h - Synchronisation that a program can spare ------*- C++ -*-===//
//
// Advice owns the edits that relax a verified program, the analysis of what a
// run cannot see, and the search for edits that hold together. It may use
// Transforms and the runtime's plain data. Its caller runs the programs.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_ADVICE_ADVICE_H
#define MGPU_ADVICE_ADVICE_H

#include "mgpu/Runtime/Options.h"

#include "mlir/IR/BuiltinOps.h"

namespace mgpu {

/// What came of a program, on the inputs in question.
struct TrialRun {
  rt::Outcome outcome;
  std::function<mlir::Location(rt::Site)> getLocation;
  /// Whether it leaves and prints the values that the unedited program does.
  bool hasSameValues;
};

using RunTrial =
    llvm::function_ref<TrialRun(mlir::ModuleOp, const rt::Options &)>;

/// One thing that the author of a program can do.
struct AdviceStep {
  rt::Advice::Action action;
  mlir::Location location;
  std::string message;
};

/// Notes in the location of each op of thread code what its author calls it, so
/// that advice on the instructions that it is converted to can name it.
void markOrigins(mlir::ModuleOp module);

/// Takes a module that is verified under `options`, and leaves it as it is. Its
/// thread code must be `mgpu.ptx`, with the origins that its front end marked.
/// `frontEnd` is what its author wrote. The steps hold all together.
std::vector<AdviceStep> findAdvice(mlir::ModuleOp module, rt::Language frontEnd,
                                   rt::Options options, RunTrial run);

} // namespace mgpu

#endif // MGPU_ADVICE_ADVICE_H
