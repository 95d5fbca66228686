//===- OpDemands.h - What each op asks of its target ------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_OPDEMANDS_H
#define MGPU_LIB_INTERPRETER_OPDEMANDS_H

#include "CompiledOps.h"
#include "mgpu/Runtime/Demands.h"

namespace mgpu {

/// Adds the demands of an op in a kernel.
void addDemands(mlir::Operation *op, Frame &frame, rt::Demands &demands);

/// Adds those of `op` if it is a launch.
void addLaunchDemands(mlir::Operation *op, rt::Demands &demands);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_OPDEMANDS_H
