// Atomics, semaphores and meshes survive the custom form, the generic form and
// bytecode: each prints as it is written here.
//
// RUN: sed -n 's/^ *\(%%[0-9a-z_, ]* = \)*\(mgpu\..*\)$/CHECK: \2/p' %s \
// RUN:   | sed 's/%%[a-z0-9_]*/%%{{[a-z0-9_]+}}/g' > %t
// RUN: mgpu-opt %s | mgpu-opt | FileCheck %t
// RUN: mgpu-opt %s --mlir-print-op-generic | mgpu-opt | FileCheck %t
// RUN: mgpu-opt %s --emit-bytecode | mgpu-opt | FileCheck %t

func.func @launches(%i: index) {
  mgpu.launch grid(%i) cluster [2] warpgroups(2) registers(64) devices [2, 4] staggered dependent {
    mgpu.grid.wait
    mgpu.grid.launch_dependents
  }
  mgpu.launch devices [2] {
  }
  mgpu.launch staggered {
  }
  mgpu.launch dependent {
  }
  return
}

func.func @atomics(%i: index, %g: memref<4xi32>, %s: !mgpu.smem<f32>, %v: i32, %f: f32, %t: tensor<4xi32>) {
  %0 = mgpu.atomic.load relaxed %s : !mgpu.smem<f32> -> f32
  %1 = mgpu.atomic.load acquire %g[%i] scope system : memref<4xi32> -> i32
  mgpu.atomic.store relaxed %f to %s scope block : f32 to !mgpu.smem<f32>
  mgpu.atomic.store release %v to %g[%i] : i32 to memref<4xi32>
  %2 = mgpu.atomic.rmw add acq_rel %f to %s : f32 to !mgpu.smem<f32>
  %3 = mgpu.atomic.rmw xor release %v to %g[%i] scope cluster : i32 to memref<4xi32>
  %4 = mgpu.atomic.exchange relaxed %f to %s : f32 to !mgpu.smem<f32>
  %5 = mgpu.atomic.exchange acquire %v to %g[%i] if_equal %v scope system : i32 to memref<4xi32>
  %6 = mgpu.atomic.exchange acquire %f to %s if_equal %f : f32 to !mgpu.smem<f32>
  mgpu.red add release %v to %g[%i] scope system : i32 to memref<4xi32>
  mgpu.red add release %v to %g : i32 to memref<4xi32>
  mgpu.red max %t to %g scope block : tensor<4xi32> to memref<4xi32>
  mgpu.fence acquire scope block
  mgpu.fence release scope cluster
  mgpu.fence acq_rel
  mgpu.fence sc scope system
  return
}

func.func @semaphores(%i: index, %g: memref<4xi32>, %s: !mgpu.gmem<i32>, %v: i32, %x: memref<?xf16>, %y: !mgpu.gmem<?xf16>) {
  mgpu.semaphore.signal %s, %v : !mgpu.gmem<i32>
  mgpu.semaphore.signal %g[%i], %v scope device : memref<4xi32>
  mgpu.semaphore.wait %s, %v : !mgpu.gmem<i32>
  mgpu.semaphore.wait %g[%i], %v keep scope cluster : memref<4xi32>
  mgpu.semaphore.expect_zero %g : memref<4xi32>
  mgpu.dma %x to %y signal %s : memref<?xf16> to !mgpu.gmem<?xf16>, !mgpu.gmem<i32>
  mgpu.dma %y to %x signal %g sent %s : !mgpu.gmem<?xf16> to memref<?xf16>, memref<4xi32>, !mgpu.gmem<i32>
  return
}

func.func @meshes(%i: index, %g: memref<2x4x?xf16>) {
  %0 = mgpu.device_id
  %1 = mgpu.device_id axis 0
  %2 = mgpu.shard %g : memref<2x4x?xf16> -> !mgpu.gmem<4x?xf16>
  %3 = mgpu.shard %g[%i, %i] : memref<2x4x?xf16> -> !mgpu.gmem<?xf16>
  %4 = mgpu.multimem %g : memref<2x4x?xf16> -> !mgpu.gmem<?xf16>
  %5 = mgpu.multimem.load_reduce add %4 : !mgpu.gmem<?xf16> -> f16
  %6 = mgpu.multimem.load_reduce max %4[%i] : !mgpu.gmem<?xf16> -> tensor<8xf16>
  mgpu.fence.proxy_alias
  return
}
