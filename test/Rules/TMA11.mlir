// RUN: %check

// TMA11: copies are unordered, even from one thread, in one group or in one
// phase.

// [faulty] Two stores to one tile are in flight, in different groups.
// [accepted] The first is waited for.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.store %twos to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{TMA write of 'y'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    [accepted] mgpu.bulk.wait 0
    [faulty] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA write}}
    mgpu.tma.store %t to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %twos : tensor<128xf32>
  }
  return
}

// -----

// [one-tile] Two loads into one tile signal the same phase.
// [two-tiles] Accepted: they have a tile each.
// [loop] One op in a loop loads the same tile twice in a phase.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [two-tiles] %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c1024
    [one-tile] // expected-note @below {{TMA write of 's'}}
    [one-tile] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    [one-tile, two-tiles] mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [one-tile] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA write}}
    [one-tile] mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [two-tiles] mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [loop] scf.for %i = %c0 to %c2 step %c1 {
      [loop] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA write}}
      [loop] // expected-note @below {{TMA write of 's'}}
      [loop] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      [loop] mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [loop] }
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] A tile is stored and loaded back with no wait.
// [accepted] The store is waited for.
func.func @main() {
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{TMA write of 'y'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    [accepted] mgpu.bulk.wait 0
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA write}}
    mgpu.tma.load %y to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    [faulty] mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] A load refills the source of a store.
// [accepted] The store has read it.
func.func @main() {
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{TMA read of 's'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    [accepted] mgpu.bulk.wait 0 read
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA read}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    mgpu.bulk.wait 0
  }
  return
}
