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

// -----

// A buffer has two parts, and the launch three devices.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [3] {
    // expected-error @below {{layout-mismatch [MEM4]: 'xs' has 2 parts, but the launch has 3 devices}}
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}

// -----

// The launch has no mesh.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch {
    // expected-error @below {{layout-mismatch [MEM4]: 'xs' has 2 parts, but the launch has 1 device}}
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}

// -----

// The buffer has the mesh's axes the wrong way round.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %grid = memref.alloc() {mgpu.name = "grid"} : memref<3x2x128xf32>
  mgpu.launch devices [2, 3] {
    // expected-error @below {{layout-mismatch [MEM4]}}
    %part = mgpu.shard %grid : memref<3x2x128xf32> -> !mgpu.gmem<128xf32>
    mgpu.store %ones to %part : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}

// -----

// Accepted: it has them in order.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %grid = memref.alloc() {mgpu.name = "grid"} : memref<2x3x128xf32>
  mgpu.launch devices [2, 3] {
    %part = mgpu.shard %grid : memref<2x3x128xf32> -> !mgpu.gmem<128xf32>
    mgpu.store %ones to %part : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}

// -----

// Accepted: it has one place for each logical index.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %grid = memref.alloc() {mgpu.name = "grid"} : memref<6x128xf32>
  mgpu.launch devices [2, 3] {
    %part = mgpu.shard %grid : memref<6x128xf32> -> !mgpu.gmem<128xf32>
    mgpu.store %ones to %part : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}

// -----

// Accepted: the parts are empty.
func.func @main() {
  %empty = memref.alloc() : memref<2x0xf32>
  mgpu.launch devices [2] {
    %part = mgpu.shard %empty : memref<2x0xf32> -> !mgpu.gmem<0xf32>
    %nothing = mgpu.load %part : !mgpu.gmem<0xf32> -> tensor<0xf32>
  }
  return
}
