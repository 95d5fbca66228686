// RUN: %check

// NB4: a barrier that waits only for exited threads is released.

// [faulty] A counted barrier is released only because the other warpgroup exits.
// [faulty-swapped] The same, with the warpgroups' roles swapped.
// [accepted] The other one arrives before it exits.
// [accepted-swapped] The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(3) {
    %warpgroup = mgpu.warpgroup_id
    [faulty, accepted] %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    [faulty, accepted] %is_leaver = arith.cmpi eq, %warpgroup, %c1 : index
    [faulty-swapped, accepted-swapped] %is_leaver = arith.cmpi eq, %warpgroup, %c0 : index
    [faulty-swapped, accepted-swapped] %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      [faulty, faulty-swapped] // expected-warning @below {{barrier-misuse [NB4]: barrier 1 gets only 128 of its 256 threads, and lets}}
      mgpu.barrier.sync id %c1 threads %c256
    }
    scf.if %is_leaver {
      [accepted, accepted-swapped] mgpu.barrier.arrive id %c1 threads %c256
    }
  }
  return
}

// -----

// [exits] An exit releases the block barrier, but publishes nothing.
// [joins] Accepted: the writer joins the barrier.
// [left-out] A block barrier leaves out a warpgroup that has exited.
// [left-out-swapped] The same, with the warpgroups' roles swapped.
// ALSO-REVERSED: exits, joins
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  [exits, joins] mgpu.launch warpgroups(2) {
  [left-out, left-out-swapped] mgpu.launch warpgroups(3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    [except left-out-swapped] %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    [except left-out-swapped] %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    [left-out-swapped] %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    [left-out-swapped] %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [exits] // expected-note @below {{plain write of 's'}}
      [exits] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [except exits] mgpu.barrier.sync
    }
    scf.if %is_reader {
      mgpu.barrier.sync
      [exits] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [except exits] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// A warpgroup that is blocked has not exited.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    %is_blocked = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits on barrier 0, which has 128 of its 256 threads}}
      mgpu.barrier.sync
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_blocked {
      // expected-note @below {{for phase 0 of 'ready', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %ready
    }
  }
  return
}
