//===- Checks.h - Runs a module inside a pass pipeline ----------*- C++ -*-===//
//
// The context must have the dialects of `registerDialects`. Findings and
// verdicts go to its diagnostic handlers.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_PIPELINE_CHECKS_H
#define MGPU_PIPELINE_CHECKS_H

#include "mlir/Pass/PassManager.h"
#include "llvm/Support/Error.h"

namespace mgpu {

struct CheckOptions {
  /// As `--entry` and `--input` take them.
  std::string entry = {};
  std::vector<std::string> inputs = {};
  /// Each is "NAME=VALUE", as in the C API: "arch=sm_100a", "grid=4,2".
  std::vector<std::string> settings = {};
  /// How far a float may move between stages, as a share of the largest in its
  /// array. The default depends on the type.
  std::optional<double> tolerance = {};
};

/// Returns `mgpu-check`, which runs its module and leaves it as it is. It fails
/// unless the verdict is `verified` or `passed`.
std::unique_ptr<mlir::Pass> createCheckPass(const CheckOptions &options = {});

/// Lets pipelines name that pass, and all the others of mgpu.
void registerAllMGPUPasses();

/// What has come of a pipeline so far.
struct Stages {
  int checked = 0, skipped = 0;
  /// Whether a stage has an error finding, or other outputs than the first.
  bool hasFailed = false;
  /// The pass that made that stage. It is empty for the pipeline's input.
  std::string culprit;
};

/// Makes `passes` run its module before the first pass and after each that
/// changes it, on the same inputs, and stop at the first stage that fails. This
/// turns off the threads of its context, since a run needs the whole module.
llvm::Expected<std::shared_ptr<const Stages>>
interpretAfterEachPass(mlir::PassManager &passes, const CheckOptions &options);

} // namespace mgpu

#endif // MGPU_PIPELINE_CHECKS_H
