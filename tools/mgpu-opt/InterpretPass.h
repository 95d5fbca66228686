//===- InterpretPass.h - Ends a pipeline by running it --------*- C++ -*-===//

#ifndef MGPU_TOOLS_MGPU_OPT_INTERPRETPASS_H
#define MGPU_TOOLS_MGPU_OPT_INTERPRETPASS_H

#include "Flags.h"

#include "mlir/Pass/Pass.h"

namespace mgpu {

/// The pass appends each run's verdict to `verdicts`. It fails only if the
/// program cannot be run at all.
std::unique_ptr<mlir::Pass>
createInterpretPass(const Flags &flags, const rt::Options &options,
                    std::vector<rt::Verdict> &verdicts);

} // namespace mgpu

#endif // MGPU_TOOLS_MGPU_OPT_INTERPRETPASS_H
