// Verifier errors of the ops of clusters and of Blackwell.
//
// RUN: mgpu-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{at most 3 cluster sizes}}
  mgpu.launch cluster [2, 0] {
  }
  return
}

// -----

func.func @f() {
  mgpu.launch {
    // expected-error @below {{can pad only 4-bit floats}}
    %0 = mgpu.smem.alloc "s" padded : !mgpu.smem<8xi8>
  }
  return
}

// -----

func.func @f() {
  mgpu.launch {
    // expected-error @below {{only managed barriers collective}}
    %0 = mgpu.mbarrier.alloc "b" collective [0]
  }
  return
}

// -----

func.func @f() {
  mgpu.launch {
    // expected-error @below {{the collective axes 0, 1 and 2}}
    %0 = mgpu.mbarrier.alloc "b" arrivals 1 collective [3]
  }
  return
}

// -----

func.func @f(%at: i32) {
  // expected-error @below {{lays out 64 or 128 rows, found 32}}
  %0 = mgpu.tmem.view "t" at %at : !mgpu.tmem<32x8xf32>
  return
}

// -----

func.func @f(%at: i32) {
  // expected-error @below {{splits 64 rows}}
  %0 = mgpu.tmem.view "t" at %at layout split : !mgpu.tmem<128x8xf32>
  return
}

// -----

func.func @f(%at: i32) {
  // expected-error @below {{a multiple of 32 rows of packed bytes}}
  %0 = mgpu.tmem.view "t" at %at layout scales : !mgpu.tmem<128x8xf16>
  return
}

// -----

func.func @f(%at: i32) {
  // expected-error @below {{can pad only 4-bit floats that are not unpacked}}
  %0 = mgpu.tmem.view "t" at %at padded : !mgpu.tmem<128x8xf16>
  return
}

// -----

func.func @f(%at: i32) {
  // expected-error @below {{cannot hold}}
  %0 = mgpu.tmem.view "t" at %at : !mgpu.tmem<128x8xf64>
  return
}

// -----

func.func @f(%s: !mgpu.smem<2xi32>, %n: index) {
  // expected-error @below {{stores the address to one 'i32'}}
  mgpu.tmem.alloc %s columns %n : !mgpu.smem<2xi32>
  return
}

// -----

func.func @f(%t: !mgpu.tmem<128x8xf32>) {
  // expected-error @below {{takes no steps in tensor memory}}
  %0 = mgpu.slice %t steps [1, 2] : !mgpu.tmem<128x8xf32> -> !mgpu.tmem<128x4xf32>
  return
}

// -----

func.func @f(%t: !mgpu.tmem<128x8xf32>) {
  // expected-error @below {{cannot change the memory space}}
  %0 = mgpu.slice %t : !mgpu.tmem<128x8xf32> -> !mgpu.gmem<128x4xf32>
  return
}

// -----

func.func @f(%t: !mgpu.tmem<128x8xf32>) {
  // expected-error @below {{reduces with 'min' or 'max'}}
  %0, %1 = mgpu.tmem.load_reduce add %t : !mgpu.tmem<128x8xf32> -> tensor<128x8xf32>, tensor<128xf32>
  return
}

// -----

func.func @f(%t: !mgpu.tmem<128x8xf32>) {
  // expected-error @below {{one element for each of its rows}}
  %0, %1 = mgpu.tmem.load_reduce max %t : !mgpu.tmem<128x8xf32> -> tensor<128x8xf32>, tensor<8xf32>
  return
}

// -----

func.func @f(%s: !mgpu.smem<128x4xf32>, %t: !mgpu.tmem<128x8xf32>) {
  // expected-error @below {{copies RxC or, for scales}}
  mgpu.tcgen05.cp %s to %t : !mgpu.smem<128x4xf32> to !mgpu.tmem<128x8xf32>
  return
}

// -----

func.func @f(%a: !mgpu.smem<128x16xf16>, %b: !mgpu.smem<16x32xf16>, %d: !mgpu.tmem<128x32xf32>) {
  // expected-error @below {{needs shapes MxK, Kx(N/2) and MxN}}
  mgpu.tcgen05.mma %a, %b into %d paired
      : !mgpu.smem<128x16xf16>, !mgpu.smem<16x32xf16> into !mgpu.tmem<128x32xf32>
  return
}

// -----

func.func @f(%a: !mgpu.smem<128x16xf16>, %b: !mgpu.smem<32x32xf16>, %d: !mgpu.tmem<128x32xf32>) {
  // expected-error @below {{needs metadata of 'ui4'}}
  mgpu.tcgen05.mma %a, %b into %d sparse(%d : !mgpu.tmem<128x32xf32>)
      : !mgpu.smem<128x16xf16>, !mgpu.smem<32x32xf16> into !mgpu.tmem<128x32xf32>
  return
}

// -----

func.func @f(%a: !mgpu.smem<128x32xf16>, %b: !mgpu.smem<32x32xf16>, %d: !mgpu.tmem<128x32xf32>) {
  // expected-error @below {{needs scales of shapes MxS and NxS}}
  mgpu.tcgen05.mma %a, %b into %d scales(%d, %d : !mgpu.tmem<128x32xf32>, !mgpu.tmem<128x32xf32>)
      : !mgpu.smem<128x32xf16>, !mgpu.smem<32x32xf16> into !mgpu.tmem<128x32xf32>
  return
}

// -----

func.func @f(%s: !mgpu.smem<4x8xf32>, %g: memref<8xf32>, %r: tensor<4xi32>, %i: index) {
  // expected-error @below {{copies between two matrices}}
  mgpu.tma.scatter %s to %g[%r, %i] : !mgpu.smem<4x8xf32> to memref<8xf32>
  return
}

// -----

func.func @f(%s: !mgpu.smem<2xi64>, %b: !mgpu.mbarrier) {
  // expected-error @below {{writes its response to a '!mgpu.smem<4xi32>'}}
  mgpu.clc.try_cancel %s signal %b : !mgpu.smem<2xi64>
  return
}

// -----

func.func @dense_interleaved(%a: !mgpu.smem<128x128xf16>, %d: !mgpu.tmem<128x128xf32>) {
  // expected-error @below {{takes 'interleaved' only with 'sparse'}}
  mgpu.tcgen05.mma %a, %a into %d interleaved
      : !mgpu.smem<128x128xf16>, !mgpu.smem<128x128xf16> into !mgpu.tmem<128x128xf32>
  return
}

// -----

func.func @split_scales_rows(%at: i32) {
  // expected-error @below {{lays out split scales as 256 rows of packed bytes}}
  %0 = mgpu.tmem.view "s" at %at layout split_scales : !mgpu.tmem<128x4xf8E8M0FNU>
  return
}

// -----

func.func @split_scales_source(%s: !mgpu.smem<1x1x64x16xf8E8M0FNU>, %t: !mgpu.tmem<128x4xf8E8M0FNU>) {
  // expected-error @below {{or 1x(C/4)x64x16 to 256xC}}
  mgpu.tcgen05.cp %s to %t : !mgpu.smem<1x1x64x16xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
  return
}

// -----

func.func @short_response(%r: !mgpu.smem<8xi8>, %b: !mgpu.mbarrier) {
  // expected-error @below {{or a '!mgpu.smem<16xi8>'}}
  mgpu.clc.try_cancel %r signal %b : !mgpu.smem<8xi8>
  return
}
