// RUN: %check

// MB8: a wait acquires the releasing arrivals of its own phase, and nothing
// else.

// [late-write] A write after the arrival is not released.
// [early-write] Accepted: the write comes first.
// [relaxed-arrival] A relaxed arrival releases nothing.
// [plain-arrival] Accepted: a plain arrival does.
// [relaxed-wait] A relaxed wait acquires nothing.
// ALSO-REVERSED: late-write, early-write, relaxed-wait
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    [except late-write] %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    [late-write] %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [late-write] mgpu.mbarrier.arrive %ready
      [except early-write, plain-arrival] // expected-note @below {{plain write of 's'}}
      [late-write] // expected-note @below {{fix: no barrier orders the two}}
      [relaxed-arrival, relaxed-wait] // expected-note @below {{fix: only a relaxed barrier operation or a copy's completion lies between the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [except late-write, relaxed-arrival] mgpu.mbarrier.arrive %ready
      [relaxed-arrival] mgpu.mbarrier.arrive %ready relaxed
    }
    scf.if %is_reader {
      [except relaxed-wait] mgpu.mbarrier.wait %ready
      [relaxed-wait] mgpu.mbarrier.wait %ready relaxed
      [late-write] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [relaxed-arrival, relaxed-wait] // expected-error-re @below {{data-race [MB8]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [early-write, plain-arrival] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [arrival] An arrival acquires nothing.
// [wait] Accepted: the wait does.
// [late-waiter] A late waiter for phase 0 does not acquire an early arrival of phase 1.
// [next-phase] Accepted: it reads after phase 1.
// ALSO-REVERSED: late-waiter, next-phase
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [late-waiter, next-phase] mgpu.mbarrier.arrive %ready count %c2
      [late-waiter, next-phase] mgpu.mbarrier.wait %ready
      [arrival, late-waiter] // expected-note @below {{plain write of 's'}}
      [arrival, late-waiter] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
      [late-waiter, next-phase] mgpu.mbarrier.wait %ready
    }
    scf.if %is_reader {
      [next-phase] mgpu.mbarrier.wait %ready
      [except late-waiter] mgpu.mbarrier.arrive %ready
      [except arrival] mgpu.mbarrier.wait %ready
      [arrival, late-waiter] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [late-waiter] mgpu.mbarrier.arrive %ready
      [arrival, late-waiter] mgpu.mbarrier.wait %ready
      [wait, next-phase] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] The answer of a test is ignored.
// [accepted] A test is repeated until it passes.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_reader {
      [faulty] %done = mgpu.mbarrier.test %ready parity %c0
      [accepted] %true = arith.constant true
      [accepted] scf.while : () -> () {
        [accepted] %done = mgpu.mbarrier.test %ready parity %c0
        [accepted] %again = arith.xori %done, %true : i1
        [accepted] scf.condition(%again)
      [accepted] } do {
        [accepted] scf.yield
      [accepted] }
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [faulty] mgpu.mbarrier.wait %ready parity %c0
      [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}
