// RUN: %check --fill=zero

// With --fill=zero, fresh memory holds zeros. Relying on them is still an error
// (HB6).

// Shared and global memory both start as zero.
func.func @main() {
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-error-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    // expected-note @below {{fix: write it first}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %zeros : tensor<128xf32>
    // expected-error-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    // expected-note @below {{fix: write it first}}
    %read_2 = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_2, %zeros : tensor<128xf32>
  }
  return
}
