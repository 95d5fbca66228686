//===- Constants.h - PTX's literals and constant expressions ----*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_CONSTANTS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_CONSTANTS_H

#include "NVVMToMGPU/Ptx/Lexer.h"
#include "NVVMToMGPU/Ptx/Syntax.h"

namespace mgpu::ptx {

/// The name of a constant that PTX predefines.
inline constexpr llvm::StringLiteral warpSizeName = "WARP_SZ";
inline constexpr int warpSize = 32;

/// Takes an expression of integers, or a float with any signs.
Operand parseConstant(Lexer &lexer);

uint64_t parseInteger(Lexer &lexer);

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_CONSTANTS_H
