// RUN: %check --severity=mbarrier-init-fence=error

// MB12: init happens before every other use of a barrier.

// The barrier is never initialised.
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}uses 'ready', which has not been initialised}}
    // expected-note @below {{fix: run mgpu.mbarrier.init and then mgpu.barrier.sync before any use}}
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// Accepted: it is initialised.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// No block barrier follows the init.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_user = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      // expected-note @below {{initialised by}}
      // expected-note @below {{fix: put mgpu.barrier.sync between the init and every other agent's}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    scf.if %is_user {
      // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    %is_user = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    scf.if %is_user {
      // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}uses 'ready', which has not been initialised}}
      // expected-note @below {{fix: run mgpu.mbarrier.init and then mgpu.barrier.sync before any use}}
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
  }
  return
}

// -----

// Accepted: a block barrier follows the init.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_user = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_user {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    %is_user = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_user {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
  }
  return
}

// -----

// Only the first barrier of an array is initialised.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" count 2
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.init %full[%c0] arrivals %c1
    // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}uses 'full'[1], which has not been initialised}}
    // expected-note @below {{fix: run mgpu.mbarrier.init and then mgpu.barrier.sync before any use}}
    mgpu.tma.load %x to %s signal %full[%c1] : memref<128xf32> to !mgpu.smem<128xf32>
  }
  return
}

// -----

// One warp initialises and another uses.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp0 {
        // expected-note @below {{initialised by}}
        // expected-note @below {{fix: put mgpu.barrier.sync between the init and every other agent's}}
        mgpu.mbarrier.init %ready arrivals %c1
      }
      scf.if %is_warp1 {
        // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
        mgpu.mbarrier.arrive %ready
        mgpu.mbarrier.wait %ready parity %c0
      }
    }
  }
  return
}

// -----

// Accepted: the warps synchronise between.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp0 {
        mgpu.mbarrier.init %ready arrivals %c1
      }
      mgpu.barrier.sync id %c1 threads %c128
      scf.if %is_warp1 {
        mgpu.mbarrier.arrive %ready
        mgpu.mbarrier.wait %ready parity %c0
      }
    }
  }
  return
}

// -----

// Two warpgroups both initialise one barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}initialises 'ready' while 'ready' is live in the same bytes}}
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.barrier.sync
  }
  return
}

// -----

// A copy may signal a barrier straight after its init, with no proxy fence.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full parity %c0
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Only a block barrier lies between a peer's init and an arrival.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_user = arith.cmpi eq, %rank, %c1 : index
    %owner_ready = mgpu.cluster.peer %ready, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      // expected-note @below {{initialised by}}
      // expected-note @below {{fix: put a cluster barrier that releases}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_user {
      // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
      mgpu.mbarrier.arrive %owner_ready scope cluster
    }
    scf.if %is_owner {
      mgpu.mbarrier.wait %ready parity %c0 scope cluster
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
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %is_user = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_ready = mgpu.cluster.peer %ready, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      // expected-note @below {{initialised by}}
      // expected-note @below {{fix: put a cluster barrier that releases}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_user {
      // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
      mgpu.mbarrier.arrive %owner_ready scope cluster
    }
    scf.if %is_owner {
      mgpu.mbarrier.wait %ready parity %c0 scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a cluster barrier does.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_user = arith.cmpi eq, %rank, %c1 : index
    %owner_ready = mgpu.cluster.peer %ready, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_user {
      mgpu.mbarrier.arrive %owner_ready scope cluster
    }
    scf.if %is_owner {
      mgpu.mbarrier.wait %ready parity %c0 scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A relaxed cluster arrival does not publish an init.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    // expected-note @below {{initialised by}}
    // expected-note @below {{fix: put a cluster barrier that releases}}
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
    mgpu.mbarrier.arrive %their_ready scope cluster
    mgpu.mbarrier.wait %ready parity %c0 scope cluster
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: with fence.mbarrier_init it does.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.fence.mbarrier_init
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    mgpu.mbarrier.arrive %their_ready scope cluster
    mgpu.mbarrier.wait %ready parity %c0 scope cluster
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The fence comes before the init.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    mgpu.fence.mbarrier_init
    // expected-note @below {{initialised by}}
    // expected-note @below {{fix: put a cluster barrier that releases}}
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
    mgpu.mbarrier.arrive %their_ready scope cluster
    mgpu.mbarrier.wait %ready parity %c0 scope cluster
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A warpgroup that did not initialise runs the fence.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %warpgroup = mgpu.warpgroup_id
    %is_wg0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_wg1 = arith.cmpi eq, %warpgroup, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    scf.if %is_wg0 {
      // expected-note @below {{initialised by}}
      // expected-note @below {{fix: put a cluster barrier that releases}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    scf.if %is_wg1 {
      mgpu.fence.mbarrier_init
    }
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    scf.if %is_wg1 {
      // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
      mgpu.mbarrier.arrive %their_ready scope cluster
      mgpu.mbarrier.wait %ready parity %c0 scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: the one that did runs it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %warpgroup = mgpu.warpgroup_id
    %is_wg0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_wg1 = arith.cmpi eq, %warpgroup, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    scf.if %is_wg0 {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    scf.if %is_wg0 {
      mgpu.fence.mbarrier_init
    }
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    scf.if %is_wg1 {
      mgpu.mbarrier.arrive %their_ready scope cluster
      mgpu.mbarrier.wait %ready parity %c0 scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The fence publishes no store.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    mgpu.mbarrier.init %ready arrivals %c1
    // expected-note @below {{plain write of 's'}}
    // expected-note @below {{fix: only a relaxed barrier operation or a copy's completion lies between the two}}
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.mbarrier_init
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    // expected-error-re @below {{data-race [MB8]: {{.*}}races with the plain write}}
    %read = mgpu.load %their_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a releasing arrival does.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.mbarrier_init
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %read = mgpu.load %their_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A multicast signals a peer that may not have initialised.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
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
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-note @below {{initialised by}}
    // expected-note @below {{fix: put a cluster barrier that releases}}
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.mbarrier.arrive %full expect_tx %c512
    scf.if %is_loader {
      // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.wait %full parity %c0
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a cluster barrier follows the inits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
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
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.arrive %full expect_tx %c512
    scf.if %is_loader {
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.wait %full parity %c0
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
