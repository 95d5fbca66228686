// A deadlock shows who waits for whom, and the last signals to each barrier.
//
// RUN: not mgpu-opt %s --interpret --split-input-file 2>&1 | FileCheck %s

// Three warpgroups wait in a ring, before any has ever arrived.
// CHECK-LABEL: error: deadlock [GL7]: {{.*}} of 'turn'[0]
// CHECK: note: the waits form a cycle: warpgroup 0 waits for warpgroup 2, which waits for warpgroup 1, which waits for warpgroup 0
// CHECK: note: warpgroup 2 would signal 'turn'[0] here, but first waits for 'turn'[2] phase 0
// CHECK-NEXT: mgpu.mbarrier.arrive %turn[%next]
// CHECK: note: warpgroup 1 would signal 'turn'[2] here, but first waits for 'turn'[1] phase 0
// CHECK: note: warpgroup 0 would signal 'turn'[1] here, but first waits for 'turn'[0] phase 0
// CHECK: note: nothing has ever signalled 'turn'[0]
func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  mgpu.launch warpgroups(3) {
    %turn = mgpu.mbarrier.alloc "turn" count 3 arrivals 1
    %own = mgpu.warpgroup_id
    %after = arith.addi %own, %c1 : index
    %next = arith.remui %after, %c3 : index
    mgpu.mbarrier.wait %turn[%own]
    mgpu.mbarrier.arrive %turn[%next]
  }
  return
}

// -----

// The consumer waits for one step more than the producer makes.
// CHECK-LABEL: error: deadlock [GL7]: {{.*}} of 'ready'
// CHECK: note: warpgroup 1 waits for 'ready' phase 4, in iteration 4, and no blocked agent would go on to signal that: a signal is missing, or this wait is one too many
// CHECK: note: exited after signalling 'ready': warpgroup 0
// CHECK: note: exited without ever signalling 'ready': warpgroup 2
// CHECK: note: an earlier signal to 'ready': arrive on 'ready' phase 2 by warpgroup 0, in iteration 2
// CHECK: note: the last signal to 'ready': arrive on 'ready' phase 3 by warpgroup 0, in iteration 3
// CHECK-NOT: cycle
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  mgpu.launch warpgroups(3) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %taken = mgpu.mbarrier.alloc "taken" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c4 step %c1 {
        mgpu.mbarrier.arrive %ready
        mgpu.mbarrier.wait %taken
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c5 step %c1 {
        mgpu.mbarrier.wait %ready
        mgpu.mbarrier.arrive %taken
      }
    }
  }
  return
}

// -----

// Too many bytes are announced. The two agents do wait for each other's later
// steps, but that is not what is wrong.
// CHECK-LABEL: error: deadlock [GL7]: {{.*}} of 'empty'
// CHECK-NOT: cycle
// CHECK: note: warpgroup 1 waits for 'full' phase 0, in iteration 0. Arrivals announce 1024 bytes there and copies bring 512, but the two must be equal
// CHECK: note: warpgroup 0 waits for warpgroup 1, which would signal 'empty' here
// CHECK: note: an earlier signal to 'full': arrive on 'full' phase 0 with 1024 bytes by warpgroup 0, in iteration 0
// CHECK-NEXT: expect_tx %c1024
// CHECK: note: the last signal to 'full': TMA read of 'x'[0:128], TMA write of 's'[0:128] for phase 0 by warpgroup 0, in iteration 0
// CHECK-NOT: cycle
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    scf.for %step = %c0 to %c4 step %c1 {
      scf.if %is_producer {
        mgpu.mbarrier.arrive %full expect_tx %c1024
        mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %empty
      } else {
        mgpu.mbarrier.wait %full
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}

// -----

// A cycle through a named barrier.
// CHECK-LABEL: error: deadlock [GL7]: {{.*}} on barrier 0
// CHECK: note: the waits form a cycle: warpgroup 0 waits for warpgroup 1, which waits for warpgroup 0
// CHECK: note: warpgroup 1 would signal barrier 0 here, but first waits for 'go' phase 0
// CHECK: note: warpgroup 0 would signal 'go' here, but first waits for barrier 0 round 0
// CHECK: note: the last signal to barrier 0: arrive on barrier 0 round 0 by warpgroup 0
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch warpgroups(2) {
    %go = mgpu.mbarrier.alloc "go" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_first {
      mgpu.barrier.sync
      mgpu.mbarrier.arrive %go
    } else {
      mgpu.mbarrier.wait %go
      mgpu.barrier.sync
    }
  }
  return
}

// -----

// Two blocks poll each other's flags. What they would print next stays unprinted.
// CHECK-LABEL: error: deadlock [GL7]: {{.*}} in a loop that nothing will end
// CHECK: note: the waits form a cycle: block (0, 0, 0) {{.*}} waits for block (1, 0, 0) {{.*}}, which waits for block (0, 0, 0)
// CHECK: note: block (1, 0, 0) {{.*}} would signal 'flags'[0] here, but first waits for 'flags'[1]
// CHECK-NEXT: mgpu.atomic.store
// CHECK-NOT: {{^}}beyond
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flags = memref.alloc() {mgpu.name = "flags"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%flags : memref<2xi32>)
  mgpu.launch grid(%c2) {
    %own = mgpu.block_id x
    %other = arith.subi %c1, %own : index
    scf.while : () -> () {
      %seen = mgpu.atomic.load acquire %flags[%own] : memref<2xi32> -> i32
      %again = arith.cmpi ne, %seen, %one : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
    mgpu.print "beyond the deadlock"
    mgpu.atomic.store release %one to %flags[%other] : i32 to memref<2xi32>
  }
  return
}

// -----

// Looking past the deadlock stops, even if the agent never would.
// CHECK-LABEL: error: deadlock [GL7]: {{.*}} of 'never'
// CHECK: and no blocked agent is about to signal that
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %many = arith.constant 1000000000000 : index
  mgpu.launch {
    %never = mgpu.mbarrier.alloc "never" arrivals 1
    scf.for %step = %c0 to %many step %c1 {
      mgpu.mbarrier.wait %never
    }
  }
  return
}

// -----

// Nothing announces the bytes. A later copy would not help.
// CHECK-LABEL: error: deadlock [GL7]: {{.*}} of 'silent'
// CHECK: Arrivals announce 0 bytes there and copies bring 512, but the two must be equal
// CHECK-NOT: cycle
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %silent = mgpu.mbarrier.alloc "silent" arrivals 1
    scf.for %step = %c0 to %c2 step %c1 {
      mgpu.tma.load %x to %s signal %silent : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %silent
    }
  }
  return
}
