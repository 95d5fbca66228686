// RUN: %check

// MEM5: global memory is not used after it is freed.

// A kernel reads a freed buffer.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  memref.dealloc %x : memref<128xf32>
  mgpu.launch {
    // expected-error-re @below {{lifetime [MEM5]: {{.*}}uses 'x' after it was freed}}
    %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  }
  return
}

// -----

// Accepted: the buffer is freed after the launch.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  }
  memref.dealloc %x : memref<128xf32>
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
