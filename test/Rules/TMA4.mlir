// RUN: %check

// TMA4: a box starts at a multiple of 16 bytes in global memory, and of 128 in
// shared memory.

// A box of f16 starts at column 1.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  %ones = arith.constant dense<1.0> : tensor<8x8xf16>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8x8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c128
    // expected-error @below {{misaligned [TMA4]: a box must start at a multiple of 16 bytes}}
    mgpu.tma.load %g[%c3, %c1] to %s signal %full : memref<64x64xf16> to !mgpu.smem<8x8xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<8x8xf16> -> tensor<8x8xf16>
    mgpu.expect_eq %read, %ones : tensor<8x8xf16>
  }
  return
}

// -----

// Accepted: it starts at column 8.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  %ones = arith.constant dense<1.0> : tensor<8x8xf16>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8x8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c128
    mgpu.tma.load %g[%c3, %c8] to %s signal %full : memref<64x64xf16> to !mgpu.smem<8x8xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<8x8xf16> -> tensor<8x8xf16>
    mgpu.expect_eq %read, %ones : tensor<8x8xf16>
  }
  return
}

// -----

// The target is at byte 64.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 64 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{misaligned [TMA4]: {{.*}}but this view of 's' is at byte 64}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it is at byte 128.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 128 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The second slot of a ring is misaligned.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<2x24xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<2x24xf32>
    mgpu.store %ones to %s : tensor<2x24xf32> to !mgpu.smem<2x24xf32>
    mgpu.fence.proxy_async smem
    scf.for %i = %c0 to %c2 step %c1 {
      %slot = mgpu.slice %s[%i] : !mgpu.smem<2x24xf32> -> !mgpu.smem<24xf32>
      // expected-error-re @below {{misaligned [TMA4]: {{.*}}but this view of 's' is at byte 96}}
      mgpu.tma.store %slot to %y : !mgpu.smem<24xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// Accepted: slots are 128 bytes long.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<2x32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<2x32xf32>
    mgpu.store %ones to %s : tensor<2x32xf32> to !mgpu.smem<2x32xf32>
    mgpu.fence.proxy_async smem
    scf.for %i = %c0 to %c2 step %c1 {
      %slot = mgpu.slice %s[%i] : !mgpu.smem<2x32xf32> -> !mgpu.smem<32xf32>
      mgpu.tma.store %slot to %y : !mgpu.smem<32xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}
