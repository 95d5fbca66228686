// RUN: %check --arch=sm_100a

// No op under %never runs.

// Ops of Hopper.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[WG9]: wgmma exists only on sm_90a, not on sm_100a}}
      mgpu.wgmma.fence
    }
  }
  return
}

// -----

// An MMA that is too wide.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<128x16xf16>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<16x300xf16>
    %zero = arith.constant 0 : i32
    %acc = mgpu.tmem.view "acc" at %zero : !mgpu.tmem<128x300xf32>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[TC14]: this MMA needs N to be a multiple of 8 up to 256, found 300}}
      mgpu.tcgen05.mma %a, %b into %acc : !mgpu.smem<128x16xf16>, !mgpu.smem<16x300xf16> into !mgpu.tmem<128x300xf32>
    }
  }
  return
}

// -----

// An MMA that is too shallow.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<128x24xf16>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<24x64xf16>
    %zero = arith.constant 0 : i32
    %acc = mgpu.tmem.view "acc" at %zero : !mgpu.tmem<128x64xf32>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[TC14]: this MMA needs K to be a multiple of 16, found 24}}
      mgpu.tcgen05.mma %a, %b into %acc : !mgpu.smem<128x24xf16>, !mgpu.smem<24x64xf16> into !mgpu.tmem<128x64xf32>
    }
  }
  return
}

// -----

// Packed fp4 needs scales.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<128x64xf4E2M1FN>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<64x64xf4E2M1FN>
    %zero = arith.constant 0 : i32
    %acc = mgpu.tmem.view "acc" at %zero : !mgpu.tmem<128x64xf32>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @+2 {{[TC14]: with these swizzles}}
      // expected-error @below {{[TC14]: an MMA takes f16, fp8, fp6 or padded fp4}}
      mgpu.tcgen05.mma %a, %b into %acc : !mgpu.smem<128x64xf4E2M1FN>, !mgpu.smem<64x64xf4E2M1FN> into !mgpu.tmem<128x64xf32>
    }
  }
  return
}

// -----

// Columns, and ops of both sizes of group.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %c1000 = arith.constant 1000 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-note @+2 {{this one is not}}
      // expected-error @below {{[TC2]: an allocation takes a power of two from 32 to 512 columns, found 1000}}
      mgpu.tmem.alloc %slot columns %c1000 : !mgpu.smem<i32>
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      // expected-error @below {{[TC12]: a kernel's tcgen05 ops are all paired or all not}}
      mgpu.tmem.relinquish paired
    }
  }
  return
}

// -----

// Two kernels may differ in that.
func.func @relinquish() {
  mgpu.tmem.relinquish
  return
}
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch {
    mgpu.warps {
      func.call @relinquish() : () -> ()
    }
  }
  mgpu.launch grid(%c2) cluster [2] {
    mgpu.warps {
      mgpu.tmem.relinquish paired
    }
  }
  return
}
