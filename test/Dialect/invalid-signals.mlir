// Verifier errors of atomics, semaphores and meshes.
//
// RUN: mgpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%g: memref<4xi32>) {
  // expected-error @below {{takes one of the orders relaxed, acquire, found release}}
  %0 = mgpu.atomic.load release %g : memref<4xi32> -> i32
  return
}

// -----

func.func @f(%g: memref<4xi32>) {
  // expected-error @below {{element types differ: 'i32' and 'f32'}}
  %0 = mgpu.atomic.load acquire %g : memref<4xi32> -> f32
  return
}

// -----

func.func @f(%g: memref<4xi32>) {
  // expected-error @below {{result #0 must be scalar}}
  %0 = mgpu.atomic.load acquire %g : memref<4xi32> -> tensor<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %i: index) {
  // expected-error @below {{has 2 indices for a ref of rank 1}}
  %0 = mgpu.atomic.load acquire %g[%i, %i] : memref<4xi32> -> i32
  return
}

// -----

func.func @f(%g: memref<4xi32>, %v: i32) {
  // expected-error @below {{takes one of the orders relaxed, release, found acq_rel}}
  mgpu.atomic.store acq_rel %v to %g : i32 to memref<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %x: f32) {
  // expected-error @below {{element types differ: 'i32' and 'f32'}}
  mgpu.atomic.store relaxed %x to %g : f32 to memref<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %v: i32) {
  // expected-error @below {{takes one of the orders relaxed, acquire, release, acq_rel, found sc}}
  %0 = mgpu.atomic.rmw add sc %v to %g : i32 to memref<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %v: i32) {
  // expected-error @below {{takes one of the orders relaxed, acquire, release, acq_rel, found sc}}
  %0 = mgpu.atomic.exchange sc %v to %g : i32 to memref<4xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{takes one of the orders acquire, release, acq_rel, sc, found relaxed}}
  mgpu.fence relaxed
  return
}

// -----

func.func @f(%g: memref<4xi32>, %t: tensor<4xi32>) {
  // expected-error @below {{can release only with a scalar}}
  mgpu.red add release %t to %g : tensor<4xi32> to memref<4xi32>
  return
}

// -----

func.func @f(%f: memref<4xf32>, %v: i32) {
  // expected-error @below {{operand #0 must be global memory ref of i32}}
  mgpu.semaphore.signal %f, %v : memref<4xf32>
  return
}

// -----

func.func @f(%s: !mgpu.smem<4xi32>, %v: i32) {
  // expected-error @below {{operand #0 must be global memory ref of i32}}
  mgpu.semaphore.wait %s, %v : !mgpu.smem<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %i: index, %v: i32) {
  // expected-error @below {{has 2 indices for a ref of rank 1}}
  mgpu.semaphore.wait %g[%i, %i], %v : memref<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %f: memref<4xf32>, %y: memref<8xf32>) {
  // expected-error @below {{failed to verify that all of}}
  mgpu.dma %f to %y signal %g : memref<4xf32> to memref<8xf32>, memref<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %f: memref<4xf32>) {
  // expected-error @below {{failed to verify that all of}}
  mgpu.dma %f to %g signal %g : memref<4xf32> to memref<4xi32>, memref<4xi32>
  return
}

// -----

func.func @f(%g: memref<4xi32>, %s: !mgpu.smem<4xi32>) {
  // expected-error @below {{operand #0 must be global memory ref}}
  mgpu.dma %s to %g signal %g : !mgpu.smem<4xi32> to memref<4xi32>, memref<4xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{attribute 'axis' failed to satisfy constraint: 64-bit signless integer attribute whose value is non-negative}}
  %0 = mgpu.device_id axis -1
  return
}

// -----

func.func @f(%y: memref<8xf32>) {
  // expected-error @below {{result must be the source without one or more leading dimensions}}
  %0 = mgpu.shard %y : memref<8xf32> -> !mgpu.gmem<8xf32>
  return
}

// -----

func.func @f(%w: memref<2x4x8xf32>) {
  // expected-error @below {{result must be the source without one or more leading dimensions}}
  %0 = mgpu.shard %w : memref<2x4x8xf32> -> !mgpu.gmem<4xf32>
  return
}

// -----

func.func @f(%w: memref<2x4x8xf32>, %i: index) {
  // expected-error @below {{takes no indices or 2, found 1}}
  %0 = mgpu.shard %w[%i] : memref<2x4x8xf32> -> !mgpu.gmem<8xf32>
  return
}

// -----

func.func @f(%w: memref<2x4x8xf32>) {
  // expected-error @below {{result must be the source without one or more leading dimensions}}
  %0 = mgpu.multimem %w : memref<2x4x8xf32> -> !mgpu.gmem<8xf16>
  return
}

// -----

func.func @f(%m: !mgpu.gmem<8xf32>) {
  // expected-error @below {{element types differ: 'f32' and 'f16'}}
  %0 = mgpu.multimem.load_reduce add %m : !mgpu.gmem<8xf32> -> tensor<8xf16>
  return
}

// -----

func.func @f(%y: memref<8xf32>) {
  // expected-error @below {{operand #0 must be view of global memory}}
  %0 = mgpu.multimem.load_reduce add %y : memref<8xf32> -> tensor<8xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{takes a mesh of 1 to 1024 devices}}
  mgpu.launch devices [2, 0] {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{takes a mesh of 1 to 1024 devices}}
  mgpu.launch devices [64, 32] {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{takes a mesh of 1 to 1024 devices}}
  mgpu.launch devices [4294967296, 4294967296] {}
  return
}
