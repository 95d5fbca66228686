//===- MmaOperands.h - What both tensor cores do with operands --*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORCORES_MMAOPERANDS_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORCORES_MMAOPERANDS_H

#include "Memory/OperandCache.h"
#include "Model/Agent.h"
#include "Numerics/Mma.h"
#include "Units/Accesses/Movement.h"

namespace mgpu::rt {

struct LoadedOperand {
  MmaOperand matrix;
  Pool::Lease storage;
  OperandCache::Floats shared = {};
};

/// `isPlain` says that the MMA has neither scales nor metadata.
LoadedOperand loadOperand(Agent &agent, const View &view, Mover reader,
                          bool isPlain = true);

/// Checks that a matrix descriptor can express an operand in shared memory
/// whose K runs along dimension `kDim` (SW2, SW4). Returns whether its tiles
/// are right.
bool checkOperandLayout(Agent &agent, const View &operand, int kDim,
                        const char *op);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_MMAOPERANDS_H
