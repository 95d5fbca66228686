// RUN: %check

// HB2: reduce copies are atomic, so they are exempt from races with each other,
// and with nothing else.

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
