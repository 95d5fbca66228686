// The first pass that breaks a program is the one that is named.
//
// DEFINE: %{wrong} =
// DEFINE: %{run} = mgpu-opt %s --interpret-after-each-pass --input=64xf32=random --input=64xf32=0 \
// DEFINE:   --cse --transform-interpreter=entry-point=%{wrong} --gpu-kernel-outlining 2>&1

// REDEFINE: %{wrong} = drop_barrier
// RUN: not %{run} | FileCheck %s --check-prefixes=CHECK,BARRIER
// REDEFINE: %{wrong} = change_factor
// RUN: not %{run} | FileCheck %s --check-prefixes=CHECK,FACTOR
// RUN: %{run} --tolerance=0.5 | FileCheck %s --check-prefixes=CHECK,TOLERATED

// CHECK: before any pass: verified
// CHECK: after 'cse': same outputs
// BARRIER: error: data-race [HB1]
// BARRIER: error: after 'transform-interpreter': this pass brings in an error
// BARRIER-NOT: gpu-kernel-outlining
// FACTOR: error: after 'transform-interpreter': this pass changes the outputs: input 1, after the run, differs in {{[0-9]+}} of 64 elements
// TOLERATED: after 'gpu-kernel-outlining': same outputs

// The pass that checks leaves its module as it is, and fails where a run does.
// RUN: mgpu-opt %s > %t.before
// RUN: mgpu-opt %s --mgpu-check='input=64xf32=1,64xf32=0' > %t.after
// RUN: diff %t.before %t.after
// RUN: not mgpu-opt %s --transform-interpreter=entry-point=drop_barrier \
// RUN:   --mgpu-check='input=64xf32=1,64xf32=0' 2>&1 | FileCheck %s --check-prefix=PASS
// PASS: error: data-race [HB1]
// PASS: error: failed: 1 error

func.func @main(%x: memref<64xf32>, %y: memref<64xf32>) {
  %c1 = arith.constant 1 : index
  %again = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %factor = arith.constant {factor} 2.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %again)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%tile : memref<64xf32, #gpu.address_space<workgroup>>) {
    %own = memref.load %x[%tx] : memref<64xf32>
    memref.store %own, %tile[%tx] : memref<64xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %mirror = arith.subi %c63, %tx : index
    %other = memref.load %tile[%mirror] : memref<64xf32, #gpu.address_space<workgroup>>
    %scaled = arith.mulf %other, %factor : f32
    memref.store %scaled, %y[%tx] : memref<64xf32>
    gpu.terminator
  }
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @drop_barrier(%root: !transform.any_op) {
    %op = transform.structured.match ops{["gpu.barrier"]} in %root
        : (!transform.any_op) -> !transform.any_op
    transform.structured.replace %op { "gpu.printf"() <{format = ""}> : () -> () }
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
  transform.named_sequence @change_factor(%root: !transform.any_op) {
    %op = transform.structured.match attributes {factor} in %root
        : (!transform.any_op) -> !transform.any_op
    %wrong = transform.param.constant 2.5 : f32 -> !transform.any_param
    transform.annotate %op "value" = %wrong : !transform.any_op, !transform.any_param
    transform.yield
  }
}
