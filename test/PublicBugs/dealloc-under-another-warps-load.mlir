// RUN: %check
// RUN: %explain

// From Triton: warp 0 frees tensor memory that another warp may still load
// (TC4).

// CHECK: error: data-race [TC4]: TMEM load of 'acc' {{.*}} warp 1 races with the dealloc
// CHECK: note: no synchronisation leads from warpgroup 0 warp 0 to warpgroup 0 warp 1 before the TMEM load
// CHECK: note: fix: the columns may be freed only after this access is over: put a barrier between them

// Warp 1 waits for its load, but no barrier follows, and the dealloc runs first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    mgpu.tcgen05.fence before
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        mgpu.tcgen05.fence after
        // expected-error @below {{data-race [TC4]}}
        %read = mgpu.tmem.load %acc[%c32, %c0] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
        mgpu.expect_eq %read, %ones_2 : tensor<32x64xf32>
        mgpu.tmem.wait_load
        mgpu.tcgen05.fence before
      }
      scf.if %is_warp0 {
        mgpu.tcgen05.fence after
        // expected-note @below {{dealloc of 'tensor memory'}}
        // expected-note @below {{fix: the columns may be freed only after this access is over}}
        mgpu.tmem.dealloc %tmem columns %c256
      }
    }
  }
  return
}

// -----

// Accepted: A barrier does.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    mgpu.tcgen05.fence before
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        mgpu.tcgen05.fence after
        %read = mgpu.tmem.load %acc[%c32, %c0] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
        mgpu.expect_eq %read, %ones_2 : tensor<32x64xf32>
        mgpu.tmem.wait_load
        mgpu.tcgen05.fence before
      }
      mgpu.barrier.sync
      scf.if %is_warp0 {
        mgpu.tcgen05.fence after
        mgpu.tmem.dealloc %tmem columns %c256
      }
    }
  }
  return
}

// -----

// With the warps' roles swapped, the load runs first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    mgpu.tcgen05.fence before
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp0 {
        mgpu.tcgen05.fence after
        // expected-note @below {{TMEM load of 'acc'}}
        // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
        %read = mgpu.tmem.load %acc[%c0, %c0] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
        mgpu.expect_eq %read, %ones_2 : tensor<32x64xf32>
        mgpu.tmem.wait_load
        mgpu.tcgen05.fence before
      }
      scf.if %is_warp1 {
        mgpu.tcgen05.fence after
        // expected-error-re @below {{data-race [TC4]: {{.*}}races with the TMEM load}}
        mgpu.tmem.dealloc %tmem columns %c256
      }
    }
  }
  return
}

// -----

// Accepted: A barrier follows.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    mgpu.tcgen05.fence before
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp0 {
        mgpu.tcgen05.fence after
        %read = mgpu.tmem.load %acc[%c0, %c0] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
        mgpu.expect_eq %read, %ones_2 : tensor<32x64xf32>
        mgpu.tmem.wait_load
        mgpu.tcgen05.fence before
      }
      mgpu.barrier.sync
      scf.if %is_warp1 {
        mgpu.tcgen05.fence after
        mgpu.tmem.dealloc %tmem columns %c256
      }
    }
  }
  return
}
