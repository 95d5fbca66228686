// RUN: %check
// RUN: %explain

// From JAX commit 8b656206af: the consumers of a ring free all of its slots
// through one barrier, so two phases can pass before the producer looks (MB5,
// MB7).

// CHECK: error: barrier-phase [MB7]: {{.*}} for phase 0 of 'empty' can be lapped
// CHECK: note: every iteration arrives on the same barrier, {{.*}} give each slot a barrier of its own
// CHECK: note: the arrival in phase 1 is in iteration 1 of this loop
// CHECK: note: the wait for phase 0 is in iteration 2 of this loop

// Both slots share one "empty" barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" : !mgpu.smem<2x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c2 : index
        %reuses = arith.cmpi uge, %step, %c2 : index
        scf.if %reuses {
          // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'empty' can be lapped}}
          mgpu.mbarrier.wait %empty
        }
        %fills = arith.cmpi ult, %step, %c4 : index
        scf.if %fills {
          mgpu.store %ones to %ring[%slot] : tensor<128xf32> to !mgpu.smem<2x128xf32>
          mgpu.mbarrier.arrive %full[%slot]
        }
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c4 step %c1 {
        %slot = arith.remui %step, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        %read = mgpu.load %ring[%slot] : !mgpu.smem<2x128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        // expected-note @below {{is not ordered after the wait}}
        // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" : !mgpu.smem<2x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c2 : index
        %reuses = arith.cmpi uge, %step, %c2 : index
        scf.if %reuses {
          // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'empty' can be lapped}}
          mgpu.mbarrier.wait %empty
        }
        %fills = arith.cmpi ult, %step, %c4 : index
        scf.if %fills {
          mgpu.store %ones to %ring[%slot] : tensor<128xf32> to !mgpu.smem<2x128xf32>
          mgpu.mbarrier.arrive %full[%slot]
        }
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c4 step %c1 {
        %slot = arith.remui %step, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        %read = mgpu.load %ring[%slot] : !mgpu.smem<2x128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        // expected-note @below {{is not ordered after the wait}}
        // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}

// -----

// Accepted: each slot has its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" : !mgpu.smem<2x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" count 2 arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c2 : index
        %reuses = arith.cmpi uge, %step, %c2 : index
        scf.if %reuses {
          mgpu.mbarrier.wait %empty[%slot]
        }
        %fills = arith.cmpi ult, %step, %c4 : index
        scf.if %fills {
          mgpu.store %ones to %ring[%slot] : tensor<128xf32> to !mgpu.smem<2x128xf32>
          mgpu.mbarrier.arrive %full[%slot]
        }
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c4 step %c1 {
        %slot = arith.remui %step, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        %read = mgpu.load %ring[%slot] : !mgpu.smem<2x128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty[%slot]
      }
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" : !mgpu.smem<2x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" count 2 arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c2 : index
        %reuses = arith.cmpi uge, %step, %c2 : index
        scf.if %reuses {
          mgpu.mbarrier.wait %empty[%slot]
        }
        %fills = arith.cmpi ult, %step, %c4 : index
        scf.if %fills {
          mgpu.store %ones to %ring[%slot] : tensor<128xf32> to !mgpu.smem<2x128xf32>
          mgpu.mbarrier.arrive %full[%slot]
        }
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c4 step %c1 {
        %slot = arith.remui %step, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        %read = mgpu.load %ring[%slot] : !mgpu.smem<2x128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty[%slot]
      }
    }
  }
  return
}

// -----

// With two consumers, a fast one's second arrival can stand in for a slow one's first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(3) {
    %ring = mgpu.smem.alloc "ring" : !mgpu.smem<2x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c2 : index
        %reuses = arith.cmpi uge, %step, %c2 : index
        scf.if %reuses {
          mgpu.mbarrier.wait %empty
        }
        %fills = arith.cmpi ult, %step, %c4 : index
        scf.if %fills {
          mgpu.store %ones to %ring[%slot] : tensor<128xf32> to !mgpu.smem<2x128xf32>
          // expected-note @below {{is not ordered after the wait}}
          // expected-note @below {{fix: after its wait}}
          mgpu.mbarrier.arrive %full[%slot]
        }
      }
    }
    %consumes = arith.cmpi ne, %warpgroup, %c0 : index
    scf.if %consumes {
      scf.for %step = %c0 to %c4 step %c1 {
        %slot = arith.remui %step, %c2 : index
        // expected-error @below {{of 'full'[0] can be lapped}}
        mgpu.mbarrier.wait %full[%slot]
        %read = mgpu.load %ring[%slot] : !mgpu.smem<2x128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
        // expected-note @below {{phase 0 needs this}}
        // expected-note @below {{fix: order it after a wait for phase 0}}
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}

// -----

// Accepted: each slot has its own barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(3) {
    %ring = mgpu.smem.alloc "ring" : !mgpu.smem<2x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" count 2 arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c2 : index
        %reuses = arith.cmpi uge, %step, %c2 : index
        scf.if %reuses {
          mgpu.mbarrier.wait %empty[%slot]
        }
        %fills = arith.cmpi ult, %step, %c4 : index
        scf.if %fills {
          mgpu.store %ones to %ring[%slot] : tensor<128xf32> to !mgpu.smem<2x128xf32>
          mgpu.mbarrier.arrive %full[%slot]
        }
      }
    }
    %consumes = arith.cmpi ne, %warpgroup, %c0 : index
    scf.if %consumes {
      scf.for %step = %c0 to %c4 step %c1 {
        %slot = arith.remui %step, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        %read = mgpu.load %ring[%slot] : !mgpu.smem<2x128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty[%slot]
      }
    }
  }
  return
}

// -----

// The schedule that runs is fair: the producer is already waiting at each arrival.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" count 2 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full[%c0]
      mgpu.mbarrier.arrive %full[%c1]
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'empty' can be lapped}}
      mgpu.mbarrier.wait %empty
      mgpu.mbarrier.wait %empty
    }
    scf.if %is_consumer {
      mgpu.mbarrier.wait %full[%c0]
      mgpu.mbarrier.arrive %empty
      mgpu.mbarrier.wait %empty
      mgpu.mbarrier.wait %full[%c1]
      // expected-note @below {{is not ordered after the wait}}
      // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
      mgpu.mbarrier.arrive %empty
    }
  }
  return
}
