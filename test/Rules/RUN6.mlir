// RUN: %check --numerics=exact

// RUN6: with --numerics=exact, the bits of each MMA are known.

// No recording covers a sparse tcgen05.mma.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x32xf16>
  %offset = arith.constant 64 : i32
  %values = arith.constant dense<4> : tensor<128x16xi4>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values_2 = arith.constant dense<32.0> : tensor<128x64xf32>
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
    mgpu.tmem.store %values to %meta : tensor<128x16xi4> to !mgpu.tmem<128x16xui4>
    mgpu.tmem.wait_store
    // expected-warning @below {{unsupported [RUN6]: the bits of a sparse MMA are not exact}}
    mgpu.tcgen05.mma %x, %b into %acc accumulate %false
        sparse(%meta : !mgpu.tmem<128x16xui4>)
        : !mgpu.smem<128x32xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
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

// -----

// Accepted: beside 2^24, each product of 0.75 is cut to 0.5.
func.func @main() {
  %a = arith.constant dense<0.75> : tensor<16x16xf16>
  %b = arith.constant dense<1.0> : tensor<16x8xf16>
  %acc = arith.constant dense<16777216.0> : tensor<16x8xf32>
  %expected = arith.constant dense<16777224.0> : tensor<16x8xf32>
  mgpu.launch {
    %sum = mgpu.mma %a, %b, %acc : tensor<16x16xf16>, tensor<16x8xf16>, tensor<16x8xf32>
    mgpu.expect_eq %sum, %expected : tensor<16x8xf32>
  }
  return
}

// -----

// No recording has floats of 6 bits.
!a = !mgpu.smem<128x128xf6E2M3FN>
func.func @main() {
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<128x128xf6E2M3FN>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !a
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x128xf6E2M3FN> to !a
    %b = mgpu.transpose %a [1, 0] : !a -> !a
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x128xf32>
    // expected-warning @below {{unsupported [RUN6]: the bits of an MMA on floats of 4 or 6 bits}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false : !a, !a into !mgpu.tmem<128x128xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c128
  }
  return
}
