// The calls for copies and wgmma.
//
// RUN: %calls | FileCheck %s

// CHECK-LABEL: func.func @bulk_copies(
// CHECK-SAME: !llvm.ptr, %[[G:[^:]+]]: {{[^,]+}}, %[[S:[^:]+]]: {{[^,]+}}, %[[B:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]: {{[^,]+}}, %[[J:[^:]+]]: {{[^,]+}}, %[[P:[^:]+]]:
func.func @bulk_copies(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %b: !mgpu.mbarrier, %i: index, %j: index, %p: i1) {
  // CHECK: mgpui_tma_load(%[[G]], [0, 0], %[[S]], %[[B]], 0, 0, 0, 0)
  mgpu.tma.load %g to %s signal %b : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_tma_load(%[[G]], [%[[I]], 0], %[[S]], %[[B]], %[[J]], 1, 0, 0)
  mgpu.tma.load %g[%i] to %s signal %b[%j] nan_fill if %p : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_tma_store(%[[S]], %[[G]], [%[[I]], %[[J]]], 0)
  mgpu.tma.store %s to %g[%i, %j] if %p : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 1)
  mgpu.tma.store %s to %g reduce add : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 2)
  mgpu.tma.store %s to %g reduce min : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 3)
  mgpu.tma.store %s to %g reduce max : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 4)
  mgpu.tma.store %s to %g reduce inc : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 5)
  mgpu.tma.store %s to %g reduce dec : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 6)
  mgpu.tma.store %s to %g reduce and : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 7)
  mgpu.tma.store %s to %g reduce or : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_tma_store(%[[S]], %[[G]], [0, 0], 8)
  mgpu.tma.store %s to %g reduce xor : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_tma_prefetch(%[[G]], [%[[I]], 0], [1, 4])
  mgpu.tma.prefetch %g[%i] box [4] if %p : memref<8x8xf32>
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_bulk_load(%[[G]], [%[[I]], 0], %[[S]], %[[B]], %[[J]], 0, 0)
  mgpu.bulk.load %g[%i] to %s signal %b[%j] if %p : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_bulk_store(%[[S]], %[[G]], [%[[I]], 0], 3)
  mgpu.bulk.store %s to %g[%i] reduce max if %p : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK: mgpui_bulk_commit()
  mgpu.bulk.commit
  // CHECK: mgpui_bulk_wait(2, 0)
  mgpu.bulk.wait 2
  // CHECK: mgpui_bulk_wait(0, 1)
  mgpu.bulk.wait 0 read
  return
}

// CHECK-LABEL: func.func @cp_async(
// CHECK-SAME: !llvm.ptr, %[[G:[^:]+]]: {{[^,]+}}, %[[S:[^:]+]]: {{[^,]+}}, %[[B:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]: {{[^,]+}}, %[[P:[^:]+]]:
func.func @cp_async(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %b: !mgpu.mbarrier, %i: index, %p: i1) {
  // CHECK: mgpui_cp_async(%[[G]], [0, 0], %[[S]], 16, 0)
  mgpu.cp_async %g to %s : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_cp_async(%[[G]], [%[[I]], 0], %[[S]], 4, 1)
  mgpu.cp_async %g[%i] to %s chunk 4 zero_fill if %p : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK: mgpui_cp_async_commit()
  mgpu.cp_async.commit
  // CHECK: mgpui_cp_async_wait(3)
  mgpu.cp_async.wait 3
  // CHECK: mgpui_cp_async_arrive(%[[B]], 0, 0)
  mgpu.cp_async.arrive %b
  // CHECK: mgpui_cp_async_arrive(%[[B]], %[[I]], 1)
  mgpu.cp_async.arrive %b[%i] noinc
  return
}

// CHECK-LABEL: func.func @wgmma(
// CHECK-SAME: !llvm.ptr, %[[A:[^:]+]]: {{[^,]+}}, %[[B:[^:]+]]: {{[^,]+}}, %[[P:[^:]+]]:
func.func @wgmma(%a: !mgpu.smem<64x32xi8>, %b: !mgpu.smem<32x8xi8>, %p: i1) {
  // CHECK: %[[ACC:.+]] = mgpui_regs_alloc("acc", 4, 64, 8)
  %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xi32>
  // CHECK: mgpui_wgmma_fence()
  mgpu.wgmma.fence
  // CHECK: mgpui_wgmma(%[[A]], %[[B]], %[[ACC]], 1, 0)
  mgpu.wgmma %a, %b into %acc : !mgpu.smem<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
  // CHECK: %[[WORD:.+]] = arith.extui %[[P]]
  // CHECK-NEXT: mgpui_wgmma(%[[A]], %[[B]], %[[ACC]], %[[WORD]], 1)
  mgpu.wgmma %a, %b into %acc accumulate %p satfinite : !mgpu.smem<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
  // CHECK: mgpui_wgmma_commit()
  mgpu.wgmma.commit
  // CHECK: mgpui_wgmma_wait(1)
  mgpu.wgmma.wait 1
  return
}
