//===- Targets.h - What each architecture cannot compile --------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_TARGETS_H
#define MGPU_LIB_INTERPRETER_TARGETS_H

#include "mgpu/Interpreter/Interpreter.h"
#include "mgpu/Runtime/Demands.h"

namespace mgpu {

/// The findings about a program that hold whether or not their ops run.
struct Unmet {
  /// Returns them with sites that it has added to `allSites`.
  rt::FindingsByArch renumber(std::vector<mlir::Location> &allSites) const;

  rt::FindingsByArch findings;
  std::vector<mlir::Location> sites;
};

/// Takes a function in the mgpu dialect.
Unmet findUnmet(mlir::Operation *entry);

/// Returns the architecture that the kernels of `entry` name, or else the
/// oldest from sm_90a on that lacks the fewest of their ops.
rt::Arch chooseArch(mlir::Operation *entry);

/// Adds to a run the findings of `unmet` that it has not made itself.
void addUnmet(Run &run, rt::Outcome unmet);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_TARGETS_H
