//===- WgmmaLimits.h - What hardware allows a wgmma -------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORCORES_WGMMALIMITS_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORCORES_WGMMALIMITS_H

#include "Model/Agent.h"

namespace mgpu::rt {

inline constexpr int64_t wgmmaM = 64;

/// Returns the K of one instruction, which always takes 32 bytes of a row.
inline int64_t getInstructionK(ElementType operand) {
  return 256 / getInfo(operand).bits;
}

/// What a wgmma computes, wherever its operands are.
struct WgmmaForm {
  ElementType a, b, acc;
  int64_t m, n, k;
};

/// Reports a target that lacks wgmma (WG9).
void requireWgmma(Context &context);

/// Reports the limits that a wgmma breaks wherever it stands (WG5, WG6, WG9),
/// and stops the run if its types cannot be computed on at all. Returns whether
/// its shape is right.
bool checkWgmmaCompiles(Context &context, const WgmmaForm &form);

/// The same, and the budget of the agent that runs it (CAP4).
void checkWgmmaForm(Agent &agent, const WgmmaForm &form);

/// Takes an operand in shared memory whose K runs along `kDim` (WG5).
void checkWgmmaTransposition(Context &context, const View &operand, int kDim);

/// Reports an operand whose layout a wgmma cannot take (WG5, SW2, SW4).
void checkWgmmaOperand(Agent &agent, const View &operand, int kDim);

/// Does both, for views of registers or shared memory.
void checkWgmma(Agent &agent, const View &a, const View &b, const View &acc);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_WGMMALIMITS_H
