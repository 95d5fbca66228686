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

/// Starts the name of each kernel of lanes.
inline constexpr llvm::StringLiteral laneKernelPrefix = "mgpui_lanes_";

/// Starts the names of the declarations that an instruction becomes a call of.
/// Each takes the context, the site, an `MgpuiInstruction` and the inputs, and
/// returns a struct of the outputs. All operands are integers.
inline constexpr llvm::StringLiteral instructionPrefix = "mgpui_instruction.";
/// Ends the name if each 32-bit output may take the register of the input in
/// the same position.
inline constexpr llvm::StringLiteral accumulatingSuffix = ".accumulating";

bool usesGPUDialects(mlir::ModuleOp module);

/// Returns whether `module` must first go through `convert-gpu-to-mgpu`.
bool needsScalars(mlir::ModuleOp module);

/// Calls `work`, in which LLVM may end the process on an input that it cannot
/// handle. Returns its reason instead, and leaves what `work` had allocated.
llvm::Error runRecovering(llvm::function_ref<void()> work);

/// On a `gpu.binary` that stands for a file of PTX, whose name its location
/// has.
inline constexpr llvm::StringLiteral ptxFileAttrName = "mgpu.ptx_file";

/// On a parameter of a kernel, whose integer type stands for any of its size.
inline constexpr llvm::StringLiteral untypedAttrName = "mgpu.untyped";

/// Returns zero for a type without a size.
int64_t countBytesOnGpu(mlir::Type type);

/// Replaces each `gpu.binary` that holds PTX by a `gpu.module` of `llvm.func`s.
/// Only the kernels that are launched get a body, and the one called `also`.
mlir::LogicalResult importBinaries(mlir::ModuleOp module,
                                   llvm::StringRef also = {});

/// Gives the PTX of each `gpu.binary`, after the name by which locations know
/// it.
void forEachEmbeddedPtx(
    mlir::ModuleOp module,
    llvm::function_ref<void(const std::string &, llvm::StringRef)> visit);

/// Returns the kernels of `op`, if it is a `gpu.binary` that holds PTX.
mlir::FailureOr<llvm::SmallVector<std::string>>
listPtxKernels(mlir::Operation *op);

/// Returns a copy of `module` in which NVVM's ops and inline PTX are
/// `mgpu.ptx`.
mlir::OwningOpRef<mlir::ModuleOp> cloneWithInstructions(mlir::ModuleOp module);

/// Returns the newest compute capability among the `targets` of a `gpu.module`,
/// or zero if `op` names none.
unsigned getNamedCapability(mlir::Operation *op);

/// Returns the bytes of shared memory that the allocations in a launch take.
int64_t countSharedMemory(mlir::Operation *launch);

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
