// RUN: %check

// TMA4: a box starts at a multiple of 16 bytes in global memory, and of 128 in
// shared memory.

// [faulty] A box of f16 starts at column 1.
// [accepted] It starts at column 8.
func.func @main() {
  %c1 = arith.constant 1 : index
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
    [faulty] // expected-error @below {{misaligned [TMA4]: a box must start at a multiple of 16 bytes}}
    [faulty] mgpu.tma.load %g[%c3, %c1] to %s signal %full : memref<64x64xf16> to !mgpu.smem<8x8xf16>
    [accepted] mgpu.tma.load %g[%c3, %c8] to %s signal %full : memref<64x64xf16> to !mgpu.smem<8x8xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<8x8xf16> -> tensor<8x8xf16>
    mgpu.expect_eq %read, %ones : tensor<8x8xf16>
  }
  return
}

// -----

// [faulty] The target is at byte 64.
// [accepted] It is at byte 128.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] %s = mgpu.smem.alloc "s" at 64 : !mgpu.smem<128xf32>
    [accepted] %s = mgpu.smem.alloc "s" at 128 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{misaligned [TMA4]: {{.*}}but this view of 's' is at byte 64}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] The second slot of a ring is misaligned.
//   WITH s_shape=2x24 slot_shape=24
// [accepted] Slots are 128 bytes long.
//   WITH s_shape=2x32 slot_shape=32
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<${s_shape}xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<${s_shape}xf32>
    mgpu.store %ones to %s : tensor<${s_shape}xf32> to !mgpu.smem<${s_shape}xf32>
    mgpu.fence.proxy_async smem
    scf.for %i = %c0 to %c2 step %c1 {
      %slot = mgpu.slice %s[%i] : !mgpu.smem<${s_shape}xf32> -> !mgpu.smem<${slot_shape}xf32>
      [faulty] // expected-error-re @below {{misaligned [TMA4]: {{.*}}but this view of 's' is at byte 96}}
      mgpu.tma.store %slot to %y : !mgpu.smem<${slot_shape}xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}
