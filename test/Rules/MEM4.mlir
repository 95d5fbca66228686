// RUN: %check

// MEM4: a reshape must be expressible by strides.

// [flattened] A view with gaps in two dimensions is flattened.
//   WITH stored_shape=16 x_shape=4x4x8
// [rows-split] Accepted: only its rows are split.
//   WITH stored_shape=2x2x2x2 x_shape=4x4x8
// [gaps] Rows of 6 with gaps between them are cut into rows of 4.
//   WITH stored_shape=6x4 x_shape=4x8
// [no-gaps] Accepted: without gaps they can be.
//   WITH stored_shape=6x4 x_shape=4x6
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<${stored_shape}xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<${x_shape}xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<${x_shape}xf32>)
  mgpu.launch {
    [flattened, rows-split] %corner = mgpu.slice %x : memref<4x4x8xf32> -> !mgpu.gmem<2x2x4xf32>
    [gaps, no-gaps] %left = mgpu.slice %x : memref<${x_shape}xf32> -> !mgpu.gmem<4x6xf32>
    [flattened] // expected-error @below {{layout-mismatch [MEM4]: cannot reshape this 2x2x4 view of 'x' to 16}}
    [flattened, rows-split] %shaped = mgpu.reshape %corner : !mgpu.gmem<2x2x4xf32> -> !mgpu.gmem<${stored_shape}xf32>
    [gaps] // expected-error @below {{layout-mismatch [MEM4]: cannot reshape this 4x6 view of 'x' to 6x4}}
    [gaps, no-gaps] %shaped = mgpu.reshape %left : !mgpu.gmem<4x6xf32> -> !mgpu.gmem<6x4xf32>
    %read = mgpu.load %shaped : !mgpu.gmem<${stored_shape}xf32> -> tensor<${stored_shape}xf32>
    mgpu.expect_eq %read, %ones : tensor<${stored_shape}xf32>
  }
  return
}

// -----

// [faulty] A dynamic size gives the wrong number of elements.
// [accepted] It gives the right one.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [faulty] // expected-error @below {{layout-mismatch [MEM4]: cannot reshape this 128 view of 'x' to 3x32}}
    [faulty] %rows = mgpu.reshape %x sizes(%c3) : memref<128xf32> -> !mgpu.gmem<?x32xf32>
    [accepted] %rows = mgpu.reshape %x sizes(%c4) : memref<128xf32> -> !mgpu.gmem<?x32xf32>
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

// [transposed] The buffer has the mesh's axes the wrong way round.
//   WITH shape=3x2x128
// [in-order] Accepted: it has them in order.
//   WITH shape=2x3x128
// [logical] Accepted: it has one place for each logical index.
//   WITH shape=6x128
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %grid = memref.alloc() {mgpu.name = "grid"} : memref<${shape}xf32>
  mgpu.launch devices [2, 3] {
    [transposed] // expected-error @below {{layout-mismatch [MEM4]}}
    %part = mgpu.shard %grid : memref<${shape}xf32> -> !mgpu.gmem<128xf32>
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
