// RUN: %check

// MB13: inval follows every use of a barrier, and precedes any reuse of its
// bytes.

// A live barrier is initialised again.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
    // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}initialises 'ready' while 'ready' is live in the same bytes}}
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// Accepted: it is invalidated first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
    mgpu.mbarrier.inval %ready
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// A barrier is used after its inval.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.mbarrier.inval %ready
    // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}uses 'ready' after its inval}}
    mgpu.mbarrier.arrive %ready
  }
  return
}

// -----

// A later scope stores over a live barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch {
    mgpu.scope {
      %ready = mgpu.mbarrier.alloc "ready"
      // expected-note @below {{mbarrier init of 'ready'[0]}}
      // expected-note @below {{fix: run mgpu.mbarrier.inval on it first}}
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}touches the bytes of a live mbarrier}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// Accepted: the barrier was invalidated.
func.func @main() {
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch {
    mgpu.scope {
      %ready = mgpu.mbarrier.alloc "ready"
      mgpu.mbarrier.init %ready arrivals %c1
      mgpu.mbarrier.inval %ready
    }
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// A copy may still signal the barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-note @below {{may not have finished}}
    // expected-note @below {{fix: first wait for its copies}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}while it may still be in use}}
    mgpu.mbarrier.inval %full
  }
  return
}

// -----

// Accepted: the copy has been waited for.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full parity %c0
    mgpu.mbarrier.inval %full
  }
  return
}

// -----

// Another warpgroup may still be waiting.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
    scf.if %is_waiter {
      // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}uses 'ready' after its inval}}
      mgpu.mbarrier.wait %ready parity %c0
    }
    scf.if %is_owner {
      mgpu.mbarrier.inval %ready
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
    %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
    scf.if %is_waiter {
      // expected-note @below {{may not have finished}}
      // expected-note @below {{fix: first wait for its copies}}
      mgpu.mbarrier.wait %ready parity %c0
    }
    scf.if %is_owner {
      // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}while it may still be in use}}
      mgpu.mbarrier.inval %ready
    }
  }
  return
}

// -----

// Accepted: a block barrier follows its wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
    scf.if %is_waiter {
      mgpu.mbarrier.wait %ready parity %c0
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.mbarrier.inval %ready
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
    %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
    scf.if %is_waiter {
      mgpu.mbarrier.wait %ready parity %c0
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.mbarrier.inval %ready
    }
  }
  return
}

// -----

// An init overwrites data that another warpgroup may be reading.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      scf.if %is_reader {
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      }
      mgpu.barrier.sync
      scf.if %is_reader {
        // expected-note @below {{plain read of 's'}}
        // expected-note @below {{fix: no barrier orders the two}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      }
    }
    mgpu.scope {
      %ready = mgpu.mbarrier.alloc "ready"
      scf.if %is_owner {
        // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
        mgpu.mbarrier.init %ready arrivals %c1
      }
    }
  }
  return
}

// -----

// Accepted: the reader has finished.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      scf.if %is_reader {
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      }
      mgpu.barrier.sync
      scf.if %is_reader {
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      }
    }
    mgpu.barrier.sync
    mgpu.scope {
      %ready = mgpu.mbarrier.alloc "ready"
      scf.if %is_owner {
        mgpu.mbarrier.init %ready arrivals %c1
      }
    }
  }
  return
}

// -----

// A managed barrier takes no inval.
func.func @main() {
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    // expected-error @below {{barrier-misuse [MB13]: 'ready' is managed, so it takes neither init nor inval}}
    mgpu.mbarrier.inval %ready
  }
  return
}
