// The calls for views and plain accesses. An element type is its `ElementType`.
//
// RUN: %calls | FileCheck %s

// CHECK-LABEL: func.func @views(
// CHECK-SAME: !llvm.ptr, %[[G:[^:]+]]: {{[^,]+}}, %[[S:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]: {{[^,]+}}, %[[N:[^:]+]]:
func.func @views(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %i: index, %n: index) {
  // CHECK: mgpui_slice(%[[S]], [%[[I]], 0], [1, 8], [1, 1], 1)
  %0 = mgpu.slice %s[%i] : !mgpu.smem<4x8xf32> -> !mgpu.smem<8xf32>
  // CHECK: mgpui_slice(%[[G]], [0, 0], [4, %[[N]]], [2, 3], 0)
  %1 = mgpu.slice %g sizes(%n) steps [2, 3] : memref<8x8xf32> -> !mgpu.gmem<4x?xf32>
  // CHECK: mgpui_transpose(%[[S]], [1, 0])
  %2 = mgpu.transpose %s [1, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<8x4xf32>
  // CHECK: mgpui_reshape(%[[G]], [2, %[[N]], 4], 3)
  %3 = mgpu.reshape %g sizes(%n) : memref<8x8xf32> -> !mgpu.gmem<2x?x4xf32>
  return
}

// CHECK-LABEL: func.func @accesses(
// CHECK-SAME: !llvm.ptr, %[[G:[^:]+]]: {{[^,]+}}, %[[S:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]: {{[^,]+}}, %[[M:[^:]+]]:
func.func @accesses(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %i: index, %m: tensor<4xi1>) {
  // CHECK: mgpui_load(%[[S]], [%[[I]], 0], [1, 1], null,
  // CHECK-NEXT: llvm.load
  %0 = mgpu.load %s[%i] : !mgpu.smem<4x8xf32> -> f32
  // CHECK: %[[BUFFER:.+]] = memref.alloc() : memref<4xf32>
  // CHECK: bufferization.to_buffer %[[M]] read_only
  // CHECK: mgpui_load(%[[G]], [0, 0], [1, 4], %{{[^,)]+}}, %{{[^,)]+}})
  // CHECK-NEXT: %[[TILE:.+]] = bufferization.to_tensor %[[BUFFER]] restrict
  %tile = mgpu.load %g mask %m : memref<8x8xf32> -> tensor<4xf32>
  // CHECK: bufferization.to_buffer %[[TILE]] read_only
  // CHECK: mgpui_store(%[[S]], [%[[I]], %[[I]]], [1, 4], null, %{{[^,)]+}})
  mgpu.store %tile to %s[%i, %i] : tensor<4xf32> to !mgpu.smem<4x8xf32>
  return
}

memref.global "private" @table : memref<2xui8> = dense<[1, 200]>
memref.global "private" @scratch : memref<3xf16> = uninitialized

// CHECK-LABEL: func.func @memref_allocations(
// CHECK-SAME: !llvm.ptr, %[[N:[^:]+]]:
func.func @memref_allocations(%n: index) {
  // CHECK: %[[A:.+]] = mgpui_gmem_alloc("A", 15, [2, %[[N]]], 2)
  %a = memref.alloc(%n) {mgpu.name = "A"} : memref<2x?xf32>
  // CHECK: mgpui_gmem_alloc("buffer of line [[#@LINE+1]]", 5, null, 0)
  %0 = memref.alloca() : memref<index>
  // CHECK: arith.constant dense<[1, -56]> : tensor<2xi8>
  // CHECK: mgpui_gmem_global("table", 7, [2], 1, %{{[^,)]+}}, 0)
  %1 = memref.get_global @table : memref<2xui8>
  // CHECK: mgpui_gmem_global("scratch", 13, [3], 1, null, 0)
  %2 = memref.get_global @scratch : memref<3xf16>
  // CHECK: mgpui_gmem_free(%[[A]])
  memref.dealloc %a : memref<2x?xf32>
  return
}

// CHECK-LABEL: func.func @memref_views(
// CHECK-SAME: !llvm.ptr, %[[G:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]:
func.func @memref_views(%g: memref<8x8xf32>, %i: index) {
  // CHECK: mgpui_slice(%[[G]], [1, %[[I]]], [4, 1], [2, 1], 2)
  %0 = memref.subview %g[1, %i] [4, 1] [2, 1] : memref<8x8xf32> to memref<4xf32, strided<[16], offset: ?>>
  // CHECK: mgpui_transpose(%[[G]], [1, 0])
  %1 = memref.transpose %g (i, j) -> (j, i) : memref<8x8xf32> to memref<8x8xf32, strided<[1, 8]>>
  // CHECK: mgpui_reshape(%[[G]], [2, 4, 8], 3)
  %2 = memref.expand_shape %g [[0, 1], [2]] output_shape [2, 4, 8] : memref<8x8xf32> into memref<2x4x8xf32>
  // CHECK: mgpui_ref_size(%[[G]], 0)
  // CHECK: mgpui_ref_size(%[[G]], 1)
  // CHECK-NEXT: %[[SIZE:.+]] = arith.muli
  // CHECK-NEXT: mgpui_reshape(%[[G]], [%[[SIZE]]], 1)
  %3 = memref.collapse_shape %g [[0, 1]] : memref<8x8xf32> into memref<64xf32>
  %any = memref.cast %g : memref<8x8xf32> to memref<?x?xf32>
  // CHECK-NEXT: mgpui_ref_size(%[[G]], %[[I]])
  %4 = memref.dim %any, %i : memref<?x?xf32>
  return
}

// CHECK-LABEL: func.func @memref_accesses(
// CHECK-SAME: !llvm.ptr, %[[G:[^:]+]]: {{[^,]+}}, %[[H:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]:
func.func @memref_accesses(%g: memref<4xf32>, %h: memref<4xf32>, %i: index) {
  // CHECK: mgpui_load(%[[G]], [%[[I]]], [1], null,
  %value = memref.load %g[%i] : memref<4xf32>
  // CHECK: mgpui_store(%[[H]], [%[[I]]], [1], null,
  memref.store %value, %h[%i] : memref<4xf32>
  // CHECK: mgpui_copy(%[[G]], %[[H]])
  memref.copy %g, %h : memref<4xf32> to memref<4xf32>
  // CHECK: mgpui_fill(%[[G]],
  linalg.fill ins(%value : f32) outs(%g : memref<4xf32>)
  // CHECK: scf.for
  // CHECK: mgpui_load(%[[G]],
  // CHECK: math.exp
  // CHECK: mgpui_store(%[[H]],
  linalg.exp ins(%g : memref<4xf32>) outs(%h : memref<4xf32>)
  return
}
