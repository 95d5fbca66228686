// RUN: %check

// TC5: a warp loads and stores only its own 32 lanes, and one thread issues an
// MMA or a commit.

// Warp 1 stores to the lanes of warp 0.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<32x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        // expected-error-re @below {{out-of-bounds [TC5]: {{.*}}reaches only lanes 32:64}}
        mgpu.tmem.store %ones to %acc[%c0, %c0] : tensor<32x64xf32> to !mgpu.tmem<128x64xf32>
        mgpu.tmem.wait_store
        mgpu.tcgen05.fence before
      }
    }
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: every warp stores to its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<32x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %row = arith.muli %warp, %c32 : index
      mgpu.tmem.store %ones to %acc[%row, %c0] : tensor<32x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %ones_2 : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [all-lanes] One warp loads all lanes.
// [own-lanes] Accepted: it loads its own.
// [straddles] A load straddles two warps' lanes by one row.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c65 = arith.constant 65 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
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
      [all-lanes, own-lanes] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [straddles] %is_warp2 = arith.cmpi eq, %warp, %c2 : index
      [all-lanes, own-lanes] scf.if %is_warp0 {
      [straddles] scf.if %is_warp2 {
        mgpu.tcgen05.fence after
        [all-lanes] // expected-error-re @below {{out-of-bounds [TC5]: {{.*}}reaches only lanes 0:32}}
        [all-lanes] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
        [own-lanes] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
        [straddles] // expected-error-re @below {{out-of-bounds [TC5]: {{.*}}reaches only lanes 64:96}}
        [straddles] %read = mgpu.tmem.load %acc[%c65, %c0] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
        mgpu.tmem.wait_load
        mgpu.tcgen05.fence before
      }
    }
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [rows-32] Of a matrix of 64 rows, warp 1 takes rows 32:48.
//   WITH shape=16x64
// [rows-16] Accepted: it takes rows 16:32.
//   WITH shape=16x64
// [left] Of a split matrix, warp 2 takes the left half.
//   WITH shape=32x32
// [right] Accepted: it takes the right half.
//   WITH shape=32x32
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<${shape}xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [rows-32, rows-16] %x = mgpu.tmem.view "x" at %tmem : !mgpu.tmem<64x64xf32>
    [left, right] %x = mgpu.tmem.view "x" at %tmem layout split : !mgpu.tmem<64x64xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      [rows-32, rows-16] %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      [left, right] %is_warp2 = arith.cmpi eq, %warp, %c2 : index
      [rows-32, rows-16] scf.if %is_warp1 {
      [left, right] scf.if %is_warp2 {
        [rows-32] // expected-error-re @below {{out-of-bounds [TC5]: {{.*}}reaches only lanes 32:64}}
        [rows-32] mgpu.tmem.store %ones to %x[%c32, %c0] : tensor<${shape}xf32> to !mgpu.tmem<64x64xf32>
        [rows-16] mgpu.tmem.store %ones to %x[%c16, %c0] : tensor<${shape}xf32> to !mgpu.tmem<64x64xf32>
        [left] // expected-error-re @below {{out-of-bounds [TC5]: {{.*}}reaches only lanes 64:96}}
        [left] mgpu.tmem.store %ones to %x[%c0, %c0] : tensor<${shape}xf32> to !mgpu.tmem<64x64xf32>
        [right] mgpu.tmem.store %ones to %x[%c0, %c32] : tensor<${shape}xf32> to !mgpu.tmem<64x64xf32>
        mgpu.tmem.wait_store
        mgpu.tcgen05.fence before
      }
    }
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: the warps of a second warpgroup reach the same lanes as those of the first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<32x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_idle = arith.cmpi eq, %warpgroup, %c0 : index
    %is_user = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_idle {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_user {
      mgpu.warps {
        %warp = mgpu.warp_id
        %row = arith.muli %warp, %c32 : index
        mgpu.tmem.store %ones to %acc[%row, %c0] : tensor<32x64xf32> to !mgpu.tmem<128x64xf32>
        mgpu.tmem.wait_store
        %read = mgpu.tmem.load %acc[%row, %c0] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
        mgpu.expect_eq %read, %ones : tensor<32x64xf32>
        mgpu.tmem.wait_load
        mgpu.tcgen05.fence before
      }
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_idle {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// Every warp issues the MMA.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %done = mgpu.mbarrier.alloc "done" arrivals 4
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.warps {
      // expected-error-re @below {{data-race [TC10]: {{.*}}races with the MMA write}}
      // expected-note @below {{MMA write of 'acc'}}
      // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [one-warp] Accepted: one warp does.
// [one-arrival] Every warp commits to a barrier that takes one arrival.
// [four-arrivals] Accepted: the barrier takes four.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    [one-warp, one-arrival] %done = mgpu.mbarrier.alloc "done" arrivals 1
    [four-arrivals] %done = mgpu.mbarrier.alloc "done" arrivals 4
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      [one-warp] %is_warp2 = arith.cmpi eq, %warp, %c2 : index
      [one-arrival, four-arrivals] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [one-warp] scf.if %is_warp2 {
      [one-arrival, four-arrivals] scf.if %is_warp0 {
        mgpu.tcgen05.mma %a, %b into %acc accumulate %false
            : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
        [one-warp] mgpu.tcgen05.commit %done
      }
      [one-arrival] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
      [one-arrival] // expected-note @below {{which may not have finished}}
      [one-arrival] // expected-note @below {{fix: order it after a wait for phase 0; if it belongs to that phase}}
      [one-arrival, four-arrivals] mgpu.tcgen05.commit %done
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] Every warp stores the first half of split scales.
// [accepted] Warps 2 and 3 store the second.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x4xf8E8M0FNU>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %sb = mgpu.tmem.view "sb" at %tmem layout split_scales : !mgpu.tmem<256x4xf8E8M0FNU>
    mgpu.warps {
      [accepted] %warp = mgpu.warp_id
      [accepted] %half = arith.divui %warp, %c2 : index
      [faulty] %row = arith.constant 0 : index
      [accepted] %row = arith.muli %half, %c128 : index
      [faulty] // expected-error-re @below {{out-of-bounds [TC5]: {{.*}}which hold the other half of 'sb'}}
      mgpu.tmem.store %ones to %sb[%row] : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<256x4xf8E8M0FNU>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    mgpu.barrier.sync
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}
