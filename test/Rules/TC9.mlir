// RUN: %check

// TC9: a warp's MMAs and copies are unordered, except for the pipelined pairs.

// [faulty] Two MMAs of different shapes share columns of an accumulator.
// [accepted] They have one shape.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %ones_3 = arith.constant dense<1.0> : tensor<64x32xf16>
  %values = arith.constant dense<128.0> : tensor<128x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [faulty] %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    [faulty] mgpu.store %ones_3 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] %left = mgpu.slice %acc[%c0, %c0] : !mgpu.tmem<128x64xf32> -> !mgpu.tmem<128x32xf32>
    [faulty] // expected-note @below {{MMA write of 'acc'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [faulty] // expected-error-re @below {{data-race [TC9]: {{.*}}races with the MMA write}}
    [faulty] mgpu.tcgen05.mma %a, %narrow into %left
    [faulty]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x32xf32>
    [accepted] mgpu.tcgen05.mma %a, %b into %acc
    [accepted]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [accepted] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [accepted] mgpu.expect_eq %read, %values : tensor<128x64xf32>
    [accepted] mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: the first of two shapes is waited for.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %ones_3 = arith.constant dense<1.0> : tensor<64x32xf16>
  %values = arith.constant dense<128.0> : tensor<128x32xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %narrow = mgpu.smem.alloc "narrow" swizzle 64 : !mgpu.smem<64x32xf16>
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_3 to %narrow : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    %left = mgpu.slice %acc[%c0, %c0] : !mgpu.tmem<128x64xf32> -> !mgpu.tmem<128x32xf32>
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tcgen05.mma %a, %narrow into %left
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x32xf16> into !mgpu.tmem<128x32xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %read = mgpu.tmem.load %left : !mgpu.tmem<128x32xf32> -> tensor<128x32xf32>
    mgpu.expect_eq %read, %values : tensor<128x32xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] Two accumulators of one shape overlap.
// [accepted] They lie side by side.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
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
    %wide = mgpu.tmem.view "wide" at %tmem : !mgpu.tmem<128x128xf32>
    %left = mgpu.slice %wide[%c0, %c0] : !mgpu.tmem<128x128xf32> -> !mgpu.tmem<128x64xf32>
    [faulty] %right = mgpu.slice %wide[%c0, %c32] : !mgpu.tmem<128x128xf32> -> !mgpu.tmem<128x64xf32>
    [accepted] %right = mgpu.slice %wide[%c0, %c64] : !mgpu.tmem<128x128xf32> -> !mgpu.tmem<128x64xf32>
    [faulty] // expected-note @below {{MMA write of 'wide'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %a, %b into %left accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [faulty] // expected-error-re @below {{data-race [TC9]: {{.*}}races with the MMA write}}
    mgpu.tcgen05.mma %a, %b into %right accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [inner-commit] Accepted: A commit lies within a chain that nobody waits for until its end.
// [copy-then-mma] Accepted: an MMA reads the A that a copy writes.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  [inner-commit] %values = arith.constant dense<128.0> : tensor<128x64xf32>
  [copy-then-mma] %values = arith.constant dense<64.0> : tensor<128x64xf32>
  %offset = arith.constant 128 : i32
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [inner-commit] %first = mgpu.mbarrier.alloc "first" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [copy-then-mma] %p_address = arith.addi %tmem, %offset : i32
    [copy-then-mma] %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [copy-then-mma] mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    [inner-commit] mgpu.tcgen05.mma %a, %b into %acc accumulate %false
    [inner-commit]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [copy-then-mma] mgpu.tcgen05.mma %p, %b into %acc accumulate %false
    [copy-then-mma]     : !mgpu.tmem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [inner-commit] mgpu.tcgen05.commit %first
    [inner-commit] mgpu.tcgen05.mma %a, %b into %acc
    [inner-commit]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    [inner-commit] mgpu.mbarrier.wait %first
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %values : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] A copy overwrites the accumulator of an MMA.
// [accepted] The MMA is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [accepted] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %bias = mgpu.smem.alloc "bias" tiling [8, 32] swizzle 128 : !mgpu.smem<128x64xf32>
    [faulty] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %twos to %bias : tensor<128x64xf32> to !mgpu.smem<128x64xf32>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] // expected-note @below {{MMA write of 'acc'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tcgen05.commit %done
    [accepted] mgpu.mbarrier.wait %done
    [accepted] mgpu.tcgen05.fence after
    [faulty] // expected-error-re @below {{data-race [TC9]: {{.*}}races with the MMA write}}
    mgpu.tcgen05.cp %bias to %acc : !mgpu.smem<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] Two copies write the same columns.
// [accepted] The first is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %offset = arith.constant 128 : i32
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    [faulty] // expected-note @below {{tcgen05.cp write of 'p'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    [accepted] mgpu.tcgen05.commit %done
    [accepted] mgpu.mbarrier.wait %done
    [accepted] mgpu.tcgen05.fence after
    [faulty] // expected-error-re @below {{data-race [TC9]: {{.*}}races with the tcgen05.cp write}}
    mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] An MMA's result is the next one's A.
// [accepted] The first is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %offset = arith.constant 64 : i32
  mgpu.launch {
    %k = mgpu.smem.alloc "k" tiling [8, 32] swizzle 128 : !mgpu.smem<64x64xf32>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %k : tensor<64x64xf32> to !mgpu.smem<64x64xf32>
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_3 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %half = mgpu.tmem.view "half" at %tmem : !mgpu.tmem<128x64xf32>
    %other_address = arith.addi %tmem, %offset : i32
    %other = mgpu.tmem.view "other" at %other_address : !mgpu.tmem<128x64xf32>
    %kt = mgpu.transpose %k [1, 0] : !mgpu.smem<64x64xf32> -> !mgpu.smem<64x64xf32>
    [faulty] // expected-note @below {{MMA write of 'half'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %a, %b into %half accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tcgen05.commit %done
    [accepted] mgpu.mbarrier.wait %done
    [accepted] mgpu.tcgen05.fence after
    [faulty] // expected-error-re @below {{data-race [TC9]: {{.*}}races with the MMA write}}
    mgpu.tcgen05.mma %half, %kt into %other accumulate %false
        : !mgpu.tmem<128x64xf32>, !mgpu.smem<64x64xf32> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// A chain on one accumulator does not order a copy after an MMA on another.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %offset = arith.constant 64 : i32
  %false = arith.constant false
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %bias = mgpu.smem.alloc "bias" tiling [8, 32] swizzle 128 : !mgpu.smem<128x64xf32>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %twos to %bias : tensor<128x64xf32> to !mgpu.smem<128x64xf32>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %other_address = arith.addi %tmem, %offset : i32
    %other = mgpu.tmem.view "other" at %other_address : !mgpu.tmem<128x64xf32>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    // expected-note @below {{MMA write of 'other'}}
    // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    mgpu.tcgen05.mma %a, %b into %other accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.mma %a, %b into %acc
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    // expected-error-re @below {{data-race [TC9]: {{.*}}races with the MMA write}}
    mgpu.tcgen05.cp %bias to %other : !mgpu.smem<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}
