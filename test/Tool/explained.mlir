// A reader gets explanations, and consequences under their cause. A test gets each finding flat.
//
// RUN: sed '/mgpu.wgmma.wait 1/d' %S/../../examples/hopper_matmul.mlir > %t.mlir
// DEFINE: %{run} = mgpu-opt %t.mlir --interpret --input=128x320xf16=0 --input=320x256xf16=0

// RUN: %exits 2 %{run} | FileCheck %s --implicit-check-not="{{[0-9]}}: error:"
// CHECK: {{[0-9]}}: error: data-race [WG4]: TMA write of 'a_ring'
// CHECK-NEXT: mgpu.tma.load %a
// CHECK: note: wgmma read of 'a_ring'
// CHECK-NEXT: mgpu.wgmma
// CHECK: note: {{.*}}iteration 4
// CHECK: note: fix:
// CHECK: note: consequence: error: data-race [WG4]: TMA write of 'b_ring'
// CHECK-NEXT: mgpu.tma.load %b
// CHECK: failed: 2 errors

// RUN: %exits 1 %{run} --verify-diagnostics | FileCheck %s --check-prefix=FLAT --implicit-check-not=iteration --implicit-check-not=consequence
// FLAT: unexpected error: data-race [WG4]: TMA write of 'a_ring'
// FLAT: unexpected error: data-race [WG4]: TMA write of 'b_ring'

// An error does not hide under a warning.
// RUN: %exits 2 %{run} --severity=WG4@%t.mlir:78=warning | FileCheck %s --check-prefix=DEMOTED
// DEMOTED: {{[0-9]}}: warning: data-race [WG4]: TMA write of 'a_ring'
// DEMOTED: {{[0-9]}}: error: data-race [WG4]: TMA write of 'b_ring'

// RUN: %exits 2 %{run} --log-block=0 --log-buffer=empty | FileCheck %s --check-prefix=LOG
// LOG-NOT: 'full'
// LOG: .mlir:71:9: launch 0, block (0, 0, 0) warpgroup 0 warps 0-3: wait {{.*}}'empty'[0]
// LOG-NOT: 'full'
// LOG: error: data-race
