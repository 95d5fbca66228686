// A matmul has the right values at each stage from tensors to PTX.
//
// RUN: %reference write matmul %t
// RUN: mgpu-opt %s --interpret-after-each-pass %to_ptx --input=%t.0.npy --input=%t.1.npy --result=f32 \
// RUN:   --interpret --output=%t.out.npy 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: %reference check matmul %t

// CHECK: before any pass: passed
// CHECK: after 'one-shot-bufferize': same outputs
// CHECK: after 'convert-parallel-loops-to-gpu': same outputs; verified
// CHECK: after 'convert-gpu-to-nvvm': same outputs; verified
// CHECK: after 'gpu-to-llvm': same outputs; verified
// CHECK: after 'gpu-module-to-binary': same outputs; verified
// CHECK: stages: {{[0-9]+}} ran with the same outputs, 0 skipped

func.func @main(%a: tensor<12x20xf32>, %b: tensor<20x8xf32>) -> tensor<12x8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<12x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<12x8xf32>) -> tensor<12x8xf32>
  %c = linalg.matmul ins(%a, %b : tensor<12x20xf32>, tensor<20x8xf32>)
                     outs(%zeros : tensor<12x8xf32>) -> tensor<12x8xf32>
  return %c : tensor<12x8xf32>
}
