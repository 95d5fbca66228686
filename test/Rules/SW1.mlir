// RUN: %check

// SW1: a swizzle permutes 16-byte chunks by address. A plain bulk copy shows the
// physical bytes.

// An unswizzled view of swizzled bytes gets them in the wrong order.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<8x32xi32>
  mgpu.launch {
    %swizzled = mgpu.smem.alloc "swizzled" swizzle 128 at 0 : !mgpu.smem<8x32xi32>
    %plain = mgpu.smem.alloc "plain" at 0 : !mgpu.smem<8x32xi32>
    // expected-note @below {{plain write of 'swizzled'}}
    // expected-note @below {{fix: read them through 'swizzled'}}
    mgpu.store %ones to %swizzled : tensor<8x32xi32> to !mgpu.smem<8x32xi32>
    // expected-error-re @below {{layout-mismatch [SW3]: {{.*}}expects no tiling and no swizzle, but the bytes were written with no tiling and swizzle 128}}
    %read = mgpu.load %plain : !mgpu.smem<8x32xi32> -> tensor<8x32xi32>
  }
  return
}

// -----

// [swizzle-32] The 32-byte swizzle moves byte 0x390 to 0x380.
//   WITH shape=32x8 swizzle=32
// [swizzle-64] The 64-byte swizzle moves it to 0x3a0.
//   WITH shape=16x16 swizzle=64
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c14 = arith.constant 14 : index
  %c28 = arith.constant 28 : index
  %zeros = arith.constant dense<0> : tensor<${shape}xi32>
  %value = arith.constant 7 : i32
  %y = memref.alloc() {mgpu.name = "y"} : memref<${shape}xi32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" swizzle ${swizzle} : !mgpu.smem<${shape}xi32>
    mgpu.store %zeros to %s : tensor<${shape}xi32> to !mgpu.smem<${shape}xi32>
    [swizzle-32] mgpu.store %value to %s[%c28, %c4] : i32 to !mgpu.smem<${shape}xi32>
    [swizzle-64] mgpu.store %value to %s[%c14, %c4] : i32 to !mgpu.smem<${shape}xi32>
    mgpu.fence.proxy_async smem
    mgpu.bulk.store %s to %y : !mgpu.smem<${shape}xi32> to memref<${shape}xi32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [swizzle-32] %read = mgpu.load %y[%c28, %c0] : memref<${shape}xi32> -> i32
    [swizzle-64] %read = mgpu.load %y[%c14, %c8] : memref<${shape}xi32> -> i32
    mgpu.expect_eq %read, %value : i32
  }
  return
}

// -----

// [swizzle-128] The 128-byte swizzle moves it to 0x3e0.
// [tensor-copy] A tensor copy undoes the swizzle.
func.func @main() {
  %c4 = arith.constant 4 : index
  %c7 = arith.constant 7 : index
  %c24 = arith.constant 24 : index
  %zeros = arith.constant dense<0> : tensor<8x32xi32>
  %value = arith.constant 7 : i32
  %y = memref.alloc() {mgpu.name = "y"} : memref<8x32xi32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" swizzle 128 : !mgpu.smem<8x32xi32>
    mgpu.store %zeros to %s : tensor<8x32xi32> to !mgpu.smem<8x32xi32>
    mgpu.store %value to %s[%c7, %c4] : i32 to !mgpu.smem<8x32xi32>
    mgpu.fence.proxy_async smem
    [swizzle-128] mgpu.bulk.store %s to %y : !mgpu.smem<8x32xi32> to memref<8x32xi32>
    [tensor-copy] mgpu.tma.store %s to %y : !mgpu.smem<8x32xi32> to memref<8x32xi32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [swizzle-128] %read = mgpu.load %y[%c7, %c24] : memref<8x32xi32> -> i32
    [tensor-copy] %read = mgpu.load %y[%c7, %c4] : memref<8x32xi32> -> i32
    mgpu.expect_eq %read, %value : i32
  }
  return
}

// -----

// [faulty] Races are judged on physical bytes: row 1's first chunk is at byte 144.
// [accepted] Byte 128 belongs to another chunk.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1> : tensor<4xi32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" swizzle 128 at 0 : !mgpu.smem<8x32xi32>
    [faulty] %t = mgpu.smem.alloc "t" at 144 : !mgpu.smem<4xi32>
    [accepted] %t = mgpu.smem.alloc "t" at 128 : !mgpu.smem<4xi32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s[%c1, %c0] : tensor<4xi32> to !mgpu.smem<8x32xi32>
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones to %t : tensor<4xi32> to !mgpu.smem<4xi32>
    }
  }
  return
}
