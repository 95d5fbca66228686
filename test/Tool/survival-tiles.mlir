// Huge tiles and wild indexing maps stop the run, and not the host.
//
// RUN: %exits 3 mgpu-opt %s --interpret --split-input-file --max-steps=500000 --max-memory=256 | FileCheck %s

// A tile that no host can hold.
// CHECK: {{^}}incomplete: {{.*}} stopped early by resource-limit [RUN4]
func.func @main() {
  %one = arith.constant 1.0 : f32
  %tile = tensor.splat %one : tensor<68719476736xf32>
  mgpu.expect_eq %tile, %tile : tensor<68719476736xf32>
  return
}

// -----

// A huge constant is not spelled out when compiling.
// CHECK: {{^}}incomplete: {{.*}} stopped early by resource-limit [RUN4]
func.func @main() {
  %tile = arith.constant dense<1.0> : tensor<4000000000xf32>
  mgpu.expect_eq %tile, %tile : tensor<4000000000xf32>
  return
}

// -----

// A huge load.
// CHECK: {{^}}incomplete: {{.*}} stopped early by resource-limit [RUN4]
func.func @main() {
  %g = memref.alloc() : memref<8x8xf32>
  %tile = mgpu.load %g : memref<8x8xf32> -> tensor<262144x262144xf32>
  return
}

// -----

// Work on tiles counts as steps.
// CHECK: {{^}}incomplete: {{.*}} stopped early by resource-limit [RUN4]
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %a = tensor.splat %one : tensor<2048x2048xf32>
  %b = linalg.matmul ins(%a, %a : tensor<2048x2048xf32>, tensor<2048x2048xf32>)
      outs(%a : tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  %corner = tensor.extract %b[%c0, %c0] : tensor<2048x2048xf32>
  mgpu.print "{}", %corner : f32
  return
}

// -----

// MLIR's verifier tries an indexing map only on the first and last iteration.
// CHECK: warning: unsupported [RUN3]
// CHECK: {{^}}incomplete:
#wild = affine_map<(i) -> ((i mod 3) * 100000000)>
#same = affine_map<(i) -> (i)>
func.func @main() {
  %g = memref.alloc() : memref<4xf32>
  %tile = mgpu.load %g : memref<4xf32> -> tensor<4xf32>
  %result = linalg.generic {indexing_maps = [#wild, #same], iterator_types = ["parallel"]}
      ins(%tile : tensor<4xf32>) outs(%tile : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  mgpu.print "{}", %result : tensor<4xf32>
  return
}
