// RUN: %check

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
