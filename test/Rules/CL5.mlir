// RUN: %check

// CL5: an arrival on a collective barrier reaches its own block, and those that
// differ from it along exactly one collective axis.

// [faulty] The diagonal block is not ordered.
// [accepted] The blocks in the same row and column are.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2, %c2) cluster [2, 2] {
    %met = mgpu.mbarrier.alloc "met" arrivals 1 collective [0, 1]
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    [faulty] %is_rank3 = arith.cmpi eq, %rank, %c3 : index
    [accepted] %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    [accepted] %is_rank2 = arith.cmpi eq, %rank, %c2 : index
    %rank0_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.arrive %met scope cluster
    mgpu.mbarrier.wait %met scope cluster
    [faulty] scf.if %is_rank3 {
    [accepted] scf.if %is_rank1 {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %rank0_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    [accepted] scf.if %is_rank2 {
      [accepted] %read_2 = mgpu.load %rank0_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read_2, %twos : tensor<128xf32>
    [accepted] }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The same, along the other direction of the diagonal.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2, %c2) cluster [2, 2] {
    %met = mgpu.mbarrier.alloc "met" arrivals 1 collective [0, 1]
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %is_rank3 = arith.cmpi eq, %rank, %c3 : index
    %rank3_s = mgpu.cluster.peer %s, %c3 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank3 {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.arrive %met scope cluster
    mgpu.mbarrier.wait %met scope cluster
    scf.if %is_rank0 {
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %rank3_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: two barriers in turn order the diagonal.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2, %c2) cluster [2, 2] {
    %in_row = mgpu.mbarrier.alloc "in_row" arrivals 1 collective [0]
    %in_column = mgpu.mbarrier.alloc "in_column" arrivals 1 collective [1]
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %in_row scope cluster
    mgpu.mbarrier.wait %in_row scope cluster
    mgpu.mbarrier.arrive %in_column scope cluster
    mgpu.mbarrier.wait %in_column scope cluster
    %across = arith.xori %rank, %c3 : index
    %diagonal = mgpu.cluster.peer %s, %across : !mgpu.smem<128xf32>
    %read = mgpu.load %diagonal : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A barrier along z does not order neighbours along y.
// [accepted] It orders those along z.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2, %c2, %c2) cluster [2, 2, 2] {
    %met = mgpu.mbarrier.alloc "met" arrivals 1 collective [2]
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_rank1 = arith.cmpi eq, %rank, %c1 : index
    [faulty] %is_rank3 = arith.cmpi eq, %rank, %c3 : index
    [accepted] %is_rank5 = arith.cmpi eq, %rank, %c5 : index
    %rank1_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank1 {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.arrive %met scope cluster
    mgpu.mbarrier.wait %met scope cluster
    [faulty] scf.if %is_rank3 {
    [accepted] scf.if %is_rank5 {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %rank1_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [no-arrival] One block does not arrive.
// [early-exit] A block can exit while its peer still arrives on its barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %met = mgpu.mbarrier.alloc "met" arrivals 1 collective [0]
    %rank = mgpu.cluster.rank
    %is_waiter = arith.cmpi eq, %rank, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [early-exit] // expected-error-re @below {{lifetime [CL2]: {{.*}}whose block may have exited}}
    [early-exit] mgpu.mbarrier.arrive %met scope cluster
    scf.if %is_waiter {
      [no-arrival] mgpu.mbarrier.arrive %met scope cluster
      [no-arrival] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'met' in rank 0}}
      mgpu.mbarrier.wait %met scope cluster
    }
    [no-arrival] mgpu.cluster.arrive
    [no-arrival] // expected-note @below {{waits on the cluster barrier, which is still owed 128 of its 256 threads}}
    [no-arrival] mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a phase takes two arrivals from each of three blocks.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c3) cluster [3] warpgroups(2) {
    %met = mgpu.mbarrier.alloc "met" arrivals 2 collective [0]
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_wg1 = arith.cmpi eq, %warpgroup, %c1 : index
    %rank2_s = mgpu.cluster.peer %s, %c2 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_wg1 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.arrive %met scope cluster
    mgpu.mbarrier.wait %met scope cluster
    %read = mgpu.load %rank2_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: one barrier serves several rounds, with a second one against lapping.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %met = mgpu.mbarrier.alloc "met" arrivals 1 collective [0]
    %left = mgpu.mbarrier.alloc "left" arrivals 1 collective [0]
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.for %round = %c0 to %c3 step %c1 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %met scope cluster
      mgpu.mbarrier.wait %met scope cluster
      %read = mgpu.load %their_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      mgpu.mbarrier.arrive %left scope cluster
      mgpu.mbarrier.wait %left scope cluster
    }
  }
  return
}

// -----

// A collective arrival reaches a block that may not have started.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %met = mgpu.mbarrier.alloc "met" arrivals 1 collective [0]
    // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
    // expected-note @below {{fix: pass a cluster barrier first}}
    mgpu.mbarrier.arrive %met scope cluster
    mgpu.mbarrier.wait %met scope cluster
  }
  return
}
