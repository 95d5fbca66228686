module {
  func.func @clusters(%arg0: index, %arg1: i1, %arg2: memref<?x?xf16>, %arg3: tensor<8xi32>, %arg4: f32) {
    mgpu.launch grid(%arg0) cluster [2, 1, 2] {
      %0 = mgpu.smem.alloc "s" : !mgpu.smem<8x64xf16>
      %1 = mgpu.smem.alloc "w" : !mgpu.smem<4xf32>
      %2 = mgpu.smem.alloc "r" : !mgpu.smem<4xi32>
      %3 = mgpu.smem.alloc "f" swizzle 128 padded : !mgpu.smem<8x128xf4E2M1FN>
      %4 = mgpu.mbarrier.alloc "b" count 2 arrivals 1 collective [0, 2]
      %5 = mgpu.cluster.rank
      %6 = mgpu.cluster.block_id z
      %7 = mgpu.cluster.peer %0, %arg0 : !mgpu.smem<8x64xf16>
      %8 = mgpu.cluster.peer %4, %arg0 : !mgpu.mbarrier
      mgpu.cluster.arrive relaxed
      mgpu.cluster.wait
      mgpu.fence.mbarrier_init
      mgpu.fence.proxy_async cluster_smem
      mgpu.mbarrier.arrive %8[%arg0] scope cluster
      mgpu.mbarrier.wait %4 parity %arg0 scope cluster
      mgpu.store_async %arg4 to %1[%arg0] signal %8[%arg0] : f32 to !mgpu.smem<4xf32>
      mgpu.bulk.copy %0 to %7 signal %8 if %arg1 : !mgpu.smem<8x64xf16>
      mgpu.bulk.load %arg2 to %0 signal %4 multicast %arg0 : memref<?x?xf16> to !mgpu.smem<8x64xf16>
      mgpu.tma.load %arg2 to %0 signal %4 multicast %arg0 paired : memref<?x?xf16> to !mgpu.smem<8x64xf16>
      mgpu.tma.gather %arg2[%arg3, %arg0] to %0 signal %4[%arg0] if %arg1 : memref<?x?xf16> to !mgpu.smem<8x64xf16>
      mgpu.tma.scatter %0 to %arg2[%arg3, %arg0] : !mgpu.smem<8x64xf16> to memref<?x?xf16>
      mgpu.clc.try_cancel %2 signal %4 multicast if %arg1 : !mgpu.smem<4xi32>
      %9 = mgpu.load %2 : !mgpu.smem<4xi32> -> tensor<4xi32>
      %10 = mgpu.clc.is_canceled %9
      %11 = mgpu.clc.first_block_id y, %9
    }
    return
  }
  func.func @tcgen05(%arg0: index, %arg1: i1, %arg2: i32, %arg3: !mgpu.smem<i32>, %arg4: !mgpu.mbarrier, %arg5: !mgpu.smem<64x32xf8E5M2>, %arg6: !mgpu.smem<1x1x32x16xf8E8M0FNU>, %arg7: !mgpu.tmem<128x1xf8E8M0FNU>, %arg8: !mgpu.tmem<64x1xf8E8M0FNU>) {
    mgpu.tmem.alloc %arg3 columns %arg0 paired : !mgpu.smem<i32>
    mgpu.tmem.relinquish paired
    %0 = mgpu.tmem.view "d" at %arg2 : !mgpu.tmem<128x64xf32>
    %1 = mgpu.tmem.view "a" at %arg2 padded : !mgpu.tmem<128x32xf4E2M1FN>
    %2 = mgpu.tmem.view "h" at %arg2 unpacked layout split : !mgpu.tmem<64x64xf16>
    %3 = mgpu.tmem.view "s" at %arg2 layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
    %4 = mgpu.tmem.view "e" at %arg2 : !mgpu.tmem<128x16xui4>
    %5 = mgpu.slice %0[%arg0, %arg0] : !mgpu.tmem<128x64xf32> -> !mgpu.tmem<32x8xf32>
    %6 = mgpu.tmem.load %0[%arg0] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
    %tile, %reduced = mgpu.tmem.load_reduce max %0 abs nan : !mgpu.tmem<128x64xf32> -> tensor<128x8xf32>, tensor<128xf32>
    mgpu.tmem.store %6 to %0[%arg0] : tensor<32x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.wait_store
    mgpu.tcgen05.cp %arg6 to %3 paired if %arg1 : !mgpu.smem<1x1x32x16xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
    mgpu.tcgen05.mma %1, %arg5 into %0 accumulate %arg1 paired scales(%arg7, %arg8 : !mgpu.tmem<128x1xf8E8M0FNU>, !mgpu.tmem<64x1xf8E8M0FNU>) sparse(%4 : !mgpu.tmem<128x16xui4>) if %arg1 : !mgpu.tmem<128x32xf4E2M1FN>, !mgpu.smem<64x32xf8E5M2> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %arg4[%arg0] multicast %arg0 paired if %arg1
    mgpu.tcgen05.fence before
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %arg2 columns %arg0 paired
    return
  }
}

