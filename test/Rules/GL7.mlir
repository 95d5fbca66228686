// RUN: %check

// GL7: a block is deadlocked when no agent can step.

// [faulty] Nobody arrives.
// [accepted] The writer arrives.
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
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.mbarrier.arrive %ready
    }
    scf.if %is_reader {
      [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ready', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %ready
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] Two warpgroups wait for each other.
// [accepted] One of them arrives first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    [faulty] %ping = mgpu.mbarrier.alloc "ping" arrivals 1
    %pong = mgpu.mbarrier.alloc "pong" arrivals 1
    [accepted] %ping = mgpu.mbarrier.alloc "ping" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'ping', which is still owed 1 arrival and 0 bytes}}
      [faulty] mgpu.mbarrier.wait %ping
      mgpu.mbarrier.arrive %pong
      [accepted] mgpu.mbarrier.wait %ping
    }
    scf.if %is_right {
      [faulty] // expected-note @below {{for phase 0 of 'pong', which is still owed 1 arrival and 0 bytes}}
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

// [faulty] A loop spins on a flag that nobody changes.
// [accepted] The flag is already clear.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<1xi1>
  %zeros = arith.constant dense<0> : tensor<1xi1>
  mgpu.launch {
    %flag = mgpu.smem.alloc "flag" : !mgpu.smem<1xi1>
    [faulty] mgpu.store %ones to %flag : tensor<1xi1> to !mgpu.smem<1xi1>
    [accepted] mgpu.store %zeros to %flag : tensor<1xi1> to !mgpu.smem<1xi1>
    [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits in a loop that nothing in its block will end}}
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
// ALSO-REVERSED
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

// A spin on a flag that nobody sets.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block1 {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits in a loop that nothing will end}}
      scf.while : () -> () {
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
    }
  }
  return
}

// -----

// The flag is in shared memory.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  mgpu.launch {
    %ready = mgpu.smem.alloc "ready" : !mgpu.smem<i32>
    mgpu.store %zero to %ready : i32 to !mgpu.smem<i32>
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits in a loop that nothing in its block will end}}
    scf.while : () -> () {
      %seen = mgpu.atomic.load acquire %ready scope block : !mgpu.smem<i32> -> i32
      %again = arith.cmpi ne, %seen, %one : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// [fence] The spin fences each time round.
// [add-zero] It adds zero.
// [two-flags] It polls two flags.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  [two-flags] %other = memref.alloc() {mgpu.name = "other"} : memref<i32>
  [two-flags] linalg.fill ins(%zero : i32) outs(%other : memref<i32>)
  mgpu.launch {
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits in a loop that nothing will end}}
    scf.while : () -> () {
      [fence] %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
      [add-zero] %seen = mgpu.atomic.rmw add acquire %zero to %flag : i32 to memref<i32>
      [two-flags] %first = mgpu.atomic.load acquire %flag : memref<i32> -> i32
      [fence] mgpu.fence sc
      [two-flags] %second = mgpu.atomic.load acquire %other : memref<i32> -> i32
      [two-flags] %seen = arith.ori %first, %second : i32
      %again = arith.cmpi ne, %seen, %one : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// [held] A lock is never given back.
// [same-value] Its waiters write the value that it already has.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %lock = memref.alloc() {mgpu.name = "lock"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%lock : memref<i32>)
  [held] mgpu.launch grid(%c2) {
  [same-value] mgpu.launch grid(%c3) {
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits in a loop that nothing will end}}
    [same-value] // expected-note @below {{waits in a loop that nothing will end}}
    scf.while : () -> () {
      [held] %seen = mgpu.atomic.exchange acquire %one to %lock if_equal %zero : i32 to memref<i32>
      [same-value] %seen = mgpu.atomic.exchange acquire %one to %lock : i32 to memref<i32>
      %again = arith.cmpi ne, %seen, %zero : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// [no-signal] Nobody signals.
// [dependent] A launch waits for its dependent, which need not start early.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    [dependent] mgpu.grid.launch_dependents
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 'sem' to reach 1, but it is 0}}
    mgpu.semaphore.wait %sem, %one : memref<i32>
  }
  [dependent] mgpu.launch dependent {
    [dependent] mgpu.semaphore.signal %sem, %one : memref<i32>
  [dependent] }
  return
}

// -----

// One signal is taken by one of two waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    scf.if %is_block0 {
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 'sem' to reach 1, but it is 0}}
    mgpu.semaphore.wait %sem, %one : memref<i32>
  }
  return
}

// -----

// Two devices each wait before they signal.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem0 = mgpu.shard %sems[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 'sems'[0] to reach 1, but it is 0}}
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      // expected-note @below {{waits for 'sems'[1] to reach 1, but it is 0}}
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      mgpu.semaphore.signal %sem0, %one : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// One block waits on an mbarrier, and another for that block's flag.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'full', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %full
      mgpu.atomic.store release %one to %flag : i32 to memref<i32>
    }
    scf.if %is_block1 {
      // expected-note @below {{waits in a loop that nothing will end}}
      scf.while : () -> () {
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
    }
  }
  return
}

// -----

// Accepted: a loop of a fixed length that reads a flag is no spin.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1000 = arith.constant 1000 : index
  %zero = arith.constant 0 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch {
    scf.for %i = %c0 to %c1000 step %c1 {
      %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
    }
  }
  return
}

// -----

// Accepted: a spin that gives up.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1000 = arith.constant 1000 : index
  %zero = arith.constant 0 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch {
    %tries = scf.while (%i = %c0) : (index) -> index {
      %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
      %unset = arith.cmpi eq, %seen, %zero : i32
      %patient = arith.cmpi ult, %i, %c1000 : index
      %again = arith.andi %unset, %patient : i1
      scf.condition(%again) %i : index
    } do {
      ^bb0(%i: index):
      %more = arith.addi %i, %c1 : index
      scf.yield %more : index
    }
    mgpu.expect_eq %tries, %c1000 : index
  }
  return
}

// -----

// Accepted: a spin on two flags wakes for the first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  %other = memref.alloc() {mgpu.name = "other"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%other : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      scf.while : () -> () {
        %first = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %second = mgpu.atomic.load acquire %other : memref<i32> -> i32
        %seen = arith.ori %first, %second : i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
    }
    scf.if %is_block1 {
      mgpu.atomic.store release %one to %flag : i32 to memref<i32>
    }
  }
  return
}

// -----

// Accepted: a spin whose own adds end it.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch {
    %limit = arith.constant 1000 : i32
    scf.while : () -> () {
      %seen = mgpu.atomic.rmw add relaxed %one to %flag : i32 to memref<i32>
      %again = arith.cmpi ne, %seen, %limit : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// Accepted: a spin that counts its polls lets other blocks run.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      %tries = scf.while (%i = %c0) : (index) -> index {
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi eq, %seen, %zero : i32
        scf.condition(%again) %i : index
      } do {
        ^bb0(%i: index):
        %more = arith.addi %i, %c1 : index
        scf.yield %more : index
      }
    }
    scf.if %is_block1 {
      mgpu.atomic.store release %one to %flag : i32 to memref<i32>
    }
  }
  return
}

// -----

// [accepted] So does one with barriers in it.
// [faulty] A spin on plain loads is a race, not a deadlock: another block does write the
//   flag.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  [accepted] mgpu.launch grid(%c2) warpgroups(2) {
  [faulty] mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    [accepted] %warpgroup = mgpu.warpgroup_id
    [accepted] %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_block0 {
      scf.while : () -> () {
        [accepted] mgpu.barrier.sync
        [accepted] %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        [faulty] // expected-note @below {{plain read of 'flag'}}
        [faulty] // expected-note @below {{fix: nothing orders two blocks}}
        [faulty] %seen = mgpu.load %flag : memref<i32> -> i32
        [accepted] mgpu.barrier.sync
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
    }
    scf.if %is_block1 {
      [accepted] scf.if %is_warpgroup0 {
        [accepted] mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      [accepted] }
      [faulty] // expected-error @below {{data-race [HB1]}}
      [faulty] mgpu.store %one to %flag : i32 to memref<i32>
    }
  }
  return
}
