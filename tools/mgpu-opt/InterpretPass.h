//===- InterpretPass.h - Ends a pipeline by running it --------*- C++ -*-===//

#ifndef MGPU_TOOLS_MGPU_OPT_INTERPRETPASS_H
#define MGPU_TOOLS_MGPU_OPT_INTERPRETPASS_H

#include "Flags.h"
#include "OutputFiles.h"

#include "mlir/Pass/Pass.h"

namespace mgpu {

/// What the runs of one command share.
struct Job {
  const Flags &flags;
  Settings settings;
  /// Under --verify-diagnostics each finding is flat, as tests expect it.
  bool explains;
  Sources &sources;
  OutputFiles &files;
  std::vector<rt::Verdict> verdicts = {};
  /// Whether results were not written, since they would have spoilt an input.
  bool withheldResults = false;
};

/// The pass appends each run's verdict to those of `job`. It fails only if the
/// program cannot be run at all.
std::unique_ptr<mlir::Pass> createInterpretPass(Job &job);

} // namespace mgpu

#endif // MGPU_TOOLS_MGPU_OPT_INTERPRETPASS_H
