// RUN: %check

// MB7: a wait names the current phase or the one before, in every schedule.

// The waiter can be lapped, although the producer observes each phase.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick parity %c0
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c0
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c1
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
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}with parity 0 on 'tick' can end on phase 0 or on phase 2}}
      // expected-error @below {{deadlock [GL7]}}
      mgpu.mbarrier.wait %tick parity %c0
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c0
      // expected-note @below {{that depends on when phase 1 gets this}}
      // expected-note @below {{fix: check the parity; to get phase 2, wait for phase 1 first}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c1
    }
  }
  return
}

// -----

// Accepted: the next phase needs the waiter.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      mgpu.mbarrier.wait %tick parity %c0
      mgpu.mbarrier.arrive %seen
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c0
      mgpu.mbarrier.wait %seen
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c1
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
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      mgpu.mbarrier.wait %tick parity %c0
      mgpu.mbarrier.arrive %seen
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c0
      mgpu.mbarrier.wait %seen
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c1
    }
  }
  return
}

// -----

// The same bug, where the waits name whole phases.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick phase %c0
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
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
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick phase %c0
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}

// -----

// A wait for phase 1 can pass on the fresh barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      // expected-note @below {{that depends on when phase 0 gets this}}
      // expected-note @below {{fix: check the parity; to get phase 1, wait for phase 0 first}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 1 of 'tick' can pass early}}
      mgpu.mbarrier.wait %tick phase %c1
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
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 1 of 'tick' can pass early}}
      mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}

// -----

// Accepted: the waiter knows that phase 0 is over.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      mgpu.barrier.sync
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
    scf.if %is_consumer {
      mgpu.barrier.sync
      mgpu.mbarrier.wait %tick phase %c1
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
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      mgpu.barrier.sync
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
    scf.if %is_consumer {
      mgpu.barrier.sync
      mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}

// -----

// The same early wait, by parity.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      // expected-note @below {{that depends on when phase 0 gets this}}
      // expected-note @below {{fix: check the parity; to get phase 1, wait for phase 0 first}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c0
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c1
    }
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}with parity 1 on 'tick' can end on phase -1 or on phase 1}}
      mgpu.mbarrier.wait %tick parity %c1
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
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: check the parity, since a fresh barrier lets parity 1 pass}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c0
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick parity %c1
    }
    scf.if %is_consumer {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase -1 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick parity %c1
    }
  }
  return
}

// -----

// A wait names a phase that is two behind.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick phase %c0
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick phase %c1
    // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
    mgpu.mbarrier.wait %tick phase %c0
  }
  return
}

// -----

// Accepted: it names the last one.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick phase %c0
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick phase %c1
    mgpu.mbarrier.wait %tick phase %c1
  }
  return
}

// -----

// Only one of two waiters holds the next phase back.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch warpgroups(3) {
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_careless = arith.cmpi eq, %warpgroup, %c0 : index
    %is_careful = arith.cmpi eq, %warpgroup, %c1 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_careless {
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick
      mgpu.mbarrier.wait %tick
    }
    scf.if %is_careful {
      mgpu.mbarrier.wait %tick
      mgpu.mbarrier.arrive %seen
      mgpu.mbarrier.wait %tick
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %seen
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
    }
  }
  return
}

// -----

// Accepted: both do.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch warpgroups(3) {
    %seen = mgpu.mbarrier.alloc "seen" arrivals 2
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_careless = arith.cmpi eq, %warpgroup, %c0 : index
    %is_careful = arith.cmpi eq, %warpgroup, %c1 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_careless {
      mgpu.mbarrier.wait %tick
      mgpu.mbarrier.arrive %seen
      mgpu.mbarrier.wait %tick
    }
    scf.if %is_careful {
      mgpu.mbarrier.wait %tick
      mgpu.mbarrier.arrive %seen
      mgpu.mbarrier.wait %tick
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %seen
      mgpu.mbarrier.arrive %tick
    }
  }
  return
}

// -----

// Two warpgroups meet on one barrier again and again.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  mgpu.launch warpgroups(2) {
    %meet = mgpu.mbarrier.alloc "meet" arrivals 2
    scf.for %i = %c0 to %c5 step %c1 {
      mgpu.mbarrier.arrive %meet
      mgpu.mbarrier.wait %meet
    }
  }
  return
}

// -----

// A waiter holds the next phase back by issuing its copy.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_announcer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_announcer {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
    }
    scf.if %is_loader {
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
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
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_announcer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_announcer {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
    }
    scf.if %is_loader {
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
    }
  }
  return
}

// -----

// The waiter hands the barrier back just before its wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      mgpu.mbarrier.arrive %seen
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick phase %c0
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      mgpu.mbarrier.wait %seen
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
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
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      mgpu.mbarrier.arrive %seen
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick phase %c0
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c0
      mgpu.mbarrier.wait %seen
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}

// -----

// A relaxed arrival is enough to hold the next phase back.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      mgpu.mbarrier.wait %tick
      mgpu.mbarrier.arrive %seen relaxed
      mgpu.mbarrier.wait %tick
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %seen
      mgpu.mbarrier.arrive %tick
    }
  }
  return
}

// -----

// One warp arrives for four waiters.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp0 = arith.cmpi eq, %warp, %c0 : index
        // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
        mgpu.mbarrier.wait %tick
        scf.if %is_warp0 {
          mgpu.mbarrier.arrive %seen
        }
      }
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %seen
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}

// -----

// Accepted: the warps synchronise first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp0 = arith.cmpi eq, %warp, %c0 : index
        mgpu.mbarrier.wait %tick
        mgpu.barrier.sync id %c1 threads %c128
        scf.if %is_warp0 {
          mgpu.mbarrier.arrive %seen
        }
      }
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %seen
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}
