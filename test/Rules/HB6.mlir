// RUN: %check --severity=discarded-values=warning

// HB6: unwritten memory holds an unknown value. Reading it is an error if the
// value matters. The warnings here are the reads whose value is discarded.

// [faulty] A sum starts from shared memory that was never zeroed.
// [accepted] It is zeroed first.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [accepted] mgpu.store %zeros to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    %total = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    %term = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    %sum = arith.addf %total, %term : tensor<128xf32>
    mgpu.store %sum to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] One element was left out.
// [accepted] Only the written elements are read.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<127xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<127xf32> to !mgpu.smem<128xf32>
    [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    [faulty] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<127xf32>
  }
  return
}

// -----

// Fresh memory holds NaN, or the largest integer.
func.func @main() {
  %nans = arith.constant dense<0x7FC00000> : tensor<128xf32>
  %values = arith.constant dense<2147483647> : tensor<4xi32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<4xi32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-error-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    // expected-note @below {{fix: write it first}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %nans : tensor<128xf32>
    // expected-error-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    // expected-note @below {{fix: write it first}}
    %read_2 = mgpu.load %t : !mgpu.smem<4xi32> -> tensor<4xi32>
    mgpu.expect_eq %read_2, %values : tensor<4xi32>
    // expected-error-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    // expected-note @below {{fix: write it first}}
    %read_3 = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_3, %nans : tensor<128xf32>
  }
  return
}

// -----

// [faulty] The host reads output that the kernel left out.
//   WITH shape=64
// [accepted] The kernel writes all of it.
//   WITH shape=128
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<${shape}xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    mgpu.store %ones to %y : tensor<${shape}xf32> to memref<128xf32>
  }
  [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
  %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
  return
}

// -----

// A TMA store reads a buffer that nothing wrote.
func.func @main() {
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [faulty] A later scope does not inherit the contents of an earlier one.
// [accepted] It writes its own.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch {
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.scope {
      %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
      [accepted] mgpu.store %twos to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// Nor does a later iteration of one scope.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch {
    scf.for %i = %c0 to %c2 step %c1 {
      mgpu.scope {
        %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
        %first = arith.cmpi eq, %i, %c0 : index
        scf.if %first {
          mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
        }
        // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      }
    }
  }
  return
}

// -----

// [faulty] A reduction reads its target.
// [accepted] The target has been written.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  [faulty] %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  [accepted] %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  [accepted] linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    [faulty] mgpu.tma.store %s to %y reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    [accepted] mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// A red starts from unwritten memory, and so does a read in the next scope.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %nan = arith.constant 0x7FC00000 : f32
  mgpu.launch {
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<f32>
      // expected-error @below {{uninitialized-read [HB6]: atomic reduction}}
      // expected-note @below {{fix: write it first}}
      mgpu.red add %one to %s : f32 to !mgpu.smem<f32>
      %sum = mgpu.load %s : !mgpu.smem<f32> -> f32
      mgpu.expect_eq %sum, %nan : f32
    }
    mgpu.scope {
      %t = mgpu.smem.alloc "t" : !mgpu.smem<f32>
      // expected-warning @below {{uninitialized-read [HB6]: plain read}}
      %read = mgpu.load %t : !mgpu.smem<f32> -> f32
    }
  }
  return
}
