// RUN: %check

// TC14: the shapes, types and layouts of an MMA.

// [m-32] M is 32.
//   WITH shape=32x64
// [m-64] Accepted: M is 64.
//   WITH shape=64x64
// [top-half] An MMA of 64 rows takes the top of an accumulator of 128.
//   WITH shape=64x64
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<${shape}xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<${shape}xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<${shape}xf16> to !mgpu.smem<${shape}xf16>
    [m-32] mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    [m-64, top-half] mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [m-32, top-half] %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [m-64] %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<64x64xf32>
    [m-32, top-half] %d = mgpu.slice %acc[%c0, %c0] : !mgpu.tmem<128x64xf32> -> !mgpu.tmem<${shape}xf32>
    [m-32] // expected-error @below {{resource-limit [TC14]: an MMA takes 64 or 128 rows in each block, found 32}}
    [top-half] // expected-error @below {{layout-mismatch [TC14]: this MMA needs all rows of an accumulator with the default layout}}
    mgpu.tcgen05.mma %x, %b into %d accumulate %false
        : !mgpu.smem<${shape}xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<${shape}xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] N is 12.
//   WITH d_shape=128x12 rows_shape=12x64 yt_shape=64x12
// [accepted] N is 8.
//   WITH d_shape=128x8 rows_shape=8x64 yt_shape=64x8
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<16x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<16x64xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %y : tensor<16x64xf16> to !mgpu.smem<16x64xf16>
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<${d_shape}xf32>
    %rows = mgpu.slice %y[%c0, %c0] : !mgpu.smem<16x64xf16> -> !mgpu.smem<${rows_shape}xf16>
    %yt = mgpu.transpose %rows [1, 0] : !mgpu.smem<${rows_shape}xf16> -> !mgpu.smem<${yt_shape}xf16>
    [faulty] // expected-error @below {{resource-limit [TC14]: this MMA needs N to be a multiple of 8 up to 256, found 12}}
    mgpu.tcgen05.mma %a, %yt into %d accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<${yt_shape}xf16> into !mgpu.tmem<${d_shape}xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] N is 264.
//   WITH y_shape=264x64 d_shape=128x264 yt_shape=64x264
// [accepted] N is 256.
//   WITH y_shape=256x64 d_shape=128x256 yt_shape=64x256
func.func @main() {
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<${y_shape}xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<${y_shape}xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %y : tensor<${y_shape}xf16> to !mgpu.smem<${y_shape}xf16>
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<${d_shape}xf32>
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<${y_shape}xf16> -> !mgpu.smem<${yt_shape}xf16>
    [faulty] // expected-error @below {{resource-limit [TC14]: this MMA needs N to be a multiple of 8 up to 256, found 264}}
    mgpu.tcgen05.mma %a, %yt into %d accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<${yt_shape}xf16> into !mgpu.tmem<${d_shape}xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c512
  }
  return
}

// -----

// [faulty] N is 24 for a pair.
//   WITH d_shape=128x24 rows_shape=12x64 yt_shape=64x12
// [accepted] N is 16.
//   WITH d_shape=128x16 rows_shape=8x64 yt_shape=64x8
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<16x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %false = arith.constant false
  mgpu.launch grid(%c2) cluster [2] {
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<16x64xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %y : tensor<16x64xf16> to !mgpu.smem<16x64xf16>
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<${d_shape}xf32>
    %rows = mgpu.slice %y[%c0, %c0] : !mgpu.smem<16x64xf16> -> !mgpu.smem<${rows_shape}xf16>
    %yt = mgpu.transpose %rows [1, 0] : !mgpu.smem<${rows_shape}xf16> -> !mgpu.smem<${yt_shape}xf16>
    scf.if %is_rank0 {
      [faulty] // expected-error @below {{resource-limit [TC14]: this MMA needs N to be a multiple of 16 up to 256, found 24}}
      mgpu.tcgen05.mma %a, %yt into %d accumulate %false paired
          : !mgpu.smem<128x64xf16>, !mgpu.smem<${yt_shape}xf16> into !mgpu.tmem<${d_shape}xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}

// -----

// [faulty] N is 40 for integers.
//   WITH y_shape=40x32 d_shape=128x40 yt_shape=32x40
// [accepted] N is 24.
//   WITH y_shape=24x32 d_shape=128x24 yt_shape=32x24
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1> : tensor<128x32xi8>
  %ones_2 = arith.constant dense<1> : tensor<${y_shape}xi8>
  %false = arith.constant false
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 32 : !mgpu.smem<128x32xi8>
    %y = mgpu.smem.alloc "y" swizzle 32 : !mgpu.smem<${y_shape}xi8>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x32xi8> to !mgpu.smem<128x32xi8>
    mgpu.store %ones_2 to %y : tensor<${y_shape}xi8> to !mgpu.smem<${y_shape}xi8>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<${d_shape}xi32>
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<${y_shape}xi8> -> !mgpu.smem<${yt_shape}xi8>
    [faulty] // expected-error @below {{resource-limit [TC14]: this MMA needs N to be a multiple of 16 up to 256, found 40}}
    mgpu.tcgen05.mma %x, %yt into %d accumulate %false
        : !mgpu.smem<128x32xi8>, !mgpu.smem<${yt_shape}xi8> into !mgpu.tmem<${d_shape}xi32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [k-8] K is 8 for f16.
//   WITH x_shape=128x8 y_shape=8x64
// [k-16] Accepted: K is 16.
//   WITH x_shape=128x16 y_shape=16x64
// [packed] An f16 accumulator is packed.
// [unpacked] Accepted: it is unpacked.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [k-8, k-16] %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [packed] %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<128x64xf16>
    [unpacked] %d = mgpu.tmem.view "d" at %tmem unpacked : !mgpu.tmem<128x64xf16>
    [k-8, k-16] %x = mgpu.slice %a[%c0, %c0] : !mgpu.smem<128x64xf16> -> !mgpu.smem<${x_shape}xf16>
    [k-8, k-16] %y = mgpu.slice %b[%c0, %c0] : !mgpu.smem<64x64xf16> -> !mgpu.smem<${y_shape}xf16>
    [k-8] // expected-error @below {{resource-limit [TC14]: this MMA needs K to be a multiple of 16, found 8}}
    [k-8, k-16] mgpu.tcgen05.mma %x, %y into %acc accumulate %false
    [k-8, k-16]     : !mgpu.smem<${x_shape}xf16>, !mgpu.smem<${y_shape}xf16> into !mgpu.tmem<128x64xf32>
    [packed] // expected-error @below {{layout-mismatch [TC14]: an accumulator takes a whole cell for each element}}
    [packed, unpacked] mgpu.tcgen05.mma %a, %b into %d accumulate %false
    [packed, unpacked]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf16>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] The accumulator of bf16 operands is f16.
// [accepted] It is f32.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xbf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xbf16>
  %false = arith.constant false
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<128x64xbf16>
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<64x64xbf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x64xbf16> to !mgpu.smem<128x64xbf16>
    mgpu.store %ones_2 to %y : tensor<64x64xbf16> to !mgpu.smem<64x64xbf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [faulty] %d = mgpu.tmem.view "d" at %tmem unpacked : !mgpu.tmem<128x64xf16>
    [accepted] %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] // expected-error-re @below {{resource-limit [TC14]: {{.*}}found bf16 and bf16 into f16}}
    [faulty] mgpu.tcgen05.mma %x, %y into %d accumulate %false
    [faulty]     : !mgpu.smem<128x64xbf16>, !mgpu.smem<64x64xbf16> into !mgpu.tmem<128x64xf16>
    [accepted] mgpu.tcgen05.mma %x, %y into %d accumulate %false
    [accepted]     : !mgpu.smem<128x64xbf16>, !mgpu.smem<64x64xbf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// A is f16 and B is bf16.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xbf16>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<64x64xbf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %y : tensor<64x64xbf16> to !mgpu.smem<64x64xbf16>
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    // expected-error-re @below {{resource-limit [TC14]: {{.*}}found f16 and bf16 into f32}}
    mgpu.tcgen05.mma %a, %y into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xbf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] A lies at lane 0 and the accumulator at lane 16.
// [accepted] Both lie at lane 16.
func.func @main() {
  %c256 = arith.constant 256 : index
  %offset64 = arith.constant 64 : i32
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %offset1048576 = arith.constant 1048576 : i32
  %false = arith.constant false
  %offset1048640 = arith.constant 1048640 : i32
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [faulty] %x_address = arith.addi %tmem, %offset64 : i32
    [accepted] %x_address = arith.addi %tmem, %offset1048640 : i32
    %x = mgpu.tmem.view "x" at %x_address : !mgpu.tmem<64x64xf16>
    %d_address = arith.addi %tmem, %offset1048576 : i32
    %d = mgpu.tmem.view "d" at %d_address : !mgpu.tmem<64x64xf32>
    mgpu.tmem.store %ones to %x : tensor<64x64xf16> to !mgpu.tmem<64x64xf16>
    mgpu.tmem.wait_store
    [faulty] // expected-error @below {{layout-mismatch [TC14]: 'x' must lie in the same lanes as the accumulator 'd'}}
    mgpu.tcgen05.mma %x, %b into %d accumulate %false
        : !mgpu.tmem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<64x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: accumulators at lanes 0 and 16 share columns and do not clash.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %offset = arith.constant 1048576 : i32
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  %values_2 = arith.constant dense<128.0> : tensor<64x64xf32>
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %low = mgpu.tmem.view "low" at %tmem : !mgpu.tmem<64x64xf32>
    %high_address = arith.addi %tmem, %offset : i32
    %high = mgpu.tmem.view "high" at %high_address : !mgpu.tmem<64x64xf32>
    mgpu.tcgen05.mma %x, %b into %low accumulate %false
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<64x64xf32>
    mgpu.tcgen05.mma %x, %b into %high accumulate %false
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<64x64xf32>
    mgpu.tcgen05.mma %x, %b into %high
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<64x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %low : !mgpu.tmem<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
    %read_2 = mgpu.tmem.load %high : !mgpu.tmem<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read_2, %values_2 : tensor<64x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] A pair with 64 rows in each block has the default layout.
// [accepted] It has the split layout.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x32xf16>
  %false = arith.constant false
  mgpu.launch grid(%c2) cluster [2] {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<64x64xf16>
    %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %x : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 paired : !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [faulty] %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<64x64xf32>
    [accepted] %d = mgpu.tmem.view "d" at %tmem layout split : !mgpu.tmem<64x64xf32>
    scf.if %is_rank0 {
      [faulty] // expected-error @below {{layout-mismatch [TC14]: a dense paired MMA of 64 rows in each block needs all of an accumulator}}
      mgpu.tcgen05.mma %x, %narrow into %d accumulate %false paired
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<64x64xf32>
      mgpu.tcgen05.commit %done multicast %c3 paired
    }
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence before
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256 paired
  }
  return
}
