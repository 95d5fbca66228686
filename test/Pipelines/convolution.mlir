// A convolution has the right values at each stage from tensors to PTX.
//
// RUN: %reference write convolution %t
// RUN: mgpu-opt %s --interpret-after-each-pass %to_ptx --input=%t.0.npy --input=%t.1.npy --result=f32 \
// RUN:   --interpret --output=%t.out.npy 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: %reference check convolution %t

// CHECK: before any pass: passed
// CHECK: after 'one-shot-bufferize': same outputs
// CHECK: after 'convert-parallel-loops-to-gpu': same outputs; verified
// CHECK: after 'convert-gpu-to-nvvm': same outputs; verified
// CHECK: after 'gpu-to-llvm': same outputs; verified
// CHECK: after 'gpu-module-to-binary': same outputs; verified
// CHECK: stages: {{[0-9]+}} ran with the same outputs, 0 skipped

func.func @main(%image: tensor<2x8x7x3xf32>, %filters: tensor<3x2x3x4xf32>) -> tensor<2x6x6x4xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2x6x6x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x6x6x4xf32>) -> tensor<2x6x6x4xf32>
  %out = linalg.conv_2d_nhwc_hwcf ins(%image, %filters : tensor<2x8x7x3xf32>, tensor<3x2x3x4xf32>)
                                  outs(%zeros : tensor<2x6x6x4xf32>) -> tensor<2x6x6x4xf32>
  return %out : tensor<2x6x6x4xf32>
}
