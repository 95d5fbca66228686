// RUN: %check --severity=MEM6=warning
// RUN: %check --severity=MEM6=warning --sync-only

// MEM6: every element of a result is written.

// [small-grid] The grid is one block too small.
//   WITH shape=4x128 blocks=3
// [full-grid] Accepted: it covers all rows.
//   WITH shape=4x128 blocks=4
// [signalling] Blocks that signal each other leave a row out.
//   WITH shape=3x128 blocks=2
func.func @main() -> memref<${shape}xf32> {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %zero = arith.constant 0 : i32
  [signalling] %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  [signalling] memref.store %zero, %flag[] : memref<i32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<${shape}xf32>
  [small-grid] // expected-warning @below {{uninitialized-read [MEM6]: nothing writes 128 of the 512 elements of the output 'y': [3, 0:128]}}
  [small-grid] // expected-note @below {{fix: on a device they hold whatever was there before}}
  [signalling] // expected-warning @below {{nothing writes 128 of the 384 elements of the output 'y': [2, 0:128]}}
  [signalling] // expected-note @below {{fix: }}
  mgpu.launch grid(%c${blocks}) {
    %block = mgpu.block_id x
    [signalling] %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
    mgpu.store %ones to %y[%block] : tensor<128xf32> to memref<${shape}xf32>
  }
  return %y : memref<${shape}xf32>
}

// -----

// One tile leaves the ragged edges.
func.func @main() -> memref<10x20xf16> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<8x16xf16>
  %y = memref.alloc() {mgpu.name = "y"} : memref<10x20xf16>
  // expected-warning @below {{nothing writes 72 of the 200 elements of the output 'y': [0:8, 16:20], [8:10, 0:20]}}
  // expected-note @below {{fix: }}
  mgpu.launch {
    mgpu.store %ones to %y[%c0, %c0] : tensor<8x16xf16> to memref<10x20xf16>
  }
  return %y : memref<10x20xf16>
}

// -----

// Host code writes every other element.
func.func @main() -> memref<100xi32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c100 = arith.constant 100 : index
  %one = arith.constant 1 : i32
  // expected-warning @below {{nothing writes 50 of the 100 elements of the output 'y': [1], [3], [5], [7] and more}}
  // expected-note @below {{fix: }}
  %y = memref.alloc() {mgpu.name = "y"} : memref<100xi32>
  scf.for %i = %c0 to %c100 step %c2 {
    memref.store %one, %y[%i] : memref<100xi32>
  }
  return %y : memref<100xi32>
}

// -----

// No launch has the result at all.
func.func @main() -> memref<128xf32> {
  // expected-warning @below {{nothing writes the output 'y'}}
  // expected-note @below {{fix: }}
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {}
  return %y : memref<128xf32>
}

// -----

// Elements that share bytes are counted one by one.
func.func @main() -> memref<2x64xi4> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1> : tensor<64xi4>
  %y = memref.alloc() {mgpu.name = "y"} : memref<2x64xi4>
  // expected-warning @below {{nothing writes 64 of the 128 elements of the output 'y': [1, 0:64]}}
  // expected-note @below {{fix: }}
  mgpu.launch {
    mgpu.store %ones to %y[%c0] : tensor<64xi4> to memref<2x64xi4>
  }
  return %y : memref<2x64xi4>
}

// -----

// Accepted: two launches write a half each, and a workspace is no result.
func.func @main() -> memref<2x128xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<2x128xf32>
  %spare = memref.alloc() {mgpu.name = "spare"} : memref<2x128xf32>
  mgpu.launch {
    mgpu.store %ones to %y[%c0] : tensor<128xf32> to memref<2x128xf32>
    mgpu.store %ones to %spare[%c0] : tensor<128xf32> to memref<2x128xf32>
  }
  mgpu.launch {
    mgpu.store %ones to %y[%c1] : tensor<128xf32> to memref<2x128xf32>
  }
  return %y : memref<2x128xf32>
}

// -----

// Accepted: the result is the part that was written.
func.func @main() -> memref<128xf32, strided<[1]>> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<256xf32>
  mgpu.launch {
    mgpu.store %ones to %y[%c0] : tensor<128xf32> to memref<256xf32>
  }
  %half = memref.subview %y[0] [128] [1] : memref<256xf32> to memref<128xf32, strided<[1]>>
  return %half : memref<128xf32, strided<[1]>>
}

// -----

// A stray store is the defect, and what it leaves unwritten is not told again.
func.func @main() -> memref<128xf32> {
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    // expected-error @below {{out-of-bounds [MEM1]}}
    mgpu.store %ones to %y[%c64] : tensor<128xf32> to memref<128xf32>
  }
  return %y : memref<128xf32>
}
