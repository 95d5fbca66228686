// RUN: mgpu-opt %s --split-input-file --convert-mgpu-to-runtime=sync-only | FileCheck %s

// The rows are needed for an address. The table and the arithmetic on it are not.
// CHECK-LABEL: func.func private @mgpui_kernel
// CHECK:         %[[NONE:.*]] = llvm.mlir.zero
// CHECK:         arith.muli
// CHECK-NOT:     math.exp
// CHECK:         call @mgpui_store({{.*}}, %[[NONE]], %[[NONE]])
// CHECK-LABEL: func.func @gather
// CHECK-SAME:    %{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64 {mgpu.skipped})
func.func @gather(%rows: memref<1xindex>, %table: memref<8x4xf32>) {
  %c0 = arith.constant 0 : index
  mgpu.launch {
    %half = mgpu.load %rows[%c0] : memref<1xindex> -> index
    %row = arith.muli %half, %half : index
    %values = mgpu.load %table[%row, %c0] : memref<8x4xf32> -> tensor<4xf32>
    %powers = math.exp %values : tensor<4xf32>
    mgpu.store %powers to %table[%c0, %c0] : tensor<4xf32> to memref<8x4xf32>
  }
  return
}

// -----

// A loop carries no tile that nothing needs.
// CHECK-LABEL: func.func @loop
// CHECK:         scf.for
// CHECK-NOT:     iter_args
// CHECK-NOT:     arith.addf
// CHECK:         return
func.func @loop(%count: index, %out: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%so_far = %ones) -> tensor<4xf32> {
    %next = arith.addf %so_far, %ones : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  mgpu.launch {
    mgpu.store %sum to %out[%c0] : tensor<4xf32> to memref<4xf32>
  }
  return
}
