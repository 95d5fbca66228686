// RUN: %check

// MEM3: cp.async moves contiguous, aligned chunks of 4, 8 or 16 bytes.

// [source-off] The source is 8 bytes off a chunk of 16.
//   WITH s_shape=64 x_shape=128
// [chunks-8] Accepted: the chunks have 8 bytes.
//   WITH s_shape=64 x_shape=128
// [target-off] The target is 4 bytes off.
//   WITH s_shape=128 x_shape=128
// [chunks-4] Accepted: the chunks have 4 bytes.
//   WITH s_shape=128 x_shape=128
// [rows-24] Rows of the source are 24 bytes apart.
//   WITH s_shape=4x4 x_shape=4x6
// [rows-32] Accepted: they are 32 bytes apart.
//   WITH s_shape=4x4 x_shape=4x8
func.func @main() {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<${s_shape}xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<${x_shape}xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<${x_shape}xf32>)
  mgpu.launch {
    [except target-off, chunks-4] %s = mgpu.smem.alloc "s" : !mgpu.smem<${s_shape}xf32>
    [target-off, chunks-4] %s = mgpu.smem.alloc "s" at 4 : !mgpu.smem<128xf32>
    [source-off] // expected-error-re @below {{misaligned [MEM3]: {{.*}}but the 64 elements at byte 8 in 'x' do not fall into such}}
    [source-off] mgpu.cp_async %x[%c2] to %s : memref<128xf32> to !mgpu.smem<64xf32>
    [chunks-8] mgpu.cp_async %x[%c2] to %s chunk 8 : memref<128xf32> to !mgpu.smem<64xf32>
    [target-off] // expected-error-re @below {{misaligned [MEM3]: {{.*}}but the 128 elements at byte 4 in 's' do not fall into such}}
    [rows-24] // expected-error-re @below {{misaligned [MEM3]: {{.*}}but the 4x4 elements at byte 0 in 'x' do not fall into such}}
    [target-off, rows-24, rows-32] mgpu.cp_async %x to %s : memref<${x_shape}xf32> to !mgpu.smem<${s_shape}xf32>
    [chunks-4] mgpu.cp_async %x to %s chunk 4 : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    %read = mgpu.load %s : !mgpu.smem<${s_shape}xf32> -> tensor<${s_shape}xf32>
    mgpu.expect_eq %read, %ones : tensor<${s_shape}xf32>
  }
  return
}
