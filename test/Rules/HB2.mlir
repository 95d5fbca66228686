// RUN: %check

// HB2: reds and reduce copies are atomic, so they are exempt from races with
// each other, and with nothing else.

// A reduction races with another block's copy.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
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
      // expected-note @below {{TMA reduction of 'x'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch}}
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    }
    scf.if %is_block1 {
      // expected-error-re @below {{data-race [TMA14]: {{.*}}races with the TMA reduction}}
      mgpu.tma.store %s to %x : !mgpu.smem<128xf32> to memref<128xf32>
    }
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Accepted: reductions from two blocks do not race.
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
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    }
    scf.if %is_block1 {
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    }
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  mgpu.expect_eq %read, %values : tensor<128xf32>
  return
}

// -----

// One warpgroup reads a counter while the other adds to it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<i32>
    %id = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %id, %c0 : index
    scf.if %is_first {
      mgpu.store %one to %s : i32 to !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    // expected-error-re @below {{data-race [HB2]: atomic reduction of 's'{{.*}}races with the plain read}}
    mgpu.red add %one to %s : i32 to !mgpu.smem<i32>
    scf.if %is_first {
      // expected-note @below {{plain read of 's'}}
      // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %s : !mgpu.smem<i32> -> i32
    }
  }
  return
}

// -----

// Accepted: a barrier lies between. The two reds need none.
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
    mgpu.red add %one to %s : i32 to !mgpu.smem<i32>
    mgpu.barrier.sync
    %read = mgpu.load %s : !mgpu.smem<i32> -> i32
    mgpu.expect_eq %read, %three : i32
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
