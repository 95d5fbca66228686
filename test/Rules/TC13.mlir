// RUN: %check

// TC13: a warp of each block joins a paired alloc or dealloc, which may block,
// and both blocks finish their work first.

// [different] The blocks ask for different sizes.
//   WITH first_columns=64 second_columns=32
// [same] Accepted: they ask for the same.
//   WITH first_columns=64 second_columns=64
// [across-barrier] Rank 0 allocates before a cluster barrier and rank 1 after it.
//   WITH first_columns=32 second_columns=32
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      [different] // expected-error-re @below {{barrier-misuse [TC13]: {{.*}}whose op differs from this alloc of 64 columns}}
      [across-barrier] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for rank 1 to join this alloc}}
      mgpu.tmem.alloc %slot columns %c${first_columns} paired : !mgpu.smem<i32>
    }
    [across-barrier] mgpu.cluster.arrive
    [across-barrier] // expected-note @below {{waits on the cluster barrier, which is still owed 128 of its 256 threads}}
    [across-barrier] mgpu.cluster.wait
    scf.if %is_rank1 {
      mgpu.tmem.alloc %slot columns %c${second_columns} paired : !mgpu.smem<i32>
    }
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [different, same] mgpu.cluster.arrive
    [different, same] mgpu.cluster.wait
    mgpu.tmem.dealloc %tmem columns %c${first_columns} paired
  }
  return
}

// -----

// Two warpgroups of each block join one alloc.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  mgpu.launch grid(%c2) cluster [2] warpgroups(2) {
    %slots = mgpu.smem.alloc "slots" : !mgpu.smem<2xi32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %own = mgpu.slice %slots[%warpgroup] : !mgpu.smem<2xi32> -> !mgpu.smem<i32>
    // expected-error @below {{barrier-misuse [TC13]: one warp of each block joins a paired alloc, but}}
    mgpu.tmem.alloc %own columns %c32 paired : !mgpu.smem<i32>
    %tmem = mgpu.load %own : !mgpu.smem<i32> -> i32
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_left {
      mgpu.tmem.dealloc %tmem columns %c32 paired
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_right {
      mgpu.tmem.dealloc %tmem columns %c32 paired
    }
  }
  return
}

// -----

// [faulty] The blocks free different allocations.
// [accepted] They free them in the same order.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tmem.alloc %slot columns %c32 paired : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot2 columns %c32 paired : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.tmem.dealloc %tmem columns %c32 paired
      mgpu.tmem.dealloc %second columns %c32 paired
    }
    scf.if %is_rank1 {
      [accepted] mgpu.tmem.dealloc %tmem columns %c32 paired
      [faulty] // expected-error-re @below {{barrier-misuse [TC13]: {{.*}}whose op differs from this dealloc of 32 columns at address 32}}
      mgpu.tmem.dealloc %second columns %c32 paired
      [faulty] mgpu.tmem.dealloc %tmem columns %c32 paired
    }
  }
  return
}

// -----

// Only the leader allocates.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for rank 1 to join this alloc}}
      mgpu.tmem.alloc %slot columns %c32 paired : !mgpu.smem<i32>
    }
    mgpu.cluster.arrive
    // expected-note @below {{waits on the cluster barrier, which is still owed 128 of its 256 threads}}
    mgpu.cluster.wait
  }
  return
}

// -----

// Rank 0 frees before a cluster barrier and rank 1 after it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    scf.if %is_rank0 {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for rank 1 to join this dealloc}}
      mgpu.tmem.dealloc %tmem columns %c256 paired
    }
    mgpu.cluster.arrive
    // expected-note @below {{waits on the cluster barrier, which is still owed 128 of its 256 threads}}
    mgpu.cluster.wait
    scf.if %is_rank1 {
      mgpu.tmem.dealloc %tmem columns %c256 paired
    }
  }
  return
}

// -----

// [accepted] Both free after it.
//   WITH columns=256
// [faulty] The peer may not have started at the alloc.
//   WITH columns=32
func.func @main() {
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
    [faulty] // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 'tensor memory' in rank 1, a block that may not have started}}
    [faulty] // expected-note @below {{fix: pass a cluster barrier first}}
    mgpu.tmem.alloc %slot columns %c${columns} paired : !mgpu.smem<i32>
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tmem.dealloc %tmem columns %c${columns} paired
  }
  return
}

// -----

// Rank 1 frees before a cluster barrier and rank 0 after it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    scf.if %is_rank1 {
      // expected-note @below {{waits for rank 0 to join this dealloc}}
      mgpu.tmem.dealloc %tmem columns %c256 paired
    }
    mgpu.cluster.arrive
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits on the cluster barrier, which is still owed 128 of its 256 threads}}
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.tmem.dealloc %tmem columns %c256 paired
    }
  }
  return
}

// -----

// [rank-0-frees] Rank 0 frees while rank 1 may still store.
// [barrier] Accepted: A cluster barrier comes between.
// [rank-1-frees] Rank 1 frees while rank 0 may still store.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    [rank-0-frees, barrier] %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    [rank-1-frees] %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [rank-0-frees, barrier] scf.if %is_rank1 {
    [rank-1-frees] scf.if %is_rank0 {
      [rank-0-frees, rank-1-frees] // expected-note @below {{TMEM store of 'acc'}}
      [rank-0-frees, rank-1-frees] // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    [barrier] mgpu.cluster.arrive
    [barrier] mgpu.cluster.wait
    mgpu.tcgen05.fence after
    [rank-0-frees, rank-1-frees] // expected-error-re @below {{data-race [TC13]: {{.*}}races with the TMEM store}}
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// Accepted: both blocks see the last commit, and need no cluster barrier before the dealloc.
func.func @main() {
  %c0 = arith.constant 0 : index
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
      mgpu.tcgen05.mma %a, %narrow into %acc accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: the pair allocates again after it has freed.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.for %step = %c0 to %c2 step %c1 {
      mgpu.tmem.alloc %slot columns %c512 paired : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
      mgpu.cluster.arrive
      mgpu.cluster.wait
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c512 paired
    }
  }
  return
}
