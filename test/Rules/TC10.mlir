// RUN: %check --severity=tcgen05-pipelines=error

// TC10: in PTX 9.4 different warps never pipeline, and a pipeline orders no
// shared memory, loads or stores. The pairs that PTX 9.1 allows are TC11.

// [barrier-only] Two warpgroups add to one accumulator with only a barrier between.
// [commits] Accepted: the first commits.
// [copies] Two warpgroups copy to the same columns, with both fences.
// ALSO-REVERSED: barrier-only, commits
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %offset = arith.constant 128 : i32
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    [barrier-only, commits] %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    [barrier-only, copies] %first = mgpu.mbarrier.alloc "first" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_opener = arith.cmpi eq, %warpgroup, %c0 : index
    %is_closer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_opener {
      mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      [barrier-only, commits] mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [copies] %p_address = arith.addi %tmem, %offset : i32
    [barrier-only, commits] %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [copies] %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    scf.if %is_opener {
      [barrier-only] // expected-note @below {{MMA write of 'acc'}}
      [barrier-only] // expected-note @below {{fix: first wait on the barrier}}
      [barrier-only, commits] mgpu.tcgen05.mma %a, %b into %acc accumulate %false
      [barrier-only, commits]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      [copies] // expected-note @below {{tcgen05.cp write of 'p'}}
      [copies] // expected-note @below {{fix: first wait on the barrier}}
      [copies] mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
      [copies] mgpu.tcgen05.fence before
      [barrier-only, copies] mgpu.mbarrier.arrive %turn
      [barrier-only, copies] mgpu.tcgen05.commit %first
      [commits] mgpu.tcgen05.commit %turn
    }
    scf.if %is_closer {
      mgpu.mbarrier.wait %turn
      [commits, copies] mgpu.tcgen05.fence after
      [barrier-only] // expected-error-re @below {{data-race [TC11]: {{.*}}counts on a pipeline with the MMA write}}
      [barrier-only, commits] mgpu.tcgen05.mma %a, %b into %acc
      [barrier-only, commits]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      [copies] // expected-error-re @below {{data-race [TC10]: {{.*}}races with the tcgen05.cp write}}
      [copies] mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
    }
    [barrier-only, copies] mgpu.mbarrier.wait %first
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

// [faulty] Two warps add to one accumulator with only a barrier between.
// [accepted] The first commits.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    [faulty] %first = mgpu.mbarrier.alloc "first" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      %is_warp2 = arith.cmpi eq, %warp, %c2 : index
      scf.if %is_warp2 {
        [faulty] // expected-note @below {{MMA write of 'acc'}}
        [faulty] // expected-note @below {{fix: first wait on the barrier}}
        mgpu.tcgen05.mma %a, %b into %acc accumulate %false
            : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
        [faulty] mgpu.mbarrier.arrive %turn
        [faulty] mgpu.tcgen05.commit %first
        [accepted] mgpu.tcgen05.commit %turn
      }
      scf.if %is_warp1 {
        mgpu.mbarrier.wait %turn
        [accepted] mgpu.tcgen05.fence after
        [faulty] // expected-error-re @below {{data-race [TC11]: {{.*}}counts on a pipeline with the MMA write}}
        mgpu.tcgen05.mma %a, %b into %acc
            : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
        mgpu.tcgen05.commit %done
      }
    }
    [faulty] mgpu.mbarrier.wait %first
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] The warpgroup's MMA is its first warp's, and warp 1 goes on with it.
// [accepted] Warp 0 goes on with it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %first = mgpu.mbarrier.alloc "first" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] // expected-note @below {{MMA write of 'acc'}}
    [faulty] // expected-note @below {{fix: first wait on the barrier}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %first
    mgpu.warps {
      %warp = mgpu.warp_id
      [faulty] %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      [accepted] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [faulty] scf.if %is_warp1 {
      [accepted] scf.if %is_warp0 {
        [faulty] // expected-error-re @below {{data-race [TC11]: {{.*}}counts on a pipeline with the MMA write}}
        mgpu.tcgen05.mma %a, %b into %acc
            : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
        mgpu.tcgen05.commit %done
      }
    }
    mgpu.mbarrier.wait %first
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Another warpgroup multiplies what a copy writes, with only the first fence.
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
    %first = mgpu.mbarrier.alloc "first" arrivals 1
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
      // expected-note @below {{tcgen05.cp write of 'p'}}
      // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
      mgpu.tcgen05.fence before
      mgpu.mbarrier.arrive %turn
      mgpu.tcgen05.commit %first
    }
    scf.if %is_issuer {
      mgpu.mbarrier.wait %turn
      // expected-error-re @below {{data-race [TC11]: {{.*}}counts on a pipeline with the tcgen05.cp write}}
      mgpu.tcgen05.mma %p, %b into %acc accumulate %false
          : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
    }
    mgpu.mbarrier.wait %first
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

// Accepted: two warpgroups multiply the same operands into different accumulators.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %offset = arith.constant 64 : i32
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %first = mgpu.mbarrier.alloc "first" arrivals 1
    %second = mgpu.mbarrier.alloc "second" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    %other_address = arith.addi %tmem, %offset : i32
    %other = mgpu.tmem.view "other" at %other_address : !mgpu.tmem<128x64xf32>
    scf.if %is_left {
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %first
      mgpu.mbarrier.wait %first
      mgpu.tcgen05.fence after
    }
    scf.if %is_right {
      mgpu.tcgen05.mma %a, %b into %other accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %second
      mgpu.mbarrier.wait %second
      mgpu.tcgen05.fence after
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_left {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// [faulty] A store follows an MMA that reads the columns.
// [accepted] The MMA is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %offset = arith.constant 128 : i32
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %twos = arith.constant dense<2.0> : tensor<128x64xf16>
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
    mgpu.tmem.store %ones to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tmem.wait_store
    [faulty] // expected-note @below {{MMA read of 'p'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %p, %b into %acc accumulate %false
        : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [faulty] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA read}}
    [faulty] mgpu.tmem.store %twos to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    [faulty] mgpu.tmem.wait_store
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [accepted] mgpu.tmem.store %twos to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    [accepted] mgpu.tmem.wait_store
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// A store follows an MMA that writes the columns.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %ones_3 = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    // expected-note @below {{MMA write of 'acc'}}
    // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA write}}
    mgpu.tmem.store %ones_3 to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] An MMA adds to columns under a store.
// [accepted] The store is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<64x64xf16>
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
    [faulty] // expected-note @below {{TMEM store of 'acc'}}
    [faulty] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_store}}
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tmem.wait_store
    [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM store}}
    mgpu.tcgen05.mma %a, %b into %acc
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [faulty] mgpu.tmem.wait_store
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}
