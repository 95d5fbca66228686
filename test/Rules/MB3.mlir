// RUN: %check

// MB3: what arrive, expect_tx, drop and no_complete do to a barrier's counts.

// [faulty] A no_complete arrival ends the phase.
// [accepted] It leaves one arrival pending.
func.func @main() {
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    [faulty] mgpu.mbarrier.arrive %ready
    [faulty] // expected-error-re @below {{barrier-misuse [MB3]: {{.*}}can complete phase 0 of 'ready'}}
    mgpu.mbarrier.arrive %ready no_complete
    [accepted] mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// [faulty] A no_complete arrival is the last in some schedule.
// [accepted] The other arrival is ordered after it.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %warpgroup, %c0 : index
    %is_second = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_first {
      [faulty] // expected-error-re @below {{barrier-misuse [MB3]: {{.*}}can complete phase 0 of 'ready'}}
      mgpu.mbarrier.arrive %ready no_complete
      [accepted] mgpu.barrier.sync
    }
    scf.if %is_second {
      [accepted] mgpu.barrier.sync
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
    }
  }
  return
}

// -----

// [faulty] A warpgroup leaves without dropping out, so phase 1 never ends.
// [accepted] It drops out.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_leaver = arith.cmpi eq, %warpgroup, %c0 : index
    %is_stayer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_leaver {
      [faulty] mgpu.mbarrier.arrive %ready
      [accepted] mgpu.mbarrier.arrive %ready drop
    }
    scf.if %is_stayer {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready
      mgpu.mbarrier.arrive %ready
      [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 1 of 'ready', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %ready
    }
  }
  return
}

// -----

// Announced bytes add up, and a bare expect_tx is no arrival.
func.func @main() {
  %c256 = arith.constant 256 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.mbarrier.expect_tx %full, %c256
    mgpu.mbarrier.expect_tx %full, %c256
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_2, %ones : tensor<128xf32>
  }
  return
}

// -----

// An arrival whose predicate is false does not count.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    scf.for %i = %c0 to %c3 step %c1 {
      %last = arith.cmpi eq, %i, %c2 : index
      mgpu.mbarrier.arrive %ready if %last
    }
    mgpu.mbarrier.wait %ready
  }
  return
}
