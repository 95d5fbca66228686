// RUN: %check

// MEM3: cp.async moves contiguous, aligned chunks of 4, 8 or 16 bytes.

// The source is 8 bytes off a chunk of 16.
func.func @main() {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    // expected-error-re @below {{misaligned [MEM3]: {{.*}}but the 64 elements at byte 8 in 'x' do not fall into such}}
    mgpu.cp_async %x[%c2] to %s : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    %read = mgpu.load %s : !mgpu.smem<64xf32> -> tensor<64xf32>
    mgpu.expect_eq %read, %ones : tensor<64xf32>
  }
  return
}

// -----

// Accepted: the chunks have 8 bytes.
func.func @main() {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    mgpu.cp_async %x[%c2] to %s chunk 8 : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    %read = mgpu.load %s : !mgpu.smem<64xf32> -> tensor<64xf32>
    mgpu.expect_eq %read, %ones : tensor<64xf32>
  }
  return
}

// -----

// The target is 4 bytes off.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 4 : !mgpu.smem<128xf32>
    // expected-error-re @below {{misaligned [MEM3]: {{.*}}but the 128 elements at byte 4 in 's' do not fall into such}}
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Accepted: the chunks have 4 bytes.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 4 : !mgpu.smem<128xf32>
    mgpu.cp_async %x to %s chunk 4 : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Rows of the source are 24 bytes apart.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<4x4xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x6xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4x6xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x4xf32>
    // expected-error-re @below {{misaligned [MEM3]: {{.*}}but the 4x4 elements at byte 0 in 'x' do not fall into such}}
    mgpu.cp_async %x to %s : memref<4x6xf32> to !mgpu.smem<4x4xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    %read = mgpu.load %s : !mgpu.smem<4x4xf32> -> tensor<4x4xf32>
    mgpu.expect_eq %read, %ones : tensor<4x4xf32>
  }
  return
}

// -----

// Accepted: they are 32 bytes apart.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<4x4xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x8xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4x8xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x4xf32>
    mgpu.cp_async %x to %s : memref<4x8xf32> to !mgpu.smem<4x4xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    %read = mgpu.load %s : !mgpu.smem<4x4xf32> -> tensor<4x4xf32>
    mgpu.expect_eq %read, %ones : tensor<4x4xf32>
  }
  return
}
