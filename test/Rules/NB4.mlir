// RUN: %check

// NB4: a barrier that waits only for exited threads is released.

// A counted barrier is released only because the other warpgroup exits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(3) {
    %warpgroup = mgpu.warpgroup_id
    %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    %is_leaver = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      // expected-warning @below {{barrier-misuse [NB4]: barrier 1 gets only 128 of its 256 threads, and lets}}
      mgpu.barrier.sync id %c1 threads %c256
    }
    scf.if %is_leaver {
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(3) {
    %warpgroup = mgpu.warpgroup_id
    %is_leaver = arith.cmpi eq, %warpgroup, %c0 : index
    %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      // expected-warning @below {{barrier-misuse [NB4]: barrier 1 gets only 128 of its 256 threads, and lets}}
      mgpu.barrier.sync id %c1 threads %c256
    }
    scf.if %is_leaver {
    }
  }
  return
}

// -----

// Accepted: the other one arrives before it exits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(3) {
    %warpgroup = mgpu.warpgroup_id
    %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    %is_leaver = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      mgpu.barrier.sync id %c1 threads %c256
    }
    scf.if %is_leaver {
      mgpu.barrier.arrive id %c1 threads %c256
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(3) {
    %warpgroup = mgpu.warpgroup_id
    %is_leaver = arith.cmpi eq, %warpgroup, %c0 : index
    %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      mgpu.barrier.sync id %c1 threads %c256
    }
    scf.if %is_leaver {
      mgpu.barrier.arrive id %c1 threads %c256
    }
  }
  return
}

// -----

// An exit releases the block barrier, but publishes nothing.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.barrier.sync
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.barrier.sync
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: the writer joins the barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.barrier.sync
    }
    scf.if %is_reader {
      mgpu.barrier.sync
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.barrier.sync
    }
    scf.if %is_reader {
      mgpu.barrier.sync
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// A block barrier leaves out a warpgroup that has exited.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.barrier.sync
    }
    scf.if %is_reader {
      mgpu.barrier.sync
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.barrier.sync
    }
    scf.if %is_reader {
      mgpu.barrier.sync
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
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
