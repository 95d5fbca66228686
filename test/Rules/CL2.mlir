// RUN: %check

// CL2: a peer's shared memory is touched only after the peer is known to have
// started, and before it can exit.

// [no-barrier] A store reaches a peer that may not have started.
// [barrier] Accepted: a cluster barrier comes first.
// [before-wait] The store comes after the arrival but before the wait.
// [relaxed] Accepted: a relaxed round shows that the peer has started.
// ALSO-REVERSED: no-barrier, barrier, before-wait
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    [barrier] mgpu.cluster.arrive
    [before-wait, relaxed] mgpu.cluster.arrive relaxed
    [barrier, relaxed] mgpu.cluster.wait
    scf.if %is_writer {
      [no-barrier, before-wait] // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
      [no-barrier, before-wait] // expected-note @below {{fix: pass a cluster barrier first}}
      [no-barrier, barrier] mgpu.store %twos to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
      [before-wait, relaxed] mgpu.store %ones to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    [before-wait] mgpu.cluster.wait
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [no-barrier, barrier] mgpu.expect_eq %read, %twos : tensor<128xf32>
      [before-wait, relaxed] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// An arrival reaches a peer that may not have started.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_ready = mgpu.cluster.peer %ready, %c1 : !mgpu.mbarrier
    scf.if %is_sender {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
      // expected-note @below {{fix: pass a cluster barrier first}}
      mgpu.mbarrier.arrive %owner_ready scope cluster
    }
    scf.if %is_owner {
      mgpu.mbarrier.wait %ready scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [no-barrier] The owner can exit under a load.
// [barrier] Accepted: a cluster barrier comes last.
// [no-wait] The owner arrives on the last barrier but exits without waiting.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_reader = arith.cmpi eq, %rank, %c0 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      [no-barrier, no-wait] // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 1, a block that may have exited}}
      [no-barrier, no-wait] // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [barrier] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    [barrier, no-wait] mgpu.cluster.arrive
    [barrier] mgpu.cluster.wait
    [no-wait] scf.if %is_reader {
      [no-wait] mgpu.cluster.wait
    [no-wait] }
  }
  return
}

// -----

// Accepted: the owner stays until the reader says that it is done.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %rank = mgpu.cluster.rank
    %is_reader = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %owner_done = mgpu.cluster.peer %done, %c1 : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      mgpu.mbarrier.arrive %owner_done scope cluster
    }
    scf.if %is_owner {
      mgpu.mbarrier.wait %done scope cluster
    }
  }
  return
}

// -----

// Accepted: one warpgroup of the owner is enough to keep its memory.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %warpgroup = mgpu.warpgroup_id
    %is_wg0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_wg1 = arith.cmpi eq, %warpgroup, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    scf.if %is_wg0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_wg1 {
      %read = mgpu.load %their_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      mgpu.cluster.arrive
      mgpu.cluster.wait
    }
  }
  return
}

// -----

// Accepted: the last barrier is relaxed, which is enough after an arrival on a peer's barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_done = mgpu.cluster.peer %done, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.arrive %their_done scope cluster
    mgpu.mbarrier.wait %done scope cluster
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A cluster barrier does not keep the target of a copy alive.
// [accepted] The target waits for the copy.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    [accepted] %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %owner_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      [faulty] // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 1, a block that may have exited}}
      [faulty] // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      mgpu.tma.load %x to %owner_s signal %owner_full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    [accepted] scf.if %is_owner {
      [accepted] mgpu.mbarrier.arrive %full expect_tx %c512
      [accepted] mgpu.mbarrier.wait %full parity %c0
      [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    [accepted] }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The rank is outside the cluster.
func.func @main() {
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}takes rank 2 of a cluster of 2 blocks}}
    %absent = mgpu.cluster.peer %s, %c2 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
  }
  return
}

// -----

// [faulty] The owner's scope ends, and its bytes are reused, under a peer's load.
// [accepted] A cluster barrier closes the scope.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    mgpu.scope {
      %early = mgpu.smem.alloc "early" : !mgpu.smem<128xf32>
      mgpu.store %ones to %early : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.cluster.arrive
      mgpu.cluster.wait
      %theirs = mgpu.cluster.peer %early, %c0 : !mgpu.smem<128xf32>
      [faulty] // expected-note @below {{plain read of 'early'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %theirs : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.cluster.arrive
      [accepted] mgpu.cluster.wait
    }
    mgpu.scope {
      %late = mgpu.smem.alloc "late" : !mgpu.smem<128xf32>
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %twos to %late : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
