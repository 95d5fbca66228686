// RUN: %check

// WG5: the shapes of wgmma, and which operands it can transpose.

// [m-32] M is 32.
//   WITH shape=32x64
// [m-128] Accepted: M is 128, which makes two instructions.
//   WITH shape=128x64
// [transposed] A 16-bit A may be transposed.
//   WITH shape=64x64
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<${shape}xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<${shape}xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<${shape}xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<${shape}xf16> to !mgpu.smem<${shape}xf16>
    [m-32, m-128] mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    [transposed] mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<${shape}xf32>
    mgpu.wgmma.fence
    [transposed] %at = mgpu.transpose %a [1, 0] : !mgpu.smem<64x64xf16> -> !mgpu.smem<64x64xf16>
    [m-32] // expected-error @below {{resource-limit [WG5]: wgmma needs M to be a multiple of 64, found 32}}
    [m-32, m-128] mgpu.wgmma %a, %b into %acc
    [m-32, m-128]     : !mgpu.smem<${shape}xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<${shape}xf32>
    [transposed] mgpu.wgmma %at, %b into %acc
    [transposed]     : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<${shape}xf32> -> tensor<${shape}xf32>
    mgpu.expect_eq %read, %values : tensor<${shape}xf32>
  }
  return
}

// -----

// [n-264] N is 264.
//   WITH b_shape=264x64 acc_shape=64x264
// [n-256] Accepted: N is 256.
//   WITH b_shape=256x64 acc_shape=64x256
// [n-12] N is 12.
//   WITH b_shape=12x64 acc_shape=64x12
// [n-8] Accepted: N is 8.
//   WITH b_shape=8x64 acc_shape=64x8
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<${b_shape}xf16>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<${b_shape}xf16>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones_2 to %b : tensor<${b_shape}xf16> to !mgpu.smem<${b_shape}xf16>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<${b_shape}xf16> -> !mgpu.smem<${acc_shape}xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<${acc_shape}xf32>
    mgpu.wgmma.fence
    [n-264] // expected-error @below {{resource-limit [WG5]: wgmma needs N to be a multiple of 8 up to 256, found 264}}
    [n-12] // expected-error @below {{resource-limit [WG5]: wgmma needs N to be a multiple of 8 up to 256, found 12}}
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<${acc_shape}xf16> into !mgpu.regs<${acc_shape}xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] N is 40 on integers.
//   WITH b_shape=40x32 acc_shape=64x40 bt_shape=32x40
// [accepted] N is 48.
//   WITH b_shape=48x32 acc_shape=64x48 bt_shape=32x48
func.func @main() {
  %ones = arith.constant dense<1> : tensor<64x32xi8>
  %ones_2 = arith.constant dense<1> : tensor<${b_shape}xi8>
  %values = arith.constant dense<32> : tensor<${acc_shape}xi32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<64x32xi8>
    %b = mgpu.smem.alloc "b" swizzle 32 : !mgpu.smem<${b_shape}xi8>
    mgpu.store %ones to %a : tensor<64x32xi8> to !mgpu.smem<64x32xi8>
    mgpu.store %ones_2 to %b : tensor<${b_shape}xi8> to !mgpu.smem<${b_shape}xi8>
    %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<${b_shape}xi8> -> !mgpu.smem<${bt_shape}xi8>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<${acc_shape}xi32>
    mgpu.wgmma.fence
    [faulty] // expected-error @below {{resource-limit [WG5]: wgmma needs N to be a multiple of 16 up to 256, found 40}}
    mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x32xi8>, !mgpu.smem<${bt_shape}xi8> into !mgpu.regs<${acc_shape}xi32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<${acc_shape}xi32> -> tensor<${acc_shape}xi32>
    mgpu.expect_eq %read, %values : tensor<${acc_shape}xi32>
  }
  return
}

// -----

// [faulty] K is 8 on f16.
//   WITH left_shape=64x8 right_shape=8x64
// [accepted] K is 16.
//   WITH left_shape=64x16 right_shape=16x64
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
    %left = mgpu.slice %a : !mgpu.smem<64x64xf16> -> !mgpu.smem<${left_shape}xf16>
    %right = mgpu.slice %b : !mgpu.smem<64x64xf16> -> !mgpu.smem<${right_shape}xf16>
    [faulty] // expected-error-re @below {{resource-limit [WG5]: {{.*}}found 8}}
    mgpu.wgmma %left, %right into %acc
        : !mgpu.smem<${left_shape}xf16>, !mgpu.smem<${right_shape}xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] A tf32 B is contiguous along N.
// [accepted] It is contiguous along K.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<32x32xf32>
  %values = arith.constant dense<32.0> : tensor<64x32xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x32xf32>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<32x32xf32>
    mgpu.store %ones to %a : tensor<64x32xf32> to !mgpu.smem<64x32xf32>
    mgpu.store %ones_2 to %b : tensor<32x32xf32> to !mgpu.smem<32x32xf32>
    [accepted] %bt = mgpu.transpose %b [1, 0] : !mgpu.smem<32x32xf32> -> !mgpu.smem<32x32xf32>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x32xf32>
    mgpu.wgmma.fence
    [faulty] // expected-error @below {{layout-mismatch [WG5]: wgmma can transpose only 16-bit operands}}
    [faulty] mgpu.wgmma %a, %b into %acc
    [accepted] mgpu.wgmma %a, %bt into %acc
        : !mgpu.smem<64x32xf32>, !mgpu.smem<32x32xf32> into !mgpu.regs<64x32xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x32xf32> -> tensor<64x32xf32>
    mgpu.expect_eq %read, %values : tensor<64x32xf32>
  }
  return
}

// -----

// [faulty] A slice of the accumulator starts at column 4.
// [accepted] It starts at column 8.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x128xf32>
    [faulty] %part = mgpu.slice %acc[%c0, %c4] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    [accepted] %part = mgpu.slice %acc[%c0, %c8] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-error-re @below {{resource-limit [WG5]: {{.*}}this slice of 'acc' starts at [0, 4]}}
    mgpu.wgmma %a, %a into %part
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}
