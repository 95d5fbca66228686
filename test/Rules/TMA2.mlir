// RUN: %check

// TMA2: the limits of a box.

// The box has 264 rows.
func.func @main() {
  %c4224 = arith.constant 4224 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<512x4xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<512x4xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<264x4xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c4224
    // expected-error-re @below {{resource-limit [TMA2]: {{.*}}found 264 in dimension 0}}
    mgpu.tma.load %x to %s signal %full : memref<512x4xf32> to !mgpu.smem<264x4xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it has 256.
func.func @main() {
  %c4096 = arith.constant 4096 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<512x4xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<512x4xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<256x4xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c4096
    mgpu.tma.load %x to %s signal %full : memref<512x4xf32> to !mgpu.smem<256x4xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// A row of the box has 24 bytes.
func.func @main() {
  %c24 = arith.constant 24 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<6xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c24
    // expected-error-re @below {{resource-limit [TMA2]: {{.*}}found 24}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<6xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it has 16.
func.func @main() {
  %c16 = arith.constant 16 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c16
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<4xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// A row is wider than the swizzle.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 64 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{resource-limit [TMA2]: {{.*}}found 128}}
    mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %a : !mgpu.smem<64x64xf16> -> tensor<64x64xf16>
    mgpu.expect_eq %read, %ones : tensor<64x64xf16>
  }
  return
}

// -----

// Accepted: tiling cuts it to the swizzle's width.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %a = mgpu.smem.alloc "a" tiling [8, 32] swizzle 64 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %a : !mgpu.smem<64x64xf16> -> tensor<64x64xf16>
    mgpu.expect_eq %read, %ones : tensor<64x64xf16>
  }
  return
}

// -----

// The box has gaps in shared memory.
func.func @main() {
  %c4096 = arith.constant 4096 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %box = mgpu.slice %a : !mgpu.smem<64x64xf16> -> !mgpu.smem<64x32xf16>
    mgpu.mbarrier.arrive %full expect_tx %c4096
    // expected-error-re @below {{layout-mismatch [TMA2]: {{.*}}but this view of 'a' has gaps}}
    mgpu.tma.load %g to %box signal %full : memref<64x64xf16> to !mgpu.smem<64x32xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it takes whole rows.
func.func @main() {
  %c4096 = arith.constant 4096 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %box = mgpu.slice %a : !mgpu.smem<64x64xf16> -> !mgpu.smem<32x64xf16>
    mgpu.mbarrier.arrive %full expect_tx %c4096
    mgpu.tma.load %g to %box signal %full : memref<64x64xf16> to !mgpu.smem<32x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}
