// RUN: %check

// TMA5: a plain bulk copy takes one run of bytes, aligned to 16 and in bounds.

// The size is 24 bytes.
func.func @main() {
  %c24 = arith.constant 24 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<6xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<6xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c24
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 24 bytes at byte 0 in 's'}}
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<6xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<6xf32> -> tensor<6xf32>
    mgpu.expect_eq %read, %ones : tensor<6xf32>
  }
  return
}

// -----

// Accepted: it is 32.
func.func @main() {
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c32
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<8xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<8xf32> -> tensor<8xf32>
    mgpu.expect_eq %read, %ones : tensor<8xf32>
  }
  return
}

// -----

// The global address is a multiple of 8 only.
func.func @main() {
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 32 bytes at byte 8 in 'y'}}
    mgpu.bulk.store %s to %y[%c2] : !mgpu.smem<8xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Accepted: it is a multiple of 16.
func.func @main() {
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    mgpu.bulk.store %s to %y[%c4] : !mgpu.smem<8xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// The shared address is a multiple of 8 only.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 8 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 512 bytes at byte 8 in 's'}}
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: 16 is enough, unlike for a tensor copy.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 16 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Nothing is clipped.
func.func @main() {
  %c68 = arith.constant 68 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c256
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x': it takes 64 indices from 68 in dimension 0}}
    mgpu.bulk.load %x[%c68] to %s signal %full : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: the copy ends with the buffer.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c256
    mgpu.bulk.load %x[%c64] to %s signal %full : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The global side has gaps.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8x32xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{layout-mismatch [TMA5]: {{.*}}but this part of 'g' is not one}}
    mgpu.bulk.load %g to %s signal %full : memref<64x64xf16> to !mgpu.smem<8x32xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it takes whole rows.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.bulk.load %g to %s signal %full : memref<64x64xf16> to !mgpu.smem<4x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}
