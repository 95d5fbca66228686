// RUN: %check

// TMA12: a multicast writes and signals, at the same addresses, in each block
// whose rank is in its mask.

// [faulty] The mask names a rank that the cluster lacks.
// [accepted] It names both blocks.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      [faulty] // expected-error @below {{out-of-bounds [TMA12]: a multicast mask picks from the cluster's 2 blocks}}
      [faulty] mgpu.tma.load %x to %s signal %full multicast %c7 : memref<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The mask is empty.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error @below {{out-of-bounds [TMA12]: a multicast mask picks from the cluster's 2 blocks}}
    mgpu.tma.load %x to %s signal %full multicast %c0 : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: ranks 1 and 3 of four get the data. The issuer, which is not in the mask, keeps its
// own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c4) cluster [4] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    %odd = arith.andi %rank, %c1 : index
    %is_target = arith.cmpi eq, %odd, %c1 : index
    %is_spared = arith.cmpi eq, %odd, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.bulk.load %x to %s signal %full multicast %c10 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_target {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    scf.if %is_spared {
      %read_2 = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] Each block loads half for both, but expects only its own half.
// [accepted] Each expects both halves.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<2x128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<2x128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %half = mgpu.slice %tile[%rank] : !mgpu.smem<2x128xf32> -> !mgpu.smem<128xf32>
    [faulty] mgpu.mbarrier.arrive %full expect_tx %c512
    [accepted] mgpu.mbarrier.arrive %full expect_tx %c1024
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    [faulty] // expected-note @below {{phase 0 needs this}}
    [faulty] // expected-note @below {{fix: order it after a wait for phase 0}}
    [faulty] // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 'tile' in rank 1, a block that may have exited}}
    [faulty] // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
    mgpu.tma.load %x to %half signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    [accepted] %read = mgpu.load %tile : !mgpu.smem<2x128xf32> -> tensor<2x128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<2x128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] The loader refills a stage that its peer may still be reading.
// [accepted] It waits for the peer's release.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [accepted] %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %again = mgpu.mbarrier.alloc "again" arrivals 1
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    [accepted] %loader_empty = mgpu.cluster.peer %empty, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      [faulty] // expected-note @below {{TMA write of 's'}}
      [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      [accepted] mgpu.mbarrier.wait %empty scope cluster
      mgpu.mbarrier.arrive %again expect_tx %c512
      [faulty] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA write}}
      [faulty] // expected-note @below {{TMA write of 's'}}
      [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'again'}}
      mgpu.tma.load %x to %s signal %again multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %again
    }
    scf.if %is_reader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      mgpu.fence.proxy_async
      [accepted] mgpu.mbarrier.arrive %loader_empty scope cluster
      mgpu.mbarrier.arrive %again expect_tx %c512
      mgpu.mbarrier.wait %again
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The peer releases the stage without a proxy fence.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_reader = arith.cmpi eq, %rank, %c0 : index
    %is_loader = arith.cmpi eq, %rank, %c1 : index
    %loader_empty = mgpu.cluster.peer %empty, %c1 : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      // expected-note @below {{plain read of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read and before its agent arrives}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.mbarrier.arrive %loader_empty scope cluster
    }
    scf.if %is_loader {
      mgpu.mbarrier.wait %empty scope cluster
      // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The loader's wait says nothing of the copy in its peer.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      // expected-note @below {{TMA write of 's'}}
      // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      %read = mgpu.load %receiver_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.wait %full
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A multicast reaches a block that may not have started.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    scf.if %is_loader {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}a block that may not have started}}
      // expected-note @below {{fix: pass a cluster barrier first}}
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
