// RUN: %check

// TMA17: the limits of an im2col copy.

// The first window starts outside the bounding box.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c7 = arith.constant 7 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{out-of-bounds [TMA17]: {{.*}}starts at 7}}
    mgpu.tma.im2col %x[%c0, %c0, %c7, %c0] offsets(%c0, %c0) lower [-1, -1] upper [-1, -1]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it starts in the last column, and the copy runs past the last image.
func.func @main() {
  %cm1 = arith.constant -1 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" tiling [8, 64] swizzle 128 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    mgpu.tma.im2col %x[%c1, %cm1, %c6, %c0] offsets(%c2, %c2) lower [-1, -1] upper [-1, -1]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The bounding box is empty.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{resource-limit [TMA17]: {{.*}}leave no window in dimension 2}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, -8]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// A corner does not fit 8 bits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{resource-limit [TMA17]: {{.*}}are -128 to 127, found 128}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 128]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// An offset does not fit 5 bits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<1x2x2x2x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<1x2x2x2x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{resource-limit [TMA17]: {{.*}}are 0 to 31, found 32}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0, %c0] offsets(%c0, %c32, %c0) lower [0, 0, 0] upper [0, 0, 0]
        to %s signal %full : memref<1x2x2x2x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: corners and offsets are at their limits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c31 = arith.constant 31 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<1x2x2x2x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<1x2x2x2x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0, %c0] offsets(%c0, %c31, %c0) lower [-16, 0, 0] upper [0, 0, 15]
        to %s signal %full : memref<1x2x2x2x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Indices so large that their sums would overflow.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %c9223372036854775807 = arith.constant 9223372036854775807 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{resource-limit [TMA17]: {{.*}}found 9223372036854775807}}
    mgpu.tma.im2col %x[%c9223372036854775807, %c9223372036854775807, %c9223372036854775807] offsets(%c9223372036854775807) lower [0] upper [9223372036854775807]
        to %s signal %full : memref<2x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The source has rank 6.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<1x2x2x2x2x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<1x2x2x2x2x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{resource-limit [TMA17]: {{.*}}rank 3 to 5, found 6}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0, %c0, %c0] offsets(%c0, %c0, %c0, %c0) lower [0, 0, 0, 0] upper [0, 0, 0, 0]
        to %s signal %full : memref<1x2x2x2x2x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The copy takes too many pixels.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c16400 = arith.constant 16400 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<1025x8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c16400
    // expected-error-re @below {{resource-limit [TMA17]: {{.*}}found 1025 of 8}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 0]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<1025x8xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// It takes too many channels.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4224 = arith.constant 4224 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8x264xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c4224
    // expected-error-re @below {{resource-limit [TMA17]: {{.*}}found 8 of 264}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 0]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<8x264xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it takes 1024 pixels.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c16384 = arith.constant 16384 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<1024x8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c16384
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 0]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<1024x8xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The target's tiles split a pixel.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" tiling [8, 32] : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{layout-mismatch [TMA17]: {{.*}}tiles that split them}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 0]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The channels are not the contiguous dimension.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x64x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.transpose %x [0, 2, 1] : memref<2x64x64xf16> -> !mgpu.gmem<2x64x64xf16>
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{layout-mismatch [TMA17]: {{.*}}channels of 'x' to be contiguous}}
    mgpu.tma.im2col %t[%c0, %c0, %c0] offsets(%c0) lower [0] upper [0]
        to %s signal %full : !mgpu.gmem<2x64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The limits of all tensor copies hold too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8x8x64xf16>
  linalg.fill ins(%one : f16) outs(%x : memref<2x8x8x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" swizzle 64 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    // expected-error-re @below {{resource-limit [TMA2]: {{.*}}must fit the swizzle}}
    mgpu.tma.im2col %x[%c0, %c0, %c0, %c0] offsets(%c0, %c0) lower [0, 0] upper [0, 0]
        to %s signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}
