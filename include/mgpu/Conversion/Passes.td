//===- Passes.td - Conversions to and from the dialect -----*- tablegen -*-===//

#ifndef MGPU_CONVERSION_PASSES_TD
#define MGPU_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertGPUToMGPU : Pass<"convert-gpu-to-mgpu", "::mlir::ModuleOp"> {
  let summary = "Convert a program in the upstream GPU dialects to lane ops";
  let description = [{
    Takes host code and kernels in `gpu`, `nvgpu`, `nvvm`, `llvm`, `memref` and
    `vector`. Each launch becomes an `mgpu.launch_lanes`, each value scalars,
    and each access an `mgpu.ptx` on an address. Public functions keep their
    memref arguments and results. An op that is not modelled becomes an
    `mgpu.unsupported`.
  }];
  let dependentDialects = [
    "::mgpu::MGPUDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::func::FuncDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def ConvertMGPUToRuntime : Pass<"convert-mgpu-to-runtime", "::mlir::ModuleOp"> {
  let summary = "Convert mgpu ops and memory accesses to runtime calls";
  let description = [{
    Every function gains the runtime's context as its first argument, every ref
    and `memref` becomes an `i64` handle, and the bodies of launches and warp
    regions become functions. Tiles stay tensors. Each call names its op by an
    index into the module's `mgpu.sites` attribute, a list of locations.

    The pass also guards what could crash or hang the host: loops, calls,
    integer division and tensor indexing.
  }];
  let options = [
    Option<"syncOnly", "sync-only", "bool", "false",
           "Skip the values that no address, predicate or loop bound needs">,
    Option<"stopsAtNaN", "stop-at-nan", "bool", "false",
           "Check the result of each op on floats">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::func::FuncDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

#endif // MGPU_CONVERSION_PASSES_TD
