// RUN: %check

// TMA13: a copy signals a barrier in its target's block or, if paired, in either
// block of that one's pair.

// An unpaired copy signals the leader's barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_leader = arith.cmpi eq, %rank, %c0 : index
    %leader_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c1024
    }
    // expected-error-re @below {{barrier-misuse [TMA13]: {{.*}}but block (1, 0, 0) warpgroup 0 warps 0-3 signals rank 0 for a write to rank 1}}
    mgpu.tma.load %x to %s signal %leader_full : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_leader {
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Accepted: the copy is paired.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_leader = arith.cmpi eq, %rank, %c0 : index
    %leader_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c1024
    }
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_leader {
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// A copy into the peer signals the issuer's barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{barrier-misuse [TMA13]: {{.*}}but block (1, 0, 0) warpgroup 0 warps 0-3 signals rank 1 for a write to rank 0}}
    mgpu.tma.load %x to %their_s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: it signals the peer's.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tma.load %x to %their_s signal %their_full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A paired copy signals a barrier in another pair.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c4) cluster [4] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank2 = arith.cmpi eq, %rank, %c2 : index
    %rank0_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank2 {
      // expected-error-re @below {{barrier-misuse [TMA13]: {{.*}}but block (2, 0, 0) warpgroup 0 warps 0-3 signals rank 0 for a write to rank 2}}
      mgpu.tma.load %x to %s signal %rank0_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_rank0 {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The leader expects only its own bytes.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_leader = arith.cmpi eq, %rank, %c0 : index
    %leader_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c512
    }
    // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    // expected-note @below {{phase 0 needs this}}
    // expected-note @below {{fix: order it after a wait for phase 0}}
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_leader {
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The follower waits on its own barrier, which gets no bytes.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_leader = arith.cmpi eq, %rank, %c0 : index
    %is_follower = arith.cmpi eq, %rank, %c1 : index
    %leader_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c1024
    }
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_follower {
      mgpu.mbarrier.arrive %full expect_tx %c512
    }
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'full' in rank 1}}
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_follower = arith.cmpi eq, %rank, %c0 : index
    %is_leader = arith.cmpi eq, %rank, %c1 : index
    %leader_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c1024
    }
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_follower {
      mgpu.mbarrier.arrive %full expect_tx %c512
    }
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'full' in rank 0}}
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The follower reads its tile without word from the leader.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_leader = arith.cmpi eq, %rank, %c0 : index
    %is_follower = arith.cmpi eq, %rank, %c1 : index
    %leader_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c1024
    }
    // expected-note @below {{TMA write of 's'}}
    // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_leader {
      mgpu.mbarrier.wait %full
    }
    scf.if %is_follower {
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_follower = arith.cmpi eq, %rank, %c0 : index
    %is_leader = arith.cmpi eq, %rank, %c1 : index
    %leader_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c1024
    }
    // expected-note @below {{TMA write of 's'}}
    // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_leader {
      mgpu.mbarrier.wait %full
    }
    scf.if %is_follower {
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a paired multicast to four blocks signals each pair's leader twice.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c15 = arith.constant 15 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c4) cluster [4] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %odd = arith.andi %rank, %c1 : index
    %leads = arith.cmpi eq, %odd, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.tma.load %x to %s signal %full multicast %c15 paired
          : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %leads {
      mgpu.mbarrier.arrive %full expect_tx %c1024
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Accepted: a paired multicast that names an odd rank's barrier signals the odd ranks.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c15 = arith.constant 15 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c4) cluster [4] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %rank1_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    %odd = arith.andi %rank, %c1 : index
    %tracks = arith.cmpi eq, %odd, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.tma.load %x to %s signal %rank1_full multicast %c15 paired
          : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %tracks {
      mgpu.mbarrier.arrive %full expect_tx %c1024
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}
