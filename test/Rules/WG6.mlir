// RUN: %check

// WG6: the types that wgmma multiplies and accumulates.

// [faulty] bf16 accumulates in f16.
//   WITH element=bf16
// [accepted] f16 accumulates in f16.
//   WITH element=f16
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64x${element}>
  %values = arith.constant dense<64.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64x${element}>
    mgpu.store %ones to %a : tensor<64x64x${element}> to !mgpu.smem<64x64x${element}>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf16>
    mgpu.wgmma.fence
    [faulty] // expected-error @below {{resource-limit [WG6]: wgmma takes f16 or fp8 into f32 or f16, bf16 or tf32 into f32}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64x${element}>, !mgpu.smem<64x64x${element}> into !mgpu.regs<64x64xf16>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf16> -> tensor<64x64xf16>
    [accepted] mgpu.expect_eq %read, %values : tensor<64x64xf16>
  }
  return
}

// -----

// f16 meets bf16.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xbf16>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xbf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xbf16> to !mgpu.smem<64x64xbf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-error @below {{resource-limit [WG6]: wgmma takes f16 or fp8 into f32 or f16, bf16 or tf32 into f32}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xbf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// The two fp8 types mix.
func.func @main() {
  %values = arith.constant dense<1.5> : tensor<64x32xf8E4M3FN>
  %twos = arith.constant dense<2.0> : tensor<8x32xf8E5M2>
  %values_2 = arith.constant dense<96.0> : tensor<64x8xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x32xf8E4M3FN>
    %b = mgpu.smem.alloc "b" swizzle 32 : !mgpu.smem<8x32xf8E5M2>
    mgpu.store %values to %a : tensor<64x32xf8E4M3FN> to !mgpu.smem<64x32xf8E4M3FN>
    mgpu.store %twos to %b : tensor<8x32xf8E5M2> to !mgpu.smem<8x32xf8E5M2>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<8x32xf8E5M2> -> !mgpu.smem<32x8xf8E5M2>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x32xf8E4M3FN>, !mgpu.smem<32x8xf8E5M2> into !mgpu.regs<64x8xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x8xf32> -> tensor<64x8xf32>
    mgpu.expect_eq %read, %values_2 : tensor<64x8xf32>
  }
  return
}

// -----

// Unsigned and signed bytes mix (WG9): 32 times 255 times -1.
func.func @main() {
  %values = arith.constant dense<-1> : tensor<64x32xi8>
  %values_2 = arith.constant dense<-1> : tensor<8x32xi8>
  %values_3 = arith.constant dense<-8160> : tensor<64x8xi32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x32xui8>
    %b = mgpu.smem.alloc "b" swizzle 32 : !mgpu.smem<8x32xi8>
    mgpu.store %values to %a : tensor<64x32xi8> to !mgpu.smem<64x32xui8>
    mgpu.store %values_2 to %b : tensor<8x32xi8> to !mgpu.smem<8x32xi8>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<8x32xi8> -> !mgpu.smem<32x8xi8>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xi32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x32xui8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x8xi32> -> tensor<64x8xi32>
    mgpu.expect_eq %read, %values_3 : tensor<64x8xi32>
  }
  return
}

// -----

// Integer sums wrap, or clamp with satfinite.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<64x32xi8>
  %values = arith.constant dense<2147483647> : tensor<64x64xi32>
  %values_2 = arith.constant dense<-2147483617> : tensor<64x64xi32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x32xi8>
    mgpu.store %ones to %a : tensor<64x32xi8> to !mgpu.smem<64x32xi8>
    %b = mgpu.transpose %a [1, 0] : !mgpu.smem<64x32xi8> -> !mgpu.smem<32x64xi8>
    mgpu.fence.proxy_async smem
    %wraps = mgpu.regs.alloc "wraps" : !mgpu.regs<64x64xi32>
    %clamps = mgpu.regs.alloc "clamps" : !mgpu.regs<64x64xi32>
    mgpu.store %values to %wraps : tensor<64x64xi32> to !mgpu.regs<64x64xi32>
    mgpu.store %values to %clamps : tensor<64x64xi32> to !mgpu.regs<64x64xi32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %wraps
        : !mgpu.smem<64x32xi8>, !mgpu.smem<32x64xi8> into !mgpu.regs<64x64xi32>
    mgpu.wgmma %a, %b into %clamps satfinite
        : !mgpu.smem<64x32xi8>, !mgpu.smem<32x64xi8> into !mgpu.regs<64x64xi32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %wraps : !mgpu.regs<64x64xi32> -> tensor<64x64xi32>
    mgpu.expect_eq %read, %values_2 : tensor<64x64xi32>
    %read_2 = mgpu.load %clamps : !mgpu.regs<64x64xi32> -> tensor<64x64xi32>
    mgpu.expect_eq %read_2, %values : tensor<64x64xi32>
  }
  return
}
