// RUN: %check

// PX6: a generic access after an async one needs no fence, only the wait.

// [faulty] A fence does not replace the wait.
// [accepted] The wait is enough.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-note @below {{TMA write of 's'}}
    [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.fence.proxy_async
    [accepted] mgpu.mbarrier.wait %full
    [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [faulty] mgpu.mbarrier.wait %full
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    [accepted] mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
  }
  return
}

// -----

// Both sides of a finished store are free.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.store %twos to %y : tensor<128xf32> to memref<128xf32>
  }
  return
}

// -----

// The operands of a finished wgmma are free.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %twos = arith.constant dense<2.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    mgpu.store %twos to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}
