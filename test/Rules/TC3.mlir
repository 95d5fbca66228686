// RUN: %check

// TC3: an allocation returns its address by a plain store to shared memory.

// [faulty] Another warpgroup reads the address with no barrier.
// [accepted] A barrier comes between.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      [faulty] [except reversed] // expected-note @below {{tmem.alloc write of 'slot'}}
      [faulty] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [faulty] [reversed] // expected-error-re @below {{data-race [TC3]: {{.*}}races with the plain read}}
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    }
    [accepted] mgpu.barrier.sync
    scf.if %is_reader {
      [faulty] [except reversed] // expected-error-re @below {{data-race [TC3]: {{.*}}races with the tmem.alloc write}}
      [faulty] [reversed] // expected-note @below {{plain read of 'slot'}}
      [faulty] [reversed] // expected-note @below {{fix: no barrier orders the two}}
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c32
    }
  }
  return
}

// -----

// [faulty] Another warp reads the address with no barrier.
// [accepted] It reads after the join.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      [faulty] %is_warp2 = arith.cmpi eq, %warp, %c2 : index
      scf.if %is_warp1 {
        [faulty] // expected-note @below {{tmem.alloc write of 'slot'}}
        [faulty] // expected-note @below {{fix: no barrier orders the two}}
        mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
      }
      [faulty] scf.if %is_warp2 {
        [faulty] // expected-error-re @below {{data-race [TC3]: {{.*}}races with the tmem.alloc write}}
        [faulty] %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      [faulty] }
    }
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c32
  }
  return
}

// -----

// [faulty] A slot is reused while another warpgroup may still read it.
// [accepted] A barrier comes between.
// ALSO-REVERSED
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
    [faulty] [except reversed] // expected-error-re @below {{data-race [TC3]: {{.*}}races with the tmem.alloc write}}
    [faulty] [reversed] // expected-note @below {{plain read of 'slot'}}
    [faulty] [reversed] // expected-note @below {{fix: no barrier orders the two}}
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [accepted] mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.tmem.dealloc %tmem columns %c32
      [faulty] [except reversed] // expected-note @below {{tmem.alloc write of 'slot'}}
      [faulty] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [faulty] [reversed] // expected-error-re @below {{data-race [TC3]: {{.*}}races with the plain read}}
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
      %second = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c32
    }
  }
  return
}

// -----

// Two warpgroups allocate through one slot.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %warpgroup, %c0 : index
    // expected-error-re @below {{data-race [TC3]: {{.*}}races with the tmem.alloc write}}
    // expected-note @below {{tmem.alloc write of 'slot'}}
    // expected-note @below {{fix: no barrier orders the two}}
    mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    scf.if %is_first {
      mgpu.tmem.dealloc %tmem columns %c32
      %other = arith.constant 0 : i32
      mgpu.tmem.dealloc %other columns %c32
    }
  }
  return
}

// -----

// [faulty] The address is announced by a relaxed arrival.
// [accepted] The arrival releases.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      [faulty] // expected-note @below {{tmem.alloc write of 'slot'}}
      [faulty] // expected-note @below {{fix: only a relaxed barrier operation or a copy's completion lies}}
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
      [faulty] mgpu.mbarrier.arrive %ready relaxed
      [accepted] mgpu.mbarrier.arrive %ready
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
      [faulty] // expected-error-re @below {{data-race [MB8]: {{.*}}races with the tmem.alloc write}}
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c32
    }
  }
  return
}
