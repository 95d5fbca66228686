// RUN: %check

// GL7: a block is deadlocked when no agent can step.

// Nobody arrives.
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
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ready', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %ready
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
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ready', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %ready
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: the writer arrives.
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
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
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
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Two warpgroups wait for each other.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ping = mgpu.mbarrier.alloc "ping" arrivals 1
    %pong = mgpu.mbarrier.alloc "pong" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ping', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %ping
      mgpu.mbarrier.arrive %pong
    }
    scf.if %is_right {
      // expected-note @below {{for phase 0 of 'pong', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %pong
      mgpu.mbarrier.arrive %ping
    }
  }
  return
}

// -----

// Accepted: one of them arrives first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %pong = mgpu.mbarrier.alloc "pong" arrivals 1
    %ping = mgpu.mbarrier.alloc "ping" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.mbarrier.arrive %pong
      mgpu.mbarrier.wait %ping
    }
    scf.if %is_right {
      mgpu.mbarrier.wait %pong
      mgpu.mbarrier.arrive %ping
    }
  }
  return
}

// -----

// One warp waits for its own warpgroup, which waits for the join.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ready', which is still owed 1 arrival and 0 bytes}}
        mgpu.mbarrier.wait %ready
      }
    }
    mgpu.mbarrier.arrive %ready
  }
  return
}

// -----

// A loop polls a barrier that nobody arrives on.
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %true = arith.constant true
    scf.while : () -> () {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ready', which is still owed 1 arrival and 0 bytes}}
      %done = mgpu.mbarrier.test %ready parity %c0
      %again = arith.xori %done, %true : i1
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// A loop spins on a flag that nobody changes.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<1xi1>
  mgpu.launch {
    %flag = mgpu.smem.alloc "flag" : !mgpu.smem<1xi1>
    mgpu.store %ones to %flag : tensor<1xi1> to !mgpu.smem<1xi1>
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits in a loop that nothing in its block will end}}
    scf.while : () -> () {
      %busy = mgpu.load %flag : !mgpu.smem<1xi1> -> i1
      scf.condition(%busy)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// Accepted: the flag is already clear.
func.func @main() {
  %zeros = arith.constant dense<0> : tensor<1xi1>
  mgpu.launch {
    %flag = mgpu.smem.alloc "flag" : !mgpu.smem<1xi1>
    mgpu.store %zeros to %flag : tensor<1xi1> to !mgpu.smem<1xi1>
    scf.while : () -> () {
      %busy = mgpu.load %flag : !mgpu.smem<1xi1> -> i1
      scf.condition(%busy)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// Only the last of many blocks hangs.
func.func @main() {
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  mgpu.launch grid(%c8) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %block = mgpu.block_id x
    %arrives = arith.cmpi ne, %block, %c7 : index
    mgpu.mbarrier.arrive %ready if %arrives
    // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ready', which is still owed 1 arrival and 0 bytes}}
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// A long loop in the other warpgroup is no deadlock.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5000 = arith.constant 5000 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    %is_worker = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      mgpu.mbarrier.wait %ready
    }
    scf.if %is_worker {
      scf.for %i = %c0 to %c5000 step %c1 {
        %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      }
      mgpu.mbarrier.arrive %ready
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5000 = arith.constant 5000 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_worker = arith.cmpi eq, %warpgroup, %c0 : index
    %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      mgpu.mbarrier.wait %ready
    }
    scf.if %is_worker {
      scf.for %i = %c0 to %c5000 step %c1 {
        %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      }
      mgpu.mbarrier.arrive %ready
    }
  }
  return
}
