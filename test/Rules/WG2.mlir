// RUN: %check

// WG2: wgmma.fence lies between any other access to registers and a wgmma that
// uses them.

// [faulty] The first wgmma has no fence, only a proxy fence.
// [accepted] It has both.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    [faulty] // expected-note @below {{access by}}
    [faulty] // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.fence.proxy_async
    [accepted] mgpu.wgmma.fence
    [faulty] // expected-error @below {{missing-fence [WG2]: wgmma by}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] The accumulator is rescaled after the fence.
// [accepted] A second fence follows.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %twos = arith.constant dense<2.0> : tensor<64x64xf32>
  %values = arith.constant dense<66.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-note @below {{access by}}
    [faulty] // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.store %twos to %acc : tensor<64x64xf32> to !mgpu.regs<64x64xf32>
    [accepted] mgpu.wgmma.fence
    [faulty] // expected-error @below {{missing-fence [WG2]: wgmma by}}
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

// [faulty] A read of the accumulator needs the fence too.
// [accepted] Each iteration has its fence.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    scf.for %i = %c0 to %c2 step %c1 {
      [accepted] mgpu.wgmma.fence
      [faulty] // expected-error @below {{missing-fence [WG2]: wgmma by}}
      mgpu.wgmma %a, %b into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      [faulty] // expected-note @below {{access by}}
      [faulty] // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    }
  }
  return
}

// -----

// [faulty] A is written in registers after the fence.
// [accepted] It is written before.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %p = mgpu.regs.alloc "p" : !mgpu.regs<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    [faulty] mgpu.wgmma.fence
    [faulty] // expected-note @below {{access by}}
    [faulty] // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.store %ones to %p : tensor<64x64xf16> to !mgpu.regs<64x64xf16>
    [accepted] mgpu.wgmma.fence
    [faulty] // expected-error @below {{missing-fence [WG2]: wgmma by}}
    mgpu.wgmma %p, %b into %acc
        : !mgpu.regs<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// [faulty] wgmmas of two shapes chain on one accumulator.
//   WITH e_shape=64x128 element=f8E4M3FN et_shape=128x64
// [accepted] They have one shape.
//   WITH e_shape=64x64 element=bf16 et_shape=64x64
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<${e_shape}x${element}>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %e = mgpu.smem.alloc "e" swizzle 128 : !mgpu.smem<${e_shape}x${element}>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %e : tensor<${e_shape}x${element}> to !mgpu.smem<${e_shape}x${element}>
    %et = mgpu.transpose %e [1, 0] : !mgpu.smem<${e_shape}x${element}> -> !mgpu.smem<${et_shape}x${element}>
    mgpu.store %ones_2 to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-note @below {{access by}}
    [faulty] // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    [faulty] // expected-error @below {{missing-fence [WG2]: wgmma by}}
    mgpu.wgmma %e, %et into %acc
        : !mgpu.smem<${e_shape}x${element}>, !mgpu.smem<${et_shape}x${element}> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] Two wgmmas accumulate into slices that overlap in part.
// [accepted] The slices are equal or apart.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x128xf32>
    %left = mgpu.slice %acc[%c0, %c0] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    [faulty] %middle = mgpu.slice %acc[%c0, %c32] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    [accepted] %right = mgpu.slice %acc[%c0, %c64] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-note @below {{access by}}
    [faulty] // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.wgmma %a, %a into %left
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    [faulty] // expected-error @below {{missing-fence [WG2]: wgmma by}}
    [faulty] mgpu.wgmma %a, %a into %middle
    [accepted] mgpu.wgmma %a, %a into %right
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    [accepted] mgpu.wgmma %a, %a into %left
    [accepted]     : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}
