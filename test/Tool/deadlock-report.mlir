// The whole report of a deadlock: where each agent waits, and for what.
//
// RUN: %exits 2 mgpu-opt %s --interpret | FileCheck %s --match-full-lines --implicit-check-not="after the launch"

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %waits = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %waits {
      mgpu.mbarrier.arrive %full[%c1] expect_tx %c64
      mgpu.mbarrier.wait %full[%c1]
    } else {
      mgpu.barrier.sync
    }
  }
  mgpu.print "after the launch"
  return
}

// CHECK: {{.*}}deadlock-report.mlir:15:7: error: deadlock [GL7]: no agent can go on: block (0, 0, 0) warpgroup 0 warps 0-3 waits for phase 0 of 'full'[1], which is still owed 1 arrival and 64 bytes
// CHECK-NEXT: mgpu.mbarrier.wait %full[%c1]
// CHECK-NEXT: ^
// CHECK-NEXT: {{.*}}deadlock-report.mlir:17:7: note: block (0, 0, 0) warpgroup 1 warps 0-3 waits on barrier 0, which has 128 of its 256 threads
// CHECK-NEXT: mgpu.barrier.sync
// CHECK-NEXT: ^
// CHECK: {{.*}}: note: {{.*}}arriv{{.*}}'full'[1]{{.*}}
// CHECK: failed: 1 error, 0 warnings; stopped early by deadlock [GL7]; repeat the failure with --replay=seed:0 (GPU: sm_90a)
