// RUN: %check

// HB2: reds and reduce copies are atomic, so they are exempt from races with
// each other, and with nothing else.

// [faulty] A reduction races with another block's copy.
// [accepted] Reductions from two blocks do not race.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %values = arith.constant dense<3.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    scf.if %is_block0 {
      [faulty] // expected-note @below {{TMA reduction of 'x'}}
      [faulty] // expected-note @below {{fix: nothing orders two blocks of one launch}}
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    }
    scf.if %is_block1 {
      [faulty] // expected-error-re @below {{data-race [TMA14]: {{.*}}races with the TMA reduction}}
      [faulty] mgpu.tma.store %s to %x : !mgpu.smem<128xf32> to memref<128xf32>
      [accepted] mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    }
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  [accepted] %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  [accepted] mgpu.expect_eq %read, %values : tensor<128xf32>
  return
}

// -----

// [faulty] One warpgroup reads a counter while the other adds to it.
// [accepted] A barrier lies between. The two reds need none.
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<i32>
    %id = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %id, %c0 : index
    scf.if %is_first {
      mgpu.store %one to %s : i32 to !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    [faulty] // expected-error-re @below {{data-race [HB2]: atomic reduction of 's'{{.*}}races with the plain read}}
    mgpu.red add %one to %s : i32 to !mgpu.smem<i32>
    [faulty] scf.if %is_first {
      [faulty] // expected-note @below {{plain read of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      [faulty] %read = mgpu.load %s : !mgpu.smem<i32> -> i32
    [faulty] }
    [accepted] mgpu.barrier.sync
    [accepted] %read = mgpu.load %s : !mgpu.smem<i32> -> i32
    [accepted] mgpu.expect_eq %read, %three : i32
  }
  return
}

// -----

// A block reads what another block updates.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %x = memref.alloc() {mgpu.name = "x"} : memref<f16>
  %one = arith.constant 1.0 : f16
  memref.store %one, %x[] : memref<f16>
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_first = arith.cmpi eq, %block, %c0 : index
    scf.if %is_first {
      // expected-note @below {{atomic reduction of 'x'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch}}
      mgpu.red add %one to %x : f16 to memref<f16>
    } else {
      // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic reduction}}
      %read = mgpu.load %x : memref<f16> -> f16
    }
  }
  return
}

// -----

// Shared memory has no atomic maximum of floats.
func.func @main() {
  %one = arith.constant 1.0 : f16
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<f16>
    mgpu.store %one to %s : f16 to !mgpu.smem<f16>
    // expected-error @below {{resource-limit [HB2]: an atomic in shared memory can reduce with 'max' only on i32, ui32, i64, ui64, found f16}}
    mgpu.red max %one to %s : f16 to !mgpu.smem<f16>
  }
  return
}

// -----

// Accepted: global memory has one, and blocks share it without a race.
func.func @main() {
  %c2 = arith.constant 2 : index
  %x = memref.alloc() {mgpu.name = "x"} : memref<f16>
  %one = arith.constant 1.0 : f16
  memref.store %one, %x[] : memref<f16>
  mgpu.launch grid(%c2) {
    mgpu.red max %one to %x : f16 to memref<f16>
  }
  return
}

// -----

// A red uses the generic proxy, so a copy of its result needs a fence.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<4xi32>
  %x = memref.alloc() : memref<4xi32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4xi32>
    mgpu.store %ones to %s : tensor<4xi32> to !mgpu.smem<4xi32>
    mgpu.fence.proxy_async smem
    // expected-note @below {{atomic reduction of 's'}}
    // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem'}}
    mgpu.red add %ones to %s : tensor<4xi32> to !mgpu.smem<4xi32>
    // expected-error @below {{missing-fence [PX2]}}
    mgpu.bulk.store %s to %x : !mgpu.smem<4xi32> to memref<4xi32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Atomics of scope 'block' from two blocks.
func.func @main() {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  mgpu.launch grid(%c2) {
    // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic reduction}}
    // expected-note @below {{atomic reduction of 'counter'}}
    // expected-note @below {{fix: both are atomic, but scope 'block' does not contain the}}
    %seen = mgpu.atomic.rmw add relaxed %one to %counter scope block : i32 to memref<i32>
  }
  return
}

// -----

// [faulty] One narrow scope is enough for a race.
// [accepted] Narrow atomics that a semaphore puts in order.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  [accepted] %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  [accepted] linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      [faulty] // expected-note @below {{atomic reduction of 'counter'}}
      [faulty] // expected-note @below {{fix: both are atomic, but scope 'cluster' does not contain the}}
      [faulty] %seen = mgpu.atomic.rmw add relaxed %one to %counter scope cluster : i32 to memref<i32>
      [accepted] %seen = mgpu.atomic.rmw add relaxed %one to %counter scope block : i32 to memref<i32>
      [accepted] mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      [accepted] mgpu.semaphore.wait %sem, %one : memref<i32>
      [faulty] // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic reduction}}
      [faulty] %seen = mgpu.atomic.rmw add relaxed %one to %counter scope system : i32 to memref<i32>
      [accepted] %seen = mgpu.atomic.rmw add relaxed %one to %counter scope block : i32 to memref<i32>
    }
  }
  return
}

// -----

// Accepted: scope 'cluster' within a cluster.
func.func @main() {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  mgpu.launch grid(%c2) cluster [2] {
    %seen = mgpu.atomic.rmw add relaxed %one to %counter scope cluster : i32 to memref<i32>
  }
  %value = mgpu.load %counter : memref<i32> -> i32
  mgpu.expect_eq %value, %two : i32
  return
}

// -----

// [faulty] A red has scope 'device' unless it says otherwise.
// [accepted] With scope 'system', two devices may add.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch devices [2] {
    [faulty] // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic reduction}}
    [faulty] // expected-note @below {{atomic reduction of 'x'}}
    [faulty] // expected-note @below {{fix: both are atomic, but scope 'device' does not contain the}}
    [faulty] mgpu.red add %ones to %x : tensor<128xf32> to memref<128xf32>
    [accepted] mgpu.red add %ones to %x scope system : tensor<128xf32> to memref<128xf32>
  }
  [accepted] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  [accepted] mgpu.expect_eq %read_x, %twos : tensor<128xf32>
  return
}

// -----

// Reds of scope 'block' from two blocks, in a kernel with no other atomic.
func.func @main() {
  %c2 = arith.constant 2 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic reduction}}
    // expected-note @below {{atomic reduction of 'x'}}
    // expected-note @below {{fix: both are atomic, but scope 'block' does not contain the}}
    mgpu.red add %ones to %x scope block : tensor<128xf32> to memref<128xf32>
  }
  return
}

// -----

// [plain-read] A plain read of a flag.
// [plain-store] A plain store races with an atomic load.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      [plain-read] // expected-note @below {{atomic write of 'flag'}}
      [plain-read] // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      [plain-read] mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      [plain-store] // expected-note @below {{atomic read of 'flag'}}
      [plain-store] // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      [plain-store] %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
    }
    scf.if %is_block1 {
      [plain-read] // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic write}}
      [plain-read] %value = mgpu.load %flag : memref<i32> -> i32
      [plain-store] // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic read}}
      [plain-store] mgpu.store %zero to %flag : i32 to memref<i32>
    }
  }
  return
}

// -----

// One block clears the semaphore that another signals.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'sem'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      mgpu.store %zero to %sem : i32 to memref<i32>
    }
    scf.if %is_block1 {
      // expected-error-re @below {{data-race [HB2]: {{.*}}races with the plain write}}
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
  }
  return
}

// -----

// Accepted: the last to add resets the counter, having observed every other
// add.
func.func @main() {
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  mgpu.launch grid(%c3) {
    %seen = mgpu.atomic.rmw add relaxed %one to %counter : i32 to memref<i32>
    %is_last = arith.cmpi eq, %seen, %two : i32
    scf.if %is_last {
      mgpu.store %zero to %counter : i32 to memref<i32>
    }
  }
  return
}

// -----

// The first to add resets it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    // expected-error-re @below {{data-race [HB2]: {{.*}}races with the plain write}}
    %seen = mgpu.atomic.rmw add acq_rel %one to %counter : i32 to memref<i32>
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'counter'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      mgpu.store %zero to %counter : i32 to memref<i32>
    }
  }
  return
}

// -----

// [max-f32] There is no atomic max on f32.
//   WITH element=f32
// [add-bytes] Nor an add on bytes.
//   WITH element=i8
// [cas-bytes] Nor a compare-and-swap.
//   WITH element=i8
func.func @main() {
  [max-f32] %value = arith.constant 1.0 : f32
  [add-bytes, cas-bytes] %value = arith.constant 1 : i8
  %cell = memref.alloc() {mgpu.name = "cell"} : memref<${element}>
  memref.store %value, %cell[] : memref<${element}>
  mgpu.launch {
    [max-f32] // expected-error @below {{resource-limit [HB2]: an atomic in global memory can reduce with 'max'}}
    [max-f32] %old = mgpu.atomic.rmw max relaxed %value to %cell : f32 to memref<f32>
    [add-bytes] // expected-error @below {{resource-limit [HB2]: an atomic in global memory can reduce with 'add'}}
    [add-bytes] %old = mgpu.atomic.rmw add relaxed %value to %cell : i8 to memref<i8>
    [cas-bytes] // expected-error @below {{resource-limit [HB2]: a compare-and-swap takes elements of 16 bits or more, found i8}}
    [cas-bytes] %old = mgpu.atomic.exchange relaxed %value to %cell if_equal %value : i8 to memref<i8>
  }
  return
}

// -----

// [accepted] There is one on 16 bits.
// [faulty] A plain exchange needs 32 bits or more.
func.func @main() {
  %value = arith.constant 1 : i16
  %cell = memref.alloc() {mgpu.name = "cell"} : memref<i16>
  memref.store %value, %cell[] : memref<i16>
  mgpu.launch {
    [accepted] %old = mgpu.atomic.exchange relaxed %value to %cell if_equal %value : i16 to memref<i16>
    [faulty] // expected-error @below {{resource-limit [HB2]: an exchange takes elements of 32 bits or more, found i16}}
    [faulty] %old = mgpu.atomic.exchange relaxed %value to %cell : i16 to memref<i16>
  }
  return
}

// -----

// An atomic and a reduce copy go through different proxies.
memref.global "private" @smem : memref<256xi8, 3> {alignment = 128}
func.func @main() {
  %c1 = arith.constant 1 : index
  %threads = arith.constant 64 : index
  %zero = arith.constant 0 : i32
  %x = memref.alloc() {mgpu.name = "x", mgpu.managed, alignment = 128} : memref<64xi32>
  linalg.fill ins(%zero : i32) outs(%x : memref<64xi32>)
  %index = memref.extract_aligned_pointer_as_index %x : memref<64xi32> -> index
  %address = arith.index_cast %index : index to i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %smem = memref.get_global @smem : memref<256xi8, 3>
    %start = memref.extract_aligned_pointer_as_index %smem : memref<256xi8, 3> -> index
    %shared = arith.index_cast %start : index to i32
    llvm.inline_asm has_side_effects "{ .reg .pred p; .reg .b32 t; mov.u32 t, %tid.x; setp.eq.u32 p, t, 0; @p st.shared.v4.u32 [$1], {t, t, t, t}; }",
        "l,r" %address, %shared : (i64, i32) -> ()
    llvm.inline_asm has_side_effects "fence.proxy.async; bar.sync 0;",
        "l,r" %address, %shared : (i64, i32) -> ()
    // expected-note @below {{bulk reduction of 'x'}}
    // expected-note @below {{fix: use copies for both}}
    llvm.inline_asm has_side_effects "{ .reg .pred p; .reg .b32 t; mov.u32 t, %tid.x; setp.eq.u32 p, t, 0; @p cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [$0], [$1], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }",
        "l,r" %address, %shared : (i64, i32) -> ()
    // expected-warning @below {{data-race [HB2]}}
    llvm.inline_asm has_side_effects "{ .reg .pred p; .reg .b32 t; mov.u32 t, %tid.x; setp.eq.u32 p, t, 32; @p red.global.add.u32 [$0], 1; }",
        "l,r" %address, %shared : (i64, i32) -> ()
    gpu.terminator
  }
  return
}
