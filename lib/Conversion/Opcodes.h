//===- Opcodes.h - The opcode of an mgpu.ptx --------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_OPCODES_H
#define MGPU_LIB_CONVERSION_OPCODES_H

#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Ptx/Opcode.h"

namespace mgpu {

/// Any other op has an unknown opcode, with no traits.
inline ptx::Opcode getOpcode(mlir::Operation *op) {
  auto instruction = mlir::dyn_cast_if_present<PtxOp>(op);
  return instruction ? ptx::Opcode(instruction.getOpcode()) : ptx::Opcode();
}

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_OPCODES_H
