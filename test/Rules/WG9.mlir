// RUN: %check --arch=sm_100a

// WG9: wgmma exists only on sm_90a. WG6.mlir covers the mix of signed and
// unsigned operands.

// Blackwell has no wgmma.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    // expected-error @below {{resource-limit [WG9]}}
    mgpu.wgmma.fence
    // expected-error @below {{resource-limit [WG9]: wgmma exists only on sm_90a, not on sm_100a}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    // expected-error @below {{resource-limit [WG9]}}
    mgpu.wgmma.commit
    // expected-error @below {{resource-limit [WG9]}}
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// It does have TMA and mbarriers.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.mbarrier.arrive %full expect_tx %c8192
    mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %a : !mgpu.smem<64x64xf16> -> tensor<64x64xf16>
    mgpu.expect_eq %read, %ones : tensor<64x64xf16>
  }
  return
}
