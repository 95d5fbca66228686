// RUN: %check

// PX9: Mosaic GPU's commit_smem is a shared-memory proxy fence and then a
// warpgroup barrier.

// [faulty] The fence alone does not order the other warps' writes.
// [accepted] The barrier follows it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<4x32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x32xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the TMA read}}
      mgpu.store %ones to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
      mgpu.fence.proxy_async smem
      [accepted] mgpu.barrier.sync id %c1 threads %c128
      scf.if %is_warp0 {
        [faulty] // expected-note @below {{TMA read of 's'}}
        [faulty] // expected-note @below {{fix: the agent of the TMA read must first wait on a barrier that is}}
        mgpu.tma.store %s to %y : !mgpu.smem<4x32xf32> to memref<4x32xf32>
        mgpu.bulk.commit
        mgpu.bulk.wait 0
      }
    }
    [accepted] %read = mgpu.load %y : memref<4x32xf32> -> tensor<4x32xf32>
    [accepted] mgpu.expect_eq %read, %ones_2 : tensor<4x32xf32>
  }
  return
}

// -----

// The pair does not cover global memory.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-note @below {{plain write of 'y'}}
    // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain write}}
    mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
    mgpu.fence.proxy_async smem
    mgpu.barrier.sync id %c1 threads %c128
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain write}}
    mgpu.tma.load %y to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}
