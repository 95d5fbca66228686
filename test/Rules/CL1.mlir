// RUN: %check

// CL1: every warp of the cluster that has not exited arrives on the cluster
// barrier once in a round, and then waits. An arrival releases unless it is
// relaxed, and no async work is covered.

// [twice] A block arrives twice.
// [no-arrival] A block waits without arriving.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    [twice] mgpu.cluster.arrive
    [twice] // expected-error-re @below {{barrier-misuse [CL1]: {{.*}}arrives on the cluster barrier again without a wait between}}
    [twice] mgpu.cluster.arrive
    [no-arrival] // expected-error-re @below {{barrier-misuse [CL1]: {{.*}}waits on the cluster barrier without having arrived}}
    mgpu.cluster.wait
  }
  return
}

// -----

// One warp arrives, and then its whole warpgroup does.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        mgpu.cluster.arrive
      }
    }
    // expected-error-re @below {{barrier-misuse [CL1]: {{.*}}arrives on the cluster barrier again without a wait between}}
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A warpgroup skips the barrier and waits for one that is held in it.
// [accepted] Every warpgroup takes part.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_wg0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_wg1 = arith.cmpi eq, %warpgroup, %c1 : index
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
    scf.if %is_wg0 {
      [faulty] mgpu.cluster.arrive
      [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits on the cluster barrier, which is still owed 256 of its 512 threads}}
      [faulty] // expected-note @below {{waits on the cluster barrier, which is still owed 256 of its 512 threads}}
      [faulty] mgpu.cluster.wait
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_wg1 {
      [faulty] // expected-note @below {{waits for phase 0 of 'ready' in rank 0}}
      [faulty] // expected-note @below {{waits for phase 0 of 'ready' in rank 1}}
      mgpu.mbarrier.wait %ready
    }
  }
  return
}

// -----

// [late-store] A store lies between the arrival and the wait.
// [early-store] Accepted: it comes before the arrival.
// [late-load] A load lies between the arrival and the wait.
// [relaxed] A relaxed arrival releases nothing.
// ALSO-REVERSED: late-store, late-load, relaxed
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %writer_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [late-store] mgpu.cluster.arrive
    scf.if %is_writer {
      [late-load] [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      [late-store, relaxed] // expected-note @below {{plain write of 's'}}
      [late-load] [reversed] // expected-note @below {{plain write of 's'}}
      [late-store] // expected-note @below {{fix: no barrier orders the two}}
      [late-load] [reversed] // expected-note @below {{fix: no barrier orders the two}}
      [relaxed] // expected-note @below {{fix: only a relaxed barrier operation or a copy's completion lies between the two}}
      [except late-load] mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [late-load] mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    [early-store, late-load] mgpu.cluster.arrive
    [relaxed] mgpu.cluster.arrive relaxed
    [except late-load] mgpu.cluster.wait
    scf.if %is_reader {
      [late-load] [except reversed] // expected-note @below {{plain read of 's'}}
      [late-load] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [late-store] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [late-load] [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [relaxed] // expected-error-re @below {{data-race [MB8]: {{.*}}races with the plain write}}
      %read = mgpu.load %writer_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [early-store] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    [late-load] mgpu.cluster.wait
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] The barrier does not complete a copy.
// [accepted] The owner waits for the copy first.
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
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %loader_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    scf.if %is_loader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      [faulty] // expected-note @below {{TMA write of 's'}}
      [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      %read = mgpu.load %loader_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    [faulty] scf.if %is_loader {
      [faulty] mgpu.mbarrier.wait %full
    [faulty] }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a warpgroup that has exited is not counted.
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
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    scf.if %is_wg0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.cluster.arrive
      mgpu.cluster.wait
      %read = mgpu.load %their_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      mgpu.cluster.arrive
      mgpu.cluster.wait
    }
  }
  return
}

// -----

// An exit publishes nothing.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 'x'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    }
    scf.if %is_reader {
      mgpu.cluster.arrive
      mgpu.cluster.wait
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: warps arrive one by one, and their warpgroup waits.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.warps {
      mgpu.cluster.arrive
    }
    mgpu.cluster.wait
    %read = mgpu.load %their_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: eight blocks pass their ranks round a ring, one step in each round.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  mgpu.launch grid(%c4, %c2, %c4) cluster [2, 2, 2] {
    %token = mgpu.smem.alloc "token" : !mgpu.smem<index>
    %rank = mgpu.cluster.rank
    %up = arith.addi %rank, %c1 : index
    %next = arith.remui %up, %c8 : index
    %next_token = mgpu.cluster.peer %token, %next : !mgpu.smem<index>
    mgpu.store %rank to %token : index to !mgpu.smem<index>
    scf.for %round = %c0 to %c3 step %c1 {
      mgpu.cluster.arrive
      mgpu.cluster.wait
      %passed = mgpu.load %next_token : !mgpu.smem<index> -> index
      mgpu.cluster.arrive
      mgpu.cluster.wait
      mgpu.store %passed to %token : index to !mgpu.smem<index>
    }
    %sum = arith.addi %rank, %c3 : index
    %expected = arith.remui %sum, %c8 : index
    %read = mgpu.load %token : !mgpu.smem<index> -> index
    mgpu.expect_eq %read, %expected : index
  }
  return
}
