// RUN: %check

// TMA6: a load fills what lies outside the tensor, and those bytes count as
// delivered.

// The byte count leaves out the filled half.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c256
    // expected-error @below {{barrier-misuse [MB4]: copies deliver 512 bytes to phase 0 of 'full', which expects 256}}
    // expected-note @below {{fix: announce all 512 bytes with expect_tx}}
    mgpu.tma.load %x[%c64] to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [zero-fill] Accepted: it includes it, and that half is zero.
// [nan-fill] A load may start before the tensor, and fill with NaN.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %cm64 = arith.constant -64 : index
  %nans = arith.constant dense<0x7FC00000> : tensor<64xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [zero-fill] mgpu.tma.load %x[%c64] to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [nan-fill] mgpu.tma.load %x[%cm64] to %s signal %full nan_fill : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s[%c0] : !mgpu.smem<128xf32> -> tensor<64xf32>
    [zero-fill] mgpu.expect_eq %read, %ones : tensor<64xf32>
    [nan-fill] mgpu.expect_eq %read, %nans : tensor<64xf32>
    %read_2 = mgpu.load %s[%c64] : !mgpu.smem<128xf32> -> tensor<64xf32>
    [zero-fill] mgpu.expect_eq %read_2, %zeros : tensor<64xf32>
    [nan-fill] mgpu.expect_eq %read_2, %ones : tensor<64xf32>
  }
  return
}

// -----

// A load may lie wholly outside.
func.func @main() {
  %c512 = arith.constant 512 : index
  %c4096 = arith.constant 4096 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x[%c4096] to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %zeros : tensor<128xf32>
  }
  return
}

// -----

// [accepted] The edge is that of the view, not of the buffer.
// [faulty] Filled elements are written, so they race like any other.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c127 = arith.constant 127 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [accepted] %half = mgpu.slice %x : memref<128xf32> -> !mgpu.gmem<64xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [accepted] mgpu.tma.load %half to %s signal %full : !mgpu.gmem<64xf32> to !mgpu.smem<128xf32>
    [faulty] // expected-note @below {{TMA write of 's'}}
    [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    [faulty] mgpu.tma.load %x[%c64] to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    [faulty] %read = mgpu.load %s[%c127] : !mgpu.smem<128xf32> -> f32
    mgpu.mbarrier.wait %full
    [accepted] %read = mgpu.load %s[%c64] : !mgpu.smem<128xf32> -> tensor<64xf32>
    [accepted] mgpu.expect_eq %read, %zeros : tensor<64xf32>
  }
  return
}
