// RUN: %check

// TMA17: the limits of an im2col copy.

// [outside] The first window starts outside the bounding box.
// [last-column] Accepted: it starts in the last column, and the copy runs past the last image.
// [empty-box] The bounding box is empty.
// [wide-corner] A corner does not fit 8 bits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %cm1 = arith.constant -1 : index
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    [except last-column] %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    [last-column] %s = mgpu.smem.alloc "s" tiling [8, 64] swizzle 128 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    [outside] // expected-error-re @below {{out-of-bounds [TMA17]: {{.*}}starts at 7}}
    [outside] mgpu.tma.im2col %x[%c0, %c0, %c7, %c0] offsets(%c0, %c0) lower [-1, -1] upper [-1, -1]
    [last-column] mgpu.tma.im2col %x[%c1, %cm1, %c6, %c0] offsets(%c2, %c2) lower [-1, -1] upper [-1, -1]
    [empty-box] // expected-error-re @below {{resource-limit [TMA17]: {{.*}}leave no window in dimension 2}}
    [empty-box] mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, -8]
    [wide-corner] // expected-error-re @below {{resource-limit [TMA17]: {{.*}}are -128 to 127, found 128}}
    [wide-corner] mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 128]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] An offset does not fit 5 bits.
// [accepted] Corners and offsets are at their limits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<1x2x2x2x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<1x2x2x2x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    [faulty] // expected-error-re @below {{resource-limit [TMA17]: {{.*}}are 0 to 31, found 32}}
    [faulty] mgpu.tma.im2col %x[%c0, %c0, %c0, %c0, %c0] offsets(%c0, %c32, %c0) lower [0, 0, 0] upper [0, 0, 0]
    [accepted] mgpu.tma.im2col %x[%c0, %c0, %c0, %c0, %c0] offsets(%c0, %c31, %c0) lower [-16, 0, 0] upper [0, 0, 15]
        to %s signal %full : memref<1x2x2x2x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [overflow] Indices so large that their sums would overflow.
//   WITH shape=2x8x64
// [rank-6] The source has rank 6.
//   WITH shape=1x2x2x2x2x64
// [transposed] The channels are not the contiguous dimension.
//   WITH shape=2x64x64
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %c9223372036854775807 = arith.constant 9223372036854775807 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<${shape}xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<${shape}xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [transposed] %t = mgpu.transpose %x [0, 2, 1] : memref<2x64x64xf16> -> !mgpu.gmem<2x64x64xf16>
    mgpu.mbarrier.arrive %full expect_tx %c8192
    [overflow] // expected-error-re @below {{resource-limit [TMA17]: {{.*}}found 9223372036854775807}}
    [overflow] mgpu.tma.im2col %x[%c9223372036854775807, %c9223372036854775807, %c9223372036854775807] offsets(%c9223372036854775807) lower [0] upper [9223372036854775807]
    [overflow]     to %s signal %full : memref<2x8x64xf16> to !mgpu.smem<64x64xf16>
    [rank-6] // expected-error-re @below {{resource-limit [TMA17]: {{.*}}rank 3 to 5, found 6}}
    [rank-6] mgpu.tma.im2col %x[%c0, %c0, %c0, %c0, %c0, %c0] offsets(%c0, %c0, %c0, %c0) lower [0, 0, 0, 0] upper [0, 0, 0, 0]
    [rank-6]     to %s signal %full : memref<1x2x2x2x2x64xf16> to !mgpu.smem<64x64xf16>
    [transposed] // expected-error-re @below {{layout-mismatch [TMA17]: {{.*}}channels of 'x' to be contiguous}}
    [transposed] mgpu.tma.im2col %t[%c0, %c0, %c0] offsets(%c0) lower [0] upper [0]
    [transposed]     to %s signal %full : !mgpu.gmem<2x64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [many-pixels] The copy takes too many pixels.
//   WITH shape=1025x8 bytes=16400
// [many-channels] It takes too many channels.
//   WITH shape=8x264 bytes=4224
// [most-pixels] Accepted: it takes 1024 pixels.
//   WITH shape=1024x8 bytes=16384
// [split-pixel] The target's tiles split a pixel.
//   WITH shape=64x64 bytes=8192
// [swizzle] The limits of all tensor copies hold too.
//   WITH shape=64x64 bytes=8192
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4224 = arith.constant 4224 : index
  %c8192 = arith.constant 8192 : index
  %c16384 = arith.constant 16384 : index
  %c16400 = arith.constant 16400 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    [except split-pixel, swizzle] %s = mgpu.smem.alloc "s" : !mgpu.smem<${shape}xf16>
    [split-pixel] %s = mgpu.smem.alloc "s" tiling [8, 32] : !mgpu.smem<64x64xf16>
    [swizzle] %s = mgpu.smem.alloc "s" swizzle 64 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c${bytes}
    [many-pixels] // expected-error-re @below {{resource-limit [TMA17]: {{.*}}found 1025 of 8}}
    [many-channels] // expected-error-re @below {{resource-limit [TMA17]: {{.*}}found 8 of 264}}
    [split-pixel] // expected-error-re @below {{layout-mismatch [TMA17]: {{.*}}tiles that split them}}
    [swizzle] // expected-error-re @below {{resource-limit [TMA2]: {{.*}}must fit the swizzle}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 0]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<${shape}xf16>
    mgpu.mbarrier.wait %full
  }
  return
}
