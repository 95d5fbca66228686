module {
  func.func private @types(!mgpu.gmem<?x0x64xui4>, !mgpu.gmem<index>, !mgpu.smem<i1>, !mgpu.smem<4x8xf8E4M3FN>, !mgpu.regs<64x8xbf16>, !mgpu.mbarrier, !mgpu.union, memref<4xf32> {mgpu.name = "A"})
  func.func @launches(%arg0: index, %arg1: index, %arg2: index) {
    mgpu.launch {
    }
    mgpu.launch grid(%arg0) {
    } {note}
    mgpu.launch grid(%arg0, %arg1, %arg2) warpgroups(3) registers(168) {
      %0 = mgpu.block_id x
      %1 = mgpu.block_id y
      %2 = mgpu.grid_size z
      %3 = mgpu.warpgroup_id
      mgpu.setmaxnreg inc 232
      mgpu.setmaxnreg dec 40
      mgpu.warps {
        %5 = mgpu.warp_id
      }
      mgpu.scope {
      }
      %4 = mgpu.scope -> index {
        mgpu.yield %arg1 : index
      }
    }
    return
  }
  func.func @allocations() {
    mgpu.launch {
      %0 = mgpu.smem.alloc "plain" : !mgpu.smem<4xf32>
      %1 = mgpu.smem.alloc "laid_out" tiling [8, 64] swizzle 128 at 1024 : !mgpu.smem<2x16x128xf16>
      %2 = mgpu.smem.union
      %3 = mgpu.smem.alloc "member" in %2 group 1 : !mgpu.smem<4xi32>
      %4 = mgpu.mbarrier.alloc "one"
      %5 = mgpu.mbarrier.alloc "raw" count 4 at 64
      %6 = mgpu.mbarrier.alloc "managed" count 2 arrivals 3
      %7 = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    }
    return
  }
  func.func @views_and_accesses(%arg0: memref<8x8xf32>, %arg1: !mgpu.smem<4x8xf32>, %arg2: index, %arg3: index, %arg4: tensor<4xf32>, %arg5: tensor<4xi1>) {
    %0 = mgpu.slice %arg1 : !mgpu.smem<4x8xf32> -> !mgpu.smem<8xf32>
    %1 = mgpu.slice %arg0[%arg2, %arg3] sizes(%arg3) steps [2, 1] : memref<8x8xf32> -> !mgpu.gmem<?x4xf32>
    %2 = mgpu.transpose %arg1 [1, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<8x4xf32>
    %3 = mgpu.reshape %arg1 : !mgpu.smem<4x8xf32> -> !mgpu.smem<32xf32>
    %4 = mgpu.reshape %arg0 sizes(%arg2) : memref<8x8xf32> -> !mgpu.gmem<?x2xf32>
    %5 = mgpu.load %arg1 : !mgpu.smem<4x8xf32> -> f32
    %6 = mgpu.load %arg0[%arg2, %arg3] mask %arg5 : memref<8x8xf32> -> tensor<4xf32>
    mgpu.store %arg4 to %arg1 : tensor<4xf32> to !mgpu.smem<4x8xf32>
    mgpu.store %arg4 to %arg0[%arg2, %arg3] mask %arg5 : tensor<4xf32> to memref<8x8xf32>
    return
  }
  func.func @barriers(%arg0: !mgpu.mbarrier, %arg1: index, %arg2: index, %arg3: index, %arg4: i1) {
    mgpu.mbarrier.init %arg0 arrivals %arg2
    mgpu.mbarrier.init %arg0[%arg1] arrivals %arg2
    mgpu.mbarrier.inval %arg0
    mgpu.mbarrier.inval %arg0[%arg1]
    mgpu.mbarrier.arrive %arg0
    mgpu.mbarrier.arrive %arg0 expect_tx %arg3
    mgpu.mbarrier.arrive %arg0[%arg1] count %arg2 expect_tx %arg3 drop no_complete relaxed if %arg4
    mgpu.mbarrier.expect_tx %arg0, %arg3
    mgpu.mbarrier.expect_tx %arg0[%arg1], %arg3 if %arg4
    mgpu.mbarrier.wait %arg0
    mgpu.mbarrier.wait %arg0[%arg1] parity %arg2
    mgpu.mbarrier.wait %arg0 phase %arg2 relaxed
    %0 = mgpu.mbarrier.test %arg0
    %1 = mgpu.mbarrier.test %arg0[%arg1] parity %arg2 relaxed
    %2 = mgpu.mbarrier.test %arg0 phase %arg2
    mgpu.barrier.sync
    mgpu.barrier.sync id %arg1
    mgpu.barrier.sync threads %arg2
    mgpu.barrier.sync id %arg1 threads %arg2
    mgpu.barrier.arrive id %arg1 threads %arg2
    mgpu.fence.proxy_async
    mgpu.fence.proxy_async smem
    mgpu.fence.proxy_async gmem
    return
  }
  func.func @copies(%arg0: memref<8x8xf32>, %arg1: !mgpu.smem<4x8xf32>, %arg2: !mgpu.mbarrier, %arg3: index, %arg4: index, %arg5: i1) {
    mgpu.tma.load %arg0 to %arg1 signal %arg2 : memref<8x8xf32> to !mgpu.smem<4x8xf32>
    mgpu.tma.load %arg0[%arg3, %arg4] to %arg1 signal %arg2[%arg4] nan_fill if %arg5 : memref<8x8xf32> to !mgpu.smem<4x8xf32>
    mgpu.tma.store %arg1 to %arg0 : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.store %arg1 to %arg0[%arg3, %arg4] reduce add if %arg5 : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.store %arg1 to %arg0 reduce min : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.store %arg1 to %arg0 reduce max : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.store %arg1 to %arg0 reduce inc : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.store %arg1 to %arg0 reduce dec : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.store %arg1 to %arg0 reduce and : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.store %arg1 to %arg0 reduce or : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.tma.prefetch %arg0 box [8] : memref<8x8xf32>
    mgpu.tma.prefetch %arg0[%arg3, %arg4] box [4, 8] if %arg5 : memref<8x8xf32>
    mgpu.bulk.load %arg0 to %arg1 signal %arg2 : memref<8x8xf32> to !mgpu.smem<4x8xf32>
    mgpu.bulk.load %arg0[%arg3] to %arg1 signal %arg2[%arg4] if %arg5 : memref<8x8xf32> to !mgpu.smem<4x8xf32>
    mgpu.bulk.store %arg1 to %arg0 : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.bulk.store %arg1 to %arg0[%arg3] reduce xor if %arg5 : !mgpu.smem<4x8xf32> to memref<8x8xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    mgpu.bulk.wait 1 read
    mgpu.cp_async %arg0 to %arg1 : memref<8x8xf32> to !mgpu.smem<4x8xf32>
    mgpu.cp_async %arg0[%arg3, %arg4] to %arg1 chunk 4 zero_fill if %arg5 : memref<8x8xf32> to !mgpu.smem<4x8xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 2
    mgpu.cp_async.arrive %arg2
    mgpu.cp_async.arrive %arg2[%arg3] noinc
    return
  }
  func.func @wgmma(%arg0: !mgpu.smem<64x32xi8>, %arg1: !mgpu.regs<64x32xi8>, %arg2: !mgpu.smem<32x8xi8>, %arg3: !mgpu.regs<64x8xi32>, %arg4: i1) {
    mgpu.wgmma.fence
    mgpu.wgmma %arg0, %arg2 into %arg3 : !mgpu.smem<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
    mgpu.wgmma %arg1, %arg2 into %arg3 accumulate %arg4 satfinite : !mgpu.regs<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 1
    return
  }
  func.func @debugging(%arg0: i1, %arg1: tensor<4xf32>, %arg2: tensor<4xf32>) {
    mgpu.print "plain"
    mgpu.print "{} and {}", %arg0, %arg1 : i1, tensor<4xf32>
    mgpu.assert %arg0, "must hold"
    mgpu.expect_eq %arg1, %arg2 : tensor<4xf32>
    mgpu.expect_near %arg1, %arg2 : tensor<4xf32>
    mgpu.expect_near %arg1, %arg2 atol 5.000000e-01 rtol 2.500000e-01 : tensor<4xf32>
    return
  }
  func.func @clauses_in_any_order(%arg0: !mgpu.mbarrier, %arg1: index, %arg2: index) {
    mgpu.mbarrier.arrive %arg0 count %arg1 expect_tx %arg2 relaxed
    return
  }
}

