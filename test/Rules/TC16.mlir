// RUN: %check

// TC16: the metadata of a sparse MMA.

// [repeated] A nibble names one position twice.
//   WITH value=5
// [ascending] Accepted: it names positions 0 and 1.
//   WITH value=4
// [zeros] Metadata is all zeros.
//   WITH value=0
// [descending] Accepted: positions may descend.
//   WITH value=6
// [one-row] Only one row has bad nibbles.
//   WITH value=4
// [no-wait] The metadata's store is not waited for (TC7).
//   WITH value=4
// [infinity] Accepted: an infinity in a row of B that A leaves out takes no part.
//   WITH value=4
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c127 = arith.constant 127 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x32xf16>
  %offset = arith.constant 64 : i32
  %values = arith.constant dense<${value}> : tensor<128x16xi4>
  [except infinity] %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  [except infinity] %false = arith.constant false
  [ascending] %values_2 = arith.constant dense<32.0> : tensor<128x64xf32>
  [one-row] %values_2 = arith.constant dense<7> : tensor<1x16xi4>
  %infinity = arith.constant 0x7C00 : f16
  %finite = arith.constant dense<1.0> : tensor<64x64xf16>
  [infinity] %ones_2 = tensor.insert %infinity into %finite[%c2, %c2] : tensor<64x64xf16>
  [infinity] %false = arith.constant false
  [infinity] %values_2 = arith.constant dense<32.0> : tensor<128x64xf32>
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 64 : !mgpu.smem<128x32xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x32xf16> to !mgpu.smem<128x32xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %meta_address = arith.addi %tmem, %offset : i32
    %meta = mgpu.tmem.view "meta" at %meta_address : !mgpu.tmem<128x16xui4>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [no-wait] // expected-note @below {{TMEM store of 'meta'}}
    [no-wait] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_store}}
    mgpu.tmem.store %values to %meta : tensor<128x16xi4> to !mgpu.tmem<128x16xui4>
    [except no-wait] mgpu.tmem.wait_store
    [one-row] mgpu.tmem.store %values_2 to %meta[%c127, %c0] : tensor<1x16xi4> to !mgpu.tmem<128x16xui4>
    [one-row] mgpu.tmem.wait_store
    [repeated] // expected-error-re @below {{layout-mismatch [TC16]: {{.*}}has 5 at [0, 0]}}
    [zeros] // expected-error-re @below {{layout-mismatch [TC16]: {{.*}}has 0 at [0, 0]}}
    [one-row] // expected-error-re @below {{layout-mismatch [TC16]: {{.*}}has 7 at [127, 0]}}
    [no-wait] // expected-error-re @below {{data-race [TC7]: {{.*}}races with the TMEM store}}
    mgpu.tcgen05.mma %x, %b into %acc accumulate %false
        sparse(%meta : !mgpu.tmem<128x16xui4>)
        : !mgpu.smem<128x32xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [ascending, infinity] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [ascending, infinity] mgpu.expect_eq %read, %values_2 : tensor<128x64xf32>
    [ascending, infinity] mgpu.tmem.wait_load
    [no-wait] mgpu.tmem.wait_store
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [nibble-8] A nibble of tf32 is 8.
//   WITH value=8 shape=128x16
// [nibble-14] Accepted: it is 14.
//   WITH value=14 shape=128x16
// [by-four] A tf32 operand has a nibble for each four elements.
//   WITH value=4 shape=128x8
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x16xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<64x32xf32>
  %offset = arith.constant 64 : i32
  %values = arith.constant dense<${value}> : tensor<${shape}xi4>
  %false = arith.constant false
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 64 : !mgpu.smem<128x16xf32>
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<64x32xf32>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x16xf32> to !mgpu.smem<128x16xf32>
    mgpu.store %ones_2 to %y : tensor<64x32xf32> to !mgpu.smem<64x32xf32>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %meta_address = arith.addi %tmem, %offset : i32
    %meta = mgpu.tmem.view "meta" at %meta_address : !mgpu.tmem<${shape}xui4>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %values to %meta : tensor<${shape}xi4> to !mgpu.tmem<${shape}xui4>
    mgpu.tmem.wait_store
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<64x32xf32> -> !mgpu.smem<32x64xf32>
    [nibble-8] // expected-error-re @below {{layout-mismatch [TC16]: {{.*}}has 8 at [0, 0]}}
    [by-four] // expected-error @below {{layout-mismatch [TC16]: a sparse f32 operand needs a nibble for each 2 of its 32 columns}}
    mgpu.tcgen05.mma %x, %yt into %acc accumulate %false
        sparse(%meta : !mgpu.tmem<${shape}xui4>)
        : !mgpu.smem<128x16xf32>, !mgpu.smem<32x64xf32> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: an MMA reads the metadata that a copy writes.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %values = arith.constant dense<4> : tensor<128x32xi4>
  %offset = arith.constant 64 : i32
  %false = arith.constant false
  %values_2 = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<128x64xf16>
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<128x64xf16>
    %staged = mgpu.smem.alloc "staged" : !mgpu.smem<128x32xui4>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones to %y : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %values to %staged : tensor<128x32xi4> to !mgpu.smem<128x32xui4>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %meta_address = arith.addi %tmem, %offset : i32
    %meta = mgpu.tmem.view "meta" at %meta_address : !mgpu.tmem<128x32xui4>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.cp %staged to %meta : !mgpu.smem<128x32xui4> to !mgpu.tmem<128x32xui4>
    mgpu.tcgen05.mma %x, %y into %acc accumulate %false
        sparse(%meta : !mgpu.tmem<128x32xui4>)
        : !mgpu.smem<128x64xf16>, !mgpu.smem<128x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %values_2 : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}
