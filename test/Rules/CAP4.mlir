// RUN: %check

// CAP4: setmaxnreg moves registers through the block's pool.

// [unaligned] The count is no multiple of 8.
// [aligned] Accepted: it is 40.
// [too-few] The count is below 24.
// [fewest] Accepted: it is 24.
// [dec-raises] dec raises the count.
func.func @main() {
  mgpu.launch registers(128) {
    [unaligned] // expected-error-re @below {{resource-limit [CAP4]: {{.*}}found 44}}
    [unaligned] mgpu.setmaxnreg dec 44
    [aligned] mgpu.setmaxnreg dec 40
    [too-few] // expected-error-re @below {{resource-limit [CAP4]: {{.*}}found 16}}
    [too-few] mgpu.setmaxnreg dec 16
    [fewest] mgpu.setmaxnreg dec 24
    [dec-raises] // expected-error @below {{resource-limit [CAP4]: setmaxnreg dec cannot raise the budget}}
    [dec-raises] mgpu.setmaxnreg dec 136
  }
  return
}

// -----

// [inc-lowers] inc lowers it.
// [no-barrier] Two changes have no barrier between them.
// [barrier] Accepted: they have one.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  mgpu.launch registers(128) {
    [no-barrier, barrier] mgpu.setmaxnreg dec 40
    [barrier] mgpu.barrier.sync id %c1 threads %c128
    [inc-lowers] // expected-error @below {{resource-limit [CAP4]: setmaxnreg inc cannot lower the budget}}
    [inc-lowers] mgpu.setmaxnreg inc 120
    [no-barrier] // expected-warning-re @below {{barrier-misuse [CAP4]: {{.*}}runs setmaxnreg twice with no barrier between}}
    [no-barrier, barrier] mgpu.setmaxnreg inc 128
  }
  return
}

// -----

// [too-many] The targets add up to more than the launch has.
// [too-many-swapped] The same, with the warpgroups' roles swapped.
// [exact] Accepted: they add up to exactly that.
// [exact-swapped] The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) registers(128) {
    %warpgroup = mgpu.warpgroup_id
    [too-many, exact] %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    [too-many, exact] %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    [too-many-swapped, exact-swapped] %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    [too-many-swapped, exact-swapped] %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      mgpu.setmaxnreg dec 40
    }
    scf.if %is_consumer {
      [too-many] // expected-error-re @below {{deadlock [GL7]: {{.*}}but its block's pool has 11264; warpgroup 0 has exited}}
      [too-many-swapped] // expected-error-re @below {{deadlock [GL7]: {{.*}}but its block's pool has 11264; warpgroup 1 has exited}}
      [too-many, too-many-swapped] mgpu.setmaxnreg inc 224
      [exact, exact-swapped] mgpu.setmaxnreg inc 216
    }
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

// [faulty] An accumulator does not fit in the lowered budget.
// [accepted] It fits.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch registers(128) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [faulty] mgpu.setmaxnreg dec 24
    [accepted] mgpu.setmaxnreg dec 64
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-error @below {{resource-limit [CAP4]: the accumulator of one wgmma takes 32 registers}}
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
