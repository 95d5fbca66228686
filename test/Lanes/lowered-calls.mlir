// RUN: not mgpu-opt %s --interpret 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=FINDING <%t

// What convert-gpu-to-nvvm makes of gpu.printf and cf.assert.

// CHECK: -3 2.50 7
// CHECK-NEXT: text:7: text: block: [0,0,0], thread: [0,0,0] Assertion `text` failed.
// FINDING: error: assertion [RUN1]: text

!arguments = !llvm.struct<(i32, f64, i32)>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.mlir.global internal constant @format("%d %.2f %u\0A\00")
    llvm.mlir.global internal constant @text("text\00")
    llvm.func @vprintf(!llvm.ptr, !llvm.ptr) -> i32
    llvm.func @__assertfail(!llvm.ptr, !llvm.ptr, i32, !llvm.ptr, i64)

    llvm.func @kernel() attributes {gpu.kernel, nvvm.kernel} {
      %one = llvm.mlir.constant(1 : i64) : i64
      %first = llvm.mlir.constant(-3 : i32) : i32
      %second = llvm.mlir.constant(2.5 : f64) : f64
      %third = llvm.mlir.constant(7 : i32) : i32
      %0 = llvm.mlir.poison : !arguments
      %1 = llvm.insertvalue %first, %0[0] : !arguments
      %2 = llvm.insertvalue %second, %1[1] : !arguments
      %3 = llvm.insertvalue %third, %2[2] : !arguments
      %buffer = llvm.alloca %one x !arguments : (i64) -> !llvm.ptr
      llvm.store %3, %buffer : !arguments, !llvm.ptr
      %format = llvm.mlir.addressof @format : !llvm.ptr
      %count = llvm.call @vprintf(%format, %buffer) : (!llvm.ptr, !llvm.ptr) -> i32
      %text = llvm.mlir.addressof @text : !llvm.ptr
      llvm.call @__assertfail(%text, %text, %third, %text, %one)
          : (!llvm.ptr, !llvm.ptr, i32, !llvm.ptr, i64) -> ()
      llvm.unreachable
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@kernel blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    return
  }
}
