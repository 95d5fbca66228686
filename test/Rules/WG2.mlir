// RUN: %check

// WG2: wgmma.fence lies between any other access to registers and a wgmma that
// uses them.

// The first wgmma has no fence, only a proxy fence.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    // expected-note @below {{access by}}
    // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.fence.proxy_async
    // expected-error @below {{missing-fence [WG2]: wgmma by}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: it has both.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.fence.proxy_async
    mgpu.wgmma.fence
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// The accumulator is rescaled after the fence.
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
    // expected-note @below {{access by}}
    // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.store %twos to %acc : tensor<64x64xf32> to !mgpu.regs<64x64xf32>
    // expected-error @below {{missing-fence [WG2]: wgmma by}}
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

// Accepted: a second fence follows.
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
    mgpu.store %twos to %acc : tensor<64x64xf32> to !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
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

// A read of the accumulator needs the fence too.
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
      // expected-error @below {{missing-fence [WG2]: wgmma by}}
      mgpu.wgmma %a, %b into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      // expected-note @below {{access by}}
      // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    }
  }
  return
}

// -----

// Accepted: each iteration has its fence.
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
      mgpu.wgmma.fence
      mgpu.wgmma %a, %b into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    }
  }
  return
}

// -----

// A is written in registers after the fence.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %p = mgpu.regs.alloc "p" : !mgpu.regs<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-note @below {{access by}}
    // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.store %ones to %p : tensor<64x64xf16> to !mgpu.regs<64x64xf16>
    // expected-error @below {{missing-fence [WG2]: wgmma by}}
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

// Accepted: it is written before.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %p = mgpu.regs.alloc "p" : !mgpu.regs<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.store %ones to %p : tensor<64x64xf16> to !mgpu.regs<64x64xf16>
    mgpu.wgmma.fence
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

// wgmmas of two shapes chain on one accumulator.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x128xf8E4M3FN>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %e = mgpu.smem.alloc "e" swizzle 128 : !mgpu.smem<64x128xf8E4M3FN>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %e : tensor<64x128xf8E4M3FN> to !mgpu.smem<64x128xf8E4M3FN>
    %et = mgpu.transpose %e [1, 0] : !mgpu.smem<64x128xf8E4M3FN> -> !mgpu.smem<128x64xf8E4M3FN>
    mgpu.store %ones_2 to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-note @below {{access by}}
    // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    // expected-error @below {{missing-fence [WG2]: wgmma by}}
    mgpu.wgmma %e, %et into %acc
        : !mgpu.smem<64x128xf8E4M3FN>, !mgpu.smem<128x64xf8E4M3FN> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: they have one shape.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xbf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %e = mgpu.smem.alloc "e" swizzle 128 : !mgpu.smem<64x64xbf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %e : tensor<64x64xbf16> to !mgpu.smem<64x64xbf16>
    %et = mgpu.transpose %e [1, 0] : !mgpu.smem<64x64xbf16> -> !mgpu.smem<64x64xbf16>
    mgpu.store %ones_2 to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma %e, %et into %acc
        : !mgpu.smem<64x64xbf16>, !mgpu.smem<64x64xbf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Two wgmmas accumulate into slices that overlap in part.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x128xf32>
    %left = mgpu.slice %acc[%c0, %c0] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    %middle = mgpu.slice %acc[%c0, %c32] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-note @below {{access by}}
    // expected-note @below {{fix: add mgpu.wgmma.fence between the two}}
    mgpu.wgmma %a, %a into %left
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    // expected-error @below {{missing-fence [WG2]: wgmma by}}
    mgpu.wgmma %a, %a into %middle
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: the slices are equal or apart.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x128xf32>
    %left = mgpu.slice %acc[%c0, %c0] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    %right = mgpu.slice %acc[%c0, %c64] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %a into %left
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma %a, %a into %right
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma %a, %a into %left
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}
