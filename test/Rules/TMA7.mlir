// RUN: %check

// TMA7: a store drops what lies past the tensor, but cannot start before it.

// [faulty] A store starts at row -1.
// [accepted] It overhangs the last row.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %cm1 = arith.constant -1 : index
  %zero = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<2x32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32xf32>
  %zeros = arith.constant dense<0.0> : tensor<3x32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x32xf32>
  linalg.fill ins(%zero : f32) outs(%y : memref<4x32xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<2x32xf32>
    mgpu.store %ones to %s : tensor<2x32xf32> to !mgpu.smem<2x32xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-error @below {{out-of-bounds [TMA7]: a TMA store cannot start at a negative index}}
    [faulty] mgpu.tma.store %s to %y[%cm1, %c0] : !mgpu.smem<2x32xf32> to memref<4x32xf32>
    [accepted] mgpu.tma.store %s to %y[%c3, %c0] : !mgpu.smem<2x32xf32> to memref<4x32xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %y[%c3] : memref<4x32xf32> -> tensor<32xf32>
    [accepted] mgpu.expect_eq %read, %ones_2 : tensor<32xf32>
    [accepted] %read_2 = mgpu.load %y[%c0] : memref<4x32xf32> -> tensor<3x32xf32>
    [accepted] mgpu.expect_eq %read_2, %zeros : tensor<3x32xf32>
  }
  return
}

// -----

// [faulty] A store's source overhangs its buffer.
// [accepted] It ends with the buffer.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c96 = arith.constant 96 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{the slice that overhangs}}
    [faulty] %box = mgpu.slice %s[%c96] : !mgpu.smem<128xf32> -> !mgpu.smem<64xf32>
    [accepted] %box = mgpu.slice %s[%c64] : !mgpu.smem<128xf32> -> !mgpu.smem<64xf32>
    [faulty] // expected-error-re @below {{out-of-bounds [TMA7]: {{.*}}reaches outside 's': it takes 64 indices from 96 in dimension 0}}
    mgpu.tma.store %box to %y : !mgpu.smem<64xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// A load's target overhangs its buffer.
func.func @main() {
  %c96 = arith.constant 96 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    // expected-note @below {{the slice that overhangs}}
    %box = mgpu.slice %s[%c96] : !mgpu.smem<128xf32> -> !mgpu.smem<64xf32>
    mgpu.mbarrier.arrive %full expect_tx %c256
    // expected-error-re @below {{out-of-bounds [TMA7]: {{.*}}reaches outside 's': it takes 64 indices from 96 in dimension 0}}
    mgpu.tma.load %x to %box signal %full : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Dropped columns do not spill into the next row, nor race with it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<2x64xf32>
  linalg.fill ins(%zero : f32) outs(%y : memref<2x64xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    mgpu.store %ones to %s : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.fence.proxy_async smem
    mgpu.tma.store %s to %y[%c0, %c32] : !mgpu.smem<64xf32> to memref<2x64xf32>
    %read = mgpu.load %y[%c1] : memref<2x64xf32> -> tensor<64xf32>
    mgpu.expect_eq %read, %zeros : tensor<64xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    %read_2 = mgpu.load %y[%c0, %c32] : memref<2x64xf32> -> tensor<32xf32>
    mgpu.expect_eq %read_2, %ones_2 : tensor<32xf32>
  }
  return
}
