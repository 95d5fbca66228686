// A launch lists the refs that it might write, since only those get a shadow.
// A ref that is missing here would hide races.
//
// RUN: %calls | FileCheck %s

!row = memref<4xf32>
!tile = !mgpu.smem<4xf32>

func.func private @second_gets_first(%from: !row, %to: !row) {
  memref.copy %from, %to : !row to !row
  func.call @second_gets_first(%from, %to) : (!row, !row) -> ()
  return
}

// CHECK-LABEL: func.func @reads(
// CHECK: mgpui_launch({{.*}}, null, 0, [1, 1, 1], 0, null, 0)
func.func @reads(%in: !row, %out: !row) {
  mgpu.launch {
    %tile = mgpu.smem.alloc "s" : !tile
    %full = mgpu.mbarrier.alloc "b"
    %0 = mgpu.load %in : !row -> f32
    mgpu.tma.load %out to %tile signal %full : !row to !tile
    mgpu.tma.prefetch %in box [4] : !row
    mgpu.cp_async %in to %tile : !row to !tile
  }
  return
}

// CHECK-LABEL: func.func @store(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @store(%in: !row, %out: !row) {
  mgpu.launch {
    %0 = mgpu.load %in : !row -> f32
    mgpu.store %0 to %out : f32 to !row
  }
  return
}

// CHECK-LABEL: func.func @memref_store(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @memref_store(%in: !row, %out: !row, %i: index) {
  mgpu.launch {
    %0 = memref.load %in[%i] : !row
    memref.store %0, %out[%i] : !row
  }
  return
}

// CHECK-LABEL: func.func @tma_store(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @tma_store(%in: !row, %out: !row) {
  mgpu.launch {
    %tile = mgpu.smem.alloc "s" : !tile
    mgpu.tma.store %tile to %out : !tile to !row
  }
  return
}

// CHECK-LABEL: func.func @bulk_store(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @bulk_store(%in: !row, %out: !row) {
  mgpu.launch {
    %tile = mgpu.smem.alloc "s" : !tile
    mgpu.bulk.store %tile to %out : !tile to !row
  }
  return
}

// CHECK-LABEL: func.func @fill(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @fill(%in: !row, %out: !row, %f: f32) {
  mgpu.launch {
    linalg.fill ins(%f : f32) outs(%out : !row)
  }
  return
}

// CHECK-LABEL: func.func @linalg(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @linalg(%in: !row, %out: !row) {
  mgpu.launch {
    linalg.exp ins(%in : !row) outs(%out : !row)
  }
  return
}

// CHECK-LABEL: func.func @views(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @views(%in: !row, %out: !row, %f: f32) {
  mgpu.launch {
    %0 = memref.cast %out : !row to memref<?xf32>
    %1 = mgpu.slice %0 : memref<?xf32> -> !mgpu.gmem<2xf32>
    mgpu.warps {
      mgpu.store %f to %1 : f32 to !mgpu.gmem<2xf32>
    }
  }
  return
}

// CHECK-LABEL: func.func @recursive_call(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @recursive_call(%in: !row, %out: !row) {
  mgpu.launch {
    func.call @second_gets_first(%in, %out) : (!row, !row) -> ()
  }
  return
}

// CHECK-LABEL: func.func @select(
// CHECK: mgpui_launch({{.*}}, [%arg1, %arg2], 2, [1, 1, 1], 0, null, 0)
func.func @select(%in: !row, %out: !row, %f: f32, %p: i1) {
  mgpu.launch {
    %0 = arith.select %p, %in, %out : !row
    mgpu.store %f to %0 : f32 to !row
  }
  return
}

// CHECK-LABEL: func.func @loop_carried(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @loop_carried(%in: !row, %out: !row, %f: f32, %i: index) {
  mgpu.launch {
    %0 = scf.for %j = %i to %i step %i iter_args(%ref = %out) -> !row {
      mgpu.store %f to %ref : f32 to !row
      scf.yield %ref : !row
    }
  }
  return
}

// CHECK-LABEL: func.func @host_write(
// CHECK: mgpui_launch({{.*}}, null, 0, [1, 1, 1], 0, null, 0)
func.func @host_write(%in: !row, %f: f32) {
  mgpu.store %f to %in : f32 to !row
  mgpu.launch {
    %0 = mgpu.load %in : !row -> f32
  }
  return
}

// CHECK-LABEL: func.func @red(
// CHECK: mgpui_launch({{.*}}, [%arg2], 1, [1, 1, 1], 0, null, 0)
func.func @red(%in: !row, %out: !row) {
  mgpu.launch {
    %0 = mgpu.load %in clipped : !row -> f32
    mgpu.red add %0 to %out : f32 to !row
  }
  return
}
