// RUN: %check

// WG1: all four warps run each wgmma, fence, commit and wait, with equal
// operands.

// [faulty] One warp skips the wgmma.
// [accepted] All four run it.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.warps {
      %warp = mgpu.warp_id
      [faulty] %runs = arith.cmpi ne, %warp, %c3 : index
      [accepted] %runs = arith.cmpi ne, %warp, %c4 : index
      scf.if %runs {
        [faulty] // expected-error-re @below {{barrier-misuse [WG1]: {{.*}}but warp 3 does not at that point}}
        [faulty] // expected-note @below {{fix: all four warps must run it alike}}
        mgpu.wgmma %a, %b into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      }
    }
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    [accepted] mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// Only an elected warp commits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        // expected-error-re @below {{barrier-misuse [WG1]: {{.*}}but warp 1 does not at that point}}
        // expected-note @below {{fix: all four warps must run it alike}}
        mgpu.wgmma.commit
      }
    }
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] Each warp takes another B.
// [accepted] Each makes its own view of the same B.
func.func @main() {
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<4x64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<4x64x64xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<4x64x64xf16> to !mgpu.smem<4x64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.warps {
      [faulty] %warp = mgpu.warp_id
      [faulty] %slot = mgpu.slice %b[%warp] : !mgpu.smem<4x64x64xf16> -> !mgpu.smem<64x64xf16>
      [accepted] %slot = mgpu.slice %b[%c1] : !mgpu.smem<4x64x64xf16> -> !mgpu.smem<64x64xf16>
      [faulty] // expected-error-re @below {{barrier-misuse [WG1]: {{.*}}but warp 1 gives it other operands}}
      [faulty] // expected-note @below {{fix: all four warps must run it alike}}
      mgpu.wgmma %a, %slot into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
    }
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// One of two warpgroups may run a wgmma alone.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_math = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_math {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %b into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
      mgpu.expect_eq %read, %values : tensor<64x64xf32>
    }
  }
  return
}
