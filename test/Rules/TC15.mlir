// RUN: %check --severity=discarded-values=warning

// TC15: the types, run lengths and layout of block scales.

// [fp8-by-16] Scales of fp8 cover 16 elements.
//   WITH x_element=f8E4M3FN shape=128x8 sa_element=f8E8M0FNU swizzle=128
// [fp8-by-32] Accepted: they cover 32.
//   WITH x_element=f8E4M3FN shape=128x4 sa_element=f8E8M0FNU swizzle=128
// [fp8-e4m3] Scales of fp8 are f8E4M3FN.
//   WITH x_element=f8E4M3FN shape=128x4 sa_element=f8E4M3FN swizzle=128
// [fp4-by-32] f8E4M3FN scales of fp4 cover 32 elements.
//   WITH x_element=f4E2M1FN shape=128x4 sa_element=f8E4M3FN swizzle=64
// [fp4-by-16] Accepted: they cover 16.
//   WITH x_element=f4E2M1FN shape=128x8 sa_element=f8E4M3FN swizzle=64
// [default-layout] The scales of A have the default layout.
//   WITH x_element=f8E4M3FN shape=128x4 sa_element=f8E8M0FNU swizzle=128
// [copy] A copy overwrites scales in use, which only the current PTX pipelines (TC11).
//   WITH x_element=f8E4M3FN shape=128x4 sa_element=f8E8M0FNU swizzle=128
// [store] A store overwrites scales in use (TC6).
//   WITH x_element=f8E4M3FN shape=128x4 sa_element=f8E8M0FNU swizzle=128
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x128x${x_element}>
  %offset128 = arith.constant 128 : i32
  %offset64 = arith.constant 64 : i32
  %ones_2 = arith.constant dense<1.0> : tensor<${shape}x${sa_element}>
  %offset80 = arith.constant 80 : i32
  %false = arith.constant false
  [copy] %twos = arith.constant dense<2.0> : tensor<1x1x32x16xf8E8M0FNU>
  [store] %twos = arith.constant dense<2.0> : tensor<128x4xf8E8M0FNU>
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle ${swizzle} : !mgpu.smem<128x128x${x_element}>
    %y = mgpu.smem.alloc "y" swizzle ${swizzle} : !mgpu.smem<128x128x${x_element}>
    [copy] %staged = mgpu.smem.alloc "staged" : !mgpu.smem<1x1x32x16xf8E8M0FNU>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x128x${x_element}> to !mgpu.smem<128x128x${x_element}>
    mgpu.store %ones to %y : tensor<128x128x${x_element}> to !mgpu.smem<128x128x${x_element}>
    [copy] mgpu.store %twos to %staged : tensor<1x1x32x16xf8E8M0FNU> to !mgpu.smem<1x1x32x16xf8E8M0FNU>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d_address = arith.addi %tmem, %offset128 : i32
    %d = mgpu.tmem.view "d" at %d_address : !mgpu.tmem<128x128xf32>
    %sa_address = arith.addi %tmem, %offset64 : i32
    [except default-layout] %sa = mgpu.tmem.view "sa" at %sa_address layout scales : !mgpu.tmem<${shape}x${sa_element}>
    [default-layout] %sa = mgpu.tmem.view "sa" at %sa_address : !mgpu.tmem<128x4xf8E8M0FNU>
    %sb_address = arith.addi %tmem, %offset80 : i32
    %sb = mgpu.tmem.view "sb" at %sb_address layout scales : !mgpu.tmem<${shape}x${sa_element}>
    mgpu.tmem.store %ones_2 to %sa : tensor<${shape}x${sa_element}> to !mgpu.tmem<${shape}x${sa_element}>
    mgpu.tmem.store %ones_2 to %sb : tensor<${shape}x${sa_element}> to !mgpu.tmem<${shape}x${sa_element}>
    mgpu.tmem.wait_store
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<128x128x${x_element}> -> !mgpu.smem<128x128x${x_element}>
    [fp8-by-16] // expected-error-re @below {{resource-limit [TC15]: {{.*}}found f8E8M0FNU for each 16}}
    [fp8-e4m3, fp4-by-32] // expected-error-re @below {{resource-limit [TC15]: {{.*}}found f8E4M3FN for each 32}}
    [default-layout] // expected-error @below {{layout-mismatch [TC15]: 'sa' must have the 'scales' layout}}
    [copy, store] // expected-note @below {{MMA read of 'sb'}}
    [copy, store] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %x, %yt into %d accumulate %false
        scales(%sa, %sb : !mgpu.tmem<${shape}x${sa_element}>, !mgpu.tmem<${shape}x${sa_element}>)
        : !mgpu.smem<128x128x${x_element}>, !mgpu.smem<128x128x${x_element}> into !mgpu.tmem<128x128xf32>
    [copy] // expected-warning-re @below {{data-race [TC11]: {{.*}}counts on a pipeline}}
    [copy] mgpu.tcgen05.cp %staged to %sb : !mgpu.smem<1x1x32x16xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
    [store] // expected-error-re @below {{data-race [TC6]: {{.*}}races with the MMA read}}
    [store] mgpu.tmem.store %twos to %sb : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
    [store] mgpu.tmem.wait_store
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [f16] The accumulator is f16.
//   WITH shape=128x4
// [rows-64] One block scales 64 rows.
//   WITH shape=64x4
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x128xf8E4M3FN>
  %offset64 = arith.constant 64 : i32
  %ones_2 = arith.constant dense<1.0> : tensor<${shape}xf8E8M0FNU>
  %offset80 = arith.constant 80 : i32
  %offset128 = arith.constant 128 : i32
  %false = arith.constant false
  %ones_3 = arith.constant dense<1.0> : tensor<128x4xf8E8M0FNU>
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.store %ones to %y : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [rows-64] %half_address = arith.addi %tmem, %offset128 : i32
    [rows-64] %half = mgpu.tmem.view "half" at %half_address : !mgpu.tmem<64x128xf32>
    %sa_address = arith.addi %tmem, %offset64 : i32
    %sa = mgpu.tmem.view "sa" at %sa_address layout scales : !mgpu.tmem<${shape}xf8E8M0FNU>
    %sb_address = arith.addi %tmem, %offset80 : i32
    %sb = mgpu.tmem.view "sb" at %sb_address layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
    [f16] %half_address = arith.addi %tmem, %offset128 : i32
    [f16] %half = mgpu.tmem.view "half" at %half_address unpacked : !mgpu.tmem<128x128xf16>
    mgpu.tmem.store %ones_2 to %sa : tensor<${shape}xf8E8M0FNU> to !mgpu.tmem<${shape}xf8E8M0FNU>
    [f16] mgpu.tmem.store %ones_2 to %sb : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
    [rows-64] mgpu.tmem.store %ones_3 to %sb : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
    mgpu.tmem.wait_store
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<128x128xf8E4M3FN> -> !mgpu.smem<128x128xf8E4M3FN>
    [rows-64] %top = mgpu.slice %x[%c0, %c0] : !mgpu.smem<128x128xf8E4M3FN> -> !mgpu.smem<64x128xf8E4M3FN>
    [f16] // expected-error-re @below {{resource-limit [TC15]: {{.*}}found f8E4M3FN and f8E4M3FN into f16}}
    [f16] mgpu.tcgen05.mma %x, %yt into %half accumulate %false
    [f16]     scales(%sa, %sb : !mgpu.tmem<128x4xf8E8M0FNU>, !mgpu.tmem<128x4xf8E8M0FNU>)
    [f16]     : !mgpu.smem<128x128xf8E4M3FN>, !mgpu.smem<128x128xf8E4M3FN> into !mgpu.tmem<128x128xf16>
    [rows-64] // expected-error @below {{resource-limit [TC15]: this scaled MMA needs 128 rows in each block, found 64}}
    [rows-64] mgpu.tcgen05.mma %top, %yt into %half accumulate %false
    [rows-64]     scales(%sa, %sb : !mgpu.tmem<64x4xf8E8M0FNU>, !mgpu.tmem<128x4xf8E8M0FNU>)
    [rows-64]     : !mgpu.smem<64x128xf8E4M3FN>, !mgpu.smem<128x128xf8E4M3FN> into !mgpu.tmem<64x128xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] One warp stores the scales, so three quarters lack them (HB6).
// [accepted] Every warp stores them.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x128xf8E4M3FN>
  %offset128 = arith.constant 128 : i32
  %offset64 = arith.constant 64 : i32
  %ones_2 = arith.constant dense<1.0> : tensor<128x4xf8E8M0FNU>
  %false = arith.constant false
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.store %ones to %y : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d_address = arith.addi %tmem, %offset128 : i32
    %d = mgpu.tmem.view "d" at %d_address : !mgpu.tmem<128x128xf32>
    %sa_address = arith.addi %tmem, %offset64 : i32
    %sa = mgpu.tmem.view "sa" at %sa_address layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<128x128xf8E4M3FN> -> !mgpu.smem<128x128xf8E4M3FN>
    mgpu.warps {
      [faulty] %warp = mgpu.warp_id
      [faulty] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [faulty] scf.if %is_warp0 {
        [faulty] mgpu.tmem.store %ones_2 to %sa : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
        [faulty] mgpu.tmem.wait_store
        [faulty] mgpu.tcgen05.fence before
      [faulty] }
      [accepted] mgpu.tmem.store %ones_2 to %sa : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
      [accepted] mgpu.tmem.wait_store
      [accepted] mgpu.tcgen05.fence before
    }
    mgpu.tcgen05.fence after
    [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    mgpu.tcgen05.mma %x, %yt into %d accumulate %false
        scales(%sa, %sa : !mgpu.tmem<128x4xf8E8M0FNU>, !mgpu.tmem<128x4xf8E8M0FNU>)
        : !mgpu.smem<128x128xf8E4M3FN>, !mgpu.smem<128x128xf8E4M3FN> into !mgpu.tmem<128x128xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: an MMA reads the scales that a copy writes.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x128xf8E4M3FN>
  %offset128 = arith.constant 128 : i32
  %twos = arith.constant dense<2.0> : tensor<1x1x32x16xf8E8M0FNU>
  %offset64 = arith.constant 64 : i32
  %false = arith.constant false
  %values = arith.constant dense<512.0> : tensor<128x128xf32>
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %staged = mgpu.smem.alloc "staged" : !mgpu.smem<1x1x32x16xf8E8M0FNU>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.store %ones to %y : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.store %twos to %staged : tensor<1x1x32x16xf8E8M0FNU> to !mgpu.smem<1x1x32x16xf8E8M0FNU>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d_address = arith.addi %tmem, %offset128 : i32
    %d = mgpu.tmem.view "d" at %d_address : !mgpu.tmem<128x128xf32>
    %sa_address = arith.addi %tmem, %offset64 : i32
    %sa = mgpu.tmem.view "sa" at %sa_address layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<128x128xf8E4M3FN> -> !mgpu.smem<128x128xf8E4M3FN>
    mgpu.tcgen05.cp %staged to %sa : !mgpu.smem<1x1x32x16xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
    mgpu.tcgen05.mma %x, %yt into %d accumulate %false
        scales(%sa, %sa : !mgpu.tmem<128x4xf8E8M0FNU>, !mgpu.tmem<128x4xf8E8M0FNU>)
        : !mgpu.smem<128x128xf8E4M3FN>, !mgpu.smem<128x128xf8E4M3FN> into !mgpu.tmem<128x128xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %d : !mgpu.tmem<128x128xf32> -> tensor<128x128xf32>
    mgpu.expect_eq %read, %values : tensor<128x128xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] Split scales are copied from blocks of 32x16.
//   WITH shape=2x1x32x16
// [accepted] The blocks are 64x16.
//   WITH shape=1x1x64x16
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<${shape}xf8E8M0FNU>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %staged = mgpu.smem.alloc "staged" : !mgpu.smem<${shape}xf8E8M0FNU>
    mgpu.store %ones to %staged : tensor<${shape}xf8E8M0FNU> to !mgpu.smem<${shape}xf8E8M0FNU>
    mgpu.fence.proxy_async smem
    %sb = mgpu.tmem.view "sb" at %tmem layout split_scales : !mgpu.tmem<256x4xf8E8M0FNU>
    [faulty] // expected-error @below {{layout-mismatch [TC15]: a target with the 'split_scales' layout}}
    mgpu.tcgen05.cp %staged to %sb : !mgpu.smem<${shape}xf8E8M0FNU> to !mgpu.tmem<256x4xf8E8M0FNU>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// An MMA of one block takes split scales.
func.func @main() {
  %c256 = arith.constant 256 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %d = mgpu.tmem.view "d" at %tmem : !mgpu.tmem<128x128xf32>
    %sa = mgpu.tmem.view "sa" at %tmem layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
    %sb = mgpu.tmem.view "sb" at %tmem layout split_scales : !mgpu.tmem<256x4xf8E8M0FNU>
    %part = mgpu.slice %sb : !mgpu.tmem<256x4xf8E8M0FNU> -> !mgpu.tmem<128x4xf8E8M0FNU>
    // expected-error @below {{layout-mismatch [TC15]: 'sb' has the 'split_scales' layout, which is only for}}
    mgpu.tcgen05.mma %x, %x into %d
        scales(%sa, %part : !mgpu.tmem<128x4xf8E8M0FNU>, !mgpu.tmem<128x4xf8E8M0FNU>)
        : !mgpu.smem<128x128xf8E4M3FN>, !mgpu.smem<128x128xf8E4M3FN> into !mgpu.tmem<128x128xf32>
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// A pair takes split scales from row 64.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  mgpu.launch grid(%c2) cluster [2] {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<64x128xf8E4M3FN>
    %y = mgpu.smem.alloc "y" swizzle 32 : !mgpu.smem<128x32xf8E4M3FN>
    %tmem = arith.constant 0 : i32
    %d = mgpu.tmem.view "d" at %tmem layout split : !mgpu.tmem<64x64xf32>
    %sa = mgpu.tmem.view "sa" at %tmem layout scales : !mgpu.tmem<64x4xf8E8M0FNU>
    %sb = mgpu.tmem.view "sb" at %tmem layout split_scales : !mgpu.tmem<256x4xf8E8M0FNU>
    %part = mgpu.slice %sb[%c64] : !mgpu.tmem<256x4xf8E8M0FNU> -> !mgpu.tmem<64x4xf8E8M0FNU>
    // expected-error-re @below {{layout-mismatch [TC15]: {{.*}}this slice of 'sb' starts at row 64}}
    mgpu.tcgen05.mma %x, %y into %d paired
        scales(%sa, %part : !mgpu.tmem<64x4xf8E8M0FNU>, !mgpu.tmem<64x4xf8E8M0FNU>)
        : !mgpu.smem<64x128xf8E4M3FN>, !mgpu.smem<128x32xf8E4M3FN> into !mgpu.tmem<64x64xf32>
  }
  return
}

// -----

// One warp stores other scales in its quarter.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x128xf8E4M3FN>
  %offset128 = arith.constant 128 : i32
  %offset64 = arith.constant 64 : i32
  %ones_2 = arith.constant dense<1.0> : tensor<128x4xf8E8M0FNU>
  %offset80 = arith.constant 80 : i32
  %false = arith.constant false
  mgpu.launch {
    %x = mgpu.smem.alloc "x" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %y = mgpu.smem.alloc "y" swizzle 128 : !mgpu.smem<128x128xf8E4M3FN>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %x : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.store %ones to %y : tensor<128x128xf8E4M3FN> to !mgpu.smem<128x128xf8E4M3FN>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %d_address = arith.addi %tmem, %offset128 : i32
    %d = mgpu.tmem.view "d" at %d_address : !mgpu.tmem<128x128xf32>
    %sa_address = arith.addi %tmem, %offset64 : i32
    %sa = mgpu.tmem.view "sa" at %sa_address layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
    %sb_address = arith.addi %tmem, %offset80 : i32
    %sb = mgpu.tmem.view "sb" at %sb_address layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
    mgpu.warps {
      %w = mgpu.warp_id
      %c1 = arith.constant 1 : index
      %is = arith.cmpi eq, %w, %c1 : index
      %other = arith.constant dense<2.0> : tensor<128x4xf8E8M0FNU>
      %v = arith.select %is, %other, %ones_2 : tensor<128x4xf8E8M0FNU>
      mgpu.tmem.store %v to %sa : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    mgpu.tcgen05.fence after
    mgpu.tmem.store %ones_2 to %sb : tensor<128x4xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
    mgpu.tmem.wait_store
    %yt = mgpu.transpose %y [1, 0] : !mgpu.smem<128x128xf8E4M3FN> -> !mgpu.smem<128x128xf8E4M3FN>
    // expected-error @below {{layout-mismatch [TC15]: the scales 'sa' must be repeated}}
    mgpu.tcgen05.mma %x, %yt into %d accumulate %false
        scales(%sa, %sb : !mgpu.tmem<128x4xf8E8M0FNU>, !mgpu.tmem<128x4xf8E8M0FNU>)
        : !mgpu.smem<128x128xf8E4M3FN>, !mgpu.smem<128x128xf8E4M3FN> into !mgpu.tmem<128x128xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}
