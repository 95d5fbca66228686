// RUN: %check

// MEM4: a reshape must be expressible by strides.

// A view with gaps in two dimensions is flattened.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<16xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x4x8xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4x4x8xf32>)
  mgpu.launch {
    %corner = mgpu.slice %x : memref<4x4x8xf32> -> !mgpu.gmem<2x2x4xf32>
    // expected-error @below {{layout-mismatch [MEM4]: cannot reshape this 2x2x4 view of 'x' to 16}}
    %shaped = mgpu.reshape %corner : !mgpu.gmem<2x2x4xf32> -> !mgpu.gmem<16xf32>
    %read = mgpu.load %shaped : !mgpu.gmem<16xf32> -> tensor<16xf32>
    mgpu.expect_eq %read, %ones : tensor<16xf32>
  }
  return
}

// -----

// Accepted: only its rows are split.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<2x2x2x2xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x4x8xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4x4x8xf32>)
  mgpu.launch {
    %corner = mgpu.slice %x : memref<4x4x8xf32> -> !mgpu.gmem<2x2x4xf32>
    %shaped = mgpu.reshape %corner : !mgpu.gmem<2x2x4xf32> -> !mgpu.gmem<2x2x2x2xf32>
    %read = mgpu.load %shaped : !mgpu.gmem<2x2x2x2xf32> -> tensor<2x2x2x2xf32>
    mgpu.expect_eq %read, %ones : tensor<2x2x2x2xf32>
  }
  return
}

// -----

// Rows of 6 with gaps between them are cut into rows of 4.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<6x4xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x8xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4x8xf32>)
  mgpu.launch {
    %left = mgpu.slice %x : memref<4x8xf32> -> !mgpu.gmem<4x6xf32>
    // expected-error @below {{layout-mismatch [MEM4]: cannot reshape this 4x6 view of 'x' to 6x4}}
    %shaped = mgpu.reshape %left : !mgpu.gmem<4x6xf32> -> !mgpu.gmem<6x4xf32>
    %read = mgpu.load %shaped : !mgpu.gmem<6x4xf32> -> tensor<6x4xf32>
    mgpu.expect_eq %read, %ones : tensor<6x4xf32>
  }
  return
}

// -----

// Accepted: without gaps they can be.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<6x4xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x6xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4x6xf32>)
  mgpu.launch {
    %left = mgpu.slice %x : memref<4x6xf32> -> !mgpu.gmem<4x6xf32>
    %shaped = mgpu.reshape %left : !mgpu.gmem<4x6xf32> -> !mgpu.gmem<6x4xf32>
    %read = mgpu.load %shaped : !mgpu.gmem<6x4xf32> -> tensor<6x4xf32>
    mgpu.expect_eq %read, %ones : tensor<6x4xf32>
  }
  return
}

// -----

// A dynamic size gives the wrong number of elements.
func.func @main() {
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    // expected-error @below {{layout-mismatch [MEM4]: cannot reshape this 128 view of 'x' to 3x32}}
    %rows = mgpu.reshape %x sizes(%c3) : memref<128xf32> -> !mgpu.gmem<?x32xf32>
  }
  return
}

// -----

// Accepted: it gives the right one.
func.func @main() {
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    %rows = mgpu.reshape %x sizes(%c4) : memref<128xf32> -> !mgpu.gmem<?x32xf32>
  }
  return
}
