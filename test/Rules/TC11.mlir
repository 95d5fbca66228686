// RUN: %check

// TC11: a pair that only one edition of PTX pipelines draws a warning.

// [store-load] A load follows a store.
// [waits] Accepted: the store is waited for.
// [store-store] A store follows a store.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [store-load, store-store] // expected-note @below {{TMEM store of 'acc'}}
    [store-load, store-store] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_store}}
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [waits] mgpu.tmem.wait_store
    [store-load, store-store] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
    [store-load, waits] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [store-store] mgpu.tmem.store %twos to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [store-load, waits] mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    [store-load, waits] mgpu.tmem.wait_load
    [store-load, store-store] mgpu.tmem.wait_store
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [store-awaited] Accepted: the first is waited for.
// [load-store] A store follows a load.
// [load-awaited] Accepted: the load is waited for.
// [apart] Accepted: A load and a store take different columns.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  %offset = arith.constant 64 : i32
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [apart] %other_address = arith.addi %tmem, %offset : i32
    [apart] %other = mgpu.tmem.view "other" at %other_address : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    [load-store] // expected-note @below {{TMEM load of 'acc'}}
    [load-store] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
    [except store-awaited] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [except store-awaited] mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    [load-awaited] mgpu.tmem.wait_load
    [load-store] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
    [except apart] mgpu.tmem.store %twos to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [apart] mgpu.tmem.store %ones to %other : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    [load-store, apart] mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [copy] A copy overwrites the A of an MMA.
// [copy-waits] Accepted: the MMA is waited for.
// [mma] An MMA overwrites the A of an MMA on another accumulator.
// [mma-waits] Accepted: the first is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  [copy, copy-waits] %offset = arith.constant 128 : i32
  [mma, mma-waits] %offset = arith.constant 64 : i32
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [copy-waits, mma-waits] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    [copy, mma] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [mma, mma-waits] %other_address = arith.addi %tmem, %offset : i32
    [mma, mma-waits] %other = mgpu.tmem.view "other" at %other_address : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tmem.wait_store
    [copy, mma] // expected-note @below {{MMA read of 'p'}}
    [copy, mma] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %p, %b into %acc accumulate %false
        : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [copy-waits, mma-waits] mgpu.tcgen05.commit %done
    [copy-waits, mma-waits] mgpu.mbarrier.wait %done
    [copy-waits, mma-waits] mgpu.tcgen05.fence after
    [copy] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
    [copy, copy-waits] mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    [mma] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
    [mma, mma-waits] mgpu.tcgen05.mma %a, %b into %other accumulate %false
    [mma, mma-waits]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] An MMA adds to what a copy writes.
// [accepted] The copy is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<66.0> : tensor<128x64xf32>
  mgpu.launch {
    %bias = mgpu.smem.alloc "bias" tiling [8, 32] swizzle 128 : !mgpu.smem<128x64xf32>
    [accepted] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [faulty] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %twos to %bias : tensor<128x64xf32> to !mgpu.smem<128x64xf32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] // expected-note @below {{tcgen05.cp write of 'acc'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.cp %bias to %acc : !mgpu.smem<128x64xf32> to !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tcgen05.commit %done
    [accepted] mgpu.mbarrier.wait %done
    [accepted] mgpu.tcgen05.fence after
    [faulty] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
    mgpu.tcgen05.mma %a, %b into %acc
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %values : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [no-commit] Two warpgroups add to one accumulator, with both fences but no commit between.
// [two-shapes] No edition pipelines two shapes across warpgroups.
// ALSO-REVERSED: no-commit
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %ones_3 = arith.constant dense<1.0> : tensor<64x32xf16>
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    %first = mgpu.mbarrier.alloc "first" arrivals 1
    [two-shapes] %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_opener = arith.cmpi eq, %warpgroup, %c0 : index
    %is_closer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_opener {
      mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      [two-shapes] mgpu.store %ones_3 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [two-shapes] %left = mgpu.slice %acc[%c0, %c0] : !mgpu.tmem<128x64xf32> -> !mgpu.tmem<128x32xf32>
    scf.if %is_opener {
      // expected-note @below {{MMA write of 'acc'}}
      // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.fence before
      mgpu.mbarrier.arrive %turn
      mgpu.tcgen05.commit %first
    }
    scf.if %is_closer {
      mgpu.mbarrier.wait %turn
      mgpu.tcgen05.fence after
      [no-commit] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
      [no-commit] mgpu.tcgen05.mma %a, %b into %acc
      [no-commit]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      [two-shapes] // expected-error-re @below {{data-race [TC10]: {{.*}}races with the MMA write}}
      [two-shapes] mgpu.tcgen05.mma %a, %narrow into %left
      [two-shapes]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x32xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
    }
    mgpu.mbarrier.wait %first
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_opener {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// [faulty] Another warpgroup multiplies what a copy writes, with both fences but no commit between.
// [accepted] A commit comes between.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %offset = arith.constant 128 : i32
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    [faulty] %first = mgpu.mbarrier.alloc "first" arrivals 1
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_copier = arith.cmpi eq, %warpgroup, %c0 : index
    %is_issuer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_copier {
      mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_copier {
      [faulty] // expected-note @below {{tcgen05.cp write of 'p'}}
      [faulty] // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
      [faulty] mgpu.tcgen05.fence before
      [faulty] mgpu.mbarrier.arrive %turn
      [faulty] mgpu.tcgen05.commit %first
      [accepted] mgpu.tcgen05.commit %turn
    }
    scf.if %is_issuer {
      mgpu.mbarrier.wait %turn
      mgpu.tcgen05.fence after
      [faulty] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
      mgpu.tcgen05.mma %p, %b into %acc accumulate %false
          : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
    }
    [faulty] mgpu.mbarrier.wait %first
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_copier {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// No edition pipelines the stores of two warpgroups.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_opener = arith.cmpi eq, %warpgroup, %c0 : index
    %is_closer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_opener {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_opener {
      // expected-note @below {{TMEM store of 'acc'}}
      // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.fence before
      mgpu.mbarrier.arrive %turn
      mgpu.tmem.wait_store
    }
    scf.if %is_closer {
      mgpu.mbarrier.wait %turn
      mgpu.tcgen05.fence after
      // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM store}}
      mgpu.tmem.store %twos to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_opener {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}
