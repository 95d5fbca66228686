// RUN: %check

// MEM5: global memory is not used after it is freed.

// [faulty] A kernel reads a freed buffer.
// [accepted] The buffer is freed after the launch.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  [faulty] memref.dealloc %x : memref<128xf32>
  mgpu.launch {
    [faulty] // expected-error-re @below {{lifetime [MEM5]: {{.*}}uses 'x' after it was freed}}
    %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  }
  [accepted] memref.dealloc %x : memref<128xf32>
  return
}

// -----

// A view outlives its buffer.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %half = mgpu.slice %x : memref<128xf32> -> !mgpu.gmem<64xf32>
  memref.dealloc %x : memref<128xf32>
  // expected-error @below {{lifetime [MEM5]: host code uses 'x' after it was freed}}
  mgpu.store %ones to %half : tensor<64xf32> to !mgpu.gmem<64xf32>
  return
}

// -----

// A buffer is freed twice.
func.func @main() {
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  memref.dealloc %y : memref<128xf32>
  // expected-error @below {{lifetime [MEM5]: 'y' is freed twice}}
  memref.dealloc %y : memref<128xf32>
  return
}

// -----

// A wait on a freed semaphore.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  memref.dealloc %sem : memref<i32>
  mgpu.launch {
    // expected-error-re @below {{lifetime [MEM5]: {{.*}}uses 'sem' after it was freed}}
    mgpu.semaphore.wait %sem, %one : memref<i32>
  }
  return
}

// -----

// A DMA signals one.
func.func @main() {
  %zero = arith.constant 0 : i32
  %blank = arith.constant 0.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  memref.dealloc %sem : memref<i32>
  mgpu.launch {
    // expected-error-re @below {{lifetime [MEM5]: {{.*}}uses 'sem' after it was freed}}
    mgpu.dma %x to %y signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
  }
  return
}

// -----

// The host checks one.
func.func @main() {
  %zero = arith.constant 0 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  memref.dealloc %sem : memref<i32>
  // expected-error @below {{lifetime [MEM5]: host code uses 'sem' after it was freed}}
  mgpu.semaphore.expect_zero %sem : memref<i32>
  return
}

// -----

// A part of a freed buffer.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  memref.dealloc %xs : memref<2x128xf32>
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    // expected-error-re @below {{lifetime [MEM5]: {{.*}}uses 'xs' after it was freed}}
    mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}
