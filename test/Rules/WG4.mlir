// RUN: %check

// WG4: operands in shared memory are being read until a wait covers the wgmma.

// An operand is overwritten before the wait.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-note @below {{wgmma read of 'a'}}
    // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
    mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// Accepted: it is overwritten after.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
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
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// After `wait 1` the newest group's operand is reused.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    // expected-note @below {{wgmma read of 'b'}}
    // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %b, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 1
    // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
    mgpu.store %zeros to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: the older group's is.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma %b, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 1
    mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// One warp frees B after its own wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_math = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_math {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp0 = arith.cmpi eq, %warp, %c0 : index
        // expected-note @below {{wgmma read of 'b'}}
        // expected-note @below {{fix: warpgroup 0 warp 1 waits for the wgmma}}
        mgpu.wgmma %a, %b into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        scf.if %is_warp0 {
          mgpu.mbarrier.arrive %empty
        }
      }
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %empty
      // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
      mgpu.store %zeros to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_math = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_math {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp0 = arith.cmpi eq, %warp, %c0 : index
        // expected-note @below {{wgmma read of 'b'}}
        // expected-note @below {{fix: warpgroup 1 warp 1 waits for the wgmma}}
        mgpu.wgmma %a, %b into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        scf.if %is_warp0 {
          mgpu.mbarrier.arrive %empty
        }
      }
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %empty
      // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
      mgpu.store %zeros to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// Accepted: every warp arrives after its wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %empty = mgpu.mbarrier.alloc "empty" arrivals 4
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_math = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_math {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.warps {
        mgpu.wgmma %a, %b into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %empty
      }
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %empty
      mgpu.store %zeros to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %empty = mgpu.mbarrier.alloc "empty" arrivals 4
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_math = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_math {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.warps {
        mgpu.wgmma %a, %b into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %empty
      }
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %empty
      mgpu.store %zeros to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// After its own wait, a warp overwrites another warp's rows of A.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<16x64xf16>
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
      %is_warp3 = arith.cmpi eq, %warp, %c3 : index
      // expected-note @below {{wgmma read of 'a'}}
      // expected-note @below {{fix: warpgroup 0 warp 0 waits for the wgmma}}
      mgpu.wgmma %a, %b into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      scf.if %is_warp3 {
        // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
        mgpu.store %zeros to %a[%c0, %c0] : tensor<16x64xf16> to !mgpu.smem<64x64xf16>
      }
    }
  }
  return
}

// -----

// Accepted: it overwrites its own rows.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c48 = arith.constant 48 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<16x64xf16>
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
      %is_warp3 = arith.cmpi eq, %warp, %c3 : index
      mgpu.wgmma %a, %b into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      scf.if %is_warp3 {
        mgpu.store %zeros to %a[%c48, %c0] : tensor<16x64xf16> to !mgpu.smem<64x64xf16>
      }
    }
  }
  return
}

// -----

// One of two warpgroups has finished with a shared operand.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %warpgroup, %c0 : index
    %is_second = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_first {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
    }
    scf.if %is_second {
      mgpu.barrier.sync
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.wgmma %a, %a into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
    }
    scf.if %is_first {
      mgpu.barrier.sync
      %own = mgpu.regs.alloc "own" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %a into %own
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      // expected-note @below {{plain write of 'a'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_second = arith.cmpi eq, %warpgroup, %c0 : index
    %is_first = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_first {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
    }
    scf.if %is_second {
      mgpu.barrier.sync
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      // expected-note @below {{wgmma read of 'a'}}
      // expected-note @below {{fix: warpgroup 0 waits for the wgmma}}
      mgpu.wgmma %a, %a into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
    }
    scf.if %is_first {
      mgpu.barrier.sync
      %own = mgpu.regs.alloc "own" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %a into %own
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
      mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// Accepted: both have finished.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_first = arith.cmpi eq, %warpgroup, %c0 : index
    %is_second = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_first {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
    }
    scf.if %is_second {
      mgpu.barrier.sync
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %a into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      mgpu.barrier.sync
    }
    scf.if %is_first {
      mgpu.barrier.sync
      %own = mgpu.regs.alloc "own" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %a into %own
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      mgpu.barrier.sync
      mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    %is_second = arith.cmpi eq, %warpgroup, %c0 : index
    %is_first = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_first {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
    }
    scf.if %is_second {
      mgpu.barrier.sync
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %a into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      mgpu.barrier.sync
    }
    scf.if %is_first {
      mgpu.barrier.sync
      %own = mgpu.regs.alloc "own" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %a into %own
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      mgpu.barrier.sync
      mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}
