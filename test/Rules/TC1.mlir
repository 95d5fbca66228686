// RUN: %check --severity=discarded-values=warning

// TC1: tensor memory is 128 lanes by 512 columns, and an access stays inside
// live allocations.

// [faulty] A store reaches one column past the allocation.
// [accepted] It ends with the allocation.
func.func @main() {
  %c64 = arith.constant 64 : index
  [faulty] %offset = arith.constant 33 : i32
  [accepted] %offset = arith.constant 32 : i32
  %ones = arith.constant dense<1.0> : tensor<128x32xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %x_address = arith.addi %tmem, %offset : i32
    %x = mgpu.tmem.view "x" at %x_address : !mgpu.tmem<128x32xf32>
    [faulty] // expected-error-re @below {{out-of-bounds [TC1]: {{.*}}column 64 is not allocated}}
    mgpu.tmem.store %ones to %x : tensor<128x32xf32> to !mgpu.tmem<128x32xf32>
    mgpu.tmem.wait_store
    mgpu.tmem.dealloc %tmem columns %c64
  }
  return
}

// -----

// [too-wide] An accumulator is wider than the allocation.
//   WITH columns=32
// [as-wide] Accepted: the allocation is as wide.
//   WITH columns=64
// [copy-past] A copy lands past the allocation.
//   WITH columns=64
// [packed] Accepted: 64 halves take only 32 columns.
//   WITH columns=64
func.func @main() {
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  [copy-past] %offset = arith.constant 64 : i32
  [packed] %offset = arith.constant 32 : i32
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    [too-wide, as-wide] %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    [too-wide, as-wide] mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c${columns} : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [copy-past, packed] %p_address = arith.addi %tmem, %offset : i32
    [too-wide, as-wide] %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [copy-past, packed] %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    [too-wide] // expected-error-re @below {{out-of-bounds [TC1]: {{.*}}column 32 is not allocated}}
    [too-wide, as-wide] mgpu.tcgen05.mma %a, %b into %acc accumulate %false
    [too-wide, as-wide]     : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [copy-past] // expected-error-re @below {{out-of-bounds [TC1]: {{.*}}column 64 is not allocated}}
    [copy-past, packed] mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c${columns}
  }
  return
}

// -----

// [unpacked] Unpacked halves take a column each.
//   WITH element=f16 columns=32
// [past-end] A view runs past column 512.
//   WITH element=f32 columns=512
// [at-end] Accepted: it ends at column 512.
//   WITH element=f32 columns=512
// [lane-16] 128 rows start at lane 16.
//   WITH element=f32 columns=256
func.func @main() {
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128x64x${element}>
  [past-end] %offset = arith.constant 480 : i32
  [at-end] %offset = arith.constant 448 : i32
  [lane-16] %offset = arith.constant 1048576 : i32
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c${columns} : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [except unpacked] %x_address = arith.addi %tmem, %offset : i32
    [unpacked] %x = mgpu.tmem.view "x" at %tmem unpacked : !mgpu.tmem<128x64xf16>
    [past-end] // expected-error @below {{out-of-bounds [TC1]: tensor memory has 512 columns, but 'x' of}}
    [lane-16] // expected-error @below {{out-of-bounds [TC1]: 'x' must start at lane 0, but}}
    [except unpacked] %x = mgpu.tmem.view "x" at %x_address : !mgpu.tmem<128x64xf32>
    [unpacked] // expected-error-re @below {{out-of-bounds [TC1]: {{.*}}column 32 is not allocated}}
    mgpu.tmem.store %ones to %x : tensor<128x64x${element}> to !mgpu.tmem<128x64x${element}>
    mgpu.tmem.wait_store
    mgpu.tmem.dealloc %tmem columns %c${columns}
  }
  return
}

// -----

// Accepted: 64 rows do, between those of a matrix at lane 0.
func.func @main() {
  %c256 = arith.constant 256 : index
  %offset = arith.constant 1048576 : i32
  %twos = arith.constant dense<2.0> : tensor<64x64xf32>
  %ones = arith.constant dense<1.0> : tensor<64x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %low = mgpu.tmem.view "low" at %tmem : !mgpu.tmem<64x64xf32>
    %x_address = arith.addi %tmem, %offset : i32
    %x = mgpu.tmem.view "x" at %x_address : !mgpu.tmem<64x64xf32>
    mgpu.tmem.store %twos to %low : tensor<64x64xf32> to !mgpu.tmem<64x64xf32>
    mgpu.tmem.store %ones to %x : tensor<64x64xf32> to !mgpu.tmem<64x64xf32>
    mgpu.tmem.wait_store
    %read = mgpu.tmem.load %low : !mgpu.tmem<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %twos : tensor<64x64xf32>
    %read_2 = mgpu.tmem.load %x : !mgpu.tmem<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read_2, %ones : tensor<64x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// A store follows the dealloc.
func.func @main() {
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    // expected-note @below {{freed}}
    mgpu.tmem.dealloc %tmem columns %c64
    // expected-error-re @below {{out-of-bounds [TC1]: {{.*}}column 0 is not allocated}}
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
  }
  return
}

// -----

// A kernel uses address 0 and never allocates.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch {
    %tmem = arith.constant 0 : i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    // expected-error-re @below {{out-of-bounds [TC1]: {{.*}}column 0 is not allocated}}
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
  }
  return
}

// -----

// [past-matrix] A load leaves its matrix, though not the allocation.
// [in-matrix] Accepted: it ends with the matrix.
// [fresh] Fresh columns are read (HB6).
// [written] Accepted: they are written first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c48 = arith.constant 48 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch {
    [fresh, written] %out = mgpu.smem.alloc "out" : !mgpu.smem<128x64xf32>
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [except fresh] mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [except fresh] mgpu.tmem.wait_store
    [past-matrix] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'acc': it takes 32 indices from 48 in dimension 1}}
    [past-matrix] %read = mgpu.tmem.load %acc[%c0, %c48] : !mgpu.tmem<128x64xf32> -> tensor<128x32xf32>
    [in-matrix] %read = mgpu.tmem.load %acc[%c0, %c32] : !mgpu.tmem<128x64xf32> -> tensor<128x32xf32>
    [fresh] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    [fresh, written] %x = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.tmem.wait_load
    [fresh, written] mgpu.store %x to %out : tensor<128x64xf32> to !mgpu.smem<128x64xf32>
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] The first MMA adds to fresh columns (HB6).
// [accepted] It overwrites them.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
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
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    [faulty] mgpu.tcgen05.mma %a, %b into %acc
    [accepted] mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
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

// [faulty] A union is read through another matrix than the last written (MEM2).
// [accepted] It is read through the same.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<128x32xf32>
  mgpu.launch {
    [faulty] %out = mgpu.smem.alloc "out" : !mgpu.smem<128x64xf32>
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p = mgpu.tmem.view "p" at %tmem : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    [faulty] // expected-note @below {{TMEM store of 'p'}}
    [faulty] // expected-note @below {{fix: read them through 'p', or write 'acc' first}}
    mgpu.tmem.store %ones_2 to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tmem.wait_store
    [accepted] %read = mgpu.tmem.load %p : !mgpu.tmem<128x64xf16> -> tensor<128x64xf16>
    [accepted] mgpu.expect_eq %read, %ones_2 : tensor<128x64xf16>
    [faulty] // expected-error-re @below {{lifetime [MEM2]: {{.*}}last written through 'p'}}
    [faulty] %x = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [accepted] %read_2 = mgpu.tmem.load %acc[%c0, %c32] : !mgpu.tmem<128x64xf32> -> tensor<128x32xf32>
    [accepted] mgpu.expect_eq %read_2, %ones_3 : tensor<128x32xf32>
    mgpu.tmem.wait_load
    [faulty] mgpu.store %x to %out : tensor<128x64xf32> to !mgpu.smem<128x64xf32>
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] An MMA adds to columns that another matrix has taken over (MEM2).
// [accepted] It overwrites them.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_3 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p = mgpu.tmem.view "p" at %tmem : !mgpu.tmem<128x64xf16>
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    [faulty] // expected-note @below {{TMEM store of 'p'}}
    [faulty] // expected-note @below {{fix: read them through 'p', or write 'acc' first}}
    mgpu.tmem.store %ones_2 to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    mgpu.tmem.wait_store
    [faulty] // expected-error-re @below {{lifetime [MEM2]: {{.*}}last written through 'p'}}
    [faulty] mgpu.tcgen05.mma %a, %b into %acc
    [accepted] mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// Accepted: each block of a grid has its own tensor memory.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch grid(%c3) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %ones : tensor<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c512
  }
  return
}
