// RUN: %check

// MB7: a wait names the current phase or the one before, in every schedule.

// [lapped] The waiter can be lapped, although the producer observes each phase.
// [in-step] Accepted: the next phase needs the waiter.
// [by-phase] The same bug, where the waits name whole phases.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    [in-step] %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      [by-phase] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      [lapped] [except reversed] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      [lapped] [reversed] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}with parity 0 on 'tick' can end on phase 0 or on phase 2}}
      [lapped] [reversed] // expected-error @below {{deadlock [GL7]}}
      [lapped, in-step] mgpu.mbarrier.wait %tick parity %c0
      [by-phase] mgpu.mbarrier.wait %tick phase %c0
      [in-step] mgpu.mbarrier.arrive %seen
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      [lapped, in-step] mgpu.mbarrier.wait %tick parity %c0
      [by-phase] mgpu.mbarrier.wait %tick phase %c0
      [in-step] mgpu.mbarrier.wait %seen
      [lapped, by-phase] [except reversed] // expected-note @below {{is not ordered after the wait}}
      [lapped, by-phase] [except reversed] // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      [lapped] [reversed] // expected-note @below {{that depends on when phase 1 gets this}}
      [lapped] [reversed] // expected-note @below {{fix: check the parity; to get phase 2, wait for phase 1 first}}
      mgpu.mbarrier.arrive %tick
      [lapped, in-step] mgpu.mbarrier.wait %tick parity %c1
      [by-phase] mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}

// -----

// [by-phase] A wait for phase 1 can pass on the fresh barrier.
// [informed] Accepted: the waiter knows that phase 0 is over.
// [by-parity] The same early wait, by parity.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      [by-phase, by-parity] [except reversed] // expected-note @below {{that depends on when phase 0 gets this}}
      [by-phase, by-parity] [except reversed] // expected-note @below {{fix: check the parity; to get phase 1, wait for phase 0 first}}
      [by-parity] [reversed] // expected-note @below {{is not ordered after the wait}}
      [by-parity] [reversed] // expected-note @below {{fix: check the parity, since a fresh barrier lets parity 1 pass}}
      mgpu.mbarrier.arrive %tick
      [by-phase, informed] mgpu.mbarrier.wait %tick phase %c0
      [by-parity] mgpu.mbarrier.wait %tick parity %c0
      [informed] mgpu.barrier.sync
      mgpu.mbarrier.arrive %tick
      [by-phase, informed] mgpu.mbarrier.wait %tick phase %c1
      [by-parity] mgpu.mbarrier.wait %tick parity %c1
    }
    scf.if %is_consumer {
      [informed] mgpu.barrier.sync
      [by-phase] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 1 of 'tick' can pass early}}
      [by-phase, informed] mgpu.mbarrier.wait %tick phase %c1
      [by-parity] [except reversed] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}with parity 1 on 'tick' can end on phase -1 or on phase 1}}
      [by-parity] [reversed] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase -1 of 'tick' can be lapped}}
      [by-parity] mgpu.mbarrier.wait %tick parity %c1
    }
  }
  return
}

// -----

// [faulty] A wait names a phase that is two behind.
// [accepted] It names the last one.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick phase %c0
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick phase %c1
    [faulty] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
    [faulty] mgpu.mbarrier.wait %tick phase %c0
    [accepted] mgpu.mbarrier.wait %tick phase %c1
  }
  return
}

// -----

// [faulty] Only one of two waiters holds the next phase back.
// [accepted] Both do.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch warpgroups(3) {
    [faulty] %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    [accepted] %seen = mgpu.mbarrier.alloc "seen" arrivals 2
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_careless = arith.cmpi eq, %warpgroup, %c0 : index
    %is_careful = arith.cmpi eq, %warpgroup, %c1 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_careless {
      [faulty] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick
      [accepted] mgpu.mbarrier.arrive %seen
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
      [faulty] // expected-note @below {{is not ordered after the wait}}
      [faulty] // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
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
// ALSO-REVERSED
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

// [faulty] The waiter hands the barrier back just before its wait.
// [accepted] A relaxed arrival is enough to hold the next phase back.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    [faulty] %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    [accepted] %seen = mgpu.mbarrier.alloc "seen" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_consumer {
      [accepted] mgpu.mbarrier.wait %tick
      [faulty] mgpu.mbarrier.arrive %seen
      [accepted] mgpu.mbarrier.arrive %seen relaxed
      [faulty] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      [faulty] mgpu.mbarrier.wait %tick phase %c0
      [accepted] mgpu.mbarrier.wait %tick
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      [faulty] mgpu.mbarrier.wait %tick phase %c0
      mgpu.mbarrier.wait %seen
      [faulty] // expected-note @below {{is not ordered after the wait}}
      [faulty] // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
      [faulty] mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}

// -----

// [faulty] One warp arrives for four waiters.
// [accepted] The warps synchronise first.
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
        [faulty] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
        mgpu.mbarrier.wait %tick
        [accepted] mgpu.barrier.sync id %c1 threads %c128
        scf.if %is_warp0 {
          mgpu.mbarrier.arrive %seen
        }
      }
    }
    scf.if %is_producer {
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %seen
      [faulty] // expected-note @below {{is not ordered after the wait}}
      [faulty] // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick phase %c1
    }
  }
  return
}
