//===- Alu.h - Arithmetic on the registers of a whole warp ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_ALU_H
#define MGPU_LIB_RUNTIME_MODEL_ALU_H

#include "Model/Operands.h"
#include "mgpu/Runtime/WarpCode.h"

namespace mgpu::rt {

/// Runs the ops from `next` on that only compute, and returns the first other.
/// If `keepsOthers`, the registers of the other lanes stay as they are.
const uint32_t *compute(const uint32_t *next, const Registers &registers,
                        LaneMask lanes, bool keepsOthers);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_ALU_H
