// RUN: %check

// TMA13: a copy signals a barrier in its target's block or, if paired, in either
// block of that one's pair.

// [unpaired] An unpaired copy signals the leader's barrier.
// [paired] Accepted: the copy is paired.
// [own-bytes] The leader expects only its own bytes.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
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
      [unpaired, paired] mgpu.mbarrier.arrive %full expect_tx %c1024
      [own-bytes] mgpu.mbarrier.arrive %full expect_tx %c512
    }
    [unpaired] // expected-error-re @below {{barrier-misuse [TMA13]: {{.*}}but block (1, 0, 0) warpgroup 0 warps 0-3 signals rank 0 for a write to rank 1}}
    [unpaired] mgpu.tma.load %x to %s signal %leader_full : memref<128xf32> to !mgpu.smem<128xf32>
    [own-bytes] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    [own-bytes] // expected-note @below {{phase 0 needs this}}
    [own-bytes] // expected-note @below {{fix: order it after a wait for phase 0}}
    [paired, own-bytes] mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_leader {
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [unpaired, paired] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [unpaired, paired] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] A copy into the peer signals the issuer's barrier.
// [accepted] It signals the peer's.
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
    [accepted] %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error-re @below {{barrier-misuse [TMA13]: {{.*}}but block (1, 0, 0) warpgroup 0 warps 0-3 signals rank 1 for a write to rank 0}}
    [faulty] mgpu.tma.load %x to %their_s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [accepted] mgpu.tma.load %x to %their_s signal %their_full : memref<128xf32> to !mgpu.smem<128xf32>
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

// [own-barrier] The follower waits on its own barrier, which gets no bytes.
// [no-word] The follower reads its tile without word from the leader.
// ALSO-REVERSED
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
    [no-word] // expected-note @below {{TMA write of 's'}}
    [no-word] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    [no-word] scf.if %is_leader {
      [no-word] mgpu.mbarrier.wait %full
    [no-word] }
    scf.if %is_follower {
      [own-barrier] mgpu.mbarrier.arrive %full expect_tx %c512
      [no-word] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      [no-word] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    [own-barrier] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'full' in rank 1}}
    [own-barrier] mgpu.mbarrier.wait %full
    [no-word] mgpu.cluster.arrive
    [no-word] mgpu.cluster.wait
  }
  return
}

// -----

// [even-ranks] Accepted: a paired multicast to four blocks signals each pair's leader twice.
// [odd-ranks] Accepted: a paired multicast that names an odd rank's barrier signals the odd ranks.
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
    [odd-ranks] %rank1_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    %odd = arith.andi %rank, %c1 : index
    [even-ranks] %leads = arith.cmpi eq, %odd, %c0 : index
    [odd-ranks] %tracks = arith.cmpi eq, %odd, %c1 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      [even-ranks] mgpu.tma.load %x to %s signal %full multicast %c15 paired
      [odd-ranks] mgpu.tma.load %x to %s signal %rank1_full multicast %c15 paired
          : memref<128xf32> to !mgpu.smem<128xf32>
    }
    [even-ranks] scf.if %leads {
    [odd-ranks] scf.if %tracks {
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
