// The pass as a user sees it: the list, the remark, and a run of a mutant.
//
// RUN: mgpu-opt %s --mgpu-mutate-sync -o %t | FileCheck %s --check-prefix=LIST --match-full-lines
// RUN: mgpu-opt %s | diff - %t
// RUN: mgpu-opt %s --interpret
// RUN: not mgpu-opt %s --mgpu-mutate-sync=mutant=2 --interpret 2>&1 | FileCheck %s
// RUN: not mgpu-opt %s --mgpu-mutate-sync=mutant=9 2>&1 | FileCheck %s --check-prefix=BEYOND

// LIST:      1 delete       mgpu.fence.proxy_async -               kernel.py:7:3 helper.py:20:1
// LIST-NEXT: 2 move-earlier mgpu.fence.proxy_async mgpu.store      kernel.py:7:3 helper.py:20:1
// LIST-NEXT: 3 move-later   mgpu.fence.proxy_async mgpu.bulk.store kernel.py:7:3 helper.py:20:1
// LIST-NEXT: 4 only-gmem    mgpu.fence.proxy_async -               kernel.py:7:3 helper.py:20:1
// LIST-NEXT: 5 delete       mgpu.bulk.commit       -
// LIST-NEXT: 6 move-earlier mgpu.bulk.commit       mgpu.bulk.store
// LIST-NEXT: 7 delete       mgpu.bulk.wait         -               kernel.py:9:3
// LIST-NEXT: 8 pending-up   mgpu.bulk.wait         -               kernel.py:9:3
// LIST-NOT:  {{.+}}

// CHECK: kernel.py:7:3: remark: mutant 2: move-earlier mgpu.fence.proxy_async
// CHECK: note: past this mgpu.store
// CHECK: error: missing-fence [PX2]

// BEYOND: error: there is no mutant 9; the module has 8

func.func @main() {
  %out = memref.alloc() : memref<128xf32>
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<128xf32>
    %ones = arith.constant dense<1.0> : tensor<128xf32>
    mgpu.store %ones to %tile : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem loc(fused["kernel.py":7:3, "helper.py":20:1])
    mgpu.bulk.store %tile to %out : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit loc(unknown)
    mgpu.bulk.wait 0 read loc("kernel.py":9:3)
  }
  return
}
