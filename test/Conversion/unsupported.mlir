// Nothing that is not modelled is skipped in silence, and all of it is listed.
//
// RUN: mgpu-opt %s --convert-mgpu-to-runtime --verify-diagnostics --allow-unregistered-dialect

// expected-error @below {{'external' has no definition}}
func.func private @external()

// expected-error @below {{'elsewhere' has no definition}}
memref.global "private" @elsewhere : memref<4xf32>

// expected-error @below {{names that start with 'mgpui_' belong to the runtime}}
func.func @mgpui_step() {
  return
}

// expected-error @below {{'mgpu.barrier.sync' is outside any function}}
mgpu.barrier.sync

// expected-error @below {{'builtin.module' is not modelled}}
module {}

// expected-error @below {{the type vector<4xf32> is not modelled}}
func.func @vector(%v: vector<4xf32>) {
  return
}

func.func @ops(%g: memref<4xf32>, %t: tensor<4xf32>, %f: f32, %n: index) {
  // expected-error @below {{'other.op' is not modelled}}
  "other.op"() : () -> ()
  // expected-error @below {{'memref.extract_aligned_pointer_as_index' is not modelled}}
  %0 = memref.extract_aligned_pointer_as_index %g : memref<4xf32> -> index
  // expected-error @below {{'memref.reinterpret_cast' is not modelled}}
  %1 = memref.reinterpret_cast %g to offset: [0], sizes: [8], strides: [1] : memref<4xf32> to memref<8xf32>
  // expected-error @below {{i128}}
  %2 = arith.constant 0 : i128
  // expected-error @below {{a tile has a static shape}}
  %3 = tensor.empty(%n) : tensor<?xf32>
  // expected-error @below {{memref<4xf32, 3>}}
  %4 = memref.alloc() : memref<4xf32, 3>
  // expected-error @below {{'memref.alloc' is modelled only with the identity layout}}
  %5 = memref.alloc() : memref<4xf32, strided<[2]>>
  // expected-error @below {{only rounding to the nearest even number is modelled}}
  %6 = arith.truncf %f toward_zero : f32 to f16
  %7 = linalg.map ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) (%in: f32, %out: f32) {
    // expected-error @below {{'mgpu.print' is not modelled inside a linalg op}}
    mgpu.print "{}", %in : f32
    linalg.yield %in : f32
  }
  return
}
