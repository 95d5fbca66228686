// RUN: %check

// SW4: wgmma operands are tiles of 8 rows by one swizzle width, and tiled copies
// start on a tile.

// [wide-rows] An operand's rows are two swizzles wide.
// [tiled] Accepted: it is tiled.
// [plain] An operand has neither swizzle nor tiling.
// [core-matrices] Accepted: it is made of 8x8 core matrices.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    [wide-rows] %a = mgpu.smem.alloc "a" swizzle 64 : !mgpu.smem<64x64xf16>
    [tiled] %a = mgpu.smem.alloc "a" tiling [8, 32] swizzle 64 : !mgpu.smem<64x64xf16>
    [plain] %a = mgpu.smem.alloc "a" : !mgpu.smem<64x64xf16>
    [core-matrices] %a = mgpu.smem.alloc "a" tiling [8, 8] : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [wide-rows] // expected-error-re @below {{layout-mismatch [SW4]: {{.*}}but its rows are 128 bytes apart; allocate it with tiling [8, 32]}}
    [plain] // expected-error-re @below {{layout-mismatch [SW4]: {{.*}}but its rows are 128 bytes apart; allocate it with tiling [8, 8]}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// [faulty] An operand starts 4 elements into a row.
// [accepted] It starts 16 elements in.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<16.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] %left = mgpu.slice %a[%c0, %c4] : !mgpu.smem<64x64xf16> -> !mgpu.smem<64x16xf16>
    [accepted] %left = mgpu.slice %a[%c0, %c16] : !mgpu.smem<64x64xf16> -> !mgpu.smem<64x16xf16>
    %right = mgpu.slice %b[%c16, %c0] : !mgpu.smem<64x64xf16> -> !mgpu.smem<16x64xf16>
    [faulty] // expected-error-re @below {{misaligned [SW4]: {{.*}}but this view of 'a' is at byte 8}}
    mgpu.wgmma %left, %right into %acc
        : !mgpu.smem<64x16xf16>, !mgpu.smem<16x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// [faulty] A tiled copy starts in the middle of a tile.
// [accepted] It starts on a tile.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f16
  %ones = arith.constant dense<1.0> : tensor<16x32xf16>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" tiling [8, 16] swizzle 32 : !mgpu.smem<16x32xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c1024
    [faulty] // expected-error @below {{misaligned [SW4]: a tiled copy must start at a multiple of its tile size 8}}
    [faulty] mgpu.tma.load %g[%c4, %c0] to %s signal %full : memref<64x64xf16> to !mgpu.smem<16x32xf16>
    [accepted] mgpu.tma.load %g[%c8, %c0] to %s signal %full : memref<64x64xf16> to !mgpu.smem<16x32xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<16x32xf16> -> tensor<16x32xf16>
    mgpu.expect_eq %read, %ones : tensor<16x32xf16>
  }
  return
}
