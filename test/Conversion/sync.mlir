// The calls for agents, barriers and fences.
//
// RUN: %calls | FileCheck %s

// CHECK-LABEL: func.func @agents(
func.func @agents() {
  // CHECK: mgpui_block_id(1)
  %0 = mgpu.block_id y
  // CHECK: mgpui_grid_size(2)
  %1 = mgpu.grid_size z
  // CHECK: mgpui_warpgroup_id()
  %2 = mgpu.warpgroup_id
  // CHECK: mgpui_warp_id()
  %3 = mgpu.warp_id
  // CHECK: mgpui_setmaxnreg(1, 232)
  mgpu.setmaxnreg inc 232
  // CHECK: mgpui_setmaxnreg(0, 40)
  mgpu.setmaxnreg dec 40
  return
}

// CHECK-LABEL: func.func @mbarriers(
// CHECK-SAME: !llvm.ptr, %[[B:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]: {{[^,]+}}, %[[N:[^:]+]]: {{[^,]+}}, %[[K:[^:]+]]: {{[^,]+}}, %[[P:[^:]+]]:
func.func @mbarriers(%b: !mgpu.mbarrier, %i: index, %n: index, %k: index, %p: i1) {
  // CHECK: mgpui_mbarrier_init(%[[B]], %[[I]], %[[N]])
  mgpu.mbarrier.init %b[%i] arrivals %n
  // CHECK: mgpui_mbarrier_inval(%[[B]], 0)
  mgpu.mbarrier.inval %b
  // CHECK: mgpui_mbarrier_arrive(%[[B]], 0, 1, 0, 0)
  mgpu.mbarrier.arrive %b
  // CHECK: mgpui_mbarrier_arrive(%[[B]], %[[I]], %[[N]], %[[K]], 4)
  mgpu.mbarrier.arrive %b[%i] count %n expect_tx %k drop
  // CHECK: mgpui_mbarrier_arrive(%[[B]], 0, 1, 0, 8)
  mgpu.mbarrier.arrive %b no_complete
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_mbarrier_arrive(%[[B]], 0, 1, 0, 1)
  // CHECK-NEXT: }
  mgpu.mbarrier.arrive %b relaxed if %p
  // CHECK: scf.if %[[P]] {
  // CHECK-NEXT: mgpui_mbarrier_expect_tx(%[[B]], %[[I]], %[[K]])
  // CHECK-NEXT: }
  mgpu.mbarrier.expect_tx %b[%i], %k if %p
  // CHECK: mgpui_mbarrier_wait(%[[B]], 0, 0, 0, 0)
  mgpu.mbarrier.wait %b
  // CHECK: mgpui_mbarrier_wait(%[[B]], %[[I]], 1, %[[N]], 0)
  mgpu.mbarrier.wait %b[%i] parity %n
  // CHECK: mgpui_mbarrier_wait(%[[B]], 0, 2, %[[N]], 1)
  mgpu.mbarrier.wait %b phase %n relaxed
  // CHECK: %[[DONE:.+]] = mgpui_mbarrier_test(%[[B]], 0, 1, %[[N]], 0)
  // CHECK-NEXT: arith.trunci %[[DONE]] : i64 to i1
  %0 = mgpu.mbarrier.test %b parity %n
  return
}

// CHECK-LABEL: func.func @named_barriers_and_fences(
// CHECK-SAME: !llvm.ptr, %[[I:[^:]+]]: {{[^,]+}}, %[[N:[^:]+]]:
func.func @named_barriers_and_fences(%i: index, %n: index) {
  // CHECK: mgpui_barrier_sync(0, 0, 1)
  mgpu.barrier.sync
  // CHECK: mgpui_barrier_sync(%[[I]], %[[N]], 0)
  mgpu.barrier.sync id %i threads %n
  // CHECK: mgpui_barrier_arrive(%[[I]], %[[N]])
  mgpu.barrier.arrive id %i threads %n
  // CHECK: mgpui_fence_proxy_async(7)
  mgpu.fence.proxy_async
  // CHECK: mgpui_fence_proxy_async(1)
  mgpu.fence.proxy_async smem
  // CHECK: mgpui_fence_proxy_async(2)
  mgpu.fence.proxy_async gmem
  return
}
