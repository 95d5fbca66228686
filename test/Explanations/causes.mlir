// What one change would repair is folded under one finding, and nothing else is.
//
// RUN: not mgpu-opt %s --interpret --split-input-file 2>&1 | FileCheck %s --implicit-check-not=consequence:

// One missing wait leaves both operands of a wgmma in use.
// CHECK-LABEL: error: data-race [WG4]: plain write of 'a'
// CHECK: note: consequence: error: data-race [WG4]: plain write of 'b'
// CHECK: failed: 2 errors
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// A copy that is never waited for is read twice, and outlives its block.
// CHECK-LABEL: error: data-race [TMA8]: plain read of 's'[0:128]
// CHECK: note: no wait in this run covers the TMA write
// CHECK: note: consequence: error: data-race [TMA8]: plain read of 's'[0:64]
// CHECK: note: consequence: warning: lifetime [CL4]
// CHECK: failed: 2 errors
func.func @main() {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    %all = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    %half = mgpu.load %s[%c0] : !mgpu.smem<128xf32> -> tensor<64xf32>
  }
  return
}

// -----

// The first copy completes the phase by itself, so the second one's bytes land in
// a phase that never ends.
// CHECK-LABEL: error: barrier-{{.*}} 'landed'
// CHECK: note: consequence: error: deadlock [GL7]
// CHECK: failed: 2 errors
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %landed = mgpu.mbarrier.alloc "landed" arrivals 1
    mgpu.mbarrier.arrive %landed expect_tx %c512
    mgpu.tma.load %x to %s signal %landed : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.tma.load %x to %t signal %landed : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %landed
    mgpu.mbarrier.wait %landed
  }
  return
}

// -----

// Two copies lack two waits.
// CHECK-LABEL: error: data-race [TMA8]: plain read of 'first'
// CHECK: error: data-race [TMA8]: plain read of 'second'
// CHECK: failed: 2 errors
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "first" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "second" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    mgpu.mbarrier.arrive %full[%c0] expect_tx %c512
    mgpu.tma.load %x to %s signal %full[%c0] : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full[%c1] expect_tx %c512
    mgpu.tma.load %x to %t signal %full[%c1] : memref<128xf32> to !mgpu.smem<128xf32>
    %a = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    %b = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.mbarrier.wait %full[%c0]
    mgpu.mbarrier.wait %full[%c1]
  }
  return
}

// -----

// Races on two buffers, a wrong byte count, and a deadlock on another barrier.
// CHECK-LABEL: error: data-race [HB1]: plain read of 'p'
// CHECK: error: data-race [HB1]: plain read of 'q'
// CHECK: error: barrier-misuse [MB4]
// CHECK: error: deadlock [GL7]
// CHECK: failed: 4 errors
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %p = mgpu.smem.alloc "p" : !mgpu.smem<128xf32>
    %q = mgpu.smem.alloc "q" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %never = mgpu.mbarrier.alloc "never" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_writer {
      mgpu.store %ones to %q : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.store %ones to %p : tensor<128xf32> to !mgpu.smem<128xf32>
    } else {
      %a = mgpu.load %p : !mgpu.smem<128xf32> -> tensor<128xf32>
      %b = mgpu.load %q : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.mbarrier.arrive %full expect_tx %c256
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      mgpu.mbarrier.wait %never
    }
  }
  return
}

// -----

// "empty" takes one arrival of two, so it no longer keeps the phases of "full"
// apart.
// CHECK-LABEL: error: barrier-phase [MB5]: {{.*}} on 'empty' may fall
// CHECK: note: consequence: error: barrier-phase [MB7]: {{.*}} of 'full' can be lapped
// CHECK: failed: 2 errors
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch warpgroups(3) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full
      mgpu.mbarrier.wait %empty
      mgpu.mbarrier.arrive %full
    } else {
      mgpu.mbarrier.wait %full
      mgpu.mbarrier.arrive %empty
    }
  }
  return
}
