// The calls for fences, semaphores, meshes and dependent launches.
//
// RUN: %calls | FileCheck %s

// CHECK-LABEL: func.func @fences(
func.func @fences() {
  // CHECK: mgpui_fence(1, 1)
  mgpu.fence acquire scope block
  // CHECK: mgpui_fence(2, 2)
  mgpu.fence release scope cluster
  // CHECK: mgpui_fence(3, 3)
  mgpu.fence acq_rel
  // CHECK: mgpui_fence(7, 4)
  mgpu.fence sc scope system
  // CHECK: mgpui_fence_proxy_alias()
  mgpu.fence.proxy_alias
  // CHECK: mgpui_grid_launch_dependents()
  mgpu.grid.launch_dependents
  // CHECK: mgpui_grid_wait()
  mgpu.grid.wait
  // CHECK: mgpui_device_id(-1)
  %0 = mgpu.device_id
  // CHECK: mgpui_device_id(1)
  %1 = mgpu.device_id axis 1
  return
}

// CHECK-LABEL: func.func @semaphores(
func.func @semaphores(%s: !mgpu.gmem<i32>, %n: i32) {
  // CHECK: mgpui_semaphore_signal(%[[S:[^,]+]], null, %{{[^,]+}}, 4)
  mgpu.semaphore.signal %s, %n : !mgpu.gmem<i32>
  // CHECK: mgpui_semaphore_wait(%[[S]], null, %{{[^,]+}}, 3, 1)
  mgpu.semaphore.wait %s, %n keep scope device : !mgpu.gmem<i32>
  // CHECK: mgpui_semaphore_expect_zero(%[[S]])
  mgpu.semaphore.expect_zero %s : !mgpu.gmem<i32>
  return
}
