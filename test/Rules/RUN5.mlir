// RUN: %check --stop-at-nan

// RUN5: with --stop-at-nan, no op makes a NaN or an infinity.

// The second block takes the root of a negative number.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %id = arith.index_cast %block : index to i32
    %shift = arith.sitofp %id : i32 to f32
    %shifts = tensor.splat %shift : tensor<2x2xf32>
    %values = arith.constant dense<[[4.0, 3.0], [0.5, 1.0]]> : tensor<2x2xf32>
    %shifted = arith.subf %values, %shifts : tensor<2x2xf32>
    // expected-error @below {{assertion [RUN5]: math.sqrt in block (1, 0, 0) warpgroup 0 warps 0-3 gives NaN at [1, 0]}}
    %roots = math.sqrt %shifted : tensor<2x2xf32>
    %doubled = arith.addf %roots, %roots : tensor<2x2xf32>
  }
  return
}

// -----

// [overflow] A conversion overflows.
// [difference] An infinity may be meant, but the difference of two is not.
func.func @main() {
  %large = arith.constant 1.0e5 : f32
  %lowest = arith.constant 0xFF800000 : f32
  [overflow] // expected-error @below {{assertion [RUN5]: arith.truncf in host code gives inf}}
  [overflow] %half = arith.truncf %large : f32 to f16
  [difference] %still = arith.addf %lowest, %lowest : f32
  [difference] // expected-error @below {{assertion [RUN5]: arith.subf in host code gives NaN}}
  [difference] %none = arith.subf %still, %lowest : f32
  return
}

// -----

// The NaN is that of unwritten memory.
func.func @main() {
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4xf32>
    // expected-warning @below {{uninitialized-read [HB6]}}
    // expected-error @below {{assertion [RUN5]: mgpu.load in block (0, 0, 0) warpgroup 0 warps 0-3 gives NaN at [0]}}
    %values = mgpu.load %tile : !mgpu.smem<4xf32> -> tensor<4xf32>
  }
  return
}

// -----

// The sums overflow an f16 accumulator.
func.func @main() {
  %large = arith.constant dense<100.0> : tensor<64x16xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x16xf16>
    mgpu.store %large to %a : tensor<64x16xf16> to !mgpu.smem<64x16xf16>
    mgpu.fence.proxy_async smem
    %b = mgpu.slice %a : !mgpu.smem<64x16xf16> -> !mgpu.smem<16x16xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x16xf16>
    mgpu.wgmma.fence
    // expected-error @below {{assertion [RUN5]: an MMA in block (0, 0, 0) warpgroup 0 warps 0-3 gives inf at [0, 0]}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x16xf16>, !mgpu.smem<16x16xf16> into !mgpu.regs<64x16xf16>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: a softmax masks with an infinity, which is stored, loaded and passed on.
func.func @main() {
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<2xf32>
    %keep = arith.constant dense<[true, false]> : tensor<2xi1>
    %scores = arith.constant dense<1.0> : tensor<2xf32>
    %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
    %masked = arith.select %keep, %scores, %lowest : tensor<2xi1>, tensor<2xf32>
    mgpu.store %masked to %tile : tensor<2xf32> to !mgpu.smem<2xf32>
    %loaded = mgpu.load %tile : !mgpu.smem<2xf32> -> tensor<2xf32>
    %shifted = arith.subf %loaded, %scores : tensor<2xf32>
    %weights = math.exp %shifted : tensor<2xf32>
    %expected = arith.constant dense<[1.0, 0.0]> : tensor<2xf32>
    mgpu.expect_eq %weights, %expected : tensor<2xf32>
  }
  return
}
