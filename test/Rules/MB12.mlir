// RUN: %check --severity=mbarrier-init-fence=error

// MB12: init happens before every other use of a barrier.

// [faulty] The barrier is never initialised.
// [accepted] It is initialised.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    [accepted] mgpu.mbarrier.init %ready arrivals %c1
    [faulty] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}uses 'ready', which has not been initialised}}
    [faulty] // expected-note @below {{fix: run mgpu.mbarrier.init and then mgpu.barrier.sync before any use}}
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// [faulty] No block barrier follows the init.
// [faulty-swapped] The same, with the warpgroups' roles swapped.
// [accepted] A block barrier follows the init.
// ALSO-REVERSED: accepted
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    [faulty, accepted] %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    [faulty, accepted] %is_user = arith.cmpi eq, %warpgroup, %c1 : index
    [faulty-swapped] %is_user = arith.cmpi eq, %warpgroup, %c0 : index
    [faulty-swapped] %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      [faulty] // expected-note @below {{initialised by}}
      [faulty] // expected-note @below {{fix: put mgpu.barrier.sync between the init and every other agent's}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    [accepted] mgpu.barrier.sync
    scf.if %is_user {
      [faulty] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
      [faulty-swapped] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}uses 'ready', which has not been initialised}}
      [faulty-swapped] // expected-note @below {{fix: run mgpu.mbarrier.init and then mgpu.barrier.sync before any use}}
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

// [faulty] One warp initialises and another uses.
// [accepted] The warps synchronise between.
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
        [faulty] // expected-note @below {{initialised by}}
        [faulty] // expected-note @below {{fix: put mgpu.barrier.sync between the init and every other agent's}}
        mgpu.mbarrier.init %ready arrivals %c1
      }
      [accepted] mgpu.barrier.sync id %c1 threads %c128
      scf.if %is_warp1 {
        [faulty] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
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

// [faulty] Only a block barrier lies between a peer's init and an arrival.
// [accepted] A cluster barrier does.
// ALSO-REVERSED: faulty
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
      [faulty] // expected-note @below {{initialised by}}
      [faulty] // expected-note @below {{fix: put a cluster barrier that releases}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    [faulty] mgpu.barrier.sync
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
    scf.if %is_user {
      [faulty] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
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

// [unfenced] A relaxed cluster arrival does not publish an init.
// [fenced] Accepted: with fence.mbarrier_init it does.
// [early-fence] The fence comes before the init.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    [early-fence] mgpu.fence.mbarrier_init
    [unfenced, early-fence] // expected-note @below {{initialised by}}
    [unfenced, early-fence] // expected-note @below {{fix: put a cluster barrier that releases}}
    mgpu.mbarrier.init %ready arrivals %c1
    [fenced] mgpu.fence.mbarrier_init
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    [unfenced, early-fence] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
    mgpu.mbarrier.arrive %their_ready scope cluster
    mgpu.mbarrier.wait %ready parity %c0 scope cluster
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A warpgroup that did not initialise runs the fence.
// [accepted] The one that did runs it.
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
      [faulty] // expected-note @below {{initialised by}}
      [faulty] // expected-note @below {{fix: put a cluster barrier that releases}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    [faulty] scf.if %is_wg1 {
    [accepted] scf.if %is_wg0 {
      mgpu.fence.mbarrier_init
    }
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    scf.if %is_wg1 {
      [faulty] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
      mgpu.mbarrier.arrive %their_ready scope cluster
      mgpu.mbarrier.wait %ready parity %c0 scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] The fence publishes no store.
// [accepted] A releasing arrival does.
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
    [faulty] // expected-note @below {{plain write of 's'}}
    [faulty] // expected-note @below {{fix: only a relaxed barrier operation or a copy's completion lies between the two}}
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.mbarrier_init
    [faulty] mgpu.cluster.arrive relaxed
    [accepted] mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error-re @below {{data-race [MB8]: {{.*}}races with the plain write}}
    %read = mgpu.load %their_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A multicast signals a peer that may not have initialised.
// [accepted] A cluster barrier follows the inits.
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
    [faulty] // expected-note @below {{initialised by}}
    [faulty] // expected-note @below {{fix: put a cluster barrier that releases}}
    mgpu.mbarrier.init %full arrivals %c1
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
    mgpu.mbarrier.arrive %full expect_tx %c512
    scf.if %is_loader {
      [faulty] // expected-error-re @below {{barrier-misuse [MB12]: {{.*}}is not ordered after its init}}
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
