//===- Passes.h - Passes within the mgpu dialect ----------------*- C++ -*-===//

#ifndef MGPU_TRANSFORMS_PASSES_H
#define MGPU_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mgpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mgpu/Transforms/Passes.h.inc"

} // namespace mgpu

#endif // MGPU_TRANSFORMS_PASSES_H
