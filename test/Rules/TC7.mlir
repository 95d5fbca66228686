// RUN: %check --severity=tmem-load-used=error

// TC7: a load or a store is over only after its own kind of wait, by the warp
// that issued it.

// [no-wait] An MMA reads A under a store.
// [waits] Accepted: the store is waited for.
// [wrong-wait] The store is followed by a wait for loads.
// [under-load] Accepted: an MMA reads columns under a load.
func.func @main() {
  %c256 = arith.constant 256 : index
  %offset = arith.constant 128 : i32
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [no-wait, wrong-wait] // expected-note @below {{TMEM store of 'p'}}
    [no-wait, wrong-wait] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_store}}
    mgpu.tmem.store %ones to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    [waits, under-load] mgpu.tmem.wait_store
    [wrong-wait] mgpu.tmem.wait_load
    [under-load] %read = mgpu.tmem.load %p : !mgpu.tmem<128x64xf16> -> tensor<128x64xf16>
    [under-load] mgpu.expect_eq %read, %ones : tensor<128x64xf16>
    [no-wait, wrong-wait] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM store}}
    mgpu.tcgen05.mma %p, %b into %acc accumulate %false
        : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [no-wait, wrong-wait] mgpu.tmem.wait_store
    [under-load] mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] An MMA overwrites what was loaded and used.
// [accepted] The load is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_3 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    [faulty] // expected-note @below {{TMEM load of 'acc'}}
    [faulty] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    [faulty] mgpu.tmem.wait_store
    [accepted] mgpu.tmem.wait_load
    [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM load}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [faulty] mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] The accumulator is handed back before the load is waited for.
// [accepted] It is handed back after.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch warpgroups(2) {
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_issuer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_reader {
      mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      mgpu.store %ones_3 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_reader {
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    mgpu.barrier.sync
    mgpu.tcgen05.fence after
    scf.if %is_reader {
      [faulty] // expected-note @below {{TMEM load of 'acc'}}
      [faulty] // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %ones : tensor<128x64xf32>
      [accepted] mgpu.tmem.wait_load
      mgpu.tcgen05.fence before
      mgpu.mbarrier.arrive %empty
      [faulty] mgpu.tmem.wait_load
    }
    scf.if %is_issuer {
      mgpu.mbarrier.wait %empty
      mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM load}}
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_reader {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// [faulty] The wrong warpgroup waits for the store.
// [accepted] The writer does.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_writer {
      [faulty] // expected-note @below {{TMEM store of 'acc'}}
      [faulty] // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      [accepted] mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
      mgpu.mbarrier.arrive %ready
      [faulty] mgpu.tmem.wait_store
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
      mgpu.tcgen05.fence after
      [faulty] mgpu.tmem.wait_store
      [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM store}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.tmem.wait_load
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_writer {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// [faulty] Only one of four warps waits for its store.
// [accepted] The warpgroup waits for all.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %offset = arith.constant 128 : i32
  %ones = arith.constant dense<1.0> : tensor<32x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %row = arith.muli %warp, %c32 : index
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [faulty] // expected-note @below {{TMEM store of 'p'}}
      [faulty] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_store}}
      mgpu.tmem.store %ones to %p[%row, %c0] : tensor<32x64xf16> to !mgpu.tmem<128x64xf16>
      scf.if %is_warp0 {
        mgpu.tmem.wait_store
      }
    }
    [accepted] mgpu.tmem.wait_store
    [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM store}}
    mgpu.tcgen05.mma %p, %b into %acc accumulate %false
        : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [faulty] mgpu.tmem.wait_store
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] A copy overwrites columns under a load.
// [accepted] The load is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %offset = arith.constant 128 : i32
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    mgpu.tmem.store %ones to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tmem.wait_store
    [faulty] // expected-note @below {{TMEM load of 'p'}}
    [faulty] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
    %read = mgpu.tmem.load %p : !mgpu.tmem<128x64xf16> -> tensor<128x64xf16>
    mgpu.expect_eq %read, %ones : tensor<128x64xf16>
    [accepted] mgpu.tmem.wait_load
    [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM load}}
    mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [faulty] mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: two warpgroups load the same columns at once.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_first {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_first {
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    mgpu.barrier.sync
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_first {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// A load whose value was used is not waited for before the dealloc.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    // expected-note @below {{TMEM load of 'acc'}}
    // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM load}}
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [other-warpgroup] The same in another warpgroup, with a barrier between.
// [swapped] The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    [other-warpgroup] %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    [other-warpgroup] %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    [swapped] %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    [other-warpgroup] scf.if %is_owner {
    [swapped] scf.if %is_reader {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_reader {
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      // expected-note @below {{TMEM load of 'acc'}}
      // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    [other-warpgroup] scf.if %is_owner {
    [swapped] scf.if %is_reader {
      mgpu.tcgen05.fence after
      // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM load}}
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// With no barrier between, the used load may not even have started.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_reader {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_reader {
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    mgpu.barrier.sync
    mgpu.tcgen05.fence after
    scf.if %is_reader {
      // expected-note @below {{TMEM load of 'acc'}}
      // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    }
    scf.if %is_owner {
      // expected-error-re @below {{data-race [TC4]: {{.*}}races with the TMEM load}}
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}
