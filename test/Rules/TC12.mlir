// RUN: %check --severity=tmem-load-used=error

// TC12: a kernel's tcgen05 ops are all paired or all not, and a paired MMA or
// copy uses the memory of both blocks.

// [faulty] A commit is not paired in a kernel that is.
// [accepted] It is paired.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  mgpu.launch grid(%c2) cluster [2] {
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-note @below {{this one is}}
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [faulty] // expected-error @below {{barrier-misuse [TC12]: a kernel's tcgen05 ops are all paired or all not, but this one is not}}
    [faulty] mgpu.tcgen05.commit %done
    [accepted] mgpu.tcgen05.commit %done paired
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// An MMA is not paired in a kernel that is.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch grid(%c2) cluster [2] {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    // expected-note @below {{this one is}}
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    // expected-error @below {{barrier-misuse [TC12]: a kernel's tcgen05 ops are all paired or all not, but this one is not}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done paired
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// A paired alloc has no cluster.
func.func @main() {
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    // expected-error @below {{barrier-misuse [TC12]: a paired op needs a cluster of an even size, found 1}}
    mgpu.tmem.alloc %slot columns %c32 paired : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
  }
  return
}

// -----

// [faulty] A paired alloc is in a cluster of three.
// [accepted] The cluster has two pairs.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  [faulty] mgpu.launch grid(%c3) cluster [3] {
  [accepted] mgpu.launch grid(%c4) cluster [4] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error @below {{barrier-misuse [TC12]: a paired op needs a cluster of an even size, found 3}}
    mgpu.tmem.alloc %slot columns %c32 paired : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tmem.dealloc %tmem columns %c32 paired
  }
  return
}

// -----

// Accepted: either block can issue for the pair.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x32xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_rank1 {
      mgpu.tcgen05.mma %a, %narrow into %acc accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %values : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// [early] The leader multiplies before its peer has written B.
// [barrier] Accepted: A cluster barrier comes between.
// [swapped] The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<64x32xf16>
  %twos = arith.constant dense<2.0> : tensor<64x32xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %false = arith.constant false
  mgpu.launch grid(%c2) cluster [2] {
    %half = mgpu.smem.alloc "half" swizzle 64 : !mgpu.smem<64x32xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.store %ones to %half : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [early, barrier] scf.if %is_rank1 {
    [swapped] scf.if %is_rank0 {
      [early] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA read}}
      [swapped] // expected-note @below {{plain write of 'half'}}
      [swapped] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %twos to %half : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
      mgpu.fence.proxy_async smem
    }
    [barrier] mgpu.cluster.arrive
    [barrier] mgpu.cluster.wait
    [early, barrier] scf.if %is_rank0 {
    [swapped] scf.if %is_rank1 {
      [early] // expected-note @below {{MMA read of 'half'}}
      [early] // expected-note @below {{fix: first wait on the barrier}}
      [swapped] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.tcgen05.mma %a, %half into %acc accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// [faulty] The leader waits only for its own block's TMA load.
// [accepted] The peer reports its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %c8192 = arith.constant 8192 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %one = arith.constant 1.0 : f16
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %false = arith.constant false
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch grid(%c2) cluster [2] {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [accepted] %landed = mgpu.mbarrier.alloc "landed" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    [accepted] %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %wide = mgpu.tmem.view "wide" at %tmem : !mgpu.tmem<128x128xf32>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.arrive %full expect_tx %c8192
    [faulty] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA read}}
    mgpu.tma.load %g to %b signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
    [accepted] %leader = mgpu.cluster.peer %landed, %c0 : !mgpu.mbarrier
    [accepted] scf.if %is_rank1 {
      [accepted] mgpu.mbarrier.arrive %leader scope cluster
    [accepted] }
    scf.if %is_rank0 {
      [accepted] mgpu.mbarrier.wait %landed scope cluster
      [faulty] // expected-note @below {{MMA read of 'b'}}
      [faulty] // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.mma %a, %b into %wide accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x128xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// [faulty] The peer has no proxy fence after it writes A.
// [accepted] It has one.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x32xf16>
  %false = arith.constant false
  mgpu.launch grid(%c2) cluster [2] {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    [accepted] %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones_2 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] // expected-note @below {{plain write of 'a'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before}}
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    scf.if %is_rank0 {
      mgpu.fence.proxy_async smem
    }
    [accepted] scf.if %is_rank1 {
      [accepted] mgpu.fence.proxy_async smem
    [accepted] }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}with no proxy fence between}}
      mgpu.tcgen05.mma %a, %narrow into %acc accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// [no-wait] The peer reads its accumulator without waiting for the commit.
// [waits] Accepted: it waits.
// [overwrites] The peer overwrites its B under the leader's MMA.
// [leader-only] The commit reaches only the leader.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x32xf16>
  %false = arith.constant false
  %twos = arith.constant dense<2.0> : tensor<64x32xf16>
  mgpu.launch grid(%c2) cluster [2] {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    [except leader-only] %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_rank0 {
      [no-wait] // expected-note @below {{MMA write of 'acc'}}
      [overwrites] // expected-note @below {{MMA read of 'narrow'}}
      [no-wait, overwrites] // expected-note @below {{fix: first wait on the barrier}}
      mgpu.tcgen05.mma %a, %narrow into %acc accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x64xf32>
      [except leader-only] mgpu.tcgen05.commit %done multicast %c3 paired
      [leader-only] mgpu.tcgen05.commit %done paired
    }
    [except leader-only] mgpu.cluster.arrive
    [except leader-only] mgpu.cluster.wait
    [waits] mgpu.mbarrier.wait %done
    [except leader-only] scf.if %is_rank1 {
      [no-wait, waits] mgpu.tcgen05.fence after
      [no-wait] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA write}}
      [no-wait, waits] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      [no-wait, waits] mgpu.tmem.wait_load
      [overwrites] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA read}}
      [overwrites] mgpu.store %twos to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    [except leader-only] }
    [leader-only] // expected-note @below {{waits for phase 0 of 'done' in rank 1}}
    [except waits] mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    [leader-only] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits on the cluster barrier, which is still owed 128 of its 256 threads}}
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// [faulty] The leader overwrites an accumulator that only it has finished loading.
// [accepted] The peer's load is handed over too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<64x32xf16>
  %false = arith.constant false
  mgpu.launch grid(%c2) cluster [2] {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_3 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    [faulty] // expected-note @below {{TMEM load of 'acc'}}
    [faulty] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    scf.if %is_rank0 {
      mgpu.tmem.wait_load
    }
    [accepted] mgpu.tmem.wait_load
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM load}}
      mgpu.tcgen05.mma %a, %narrow into %acc accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    [faulty] mgpu.tmem.wait_load
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// Accepted: A paired copy fills each block's A from its own shared memory.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %twos = arith.constant dense<2.0> : tensor<128x64xf16>
  %offset = arith.constant 128 : i32
  %ones_2 = arith.constant dense<1.0> : tensor<64x32xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  %values_2 = arith.constant dense<128.0> : tensor<128x64xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_rank1 {
      mgpu.store %twos to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
      mgpu.fence.proxy_async smem
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.tcgen05.cp %a to %p paired : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
      mgpu.tcgen05.mma %p, %narrow into %acc accumulate %false paired
          : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    scf.if %is_rank0 {
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %values : tensor<128x64xf32>
    }
    scf.if %is_rank1 {
      %read_2 = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read_2, %values_2 : tensor<128x64xf32>
    }
    mgpu.tmem.wait_load
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}
