// RUN: %check --severity=tcgen05-fences=error

// TC8: a hand-over takes a fence before the synchronisation, which a commit
// implies, and a fence after it.

// [no-before] The writer has no fence.
// [both] Accepted: both have theirs.
// [no-after] The reader has no fence.
// [early-after] The reader's fence comes before its wait.
// [late-before] The writer's fence comes after its arrival.
// [early-before] The writer's fence comes before its store.
// [exchanged] The two fences are exchanged.
// [relaxed] Accepted: A relaxed arrival and a relaxed wait are enough.
// ALSO-REVERSED: no-before, both, no-after, early-after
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
      [early-before] mgpu.tcgen05.fence before
      [except both, relaxed] // expected-note @below {{TMEM store of 'acc'}}
      [no-before, late-before, early-before, exchanged] // expected-note @below {{fix: the earlier agent needs 'mgpu.tcgen05.fence before'}}
      [no-after, early-after] // expected-note @below {{fix: add 'mgpu.tcgen05.fence after'}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      [both, no-after, early-after, relaxed] mgpu.tcgen05.fence before
      [exchanged] mgpu.tcgen05.fence after
      [except relaxed] mgpu.mbarrier.arrive %ready
      [relaxed] mgpu.mbarrier.arrive %ready relaxed
      [late-before] mgpu.tcgen05.fence before
    }
    scf.if %is_reader {
      [early-after] mgpu.tcgen05.fence after
      [except relaxed] mgpu.mbarrier.wait %ready
      [relaxed] mgpu.mbarrier.wait %ready relaxed
      [except no-after, early-after, exchanged] mgpu.tcgen05.fence after
      [exchanged] mgpu.tcgen05.fence before
      [except both, relaxed] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %ones : tensor<128x64xf32>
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

// [faulty] A block barrier has no fences around it.
// [accepted] It has both.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %offset = arith.constant 128 : i32
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch warpgroups(2) {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_issuer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_writer {
      [faulty] // expected-note @below {{TMEM store of 'p'}}
      [faulty] // expected-note @below {{fix: the earlier agent needs 'mgpu.tcgen05.fence before'}}
      mgpu.tmem.store %ones to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
      mgpu.tmem.wait_store
      [accepted] mgpu.tcgen05.fence before
    }
    mgpu.barrier.sync
    scf.if %is_issuer {
      [accepted] mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
      mgpu.tcgen05.mma %p, %b into %acc accumulate %false
          : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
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

// [unfenced-load] No fence follows the wait for the agent's own commit.
// [fenced-load] Accepted: one does.
// [dealloc] The dealloc follows the wait for a commit with no fence.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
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
    [unfenced-load, dealloc] // expected-note @below {{MMA write of 'acc'}}
    [unfenced-load, dealloc] // expected-note @below {{fix: add 'mgpu.tcgen05.fence after'}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    [fenced-load] mgpu.tcgen05.fence after
    [unfenced-load] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
    [unfenced-load, fenced-load] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [unfenced-load, fenced-load] mgpu.expect_eq %read, %values : tensor<128x64xf32>
    [unfenced-load, fenced-load] mgpu.tmem.wait_load
    [unfenced-load] mgpu.tcgen05.fence after
    [dealloc] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] No fence follows the wait for another warpgroup's commit.
// [accepted] One does, and the commit stands for the other.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_issuer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_issuer {
      mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_issuer {
      [faulty] // expected-note @below {{MMA write of 'acc'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.tcgen05.fence after'}}
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
    }
    scf.if %is_reader {
      [faulty] mgpu.mbarrier.wait %done
      [accepted] mgpu.mbarrier.wait %done relaxed
      [accepted] mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %values : tensor<128x64xf32>
      mgpu.tmem.wait_load
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_issuer {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// [faulty] A loop has its fence only before the first step.
// [accepted] Each step has one.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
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
    [faulty] mgpu.tcgen05.fence after
    scf.for %step = %c0 to %c3 step %c1 {
      [faulty] // expected-note @below {{MMA write of 'acc'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.tcgen05.fence after'}}
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      [accepted] mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %values : tensor<128x64xf32>
      mgpu.tmem.wait_load
      [faulty] mgpu.tcgen05.fence after
    }
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] An MMA overwrites what another warpgroup has loaded, with no fence.
// [accepted] It has the fence.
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
      [faulty] // expected-note @below {{fix: add 'mgpu.tcgen05.fence after'}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %ones : tensor<128x64xf32>
      mgpu.tmem.wait_load
      mgpu.tcgen05.fence before
      mgpu.mbarrier.arrive %empty
    }
    scf.if %is_issuer {
      mgpu.mbarrier.wait %empty
      [accepted] mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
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

// Accepted: A third warpgroup relays the signal.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(3) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %relayed = mgpu.mbarrier.alloc "relayed" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_issuer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_relay = arith.cmpi eq, %warpgroup, %c1 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_issuer {
      mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_issuer {
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
      mgpu.tcgen05.fence before
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_relay {
      mgpu.mbarrier.wait %ready
      mgpu.mbarrier.arrive %relayed
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %relayed
      mgpu.tcgen05.fence after
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %values : tensor<128x64xf32>
      mgpu.tmem.wait_load
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    scf.if %is_issuer {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// [faulty] Four warps store, and one multiplies after a join with no fences.
// [accepted] The join has both.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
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
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      [faulty] // expected-note @below {{TMEM store of 'p'}}
      [faulty] // expected-note @below {{fix: the earlier agent needs 'mgpu.tcgen05.fence before'}}
      mgpu.tmem.store %ones to %p[%row, %c0] : tensor<32x64xf16> to !mgpu.tmem<128x64xf16>
      mgpu.tmem.wait_store
      [accepted] mgpu.tcgen05.fence before
    }
    mgpu.warps {
      %warp = mgpu.warp_id
      %row = arith.muli %warp, %c32 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        [accepted] mgpu.tcgen05.fence after
        [faulty] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
        mgpu.tcgen05.mma %p, %b into %acc accumulate %false
            : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
        mgpu.tcgen05.commit %done
        mgpu.mbarrier.wait %done
        mgpu.tcgen05.fence after
        mgpu.tcgen05.fence before
      }
    }
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: A warpgroup's own waits need no fence.
func.func @main() {
  %c256 = arith.constant 256 : index
  %offset = arith.constant 128 : i32
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %twos = arith.constant dense<2.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<128.0> : tensor<128x64xf32>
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
    %read = mgpu.tmem.load %p : !mgpu.tmem<128x64xf16> -> tensor<128x64xf16>
    mgpu.expect_eq %read, %ones : tensor<128x64xf16>
    mgpu.tmem.wait_load
    mgpu.tmem.store %twos to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tmem.wait_store
    mgpu.tcgen05.mma %p, %b into %acc accumulate %false
        : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read_2 = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read_2, %values : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] The dealloc follows a barrier with no fences.
// [accepted] The barrier has both.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_user = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_user {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_user {
      [faulty] // expected-note @below {{TMEM store of 'acc'}}
      [faulty] // expected-note @below {{fix: the earlier agent needs 'mgpu.tcgen05.fence before'}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      [accepted] mgpu.tcgen05.fence before
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      [accepted] mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{missing-fence [TC8]: {{.*}}without both tcgen05 fences}}
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// The receiver's own commit does not stand in for the sender's fence.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128x32xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %b = mgpu.mbarrier.alloc "b" arrivals 1
    %other = mgpu.mbarrier.alloc "other" arrivals 1
    %id = mgpu.warpgroup_id
    %is = arith.cmpi eq, %id, %c0 : index
    scf.if %is {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %a = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d = mgpu.tmem.view "d" at %a : !mgpu.tmem<128x32xf32>
    scf.if %is {
      // expected-note @below {{TMEM store of 'd'}}
      // expected-note @below {{fix: the earlier agent}}
      mgpu.tmem.store %ones to %d : tensor<128x32xf32> to !mgpu.tmem<128x32xf32>
      mgpu.tmem.wait_store
      mgpu.mbarrier.arrive %b
    } else {
      mgpu.mbarrier.wait %b
      mgpu.tcgen05.commit %other
      mgpu.mbarrier.wait %other
      mgpu.tcgen05.fence after
      // expected-error @below {{missing-fence [TC8]}}
      %x = mgpu.tmem.load %d : !mgpu.tmem<128x32xf32> -> tensor<128x32xf32>
      mgpu.tmem.wait_load
      // expected-error @below {{missing-fence [TC8]}}
      mgpu.tmem.dealloc %a columns %c512
    }
  }
  return
}
