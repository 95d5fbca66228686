//===- LoggedParts.h - The log of a part of a buffer ------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_LOGGEDPARTS_H
#define MGPU_LIB_INTERPRETER_LOGGEDPARTS_H

#include "mgpu/Runtime/Options.h"

namespace mgpu {

/// Lets the filter of the log name the parts of `options.vocabulary`, such as
/// the refs and barriers in the shared memory of a lowered Pallas kernel.
void filterLogByParts(rt::Options &options);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_LOGGEDPARTS_H
