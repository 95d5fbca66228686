// RUN: %check

// SW2: the swizzle pattern is tied to the address, not to the buffer.

// [faulty] A wgmma operand starts in row 1 of the 128-byte pattern.
// [accepted] It starts a whole pattern further on.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    [faulty] %a = mgpu.smem.alloc "a" swizzle 128 at 128 : !mgpu.smem<64x64xf16>
    [accepted] %a = mgpu.smem.alloc "a" swizzle 128 at 1024 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-error-re @below {{misaligned [SW2]: {{.*}}but this view of 'a' is at byte 128}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] The 64-byte pattern repeats every 512 bytes, not 256.
// [accepted] The operand is at byte 512.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x32xf16>
  %values = arith.constant dense<32.0> : tensor<64x64xf32>
  mgpu.launch {
    [faulty] %a = mgpu.smem.alloc "a" swizzle 64 at 256 : !mgpu.smem<64x32xf16>
    [accepted] %a = mgpu.smem.alloc "a" swizzle 64 at 512 : !mgpu.smem<64x32xf16>
    mgpu.store %ones to %a : tensor<64x32xf16> to !mgpu.smem<64x32xf16>
    %b = mgpu.transpose %a [1, 0] : !mgpu.smem<64x32xf16> -> !mgpu.smem<32x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-error-re @below {{misaligned [SW2]: {{.*}}but this view of 'a' is at byte 256}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x32xf16>, !mgpu.smem<32x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    [accepted] mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// A buffer at byte 128 has its first chunk moved, as in row 1.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %zeros = arith.constant dense<0> : tensor<8x32xi32>
  %value = arith.constant 7 : i32
  %y = memref.alloc() {mgpu.name = "y"} : memref<8x32xi32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" swizzle 128 at 128 : !mgpu.smem<8x32xi32>
    mgpu.store %zeros to %s : tensor<8x32xi32> to !mgpu.smem<8x32xi32>
    mgpu.store %value to %s[%c0, %c0] : i32 to !mgpu.smem<8x32xi32>
    mgpu.fence.proxy_async smem
    mgpu.bulk.store %s to %y : !mgpu.smem<8x32xi32> to memref<8x32xi32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    %read = mgpu.load %y[%c0, %c4] : memref<8x32xi32> -> i32
    mgpu.expect_eq %read, %value : i32
  }
  return
}
