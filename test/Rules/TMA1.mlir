// RUN: %check

// TMA1: the limits of a tensor map.

// [rank-6] The tensor has six dimensions.
//   WITH shape=1x1x1x1x1x128
// [rank-5] Accepted: it has five.
//   WITH shape=1x1x1x1x128
// [stride-520] Rows are 520 bytes apart.
//   WITH shape=2x130
// [stride-528] Accepted: they are 528 bytes apart.
//   WITH shape=2x132
// [base-8] The base is 8 bytes into a buffer.
//   WITH shape=256
// [base-16] Accepted: it is 16 bytes in.
//   WITH shape=256
func.func @main() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<${shape}xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<${shape}xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [base-8] %base = mgpu.slice %x[%c2] : memref<256xf32> -> !mgpu.gmem<128xf32>
    [base-16] %base = mgpu.slice %x[%c4] : memref<256xf32> -> !mgpu.gmem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [rank-6] // expected-error-re @below {{resource-limit [TMA1]: {{.*}}but this copy needs 6}}
    [stride-520] // expected-error-re @below {{misaligned [TMA1]: {{.*}}but dimension 0 of 'x' has 520}}
    [except base-8, base-16] mgpu.tma.load %x to %s signal %full : memref<${shape}xf32> to !mgpu.smem<128xf32>
    [base-8] // expected-error-re @below {{misaligned [TMA1]: {{.*}}but this view starts at byte 8 of 'x'}}
    [base-8, base-16] mgpu.tma.load %base to %s signal %full : !mgpu.gmem<128xf32> to !mgpu.smem<128xf32>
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

// [faulty] The innermost dimension has gaps.
// [accepted] Only the outer one has.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<8x64xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<8x64xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [faulty] %base = mgpu.slice %x steps [1, 2] : memref<8x64xf32> -> !mgpu.gmem<4x32xf32>
    [accepted] %base = mgpu.slice %x steps [2, 1] : memref<8x64xf32> -> !mgpu.gmem<4x32xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{layout-mismatch [TMA1]: {{.*}}but this view of 'x' has none}}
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

// [faulty] A prefetch needs a valid map too.
//   WITH shape=2x130
// [accepted] This one has it.
//   WITH shape=2x132
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<${shape}xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<${shape}xf32>)
  mgpu.launch {
    [faulty] // expected-error-re @below {{misaligned [TMA1]: {{.*}}but dimension 0 of 'x' has 520}}
    mgpu.tma.prefetch %x[%c0, %c0] box [2, 32] : memref<${shape}xf32>
  }
  return
}
