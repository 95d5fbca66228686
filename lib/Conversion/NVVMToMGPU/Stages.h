//===- Stages.h - The parts of the lowering of NVVM -------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_STAGES_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_STAGES_H

#include "NVVMToMGPU/Words.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mgpu {

/// The carry that the assembly so far has left, in each block.
using Carries = llvm::DenseMap<mlir::Block *, mlir::Value>;

void lowerInlineAsm(mlir::LLVM::InlineAsmOp op, Carries &carries);
void lowerInlinePtx(mlir::NVVM::InlinePtxOp op, Carries &carries);

/// Replaces a loop that only repeats the test of an mbarrier until it passes by
/// one test that is `retried`.
void foldRetries(mlir::scf::WhileOp loop);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_STAGES_H
