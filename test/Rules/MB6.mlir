// RUN: %check

// MB6: a wait passes when the current phase's parity differs from the one it
// names.

// [faulty] Parity 1 passes on a fresh barrier and orders nothing.
// [accepted] Parity 0 waits for the arrival.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_reader {
      [faulty] mgpu.mbarrier.wait %ready parity %c1
      [accepted] mgpu.mbarrier.wait %ready parity %c0
      [faulty] // expected-note @below {{plain read of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
      mgpu.barrier.sync
    }
    scf.if %is_writer {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.mbarrier.arrive %ready
      mgpu.barrier.sync
    }
  }
  return
}

// -----

// [faulty] A parity is 0 or 1, not a loop counter.
// [accepted] The counter is taken modulo 2.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    scf.for %i = %c0 to %c3 step %c1 {
      [accepted] %parity = arith.remui %i, %c2 : index
      mgpu.mbarrier.arrive %tick
      [faulty] // expected-error-re @below {{barrier-misuse [MB6]: {{.*}}waits on 'tick' with parity 2, which must be 0 or 1}}
      [faulty] mgpu.mbarrier.wait %tick parity %i
      [accepted] mgpu.mbarrier.wait %tick parity %parity
    }
  }
  return
}

// -----

// [faulty] Parity 0 blocks on a fresh barrier.
// [accepted] Parity 1 passes, and so does phase -1.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %cm1 = arith.constant -1 : index
  mgpu.launch {
    %empty = mgpu.mbarrier.alloc "empty"
    mgpu.mbarrier.init %empty arrivals %c1
    [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'empty', which is still owed 1 arrival and 0 bytes}}
    [faulty] mgpu.mbarrier.wait %empty parity %c0
    [accepted] mgpu.mbarrier.wait %empty parity %c1
    [accepted] mgpu.mbarrier.wait %empty phase %cm1
  }
  return
}

// -----

// A phase can be waited for twice.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0
    mgpu.mbarrier.wait %ready parity %c0
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// A producer's first wait for an empty slot passes at once.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %i = %c0 to %c3 step %c1 {
        %next = arith.addi %i, %c1 : index
        %lap = arith.remui %next, %c2 : index
        mgpu.mbarrier.wait %empty parity %lap
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.arrive %full
      }
      mgpu.mbarrier.wait %empty parity %c0
    }
    scf.if %is_consumer {
      scf.for %i = %c0 to %c3 step %c1 {
        %lap = arith.remui %i, %c2 : index
        mgpu.mbarrier.wait %full parity %lap
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}
