// RUN: %check

// CAP4: setmaxnreg moves registers through the block's pool.

// The count is no multiple of 8.
func.func @main() {
  mgpu.launch registers(128) {
    // expected-error-re @below {{resource-limit [CAP4]: {{.*}}found 44}}
    mgpu.setmaxnreg dec 44
  }
  return
}

// -----

// Accepted: it is 40.
func.func @main() {
  mgpu.launch registers(128) {
    mgpu.setmaxnreg dec 40
  }
  return
}

// -----

// The count is below 24.
func.func @main() {
  mgpu.launch registers(128) {
    // expected-error-re @below {{resource-limit [CAP4]: {{.*}}found 16}}
    mgpu.setmaxnreg dec 16
  }
  return
}

// -----

// Accepted: it is 24.
func.func @main() {
  mgpu.launch registers(128) {
    mgpu.setmaxnreg dec 24
  }
  return
}

// -----

// dec raises the count.
func.func @main() {
  mgpu.launch registers(128) {
    // expected-error @below {{resource-limit [CAP4]: setmaxnreg dec cannot raise the budget}}
    mgpu.setmaxnreg dec 136
  }
  return
}

// -----

// inc lowers it.
func.func @main() {
  mgpu.launch registers(128) {
    // expected-error @below {{resource-limit [CAP4]: setmaxnreg inc cannot lower the budget}}
    mgpu.setmaxnreg inc 120
  }
  return
}

// -----

// The targets add up to more than the launch has.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) registers(128) {
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.setmaxnreg dec 40
    }
    scf.if %is_consumer {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}but its block's pool has 11264; warpgroup 0 has exited}}
      mgpu.setmaxnreg inc 224
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) registers(128) {
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.setmaxnreg dec 40
    }
    scf.if %is_consumer {
      // expected-error-re @below {{deadlock [GL7]: {{.*}}but its block's pool has 11264; warpgroup 1 has exited}}
      mgpu.setmaxnreg inc 224
    }
  }
  return
}

// -----

// Accepted: they add up to exactly that.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) registers(128) {
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.setmaxnreg dec 40
    }
    scf.if %is_consumer {
      mgpu.setmaxnreg inc 216
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) registers(128) {
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.setmaxnreg dec 40
    }
    scf.if %is_consumer {
      mgpu.setmaxnreg inc 216
    }
  }
  return
}

// -----

// Two changes have no barrier between them.
func.func @main() {
  mgpu.launch registers(128) {
    mgpu.setmaxnreg dec 40
    // expected-warning-re @below {{barrier-misuse [CAP4]: {{.*}}runs setmaxnreg twice with no barrier between}}
    mgpu.setmaxnreg inc 128
  }
  return
}

// -----

// Accepted: they have one.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  mgpu.launch registers(128) {
    mgpu.setmaxnreg dec 40
    mgpu.barrier.sync id %c1 threads %c128
    mgpu.setmaxnreg inc 128
  }
  return
}

// -----

// Only one warp changes its budget.
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch registers(128) {
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        // expected-error-re @below {{barrier-misuse [WG1]: {{.*}}but warp 1 does not at that point}}
        // expected-note @below {{fix: all four warps must run it alike}}
        mgpu.setmaxnreg dec 40
      }
    }
  }
  return
}

// -----

// Accepted: all four do.
func.func @main() {
  mgpu.launch registers(128) {
    mgpu.warps {
      mgpu.setmaxnreg dec 40
    }
  }
  return
}

// -----

// An accumulator does not fit in the lowered budget.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch registers(128) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.setmaxnreg dec 24
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-error @below {{resource-limit [CAP4]: the accumulator of one wgmma takes 32 registers}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: it fits.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch registers(128) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.setmaxnreg dec 64
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Registers go to the consumer, and later come back.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) registers(128) {
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.setmaxnreg dec 40
      mgpu.barrier.sync
      mgpu.setmaxnreg inc 128
    }
    scf.if %is_consumer {
      mgpu.setmaxnreg inc 216
      mgpu.barrier.sync
      mgpu.setmaxnreg dec 128
    }
  }
  return
}
