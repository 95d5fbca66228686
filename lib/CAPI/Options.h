//===- Options.h - The options of a run, from text --------------*- C++ -*-===//

#ifndef MGPU_LIB_CAPI_OPTIONS_H
#define MGPU_LIB_CAPI_OPTIONS_H

#include "mgpu/Interpreter/Interpreter.h"

namespace mgpu {

/// Applies "NAME=VALUE".
llvm::Error setOption(rt::Options &options, llvm::StringRef setting);

} // namespace mgpu

#endif // MGPU_LIB_CAPI_OPTIONS_H
