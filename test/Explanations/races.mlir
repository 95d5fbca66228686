// A race names its slot, the iteration of each side, and the last
// synchronisation between the two agents.
//
// RUN: not mgpu-opt %s --interpret --split-input-file --threads=1 2>&1 | FileCheck %s
// RUN: not mgpu-opt %s --interpret --split-input-file --threads=3 --sync-only 2>&1 | FileCheck %s

// The producer refills a slot one step too early.
// CHECK-LABEL: error: data-race [HB1]: plain write of 'ring'[1, 0:128]
// CHECK: note: both use slot 1 of the 3 in 'ring'
// CHECK-NEXT: mgpu.smem.alloc "ring"
// CHECK: note: the plain write is in iteration 3 (index 4) of this loop
// CHECK-NEXT: scf.for %produced
// CHECK: note: the plain read is in iteration 0 (index 1) of this loop
// CHECK-NEXT: scf.for %consumed
// CHECK: note: the last synchronisation from warpgroup 1 to warpgroup 0 before the plain write: wait for 'empty'[1] phase 0, in iteration 3
// CHECK-NEXT: mgpu.mbarrier.wait %empty
// CHECK: note: that wait ends on this: arrive on 'empty'[1] phase 0 by warpgroup 1, in iteration 0, which comes before the plain read
// CHECK-NEXT: mgpu.mbarrier.arrive %empty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" : !mgpu.smem<3x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 3 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" count 3 arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_producer {
      scf.for %produced = %c1 to %c5 step %c1 {
        %slot = arith.remui %produced, %c3 : index
        %reuses = arith.cmpi ugt, %produced, %c3 : index
        scf.if %reuses {
          mgpu.mbarrier.wait %empty[%slot]
        }
        mgpu.store %ones to %ring[%slot] : tensor<128xf32> to !mgpu.smem<3x128xf32>
        mgpu.mbarrier.arrive %full[%slot]
      }
    } else {
      scf.for %consumed = %c1 to %c5 step %c1 {
        %slot = arith.remui %consumed, %c3 : index
        mgpu.mbarrier.wait %full[%slot]
        %is_first = arith.cmpi eq, %consumed, %c1 : index
        scf.if %is_first {
          mgpu.mbarrier.arrive %empty[%slot]
        }
        %read = mgpu.load %ring[%slot] : !mgpu.smem<3x128xf32> -> tensor<128xf32>
      }
    }
  }
  return
}

// -----

// Blocks that cannot synchronise collide in one iteration of long loops.
// CHECK-LABEL: error: data-race [HB1]: plain write of 'x'[7777] by block (40, 0, 0)
// CHECK: note: the plain write by block (40, 0, 0) {{.*}} is in iteration 2 of this loop
// CHECK-NEXT: scf.for %late
// CHECK: note: the plain write by block (9, 0, 0) {{.*}} is in iteration 77 of this loop
// CHECK-NEXT: scf.for %outer
// CHECK: is in iteration 77 of this loop
// CHECK-NEXT: scf.for %inner
// CHECK: note: no synchronisation leads from block (9, 0, 0) {{.*}} to block (40, 0, 0)
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c9 = arith.constant 9 : index
  %c40 = arith.constant 40 : index
  %c64 = arith.constant 64 : index
  %c100 = arith.constant 100 : index
  %c7775 = arith.constant 7775 : index
  %c7777 = arith.constant 7777 : index
  %one = arith.constant 1 : i32
  %x = memref.alloc() {mgpu.name = "x"} : memref<10000xi32>
  mgpu.launch grid(%c64) {
    %block = mgpu.block_id x
    %is_early = arith.cmpi eq, %block, %c9 : index
    %is_late = arith.cmpi eq, %block, %c40 : index
    scf.if %is_early {
      scf.for %outer = %c0 to %c100 step %c1 {
        scf.for %inner = %c0 to %c100 step %c1 {
          %row = arith.muli %outer, %c100 : index
          %at = arith.addi %row, %inner : index
          mgpu.store %one to %x[%at] : i32 to memref<10000xi32>
        }
      }
    }
    scf.if %is_late {
      scf.for %late = %c0 to %c3 step %c1 {
        %at = arith.addi %c7775, %late : index
        %hits = arith.cmpi eq, %at, %c7777 : index
        scf.if %hits {
          mgpu.store %one to %x[%at] : i32 to memref<10000xi32>
        }
      }
    }
  }
  return
}

// -----

// The signal from another block is passed on by a third, but is sent too early.
// CHECK-LABEL: error: data-race [{{.*}}]: plain read of 'y'[0:128] by block (2, 0, 0)
// CHECK: note: the last synchronisation from block (0, 0, 0) {{.*}} to block (2, 0, 0) {{.*}} before the plain read: wait for 'sems'[1]
// CHECK-NEXT: mgpu.semaphore.wait %sems[%c1]
// CHECK: note: that wait ends on this: semaphore update of 'sems'[1] by block (1, 0, 0) {{.*}}; it has heard from block (0, 0, 0) {{.*}} only through others
// CHECK-NEXT: mgpu.semaphore.signal %sems[%c1]
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    scf.index_switch %block
    case 0 {
      mgpu.semaphore.signal %sems[%c0], %one : memref<2xi32>
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      scf.yield
    }
    case 1 {
      mgpu.semaphore.wait %sems[%c0], %one : memref<2xi32>
      mgpu.semaphore.signal %sems[%c1], %one : memref<2xi32>
      scf.yield
    }
    default {
      mgpu.semaphore.wait %sems[%c1], %one : memref<2xi32>
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// A wait leaves one group too many in flight.
// CHECK-LABEL: error: data-race [{{.*}}]: plain write of 'stage'[0, 0:128]
// CHECK: note: the plain write is in iteration 2 of this loop, and the TMA read in iteration 0
// CHECK: note: this does not cover the TMA read: wait for the reads of TMA stores, all but 2 groups by the same agent, in iteration 2
// CHECK: note: the first wait that covers the TMA read: {{.*}}, in iteration 3, which comes only after the plain write
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x128xf32>
  mgpu.launch {
    %stage = mgpu.smem.alloc "stage" : !mgpu.smem<2x128xf32>
    scf.for %step = %c0 to %c4 step %c1 {
      %slot = arith.remui %step, %c2 : index
      %part = mgpu.slice %stage[%slot] : !mgpu.smem<2x128xf32> -> !mgpu.smem<128xf32>
      mgpu.bulk.wait 2 read
      mgpu.store %ones to %part : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.tma.store %part to %y[%step] : !mgpu.smem<128xf32> to memref<4x128xf32>
      mgpu.bulk.commit
    }
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Any other finding names its iteration, in a later launch and inside warps too.
// CHECK-LABEL: error: assertion [RUN1]
// CHECK: note: it first happens in iteration 5 (index 7) of this loop
// CHECK-NEXT: scf.for %i
func.func @main() {
  %first = arith.constant -3 : i32
  %two = arith.constant 2 : i32
  %seven = arith.constant 7 : i32
  %last = arith.constant 20 : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {}
  mgpu.launch {
    scf.for %i = %first to %last step %two : i32 {
      scf.for %over = %c0 to %c1 step %c1 {}
      mgpu.warps {
        %holds = arith.cmpi ne, %i, %seven : i32
        mgpu.assert %holds, "seven"
      }
    }
  }
  return
}
// CHECK-NOT: of this loop
