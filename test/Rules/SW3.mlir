// RUN: %check

// SW3: writer and reader must agree on swizzle and tiling.

// [faulty] TMA writes with one swizzle, and wgmma reads with another.
// [accepted] Both use one view.
func.func @main() {
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %written = mgpu.smem.alloc "written" tiling [8, 32] swizzle 64 at 0 : !mgpu.smem<64x64xf16>
    [faulty] %a = mgpu.smem.alloc "a" swizzle 128 at 0 : !mgpu.smem<64x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.mbarrier.arrive %full expect_tx %c8192
    [faulty] // expected-note @below {{TMA write of 'written'}}
    [faulty] // expected-note @below {{fix: read them through 'written'}}
    mgpu.tma.load %g to %written signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.mbarrier.wait %full
    [faulty] // expected-error-re @below {{layout-mismatch [SW3]: {{.*}}expects no tiling and swizzle 128, but the bytes were written with tiling [8, 32] and swizzle 64}}
    [faulty] mgpu.wgmma %a, %a into %acc
    [accepted] mgpu.wgmma %written, %written into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    [accepted] mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// Two members of a union differ in tiling only.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<16x16xf32>
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" tiling [8, 8] in %u group 0 : !mgpu.smem<16x16xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<16x16xf32>
    // expected-note @below {{plain write of 's'}}
    // expected-note @below {{fix: read them through 's'}}
    mgpu.store %ones to %s : tensor<16x16xf32> to !mgpu.smem<16x16xf32>
    // expected-error-re @below {{layout-mismatch [SW3]: {{.*}}expects no tiling and no swizzle, but the bytes were written with tiling [8, 8] and no swizzle}}
    %read = mgpu.load %t : !mgpu.smem<16x16xf32> -> tensor<16x16xf32>
  }
  return
}
