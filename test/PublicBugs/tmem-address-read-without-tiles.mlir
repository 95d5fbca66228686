// RUN: %check
// RUN: %explain

// From CUTLASS: the barrier that publishes the address of tensor memory is
// skipped when a block has no tiles (TC3).

// CHECK: error: data-race [TC3]: plain read of 'slot'
// CHECK: note: no synchronisation leads from warpgroup 0 to warpgroup 1 before the plain read; a barrier in a branch or a loop that was skipped does not count
// CHECK: note: the first signal after the tmem.alloc write: arrive on barrier 0 round 0 by warpgroup 0; warpgroup 1 has not waited for it by then

// With no tiles, the barrier is skipped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %has_tiles = arith.cmpi ugt, %c0, %c0 : index
    scf.if %is_owner {
      // expected-note @below {{tmem.alloc write of 'slot'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    }
    scf.if %has_tiles {
      mgpu.barrier.sync
    }
    // expected-error-re @below {{data-race [TC3]: {{.*}}races with the tmem.alloc write}}
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.tmem.dealloc %tmem columns %c32
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    %has_tiles = arith.cmpi ugt, %c0, %c0 : index
    scf.if %is_owner {
      // expected-error-re @below {{data-race [TC3]: {{.*}}races with the plain read}}
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    }
    scf.if %has_tiles {
      mgpu.barrier.sync
    }
    // expected-note @below {{plain read of 'slot'}}
    // expected-note @below {{fix: no barrier orders the two}}
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.tmem.dealloc %tmem columns %c32
    }
  }
  return
}

// -----

// Accepted: it is always passed.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_owner {
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.tmem.dealloc %tmem columns %c32
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.tmem.dealloc %tmem columns %c32
    }
  }
  return
}

// -----

// Among warps, only the block with no tiles skips it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  mgpu.launch grid(%c3) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %block = mgpu.block_id x
    %has_tiles = arith.cmpi ult, %block, %c2 : index
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        // expected-note @below {{tmem.alloc write of 'slot'}}
        // expected-note @below {{fix: no barrier orders the two}}
        mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
      }
      scf.if %has_tiles {
        mgpu.barrier.sync
      }
      // expected-error-re @below {{data-race [TC3]: {{.*}}races with the tmem.alloc write}}
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.barrier.sync
      scf.if %is_warp0 {
        mgpu.tmem.dealloc %tmem columns %c32
      }
    }
  }
  return
}

// -----

// Accepted: every block passes it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  mgpu.launch grid(%c3) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
      }
      mgpu.barrier.sync
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.barrier.sync
      scf.if %is_warp0 {
        mgpu.tmem.dealloc %tmem columns %c32
      }
    }
  }
  return
}
