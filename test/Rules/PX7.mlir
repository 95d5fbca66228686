// RUN: %check

// PX7: an async access after another needs no fence, but the first must be seen
// to finish.

// [faulty] A store forwards a load that may not have landed.
// [accepted] The load is waited for, with no fence.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-note @below {{TMA write of 's'}}
    [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.fence.proxy_async
    [accepted] mgpu.mbarrier.wait %full
    [faulty] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA write}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [faulty] mgpu.mbarrier.wait %full
    [accepted] %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] A wgmma reads a load that may not have landed.
// [accepted] The load is waited for, with no fence.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.mbarrier.arrive %full expect_tx %c8192
    [faulty] // expected-note @below {{TMA write of 'a'}}
    [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    [accepted] mgpu.mbarrier.wait %full
    [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    [faulty] mgpu.mbarrier.wait %full
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    [accepted] mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// A load refills the operand of a finished wgmma.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<128.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    scf.for %i = %c0 to %c2 step %c1 {
      mgpu.mbarrier.arrive %full expect_tx %c8192
      mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.mbarrier.wait %full
      mgpu.wgmma %a, %a into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
    }
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// [faulty] A peer's copy overwrites the source of a store that nobody has waited for.
// [accepted] The store is observed first, and no fence is needed.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_storer = arith.cmpi eq, %rank, %c0 : index
    %is_loader = arith.cmpi eq, %rank, %c1 : index
    %storer_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %storer_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    scf.if %is_storer {
      [faulty] // expected-note @below {{TMA read of 's'}}
      [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      [accepted] mgpu.bulk.wait 0 read
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      [faulty] // expected-error-re @below {{data-race [TMA11]: {{.*}}races with the TMA read}}
      mgpu.tma.load %x to %storer_s signal %storer_full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_storer {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      mgpu.bulk.wait 0
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      %read_2 = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a block forwards a loaded tile to its peer, which stores it, all without a fence.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      mgpu.bulk.copy %s to %receiver_t signal %receiver_full : !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      mgpu.tma.store %t to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
