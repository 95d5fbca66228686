// A softmax has the right values at each stage from tensors to PTX.
//
// RUN: %reference write softmax %t
// RUN: mgpu-opt %s --transform-interpreter --interpret-after-each-pass %to_ptx --input=%t.0.npy --result=f32 \
// RUN:   --interpret --output=%t.out.npy 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: %reference check softmax %t

// CHECK: before any pass: passed
// CHECK: after 'one-shot-bufferize': same outputs
// CHECK: after 'convert-parallel-loops-to-gpu': same outputs; verified
// CHECK: after 'convert-gpu-to-nvvm': same outputs; verified
// CHECK: after 'gpu-to-llvm': same outputs; verified
// CHECK: after 'gpu-module-to-binary': same outputs; verified
// CHECK: stages: {{[0-9]+}} ran with the same outputs, 0 skipped

func.func @main(%x: tensor<6x40xf32>) -> tensor<6x40xf32> {
  %empty = tensor.empty() : tensor<6x40xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<6x40xf32>)
                                   outs(%empty : tensor<6x40xf32>) -> tensor<6x40xf32>
  return %y : tensor<6x40xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.softmax"]} in %root
        : (!transform.any_op) -> !transform.any_op
    transform.structured.decompose_interface %op : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
