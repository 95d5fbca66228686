//===- Passes.h - From the mgpu dialect to LLVM -----------------*- C++ -*-===//

#ifndef MGPU_CONVERSION_PASSES_H
#define MGPU_CONVERSION_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mgpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mgpu/Conversion/Passes.h.inc"

/// The module attribute in which `convert-mgpu-to-runtime` lists the location
/// of each site.
inline constexpr llvm::StringLiteral sitesAttrName = "mgpu.sites";

/// Under `sync-only`, the attribute of each argument of a public function whose
/// values do not matter.
inline constexpr llvm::StringLiteral skippedAttrName = "mgpu.skipped";

/// Returns whether `module` must first go through `convert-gpu-to-mgpu`.
bool usesGPUDialects(mlir::ModuleOp module);

/// Returns the compute capability that the kernels of lanes in `module` name as
/// their target, or else the lowest that has their instructions. It is at least
/// 90.
unsigned inferLaneCapability(mlir::ModuleOp module);

/// Calls `report` with each op that `convert-mgpu-to-runtime` does not model,
/// and the reason.
void findUnsupportedOps(
    mlir::ModuleOp module,
    llvm::function_ref<void(mlir::Operation *, const std::string &)> report);

/// Returns an op that `isSought` accepts, inside `root` or in what it calls.
mlir::Operation *
findReachable(mlir::Operation *root,
              llvm::function_ref<bool(mlir::Operation *)> isSought);

/// Adds the passes that take the result of `convert-mgpu-to-runtime` to the
/// LLVM dialect.
void buildRuntimeToLLVMPipeline(mlir::OpPassManager &passes);

/// Adds the dialects of a program, and the interfaces that lowering it needs.
void registerDialects(mlir::DialectRegistry &registry);

} // namespace mgpu

#endif // MGPU_CONVERSION_PASSES_H
