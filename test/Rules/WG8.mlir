// RUN: %check

// WG8: a wgmma and its commit, which is what Pallas issues, wait for nothing.

// [faulty] A later wgmma and commit do not free the earlier one's operand.
// [accepted] A wait frees it.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  %values = arith.constant dense<128.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-note @below {{wgmma read of 'a'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma %b, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    [accepted] mgpu.wgmma.wait 1
    [faulty] // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
    mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}
