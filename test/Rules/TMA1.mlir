// RUN: %check

// TMA1: the limits of a tensor map.

// The tensor has six dimensions.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<1x1x1x1x1x128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<1x1x1x1x1x128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{resource-limit [TMA1]: {{.*}}but this copy needs 6}}
    mgpu.tma.load %x to %s signal %full : memref<1x1x1x1x1x128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it has five.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<1x1x1x1x128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<1x1x1x1x128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<1x1x1x1x128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The tensor is empty.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<0x128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{resource-limit [TMA1]: {{.*}}but dimension 0 of 'y' has 0}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<0x128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Rows are 520 bytes apart.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x130xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<2x130xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{misaligned [TMA1]: {{.*}}but dimension 0 of 'x' has 520}}
    mgpu.tma.load %x to %s signal %full : memref<2x130xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: they are 528 bytes apart.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x132xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<2x132xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<2x132xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The base is 8 bytes into a buffer.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<256xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<256xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %base = mgpu.slice %x[%c2] : memref<256xf32> -> !mgpu.gmem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{misaligned [TMA1]: {{.*}}but this view starts at byte 8 of 'x'}}
    mgpu.tma.load %base to %s signal %full : !mgpu.gmem<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it is 16 bytes in.
func.func @main() {
  %c4 = arith.constant 4 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<256xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<256xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %base = mgpu.slice %x[%c4] : memref<256xf32> -> !mgpu.gmem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %base to %s signal %full : !mgpu.gmem<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The innermost dimension has gaps.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<8x64xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<8x64xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %base = mgpu.slice %x steps [1, 2] : memref<8x64xf32> -> !mgpu.gmem<4x32xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{layout-mismatch [TMA1]: {{.*}}but this view of 'x' has none}}
    mgpu.tma.load %base to %s signal %full : !mgpu.gmem<4x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: only the outer one has.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<8x64xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<8x64xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %base = mgpu.slice %x steps [2, 1] : memref<8x64xf32> -> !mgpu.gmem<4x32xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %base to %s signal %full : !mgpu.gmem<4x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// TMA cannot transpose.
func.func @main() {
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<16x16xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<16x16xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<16x16xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %flipped = mgpu.transpose %x [1, 0] : memref<16x16xf32> -> !mgpu.gmem<16x16xf32>
    mgpu.mbarrier.arrive %full expect_tx %c1024
    // expected-error @below {{layout-mismatch [TMA1]: TMA cannot transpose: dimension 0 is contiguous in 'x' but not in 's'}}
    mgpu.tma.load %flipped to %s signal %full : !mgpu.gmem<16x16xf32> to !mgpu.smem<16x16xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// A prefetch needs a valid map too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x130xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<2x130xf32>)
  mgpu.launch {
    // expected-error-re @below {{misaligned [TMA1]: {{.*}}but dimension 0 of 'x' has 520}}
    mgpu.tma.prefetch %x[%c0, %c0] box [2, 32] : memref<2x130xf32>
  }
  return
}

// -----

// Accepted: this one has it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x132xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<2x132xf32>)
  mgpu.launch {
    mgpu.tma.prefetch %x[%c0, %c0] box [2, 32] : memref<2x132xf32>
  }
  return
}
