//===- Repeats.h - One finding for the ops of one place ---------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_REPEATS_H
#define MGPU_LIB_INTERPRETER_REPEATS_H

#include "mgpu/Interpreter/Interpreter.h"

namespace mgpu {

/// One op of the user's can become hundreds, each with findings of its own.
/// This keeps those that `report::Merger` tells apart.
void mergeRepeats(Run &run);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_REPEATS_H
