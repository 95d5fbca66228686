// RUN: %check

// MB5: some thread observes phase k before any arrival or copy of phase k + 1.

// One warpgroup completes two phases with no wait between.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    // expected-error-re @below {{barrier-phase [MB5]: {{.*}}nobody has waited for phase 0}}
    // expected-note @below {{fix: a late waiter would miss both}}
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick parity %c1
  }
  return
}

// -----

// Accepted: it waits for each.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick parity %c1
  }
  return
}

// -----

// Two warpgroups arrive on a barrier that expects one.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      // expected-note @below {{phase 0 needs this}}
      // expected-note @below {{fix: order it after a wait for phase 0}}
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_right {
      // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
      mgpu.mbarrier.arrive %ready
    }
    mgpu.barrier.sync
    mgpu.mbarrier.wait %ready parity %c1
  }
  return
}

// -----

// Accepted: it expects both.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_right {
      mgpu.mbarrier.arrive %ready
    }
    mgpu.barrier.sync
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// A fast warpgroup's second arrival can stand in for a slow one's first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_slow = arith.cmpi eq, %warpgroup, %c0 : index
    %is_fast = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_slow {
      // expected-note @below {{phase 0 needs this}}
      // expected-note @below {{fix: order it after a wait for phase 0}}
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_fast {
      mgpu.mbarrier.arrive %ready
      // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
    }
  }
  return
}

// -----

// Accepted: it waits for the phase first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_slow = arith.cmpi eq, %warpgroup, %c0 : index
    %is_fast = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_slow {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_fast {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
    }
    scf.if %is_slow {
      mgpu.mbarrier.wait %ready
    }
  }
  return
}

// -----

// An arrival precedes the wait for the phase before, though it cannot change the outcome.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    mgpu.mbarrier.arrive %ready count %c2
    // expected-warning-re @below {{barrier-phase [MB5]: {{.*}}is not ordered after any wait for phase 0}}
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// Accepted: the wait comes first.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    mgpu.mbarrier.arrive %ready count %c2
    mgpu.mbarrier.wait %ready
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// A copy for phase 1 starts while phase 0 may be open.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-note @below {{phase 0 needs this}}
    // expected-note @below {{fix: order it after a wait for phase 0}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it starts after the wait.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// A producer has no back-pressure.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full
      // expected-error-re @below {{barrier-phase [MB5]: {{.*}}nobody has waited for phase 0}}
      // expected-note @below {{fix: a late waiter would miss both}}
      mgpu.mbarrier.arrive %full
    }
    scf.if %is_consumer {
      mgpu.mbarrier.wait %full
      // expected-error @below {{deadlock [GL7]}}
      mgpu.mbarrier.wait %full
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
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %full
    }
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'full' can be lapped}}
      mgpu.mbarrier.wait %full
      mgpu.mbarrier.wait %full
    }
  }
  return
}

// -----

// Accepted: the consumer hands the barrier back.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full
      mgpu.mbarrier.wait %empty
      mgpu.mbarrier.arrive %full
    }
    scf.if %is_consumer {
      mgpu.mbarrier.wait %full
      mgpu.mbarrier.arrive %empty
      mgpu.mbarrier.wait %full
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
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full
      mgpu.mbarrier.wait %empty
      mgpu.mbarrier.arrive %full
    }
    scf.if %is_consumer {
      mgpu.mbarrier.wait %full
      mgpu.mbarrier.arrive %empty
      mgpu.mbarrier.wait %full
    }
  }
  return
}
