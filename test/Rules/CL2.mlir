// RUN: %check

// CL2: a peer's shared memory is touched only after the peer is known to have
// started, and before it can exit.

// A store reaches a peer that may not have started.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    scf.if %is_writer {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
      // expected-note @below {{fix: pass a cluster barrier first}}
      mgpu.store %twos to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_writer = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    scf.if %is_writer {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
      // expected-note @below {{fix: pass a cluster barrier first}}
      mgpu.store %twos to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a cluster barrier comes first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_writer {
      mgpu.store %twos to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_writer = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_writer {
      mgpu.store %twos to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// The store comes after the arrival but before the wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive relaxed
    scf.if %is_writer {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
      // expected-note @below {{fix: pass a cluster barrier first}}
      mgpu.store %ones to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.wait
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_writer = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive relaxed
    scf.if %is_writer {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
      // expected-note @below {{fix: pass a cluster barrier first}}
      mgpu.store %ones to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.wait
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a relaxed round shows that the peer has started.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    scf.if %is_writer {
      mgpu.store %ones to %owner_s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// An arrival reaches a peer that may not have started.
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

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %owner_ready = mgpu.cluster.peer %ready, %c0 : !mgpu.mbarrier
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

// The owner can exit under a load.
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
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 1, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 0, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a cluster barrier comes last.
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
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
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
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The owner arrives on the last barrier but exits without waiting.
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
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 1, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    mgpu.cluster.arrive
    scf.if %is_reader {
      mgpu.cluster.wait
    }
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 0, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    mgpu.cluster.arrive
    scf.if %is_reader {
      mgpu.cluster.wait
    }
  }
  return
}

// -----

// Accepted: the owner stays until the reader says that it is done.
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

// The same, with the blocks' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %owner_done = mgpu.cluster.peer %done, %c0 : !mgpu.mbarrier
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

// A cluster barrier does not keep the target of a copy alive.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %owner_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 1, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      mgpu.tma.load %x to %owner_s signal %owner_full : memref<128xf32> to !mgpu.smem<128xf32>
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
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %owner_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 's' in rank 0, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      mgpu.tma.load %x to %owner_s signal %owner_full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: the target waits for the copy.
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
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %owner_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      mgpu.tma.load %x to %owner_s signal %owner_full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_owner {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full parity %c0
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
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

// The owner's scope ends, and its bytes are reused, under a peer's load.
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
      // expected-note @below {{plain read of 'early'}}
      // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %theirs : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    mgpu.scope {
      %late = mgpu.smem.alloc "late" : !mgpu.smem<128xf32>
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %twos to %late : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a cluster barrier closes the scope.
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
      %read = mgpu.load %theirs : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.cluster.arrive
      mgpu.cluster.wait
    }
    mgpu.scope {
      %late = mgpu.smem.alloc "late" : !mgpu.smem<128xf32>
      mgpu.store %twos to %late : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
