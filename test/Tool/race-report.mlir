// The whole report of a race: both accesses, the elements, and the fix.
//
// RUN: %exits 2 mgpu-opt %s --interpret | FileCheck %s --match-full-lines

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "stage" : !mgpu.smem<4x8xf32>
    %warpgroup = mgpu.warpgroup_id
    %writes = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %writes {
      %ones = arith.constant dense<1.0> : tensor<4x8xf32>
      mgpu.store %ones to %s : tensor<4x8xf32> to !mgpu.smem<4x8xf32>
    } else {
      %part = mgpu.load %s[%c1, %c1] : !mgpu.smem<4x8xf32> -> tensor<2x4xf32>
    }
  }
  return
}

// CHECK: {{.*}}race-report.mlir:16:15: error: data-race [HB1]: plain read of 'stage'[1:3, 1:5] by block (0, 0, 0) warpgroup 1 warps 0-3 races with the plain write by block (0, 0, 0) warpgroup 0 warps 0-3
// CHECK-NEXT: %part = mgpu.load {{.*}}
// CHECK-NEXT: ^
// CHECK-NEXT: {{.*}}race-report.mlir:14:7: note: plain write of 'stage'[1:3, 1:5] by block (0, 0, 0) warpgroup 0 warps 0-3
// CHECK-NEXT: mgpu.store %ones {{.*}}
// CHECK-NEXT: ^
// CHECK-NEXT: {{.*}}: note: {{.*}}warpgroup 0{{.*}}
// CHECK: {{.*}}race-report.mlir:{{.*}}: note: fix: no barrier orders the two: the agent that goes first must arrive after its access, and the other must wait before its own
// CHECK-NEXT: failed: 1 error, 0 warnings; 1 schedule ran; repeat the failure with --replay=seed:0 (GPU: sm_90a)
