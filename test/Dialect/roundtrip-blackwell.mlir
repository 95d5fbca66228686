// The ops of clusters and of Blackwell survive the custom form, the generic form
// and bytecode: each prints as it is written here.
//
// RUN: sed -n 's/^ *\(%%[0-9a-z_, ]* = \)*\(mgpu\..*\)$/CHECK: \2/p' %s \
// RUN:   | sed 's/%%[a-z0-9_]*/%%{{[a-z0-9_]+}}/g' > %t
// RUN: mgpu-opt %s | mgpu-opt | FileCheck %t
// RUN: mgpu-opt %s --mlir-print-op-generic | mgpu-opt | FileCheck %t
// RUN: mgpu-opt %s --emit-bytecode | mgpu-opt | FileCheck %t

func.func @clusters(%i: index, %p: i1, %g: memref<?x?xf16>, %rows: tensor<8xi32>, %v: f32) {
  mgpu.launch grid(%i) cluster [2, 1, 2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8x64xf16>
    %w = mgpu.smem.alloc "w" : !mgpu.smem<4xf32>
    %r = mgpu.smem.alloc "r" : !mgpu.smem<4xi32>
    %f = mgpu.smem.alloc "f" swizzle 128 padded : !mgpu.smem<8x128xf4E2M1FN>
    %b = mgpu.mbarrier.alloc "b" count 2 arrivals 1 collective [0, 2]
    %0 = mgpu.cluster.rank
    %1 = mgpu.cluster.block_id z
    %t = mgpu.cluster.peer %s, %i : !mgpu.smem<8x64xf16>
    %c = mgpu.cluster.peer %b, %i : !mgpu.mbarrier
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    mgpu.fence.mbarrier_init
    mgpu.fence.proxy_async cluster_smem
    mgpu.mbarrier.arrive %c[%i] scope cluster
    mgpu.mbarrier.wait %b parity %i scope cluster
    mgpu.store_async %v to %w[%i] signal %c[%i] : f32 to !mgpu.smem<4xf32>
    mgpu.bulk.copy %s to %t signal %c if %p : !mgpu.smem<8x64xf16>
    mgpu.bulk.load %g to %s signal %b multicast %i : memref<?x?xf16> to !mgpu.smem<8x64xf16>
    mgpu.tma.load %g to %s signal %b multicast %i paired : memref<?x?xf16> to !mgpu.smem<8x64xf16>
    mgpu.tma.gather %g[%rows, %i] to %s signal %b[%i] if %p : memref<?x?xf16> to !mgpu.smem<8x64xf16>
    mgpu.tma.scatter %s to %g[%rows, %i] : !mgpu.smem<8x64xf16> to memref<?x?xf16>
    mgpu.clc.try_cancel %r signal %b multicast if %p : !mgpu.smem<4xi32>
    %bits = mgpu.load %r : !mgpu.smem<4xi32> -> tensor<4xi32>
    %2 = mgpu.clc.is_canceled %bits
    %3 = mgpu.clc.first_block_id y, %bits
  }
  return
}

func.func @tcgen05(%i: index, %p: i1, %at: i32, %slot: !mgpu.smem<i32>, %bar: !mgpu.mbarrier,
                   %b: !mgpu.smem<64x32xf8E5M2>, %staged: !mgpu.smem<1x1x32x16xf8E8M0FNU>,
                   %a_scales: !mgpu.tmem<128x1xf8E8M0FNU>, %b_scales: !mgpu.tmem<64x1xf8E8M0FNU>) {
  mgpu.tmem.alloc %slot columns %i paired : !mgpu.smem<i32>
  mgpu.tmem.relinquish paired
  %d = mgpu.tmem.view "d" at %at : !mgpu.tmem<128x64xf32>
  %a = mgpu.tmem.view "a" at %at padded : !mgpu.tmem<128x32xf4E2M1FN>
  %h = mgpu.tmem.view "h" at %at unpacked layout split : !mgpu.tmem<64x64xf16>
  %s = mgpu.tmem.view "s" at %at layout scales : !mgpu.tmem<128x4xf8E8M0FNU>
  %e = mgpu.tmem.view "e" at %at : !mgpu.tmem<128x16xui4>
  %0 = mgpu.slice %d[%i, %i] : !mgpu.tmem<128x64xf32> -> !mgpu.tmem<32x8xf32>
  %v = mgpu.tmem.load %d[%i] : !mgpu.tmem<128x64xf32> -> tensor<32x64xf32>
  %1, %2 = mgpu.tmem.load_reduce max %d abs nan : !mgpu.tmem<128x64xf32> -> tensor<128x8xf32>, tensor<128xf32>
  mgpu.tmem.store %v to %d[%i] : tensor<32x64xf32> to !mgpu.tmem<128x64xf32>
  mgpu.tmem.wait_load
  mgpu.tmem.wait_store
  mgpu.tcgen05.cp %staged to %s paired if %p : !mgpu.smem<1x1x32x16xf8E8M0FNU> to !mgpu.tmem<128x4xf8E8M0FNU>
  mgpu.tcgen05.mma %a, %b into %d accumulate %p paired scales(%a_scales, %b_scales : !mgpu.tmem<128x1xf8E8M0FNU>, !mgpu.tmem<64x1xf8E8M0FNU>) sparse(%e : !mgpu.tmem<128x16xui4>) if %p : !mgpu.tmem<128x32xf4E2M1FN>, !mgpu.smem<64x32xf8E5M2> into !mgpu.tmem<128x64xf32>
  mgpu.tcgen05.commit %bar[%i] multicast %i paired if %p
  mgpu.tcgen05.fence before
  mgpu.tcgen05.fence after
  mgpu.tmem.dealloc %at columns %i paired
  return
}
