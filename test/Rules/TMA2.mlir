// RUN: %check

// TMA2: the limits of a box.

// [rows-264] The box has 264 rows.
//   WITH x_shape=512x4 s_shape=264x4 bytes=4224
// [rows-256] Accepted: it has 256.
//   WITH x_shape=512x4 s_shape=256x4 bytes=4096
// [bytes-24] A row of the box has 24 bytes.
//   WITH x_shape=128 s_shape=6 bytes=24
// [bytes-16] Accepted: it has 16.
//   WITH x_shape=128 s_shape=4 bytes=16
func.func @main() {
  %c16 = arith.constant 16 : index
  %c24 = arith.constant 24 : index
  %c4096 = arith.constant 4096 : index
  %c4224 = arith.constant 4224 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<${x_shape}xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<${x_shape}xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<${s_shape}xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c${bytes}
    [rows-264] // expected-error-re @below {{resource-limit [TMA2]: {{.*}}found 264 in dimension 0}}
    [bytes-24] // expected-error-re @below {{resource-limit [TMA2]: {{.*}}found 24}}
    mgpu.tma.load %x to %s signal %full : memref<${x_shape}xf32> to !mgpu.smem<${s_shape}xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] A row is wider than the swizzle.
// [accepted] Tiling cuts it to the swizzle's width.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    [faulty] %a = mgpu.smem.alloc "a" swizzle 64 : !mgpu.smem<64x64xf16>
    [accepted] %a = mgpu.smem.alloc "a" tiling [8, 32] swizzle 64 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c8192
    [faulty] // expected-error-re @below {{resource-limit [TMA2]: {{.*}}found 128}}
    mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %a : !mgpu.smem<64x64xf16> -> tensor<64x64xf16>
    mgpu.expect_eq %read, %ones : tensor<64x64xf16>
  }
  return
}

// -----

// [faulty] The box has gaps in shared memory.
//   WITH shape=64x32
// [accepted] It takes whole rows.
//   WITH shape=32x64
func.func @main() {
  %c4096 = arith.constant 4096 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %box = mgpu.slice %a : !mgpu.smem<64x64xf16> -> !mgpu.smem<${shape}xf16>
    mgpu.mbarrier.arrive %full expect_tx %c4096
    [faulty] // expected-error-re @below {{layout-mismatch [TMA2]: {{.*}}but this view of 'a' has gaps}}
    mgpu.tma.load %g to %box signal %full : memref<64x64xf16> to !mgpu.smem<${shape}xf16>
    mgpu.mbarrier.wait %full
  }
  return
}
