// RUN: %check

// HB5: a launch follows the host code before it, and ends before whatever comes
// next.

// A block reads another block's result in the same launch.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch}}
      mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    }
    scf.if %is_block1 {
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: it reads it in the next launch.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    scf.if %is_block0 {
      mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    }
  }
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block1 {
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// The end of a kernel completes a store whose source has been read.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0 read
  }
  mgpu.launch {
    %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  %read_2 = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
  mgpu.expect_eq %read_2, %ones : tensor<128xf32>
  return
}

// -----

// TMA needs no fence for what an earlier launch wrote.
func.func @main() {
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    mgpu.store %twos to %y : tensor<128xf32> to memref<128xf32>
  }
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %y to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
  }
  return
}
