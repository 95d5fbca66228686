// The calls for clusters, tensor memory and tcgen05.
//
// RUN: %calls | FileCheck %s

// CHECK-LABEL: func.func private @steal(
func.func private @steal(%response: !mgpu.smem<4xi32>, %ready: !mgpu.mbarrier) {
  // CHECK: mgpui_clc_try_cancel(%arg1, %arg2, 0, 1)
  mgpu.clc.try_cancel %response signal %ready multicast : !mgpu.smem<4xi32>
  return
}

// A launch may steal if anything that it calls does.
// CHECK: mgpui_mbarrier_alloc("ready", 1, 1, 1, 16, 5)
// CHECK-LABEL: func.func @launch(
// CHECK: mgpui_launch({{.*}}, [2, 1, 1], 1, null, 0)
func.func @launch() {
  mgpu.launch cluster [2] {
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1 collective [0, 2]
    func.call @steal(%response, %ready) : (!mgpu.smem<4xi32>, !mgpu.mbarrier) -> ()
  }
  return
}

// CHECK-LABEL: func.func @multiply(
func.func @multiply(%at: i32, %a: !mgpu.smem<128x16xf16>, %b: !mgpu.smem<16x16xf16>,
                    %done: !mgpu.mbarrier) {
  %both = arith.constant 3 : index
  // CHECK: %[[ACC:.+]] = mgpui_tmem_view("acc", %{{.+}}, 13, 128, 32, 0, 32)
  %acc = mgpu.tmem.view "acc" at %at unpacked : !mgpu.tmem<128x32xf16>
  // CHECK: mgpui_tcgen05_mma(%arg2, %arg3, %[[ACC]], 1, 1, 0, 0, 0)
  mgpu.tcgen05.mma %a, %b into %acc paired
      : !mgpu.smem<128x16xf16>, !mgpu.smem<16x16xf16> into !mgpu.tmem<128x32xf16>
  // CHECK: mgpui_tcgen05_commit(%arg4, 0, 3, 3)
  mgpu.tcgen05.commit %done multicast %both paired
  // CHECK: mgpui_tcgen05_fence(1)
  mgpu.tcgen05.fence after
  // CHECK: mgpui_tmem_load(%[[ACC]], [0, 0], [128, 8], %{{[0-9]+}})
  // CHECK-NOT: mgpui_tmem_track_load
  %unused = mgpu.tmem.load %acc : !mgpu.tmem<128x32xf16> -> tensor<128x8xf16>
  return
}
