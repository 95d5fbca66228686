// RUN: %check

// TMA3: a copy that pads 4- or 6-bit elements needs rows of 128 elements out of
// a multiple of 128, a base and strides that are multiples of 32 bytes, and a
// swizzle of 128 bytes or none.

// [box-64] The box has rows of 64 elements.
//   WITH w_shape=8x256 tile_shape=8x64 bytes=256
// [box-128] Accepted: it has rows of 128, and delivers the packed bytes.
//   WITH w_shape=8x256 tile_shape=8x128 bytes=512
// [tensor-192] The tensor has rows of 192 elements.
//   WITH w_shape=8x192 tile_shape=8x128 bytes=512
// [swizzle-64] The swizzle is 64 bytes.
//   WITH w_shape=8x128 tile_shape=8x128 swizzle=64 bytes=512
// [swizzle-128] Accepted: it is 128 bytes.
//   WITH w_shape=8x128 tile_shape=8x128 swizzle=128 bytes=512
func.func @main() {
  %c256 = arith.constant 256 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %ones = arith.constant dense<1.0> : tensor<8x128xf4E2M1FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<${w_shape}xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<${w_shape}xf4E2M1FN>)
  mgpu.launch {
    [except swizzle-64, swizzle-128] %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<${tile_shape}xf4E2M1FN>
    [swizzle-64, swizzle-128] %tile = mgpu.smem.alloc "tile" swizzle ${swizzle} padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c${bytes}
    [box-64, tensor-192] // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs rows of 128 elements}}
    [swizzle-64] // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs a swizzle of 128 bytes or none}}
    mgpu.tma.load %w to %tile signal %full : memref<${w_shape}xf4E2M1FN> to !mgpu.smem<${tile_shape}xf4E2M1FN>
    mgpu.mbarrier.wait %full
    [box-128, swizzle-128] %read = mgpu.load %tile : !mgpu.smem<8x128xf4E2M1FN> -> tensor<8x128xf4E2M1FN>
    [box-128, swizzle-128] mgpu.expect_eq %read, %ones : tensor<8x128xf4E2M1FN>
  }
  return
}

// -----

// [faulty] The base is a multiple of 16 bytes only.
// [accepted] It is a multiple of 32.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %ones = arith.constant dense<1.0> : tensor<8x128xf4E2M1FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x256xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x256xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [faulty] %part = mgpu.slice %w[%c0, %c32] : memref<8x256xf4E2M1FN> -> !mgpu.gmem<8x128xf4E2M1FN>
    [accepted] %part = mgpu.slice %w[%c0, %c64] : memref<8x256xf4E2M1FN> -> !mgpu.gmem<8x128xf4E2M1FN>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs the base and strides of 'w' to be multiples of 32 bytes}}
    mgpu.tma.load %part to %tile signal %full
        : !mgpu.gmem<8x128xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
    [accepted] %read = mgpu.load %tile : !mgpu.smem<8x128xf4E2M1FN> -> tensor<8x128xf4E2M1FN>
    [accepted] mgpu.expect_eq %read, %ones : tensor<8x128xf4E2M1FN>
  }
  return
}

// -----

// [faulty] 6-bit elements are always padded, and the box has rows of 64.
//   WITH shape=8x64
// [accepted] It has rows of 128.
//   WITH shape=8x128
func.func @main() {
  %c384 = arith.constant 384 : index
  %c768 = arith.constant 768 : index
  %one = arith.constant 1.0 : f6E2M3FN
  %ones = arith.constant dense<1.0> : tensor<8x128xf6E2M3FN>
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x128xf6E2M3FN>
  linalg.fill ins(%one : f6E2M3FN) outs(%w : memref<8x128xf6E2M3FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<${shape}xf6E2M3FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [faulty] mgpu.mbarrier.arrive %full expect_tx %c384
    [accepted] mgpu.mbarrier.arrive %full expect_tx %c768
    [faulty] // expected-error @below {{layout-mismatch [TMA3]: a copy that pads needs rows of 128 elements}}
    mgpu.tma.load %w to %tile signal %full : memref<8x128xf6E2M3FN> to !mgpu.smem<${shape}xf6E2M3FN>
    mgpu.mbarrier.wait %full
    [accepted] %read = mgpu.load %tile : !mgpu.smem<8x128xf6E2M3FN> -> tensor<8x128xf6E2M3FN>
    [accepted] mgpu.expect_eq %read, %ones : tensor<8x128xf6E2M3FN>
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
