// RUN: %check

// TMA3: a copy that pads 4- or 6-bit elements needs rows of 128 elements out of
// a multiple of 128, a base and strides that are multiples of 32 bytes, and a
// swizzle of 128 bytes or none.

// The box has rows of 64 elements.
func.func @main() {
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x256xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x256xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<8x64xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c256
    // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs rows of 128 elements}}
    mgpu.tma.load %w to %tile signal %full : memref<8x256xf4E2M1FN> to !mgpu.smem<8x64xf4E2M1FN>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it has rows of 128, and delivers the packed bytes.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %ones = arith.constant dense<1.0> : tensor<8x128xf4E2M1FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x256xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x256xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %w to %tile signal %full : memref<8x256xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %tile : !mgpu.smem<8x128xf4E2M1FN> -> tensor<8x128xf4E2M1FN>
    mgpu.expect_eq %read, %ones : tensor<8x128xf4E2M1FN>
  }
  return
}

// -----

// The tensor has rows of 192 elements.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x192xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x192xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs rows of 128 elements}}
    mgpu.tma.load %w to %tile signal %full : memref<8x192xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The swizzle is 64 bytes.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x128xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x128xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" swizzle 64 padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs a swizzle of 128 bytes or none}}
    mgpu.tma.load %w to %tile signal %full : memref<8x128xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it is 128 bytes.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %ones = arith.constant dense<1.0> : tensor<8x128xf4E2M1FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x128xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x128xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" swizzle 128 padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %w to %tile signal %full : memref<8x128xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %tile : !mgpu.smem<8x128xf4E2M1FN> -> tensor<8x128xf4E2M1FN>
    mgpu.expect_eq %read, %ones : tensor<8x128xf4E2M1FN>
  }
  return
}

// -----

// The base is a multiple of 16 bytes only.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x256xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x256xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %part = mgpu.slice %w[%c0, %c32] : memref<8x256xf4E2M1FN> -> !mgpu.gmem<8x128xf4E2M1FN>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs the base and strides of 'w' to be multiples of 32 bytes}}
    mgpu.tma.load %part to %tile signal %full
        : !mgpu.gmem<8x128xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it is a multiple of 32.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %ones = arith.constant dense<1.0> : tensor<8x128xf4E2M1FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x256xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x256xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %part = mgpu.slice %w[%c0, %c64] : memref<8x256xf4E2M1FN> -> !mgpu.gmem<8x128xf4E2M1FN>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %part to %tile signal %full
        : !mgpu.gmem<8x128xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %tile : !mgpu.smem<8x128xf4E2M1FN> -> tensor<8x128xf4E2M1FN>
    mgpu.expect_eq %read, %ones : tensor<8x128xf4E2M1FN>
  }
  return
}

// -----

// 6-bit elements are always padded, and the box has rows of 64.
func.func @main() {
  %c384 = arith.constant 384 : index
  %one = arith.constant 1.0 : f6E2M3FN
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x128xf6E2M3FN>
  linalg.fill ins(%one : f6E2M3FN) outs(%w : memref<8x128xf6E2M3FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<8x64xf6E2M3FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c384
    // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs rows of 128 elements}}
    mgpu.tma.load %w to %tile signal %full : memref<8x128xf6E2M3FN> to !mgpu.smem<8x64xf6E2M3FN>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it has rows of 128.
func.func @main() {
  %c768 = arith.constant 768 : index
  %one = arith.constant 1.0 : f6E2M3FN
  %ones = arith.constant dense<1.0> : tensor<8x128xf6E2M3FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x128xf6E2M3FN>
  linalg.fill ins(%one : f6E2M3FN) outs(%w : memref<8x128xf6E2M3FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<8x128xf6E2M3FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c768
    mgpu.tma.load %w to %tile signal %full : memref<8x128xf6E2M3FN> to !mgpu.smem<8x128xf6E2M3FN>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %tile : !mgpu.smem<8x128xf6E2M3FN> -> tensor<8x128xf6E2M3FN>
    mgpu.expect_eq %read, %ones : tensor<8x128xf6E2M3FN>
  }
  return
}

// -----

// Accepted: packed 4-bit elements have none of these limits.
func.func @main() {
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %ones = arith.constant dense<1.0> : tensor<8x32xf4E2M1FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x96xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x96xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<8x32xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c128
    mgpu.tma.load %w to %tile signal %full : memref<8x96xf4E2M1FN> to !mgpu.smem<8x32xf4E2M1FN>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %tile : !mgpu.smem<8x32xf4E2M1FN> -> tensor<8x32xf4E2M1FN>
    mgpu.expect_eq %read, %ones : tensor<8x32xf4E2M1FN>
  }
  return
}
