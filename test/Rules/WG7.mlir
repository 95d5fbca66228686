// RUN: %check

// WG7: tf32 inputs lose their low 13 bits by truncation.

// [faulty] 1 + 3 * 2^-12 is expected to round up to 1 + 2^-10.
// [accepted] It is truncated to 1.
func.func @main() {
  %values = arith.constant dense<1.000732421875> : tensor<64x8xf32>
  %ones = arith.constant dense<1.0> : tensor<8x8xf32>
  [faulty] %values_2 = arith.constant dense<8.0078125> : tensor<64x8xf32>
  [accepted] %values_2 = arith.constant dense<8.0> : tensor<64x8xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x8xf32>
    %b = mgpu.smem.alloc "b" swizzle 32 : !mgpu.smem<8x8xf32>
    mgpu.store %values to %a : tensor<64x8xf32> to !mgpu.smem<64x8xf32>
    mgpu.store %ones to %b : tensor<8x8xf32> to !mgpu.smem<8x8xf32>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<8x8xf32> -> !mgpu.smem<8x8xf32>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x8xf32>, !mgpu.smem<8x8xf32> into !mgpu.regs<64x8xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x8xf32> -> tensor<64x8xf32>
    [faulty] // expected-error-re @below {{assertion [RUN1]: {{.*}}expects 8.0078125 but has 8 at [0, 0]; 512 of 512 elements differ}}
    mgpu.expect_eq %read, %values_2 : tensor<64x8xf32>
  }
  return
}

// -----

// 1 + 2^-10 keeps all its bits, and so does the accumulator.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x8xf32>
  %values = arith.constant dense<1.0009765625> : tensor<8x8xf32>
  %values_2 = arith.constant dense<1.000244140625> : tensor<64x8xf32>
  %values_3 = arith.constant dense<9.008056640625> : tensor<64x8xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x8xf32>
    %b = mgpu.smem.alloc "b" swizzle 32 : !mgpu.smem<8x8xf32>
    mgpu.store %ones to %a : tensor<64x8xf32> to !mgpu.smem<64x8xf32>
    mgpu.store %values to %b : tensor<8x8xf32> to !mgpu.smem<8x8xf32>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<8x8xf32> -> !mgpu.smem<8x8xf32>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    mgpu.store %values_2 to %acc : tensor<64x8xf32> to !mgpu.regs<64x8xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x8xf32>, !mgpu.smem<8x8xf32> into !mgpu.regs<64x8xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x8xf32> -> tensor<64x8xf32>
    mgpu.expect_eq %read, %values_3 : tensor<64x8xf32>
  }
  return
}
