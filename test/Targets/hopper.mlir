// RUN: %check --arch=sm_90a

// No op under %never runs.

// Ops of Blackwell.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[CAP5]: tcgen05 needs sm_100a, but the target is sm_90a}}
      mgpu.tcgen05.fence after
      // expected-error @below {{[CAP5]: tensor memory needs sm_100a}}
      mgpu.tmem.wait_load
    }
  }
  return
}

// -----

// A wgmma that is too wide.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64x16xf16>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<16x264xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x264xf32>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[WG5]: wgmma needs N to be a multiple of 8 up to 256, found 264}}
      mgpu.wgmma %a, %b into %acc : !mgpu.smem<64x16xf16>, !mgpu.smem<16x264xf16> into !mgpu.regs<64x264xf32>
    }
  }
  return
}

// -----

// A wgmma of mixed types.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64x16xbf16>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<16x8xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[WG6]}}
      mgpu.wgmma %a, %b into %acc : !mgpu.smem<64x16xbf16>, !mgpu.smem<16x8xf16> into !mgpu.regs<64x8xf32>
    }
  }
  return
}

// -----

// A wgmma that transposes tf32.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64x8xf32>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<8x8xf32>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[WG5]: wgmma can transpose only 16-bit operands, so 'b'}}
      mgpu.wgmma %a, %b into %acc : !mgpu.smem<64x8xf32>, !mgpu.smem<8x8xf32> into !mgpu.regs<64x8xf32>
    }
  }
  return
}

// -----

// Registers and named barriers. An id can be computed from constants.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c15 = arith.constant 15 : index
  %c100 = arith.constant 100 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  mgpu.launch {
    %bar = mgpu.mbarrier.alloc "bar" count 1
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[CAP4]: setmaxnreg takes 24 to 256 registers in steps of 8, found 100}}
      mgpu.setmaxnreg inc 100
      mgpu.setmaxnreg inc 256
      %id = arith.addi %c15, %c1 : index
      // expected-error @below {{[NB1]: a block has barriers 0 to 15, found 16}}
      mgpu.barrier.sync id %id threads %c128
      // expected-error @below {{[NB1]: the thread count must be a multiple of 32}}
      mgpu.barrier.arrive id %c15 threads %c100
      // That is more than this block has, but it compiles.
      mgpu.barrier.sync id %c15 threads %c256
      // expected-error @below {{[MB6]: a parity must be 0 or 1, found 2}}
      mgpu.mbarrier.wait %bar parity %c2
    }
  }
  return
}

// -----

// Atomics and reductions.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = memref.alloc() : memref<f16>
  %d = memref.alloc() : memref<4xf64>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<f16>
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4xf64>
    %one = arith.constant 1.0 : f16
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[HB2]: an atomic in shared memory can reduce with 'max' only on}}
      mgpu.red max %one to %s : f16 to !mgpu.smem<f16>
      mgpu.red max %one to %h : f16 to memref<f16>
      // expected-error @below {{[HB2]: an exchange takes elements of 32 bits or more, found f16}}
      %old = mgpu.atomic.exchange relaxed %one to %h : f16 to memref<f16>
      // expected-error @below {{[TMA14]: this copy can reduce with 'add' only on}}
      mgpu.tma.store %tile to %d[%c0] reduce add : !mgpu.smem<4xf64> to memref<4xf64>
      mgpu.bulk.store %tile to %d[%c0] reduce add : !mgpu.smem<4xf64> to memref<4xf64>
    }
  }
  return
}

// -----

// Boxes. A tiling lets one be longer, through any slice of its allocation.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c512 = arith.constant 512 : index
  %x = memref.alloc(%c512, %c8) : memref<?x?xf16>
  %odd = memref.alloc() : memref<512x9xf16>
  mgpu.launch {
    %long = mgpu.smem.alloc "long" : !mgpu.smem<512x8xf16>
    %slots = mgpu.smem.alloc "slots" tiling [8, 8] : !mgpu.smem<2x512x8xf16>
    %thin = mgpu.smem.alloc "thin" : !mgpu.smem<3x4xf16>
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      // expected-error @below {{[TMA2]: a box has at most 256 elements in each dimension, found 512}}
      mgpu.tma.store %long to %x[%c0, %c0] : !mgpu.smem<512x8xf16> to memref<?x?xf16>
      %slot = mgpu.slice %slots[%block] : !mgpu.smem<2x512x8xf16> -> !mgpu.smem<512x8xf16>
      mgpu.tma.store %slot to %x[%c0, %c0] : !mgpu.smem<512x8xf16> to memref<?x?xf16>
      // expected-error @below {{[TMA2]: a box's rows must be a multiple of 16 bytes, found 8}}
      mgpu.tma.store %thin to %x[%c0, %c0] : !mgpu.smem<3x4xf16> to memref<?x?xf16>
      // expected-error @below {{[TMA1]: a tensor map's strides must be multiples of 16 bytes}}
      mgpu.tma.store %slot to %odd[%c0, %c0] : !mgpu.smem<512x8xf16> to memref<512x9xf16>
      // expected-error @below {{[TMA5]: a bulk copy's size must be a multiple of 16 bytes, found 24}}
      mgpu.bulk.store %thin to %x[%c0, %c0] : !mgpu.smem<3x4xf16> to memref<?x?xf16>
      // expected-error @below {{[TMA2]: a box has at most 256}}
      mgpu.tma.prefetch %x[%c0, %c0] box [264, 8] : memref<?x?xf16>
    }
  }
  return
}

// -----

// A launch that does not run.
func.func @main() {
  %flag = memref.alloc() : memref<i1>
  %false = arith.constant false
  memref.store %false, %flag[] : memref<i1>
  %never = memref.load %flag[] : memref<i1>
  scf.if %never {
    // expected-error @below {{[CAP1]: the launch needs 262144 bytes of shared memory in a block}}
    mgpu.launch {
      %all = mgpu.smem.alloc "all" : !mgpu.smem<65536xf32>
    }
    // expected-error @below {{[CAP2]: the launch needs 1152 threads in a block}}
    mgpu.launch warpgroups(9) {
    }
  }
  return
}
