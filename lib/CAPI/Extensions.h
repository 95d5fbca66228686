//===- Extensions.h - What Python needs beyond the C API --------*- C++ -*-===//

#ifndef MGPU_LIB_CAPI_EXTENSIONS_H
#define MGPU_LIB_CAPI_EXTENSIONS_H

#include "Merger.h"
#include "mgpu-c/Interpreter.h"
#include "mgpu/Runtime/Options.h"

namespace mgpu {

/// As `mgpuiRunCreate`, but it always works on the arrays whose use is not
/// `MgpuiUseIn` themselves, as the outputs of a launch from XLA need. The
/// monitor may be null.
MgpuiRun *createRun(const MgpuiProgram &program,
                    std::span<const MgpuiArray> inputs,
                    std::span<const char *const> options, rt::Monitor *monitor);

/// Empty unless the run had the option "record=true".
const std::string &getTimeline(const MgpuiRun &run);

report::Merger &getMerger(MgpuiReport &report);

/// Appends the settings in a suppressions file. Returns an error, or nothing.
std::string appendSuppressions(const std::string &path,
                               std::vector<std::string> &settings);

} // namespace mgpu

#endif // MGPU_LIB_CAPI_EXTENSIONS_H
