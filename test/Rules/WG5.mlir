// RUN: %check

// WG5: the shapes of wgmma, and which operands it can transpose.

// M is 32.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<32x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<32x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<32x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<32x64xf16> to !mgpu.smem<32x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<32x64xf32>
    mgpu.wgmma.fence
    // expected-error @below {{resource-limit [WG5]: wgmma needs M to be a multiple of 64, found 32}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<32x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<32x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<32x64xf32> -> tensor<32x64xf32>
    mgpu.expect_eq %read, %values : tensor<32x64xf32>
  }
  return
}

// -----

// Accepted: M is 128, which makes two instructions.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<128x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<128x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<128x64xf32> -> tensor<128x64xf32>
    mgpu.expect_eq %read, %values : tensor<128x64xf32>
  }
  return
}

// -----

// N is 264.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<264x64xf16>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<264x64xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<264x64xf16> to !mgpu.smem<264x64xf16>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<264x64xf16> -> !mgpu.smem<64x264xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x264xf32>
    mgpu.wgmma.fence
    // expected-error @below {{resource-limit [WG5]: wgmma needs N to be a multiple of 8 up to 256, found 264}}
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x264xf16> into !mgpu.regs<64x264xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: N is 256.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<256x64xf16>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<256x64xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<256x64xf16> to !mgpu.smem<256x64xf16>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<256x64xf16> -> !mgpu.smem<64x256xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x256xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x256xf16> into !mgpu.regs<64x256xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// N is 12.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<12x64xf16>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<12x64xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<12x64xf16> to !mgpu.smem<12x64xf16>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<12x64xf16> -> !mgpu.smem<64x12xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x12xf32>
    mgpu.wgmma.fence
    // expected-error @below {{resource-limit [WG5]: wgmma needs N to be a multiple of 8 up to 256, found 12}}
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x12xf16> into !mgpu.regs<64x12xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: N is 8.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<8x64xf16>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<8x64xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<8x64xf16> to !mgpu.smem<8x64xf16>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<8x64xf16> -> !mgpu.smem<64x8xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x8xf16> into !mgpu.regs<64x8xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// N is 40 on integers.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<64x32xi8>
  %ones_2 = arith.constant dense<1> : tensor<40x32xi8>
  %values = arith.constant dense<32> : tensor<64x40xi32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x32xi8>
    %b = mgpu.smem.alloc "b" swizzle 32 : !mgpu.smem<40x32xi8>
    mgpu.store %ones to %a : tensor<64x32xi8> to !mgpu.smem<64x32xi8>
    mgpu.store %ones_2 to %b : tensor<40x32xi8> to !mgpu.smem<40x32xi8>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<40x32xi8> -> !mgpu.smem<32x40xi8>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x40xi32>
    mgpu.wgmma.fence
    // expected-error @below {{resource-limit [WG5]: wgmma needs N to be a multiple of 16 up to 256, found 40}}
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x32xi8>, !mgpu.smem<32x40xi8> into !mgpu.regs<64x40xi32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x40xi32> -> tensor<64x40xi32>
    mgpu.expect_eq %read, %values : tensor<64x40xi32>
  }
  return
}

// -----

// Accepted: N is 48.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<64x32xi8>
  %ones_2 = arith.constant dense<1> : tensor<48x32xi8>
  %values = arith.constant dense<32> : tensor<64x48xi32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x32xi8>
    %b = mgpu.smem.alloc "b" swizzle 32 : !mgpu.smem<48x32xi8>
    mgpu.store %ones to %a : tensor<64x32xi8> to !mgpu.smem<64x32xi8>
    mgpu.store %ones_2 to %b : tensor<48x32xi8> to !mgpu.smem<48x32xi8>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<48x32xi8> -> !mgpu.smem<32x48xi8>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x48xi32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x32xi8>, !mgpu.smem<32x48xi8> into !mgpu.regs<64x48xi32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x48xi32> -> tensor<64x48xi32>
    mgpu.expect_eq %read, %values : tensor<64x48xi32>
  }
  return
}

// -----

// K is 8 on f16.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    %left = mgpu.slice %a : !mgpu.smem<64x64xf16> -> !mgpu.smem<64x8xf16>
    %right = mgpu.slice %b : !mgpu.smem<64x64xf16> -> !mgpu.smem<8x64xf16>
    // expected-error-re @below {{resource-limit [WG5]: {{.*}}found 8}}
    mgpu.wgmma %left, %right into %acc
        : !mgpu.smem<64x8xf16>, !mgpu.smem<8x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: K is 16.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    %left = mgpu.slice %a : !mgpu.smem<64x64xf16> -> !mgpu.smem<64x16xf16>
    %right = mgpu.slice %b : !mgpu.smem<64x64xf16> -> !mgpu.smem<16x64xf16>
    mgpu.wgmma %left, %right into %acc
        : !mgpu.smem<64x16xf16>, !mgpu.smem<16x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// A tf32 B is contiguous along N.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32x32xf32>
  %values = arith.constant dense<32.0> : tensor<64x32xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x32xf32>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<32x32xf32>
    mgpu.store %ones to %a : tensor<64x32xf32> to !mgpu.smem<64x32xf32>
    mgpu.store %ones_2 to %b : tensor<32x32xf32> to !mgpu.smem<32x32xf32>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x32xf32>
    mgpu.wgmma.fence
    // expected-error @below {{layout-mismatch [WG5]: wgmma can transpose only 16-bit operands}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x32xf32>, !mgpu.smem<32x32xf32> into !mgpu.regs<64x32xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x32xf32> -> tensor<64x32xf32>
    mgpu.expect_eq %read, %values : tensor<64x32xf32>
  }
  return
}

// -----

// Accepted: it is contiguous along K.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32x32xf32>
  %values = arith.constant dense<32.0> : tensor<64x32xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x32xf32>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<32x32xf32>
    mgpu.store %ones to %a : tensor<64x32xf32> to !mgpu.smem<64x32xf32>
    mgpu.store %ones_2 to %b : tensor<32x32xf32> to !mgpu.smem<32x32xf32>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<32x32xf32> -> !mgpu.smem<32x32xf32>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x32xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x32xf32>, !mgpu.smem<32x32xf32> into !mgpu.regs<64x32xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x32xf32> -> tensor<64x32xf32>
    mgpu.expect_eq %read, %values : tensor<64x32xf32>
  }
  return
}

// -----

// A 16-bit A may be transposed.
func.func @main() {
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
    %at = mgpu.transpose %a [1, 0] : !mgpu.smem<64x64xf16> -> !mgpu.smem<64x64xf16>
    mgpu.wgmma %at, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// A slice of the accumulator starts at column 4.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x128xf32>
    %part = mgpu.slice %acc[%c0, %c4] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-error-re @below {{resource-limit [WG5]: {{.*}}this slice of 'acc' starts at [0, 4]}}
    mgpu.wgmma %a, %a into %part
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: it starts at column 8.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x128xf32>
    %part = mgpu.slice %acc[%c0, %c8] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %a into %part
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}
