// RUN: %check

// HB3: a warp is not a scope: one warp's signal says nothing about the other
// three.

// [one-warp] Warp 0 signals for its whole warpgroup.
// [one-warp-swapped] The same, with the warpgroups' roles swapped.
// [barrier] Accepted: a warpgroup barrier comes before the signal.
// [barrier-swapped] The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<4x32xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    [one-warp, barrier] %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    [one-warp, barrier] %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    [one-warp-swapped, barrier-swapped] %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    [one-warp-swapped, barrier-swapped] %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp0 = arith.cmpi eq, %warp, %c0 : index
        [one-warp, one-warp-swapped] // expected-note @below {{plain write of 's'}}
        [one-warp, one-warp-swapped] // expected-note @below {{fix: no barrier orders the two}}
        mgpu.store %ones to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
        [barrier, barrier-swapped] mgpu.barrier.sync id %c1 threads %c128
        scf.if %is_warp0 {
          mgpu.mbarrier.arrive %ready
        }
      }
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
      [one-warp, one-warp-swapped] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<4x32xf32> -> tensor<4x32xf32>
      [barrier, barrier-swapped] mgpu.expect_eq %read, %ones_2 : tensor<4x32xf32>
    }
  }
  return
}

// -----

// [faulty] Warps of one warpgroup race with each other.
// [accepted] A barrier among them orders the accesses.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp3 = arith.cmpi eq, %warp, %c3 : index
      scf.if %is_warp3 {
        [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      }
      [accepted] mgpu.barrier.sync id %c1 threads %c128
      scf.if %is_warp0 {
        [faulty] // expected-note @below {{plain read of 's'}}
        [faulty] // expected-note @below {{fix: no barrier orders the two}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
      }
    }
  }
  return
}

// -----

// Every warp signals for itself.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<4x32xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 4
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.warps {
        %warp = mgpu.warp_id
        mgpu.store %ones to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
        mgpu.mbarrier.arrive %ready
      }
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
      %read = mgpu.load %s : !mgpu.smem<4x32xf32> -> tensor<4x32xf32>
      mgpu.expect_eq %read, %ones_2 : tensor<4x32xf32>
    }
  }
  return
}

// -----

// The fork and the join order the warps with their warpgroup.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<4x32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32xf32>
  %twos = arith.constant dense<2.0> : tensor<32xf32>
  %twos_2 = arith.constant dense<2.0> : tensor<4x32xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    mgpu.store %ones to %s : tensor<4x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %read = mgpu.load %s[%warp] : !mgpu.smem<4x32xf32> -> tensor<32xf32>
      mgpu.expect_eq %read, %ones_2 : tensor<32xf32>
      mgpu.store %twos to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
    }
    %read_2 = mgpu.load %s : !mgpu.smem<4x32xf32> -> tensor<4x32xf32>
    mgpu.expect_eq %read_2, %twos_2 : tensor<4x32xf32>
  }
  return
}
