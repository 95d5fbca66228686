// RUN: %check

// MB15: whoever waits on a managed barrier waits for every phase, and the
// barrier is at rest when its scope ends.

// [faulty] A scope ends with one of two arrivals made.
// [accepted] The phase is completed and waited for.
func.func @main() {
  mgpu.launch {
    mgpu.scope {
      [faulty] // expected-error @below {{barrier-misuse [MB15]: the scope of 'ready' ends half way through phase 0}}
      %ready = mgpu.mbarrier.alloc "ready" arrivals 2
      mgpu.mbarrier.arrive %ready
      [accepted] mgpu.mbarrier.arrive %ready
      [accepted] mgpu.mbarrier.wait %ready
    }
  }
  return
}

// -----

// [faulty] Nobody waits for the last phase before the kernel ends.
// [accepted] The phase is waited for.
func.func @main() {
  mgpu.launch {
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    [faulty] // expected-warning-re @below {{barrier-phase [MB15]: {{.*}}nobody ever waits for it}}
    mgpu.mbarrier.arrive %done
    [accepted] mgpu.mbarrier.wait %done
  }
  return
}

// -----

// [no-wait] Nobody waits for the last phase, and a later scope reuses the barrier.
// [waits] Accepted: the phase is waited for.
// [load] A load's phase is never waited for, and a later scope reuses its barrier.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  [load] %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  [load] linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [load] %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.scope {
      [no-wait, load] // expected-note @below {{the old barrier}}
      [no-wait, load] // expected-note @below {{fix: an agent that waits on a barrier must wait for every phase before}}
      %old = mgpu.mbarrier.alloc "old" arrivals 1
      [no-wait, waits] mgpu.mbarrier.arrive %old
      [load] mgpu.mbarrier.arrive %old expect_tx %c512
      [waits] mgpu.mbarrier.wait %old
      [load] mgpu.tma.load %x to %s signal %old : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.scope {
      [no-wait, load] // expected-error-re @below {{barrier-phase [MB15]: {{.*}}nobody has waited for phase 0}}
      %new = mgpu.mbarrier.alloc "new" arrivals 1
      mgpu.mbarrier.arrive %new
      mgpu.mbarrier.wait %new
    }
  }
  return
}

// -----

// [faulty] A warpgroup skips the last phase, then allocates another barrier.
// [accepted] It may skip that phase if it allocates no other.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.scope {
      [faulty] // expected-note @below {{the old barrier}}
      [faulty] // expected-note @below {{fix: an agent that waits on a barrier must wait for every phase before}}
      %tick = mgpu.mbarrier.alloc "tick" arrivals 1
      %seen = mgpu.mbarrier.alloc "seen" arrivals 1
      scf.if %is_producer {
        mgpu.mbarrier.arrive %tick
        mgpu.mbarrier.wait %tick
        mgpu.mbarrier.wait %seen
        mgpu.mbarrier.arrive %tick
        mgpu.mbarrier.wait %tick
      }
      scf.if %is_consumer {
        mgpu.mbarrier.wait %tick
        mgpu.mbarrier.arrive %seen
      }
    }
    [faulty] mgpu.scope {
      [faulty] // expected-error-re @below {{barrier-phase [MB15]: {{.*}}has waited for only 1 of the 2 phases}}
      [faulty] %new = mgpu.mbarrier.alloc "new" arrivals 1
    [faulty] }
  }
  return
}

// -----

// [faulty] A warpgroup joins in at phase 1, but its first wait names phase 0.
// [accepted] It waits for both phases.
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
      mgpu.mbarrier.wait %tick
      mgpu.barrier.sync
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick
      mgpu.barrier.sync
    }
    scf.if %is_consumer {
      [accepted] mgpu.mbarrier.wait %tick
      mgpu.barrier.sync
      mgpu.barrier.sync
      [faulty] // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
      mgpu.mbarrier.wait %tick
    }
  }
  return
}

// -----

// [one-warp] One warp has waited, and then the warpgroup waits.
// [three-warps] Three warps have waited, and then the warpgroup waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    mgpu.warps {
      %warp = mgpu.warp_id
      [one-warp] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [three-warps] %waits = arith.cmpi ne, %warp, %c0 : index
      [one-warp] scf.if %is_warp0 {
      [three-warps] scf.if %waits {
        mgpu.mbarrier.wait %tick
      }
    }
    [one-warp] mgpu.mbarrier.arrive %tick
    // expected-error-re @below {{barrier-phase [MB15]: {{.*}}but some of its warps have waited for 1 phase and others for 0}}
    mgpu.mbarrier.wait %tick
  }
  return
}

// -----

// [all-warps] Accepted: all four warps have waited.
// [warps-go-on] Warps go on from their warpgroup's phase.
func.func @main() {
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    [warps-go-on] mgpu.mbarrier.wait %tick
    [warps-go-on] mgpu.mbarrier.arrive %tick
    mgpu.warps {
      mgpu.mbarrier.wait %tick
    }
    mgpu.mbarrier.arrive %tick
    mgpu.mbarrier.wait %tick
  }
  return
}

// -----

// One warp alone may use a barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp2 = arith.cmpi eq, %warp, %c2 : index
      scf.if %is_warp2 {
        scf.for %i = %c0 to %c3 step %c1 {
          mgpu.mbarrier.arrive %tick
          mgpu.mbarrier.wait %tick
        }
      }
    }
  }
  return
}

// -----

// One warp misses the last phase before the barrier is reused.
func.func @main() {
  %c3 = arith.constant 3 : index
  mgpu.launch {
    mgpu.scope {
      // expected-note @below {{the old barrier}}
      // expected-note @below {{fix: an agent that waits on a barrier must wait for every phase before}}
      %tick = mgpu.mbarrier.alloc "tick" arrivals 1
      mgpu.mbarrier.arrive %tick
      mgpu.mbarrier.wait %tick
      mgpu.mbarrier.arrive %tick
      mgpu.warps {
        %warp = mgpu.warp_id
        %waits = arith.cmpi ne, %warp, %c3 : index
        scf.if %waits {
          mgpu.mbarrier.wait %tick
        }
      }
    }
    mgpu.scope {
      // expected-error-re @below {{barrier-phase [MB15]: {{.*}}has waited for only 1 of the 2 phases}}
      %new = mgpu.mbarrier.alloc "new" arrivals 1
    }
  }
  return
}

// -----

// Each iteration of a scope gets a barrier at rest.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.for %i = %c0 to %c3 step %c1 {
      mgpu.scope {
        %ready = mgpu.mbarrier.alloc "ready" arrivals 1
        %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
        scf.if %is_writer {
          mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
          mgpu.mbarrier.arrive %ready
        }
        scf.if %is_reader {
          mgpu.mbarrier.wait %ready
          %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
          mgpu.expect_eq %read, %ones : tensor<128xf32>
        }
        mgpu.barrier.sync
      }
    }
  }
  return
}

// -----

// A warpgroup has moved on to a new barrier before the old one completes again.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %left = mgpu.mbarrier.alloc "left" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.scope {
      // expected-note @below {{the old barrier}}
      // expected-note @below {{fix: an agent that waits on a barrier must wait for every phase before}}
      %tick = mgpu.mbarrier.alloc "tick" arrivals 1
      scf.if %is_consumer {
        mgpu.mbarrier.wait %tick
      }
      scf.if %is_producer {
        mgpu.mbarrier.arrive %tick
        mgpu.mbarrier.wait %left
        mgpu.mbarrier.arrive %tick
        mgpu.mbarrier.wait %tick phase %c1
      }
    }
    mgpu.scope {
      // expected-error-re @below {{barrier-phase [MB15]: {{.*}}has waited for only 1 of the 2 phases}}
      %new = mgpu.mbarrier.alloc "new" arrivals 1
    }
    scf.if %is_consumer {
      mgpu.mbarrier.arrive %left
    }
  }
  return
}

// -----

// A warp's first wait comes when two phases are over.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  mgpu.launch {
    %tick = mgpu.mbarrier.alloc "tick" arrivals 1
    mgpu.mbarrier.arrive %tick
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp3 = arith.cmpi eq, %warp, %c3 : index
      scf.if %is_warp0 {
        mgpu.mbarrier.wait %tick
      }
    }
    mgpu.mbarrier.arrive %tick
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp3 = arith.cmpi eq, %warp, %c3 : index
      scf.if %is_warp0 {
        mgpu.mbarrier.wait %tick
      }
      scf.if %is_warp3 {
        // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'tick' can be lapped}}
        mgpu.mbarrier.wait %tick
      }
    }
  }
  return
}
