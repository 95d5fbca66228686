//===- Lanes.h - Programs that run lane by lane -----------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_LANES_H
#define MGPU_LIB_INTERPRETER_LANES_H

#include "mgpu/Interpreter/Interpreter.h"

namespace mgpu {

bool hasLanes(const Entry &entry);

/// One op can become hundreds of instructions, each with findings of its own.
/// This keeps the first of those that differ only in their numbers.
void mergeByLocation(Run &run);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_LANES_H
