// RUN: %check

// TC6: the operands of an MMA or a copy are in use until a commit of the same
// thread has been observed.

// [no-wait] The accumulator is read after the commit, with no wait.
// [waits] Accepted: it is read after the wait.
// [early-commit] The commit comes before the MMA.
// [late-commit] Accepted: it comes after.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch {
    [early-commit] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [except early-commit] %done = mgpu.mbarrier.alloc "done" arrivals 1
    [early-commit] %last = mgpu.mbarrier.alloc "last" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [early-commit] mgpu.tcgen05.commit %done
    [no-wait, early-commit] // expected-note @below {{MMA write of 'acc'}}
    [no-wait] // expected-note @below {{fix: first wait on the barrier}}
    [early-commit] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [except early-commit] mgpu.tcgen05.commit %done
    [except no-wait] mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [no-wait, early-commit] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA write}}
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [no-wait, waits] mgpu.expect_eq %read, %values : tensor<128x64xf32>
    mgpu.tmem.wait_load
    [early-commit] mgpu.tcgen05.commit %last
    [no-wait] mgpu.mbarrier.wait %done
    [early-commit] mgpu.mbarrier.wait %last
    [no-wait, early-commit] mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [reads-second] The wait is for the first of two commits, and the second accumulator is read.
// [reads-first] Accepted: the first is read.
// [later-commit] Accepted: A commit also covers what an earlier commit did.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %offset = arith.constant 64 : i32
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %first = mgpu.mbarrier.alloc "first" arrivals 1
    %second = mgpu.mbarrier.alloc "second" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    %other_address = arith.addi %tmem, %offset : i32
    %other = mgpu.tmem.view "other" at %other_address : !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %first
    [reads-second] // expected-note @below {{MMA write of 'other'}}
    [reads-second] // expected-note @below {{fix: first wait on the barrier}}
    mgpu.tcgen05.mma %a, %b into %other accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %second
    [reads-second, reads-first] mgpu.mbarrier.wait %first
    [later-commit] mgpu.mbarrier.wait %second
    mgpu.tcgen05.fence after
    [reads-second] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA write}}
    [reads-second] %read = mgpu.tmem.load %other : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [reads-first, later-commit] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [later-commit] mgpu.expect_eq %read, %values : tensor<128x64xf32>
    mgpu.tmem.wait_load
    [reads-second, reads-first] mgpu.mbarrier.wait %second
    [later-commit] mgpu.mbarrier.wait %first
    [reads-second, reads-first] mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [other-commits] Another warpgroup commits.
// [issuer-commits] Accepted: the issuer commits.
// [arrival] A plain arrival stands in for the commit.
// [commit] Accepted: A commit arrives.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [except other-commits] %done = mgpu.mbarrier.alloc "done" arrivals 1
    [other-commits, issuer-commits] %issued = mgpu.mbarrier.alloc "issued" arrivals 1
    [other-commits, arrival] %last = mgpu.mbarrier.alloc "last" arrivals 1
    [other-commits] %done = mgpu.mbarrier.alloc "done" arrivals 1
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
      [other-commits, arrival] // expected-note @below {{MMA write of 'acc'}}
      [other-commits, arrival] // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      [issuer-commits, commit] mgpu.tcgen05.commit %done
      [except commit] mgpu.tcgen05.fence before
      [other-commits, issuer-commits] mgpu.mbarrier.arrive %issued
      [arrival] mgpu.mbarrier.arrive %done
      [other-commits, arrival] mgpu.tcgen05.commit %last
    }
    scf.if %is_reader {
      [other-commits, issuer-commits] mgpu.mbarrier.wait %issued
      [other-commits, issuer-commits] mgpu.tcgen05.fence after
      [other-commits] mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
      [other-commits, arrival] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA write}}
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.tmem.wait_load
    }
    [other-commits, arrival] mgpu.mbarrier.wait %last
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

// Warp 1 issues the MMA, and the warpgroup's first lane commits.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %last = mgpu.mbarrier.alloc "last" arrivals 1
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
      scf.if %is_warp1 {
        // expected-note @below {{MMA write of 'acc'}}
        // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
        mgpu.tcgen05.mma %a, %b into %acc accumulate %false
            : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      }
    }
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA write}}
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tcgen05.fence before
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        mgpu.tcgen05.commit %last
      }
    }
    mgpu.mbarrier.wait %last
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: warp 0 issues it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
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
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        mgpu.tcgen05.mma %a, %b into %acc accumulate %false
            : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      }
    }
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [early-write] A is overwritten in shared memory under the MMA.
// [late-write] Accepted: it is overwritten after the wait, with no tcgen05 fence.
// [reads] Accepted: operands in shared memory are read under the MMA.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %twos = arith.constant dense<2.0> : tensor<128x64xf16>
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
    [early-write] // expected-note @below {{MMA read of 'a'}}
    [early-write] // expected-note @below {{fix: first wait on the barrier}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [reads] %read = mgpu.load %a : !mgpu.smem<128x64xf16> -> tensor<128x64xf16>
    [reads] mgpu.expect_eq %read, %ones : tensor<128x64xf16>
    [reads] %read_2 = mgpu.load %b : !mgpu.smem<64x64xf16> -> tensor<64x64xf16>
    [reads] mgpu.expect_eq %read_2, %ones_2 : tensor<64x64xf16>
    mgpu.tcgen05.commit %done
    [late-write, reads] mgpu.mbarrier.wait %done
    [early-write] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA read}}
    [early-write, late-write] mgpu.store %twos to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    [early-write] mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] B is refilled by TMA under the MMA.
// [accepted] The stage is freed by a commit.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %c8192 = arith.constant 8192 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_issuer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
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
      [faulty] // expected-note @below {{MMA read of 'b'}}
      [faulty] // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      [faulty] mgpu.mbarrier.arrive %empty
      [accepted] mgpu.tcgen05.commit %empty
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
    }
    scf.if %is_loader {
      mgpu.mbarrier.wait %empty
      mgpu.mbarrier.arrive %full expect_tx %c8192
      [faulty] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA read}}
      mgpu.tma.load %g to %b signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.mbarrier.wait %full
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

// [early-write] The source of a copy is overwritten.
// [late-write] Accepted: it is overwritten after the wait.
// [empty-commit] Accepted: A commit with nothing before it arrives.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %offset = arith.constant 128 : i32
  %twos = arith.constant dense<2.0> : tensor<128x64xf16>
  mgpu.launch {
    [early-write, late-write] %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    [early-write, late-write] mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    [early-write, late-write] mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [early-write, late-write] %p_address = arith.addi %tmem, %offset : i32
    [early-write, late-write] %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    [early-write] // expected-note @below {{tcgen05.cp read of 'a'}}
    [early-write] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    [early-write, late-write] mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    [early-write] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the tcgen05.cp read}}
    [early-write] mgpu.store %twos to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [late-write] mgpu.store %twos to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] The target of a copy is loaded before the commit is observed.
// [accepted] It is loaded after.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %offset = arith.constant 128 : i32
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
    [faulty] // expected-note @below {{tcgen05.cp write of 'p'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    [accepted] mgpu.tcgen05.commit %done
    [accepted] mgpu.mbarrier.wait %done
    [accepted] mgpu.tcgen05.fence after
    [faulty] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the tcgen05.cp write}}
    %read = mgpu.tmem.load %p : !mgpu.tmem<128x64xf16> -> tensor<128x64xf16>
    mgpu.expect_eq %read, %ones : tensor<128x64xf16>
    mgpu.tmem.wait_load
    [faulty] mgpu.tcgen05.commit %done
    [faulty] mgpu.mbarrier.wait %done
    [faulty] mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] A commit does not cover a store.
// [accepted] The store is waited for.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %offset = arith.constant 128 : i32
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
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
      [faulty] // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
      mgpu.tmem.store %ones to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
      [accepted] mgpu.tmem.wait_store
      mgpu.tcgen05.commit %ready
      [faulty] mgpu.tmem.wait_store
    }
    scf.if %is_issuer {
      mgpu.mbarrier.wait %ready
      mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM store}}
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
