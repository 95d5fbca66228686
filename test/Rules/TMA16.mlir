// RUN: %check

// TMA16: a Pallas load is one arrival with its own byte count, followed by the
// copy.

// [faulty] Two such loads share a barrier that takes one arrival.
// [accepted] It takes two.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] %full = mgpu.mbarrier.alloc "full" arrivals 1
    [accepted] %full = mgpu.mbarrier.alloc "full" arrivals 2
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-note @below {{phase 0 needs this}}
    [faulty] // expected-note @below {{fix: order it after a wait for phase 0}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    [accepted] %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read_2, %ones : tensor<128xf32>
  }
  return
}

// -----

// One load is too few for a barrier that takes two, whatever its size.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 2
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.mbarrier.arrive %full expect_tx %c8192
    mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'full', which is still owed 1 arrival and 0 bytes}}
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] A load that the leader tracks never signals the second block, which waits anyway.
// [accepted] The leader passes word on.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_leader = arith.cmpi eq, %rank, %c0 : index
    %is_follower = arith.cmpi eq, %rank, %c1 : index
    %leader_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    [accepted] %follower_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_leader {
      mgpu.mbarrier.arrive %full expect_tx %c1024
    }
    mgpu.tma.load %x to %s signal %leader_full paired : memref<128xf32> to !mgpu.smem<128xf32>
    scf.if %is_leader {
      mgpu.mbarrier.wait %full
      [accepted] mgpu.mbarrier.arrive %follower_full scope cluster
    }
    scf.if %is_follower {
      [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'full' in rank 1}}
      mgpu.mbarrier.wait %full scope cluster
    }
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
  }
  return
}
