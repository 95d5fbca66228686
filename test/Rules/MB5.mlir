// RUN: %check

// MB5: some thread observes phase k before any arrival or copy of phase k + 1.

// [faulty] One warpgroup completes two phases with no wait between.
// [accepted] It waits for each.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    [accepted] mgpu.mbarrier.wait %tick
    [faulty] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}nobody has waited for phase 0}}
    [faulty] // expected-note @below {{fix: a late waiter would miss both}}
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick parity %c1
  }
  return
}

// -----

// [faulty] Two warpgroups arrive on a barrier that expects one.
// [accepted] It expects both.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    [faulty] %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    [accepted] %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      [faulty] // expected-note @below {{phase 0 needs this}}
      [faulty] // expected-note @below {{fix: order it after a wait for phase 0}}
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
      mgpu.mbarrier.arrive %ready
    }
    mgpu.barrier.sync
    [faulty] mgpu.mbarrier.wait %ready parity %c1
    [accepted] mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// [faulty] A fast warpgroup's second arrival can stand in for a slow one's first.
// [accepted] It waits for the phase first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_slow = arith.cmpi eq, %warpgroup, %c0 : index
    %is_fast = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_slow {
      [faulty] // expected-note @below {{phase 0 needs this}}
      [faulty] // expected-note @below {{fix: order it after a wait for phase 0}}
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_fast {
      mgpu.mbarrier.arrive %ready
      [accepted] mgpu.mbarrier.wait %ready
      [faulty] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
    }
    [accepted] scf.if %is_slow {
      [accepted] mgpu.mbarrier.wait %ready
    [accepted] }
  }
  return
}

// -----

// [faulty] An arrival precedes the wait for the phase before, though it cannot change the outcome.
// [accepted] The wait comes first.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    mgpu.mbarrier.arrive %ready count %c2
    [accepted] mgpu.mbarrier.wait %ready
    [faulty] // expected-warning-re @below {{barrier-phase [MB5]: {{.*}}is not ordered after any wait for phase 0}}
    mgpu.mbarrier.arrive %ready
    [faulty] mgpu.mbarrier.wait %ready
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// [faulty] A copy for phase 1 starts while phase 0 may be open.
// [accepted] It starts after the wait.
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
    [faulty] // expected-note @below {{phase 0 needs this}}
    [faulty] // expected-note @below {{fix: order it after a wait for phase 0}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [accepted] mgpu.mbarrier.wait %full
    [faulty] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.mbarrier.wait %full
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] A producer has no back-pressure.
// [accepted] The consumer hands the barrier back.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [accepted] %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full
      [accepted] mgpu.mbarrier.wait %empty
      [faulty] [except reversed] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}nobody has waited for phase 0}}
      [faulty] [except reversed] // expected-note @below {{fix: a late waiter would miss both}}
      [faulty] [reversed] // expected-note @below {{is not ordered after the wait}}
      [faulty] [reversed] // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %full
    }
    scf.if %is_consumer {
      [faulty] [reversed] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'full' can be lapped}}
      mgpu.mbarrier.wait %full
      [accepted] mgpu.mbarrier.arrive %empty
      [faulty] [except reversed] // expected-error @below {{deadlock [GL7]}}
      mgpu.mbarrier.wait %full
    }
  }
  return
}
