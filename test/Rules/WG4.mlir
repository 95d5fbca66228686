// RUN: %check

// WG4: operands in shared memory are being read until a wait covers the wgmma.

// [faulty] An operand is overwritten before the wait.
// [accepted] It is overwritten after.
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
    [faulty] // expected-note @below {{wgmma read of 'a'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    [accepted] mgpu.wgmma.wait 0
    [faulty] // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
    mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    [faulty] mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// [faulty] After `wait 1` the newest group's operand is reused.
// [accepted] The older group's is.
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
    [faulty] // expected-note @below {{wgmma read of 'b'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %b, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 1
    [faulty] // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
    [faulty] mgpu.store %zeros to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    [accepted] mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] One warp frees B after its own wait.
// [faulty-swapped] The same, with the warpgroups' roles swapped.
// [accepted] Every warp arrives after its wait.
// [accepted-swapped] The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf16>
  mgpu.launch warpgroups(2) {
    [faulty, faulty-swapped] %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    [accepted, accepted-swapped] %empty = mgpu.mbarrier.alloc "empty" arrivals 4
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %warpgroup = mgpu.warpgroup_id
    [faulty, accepted] %is_math = arith.cmpi eq, %warpgroup, %c0 : index
    [faulty, accepted] %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    [faulty-swapped, accepted-swapped] %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    [faulty-swapped, accepted-swapped] %is_math = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_math {
      mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
      mgpu.fence.proxy_async smem
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.warps {
        [faulty, faulty-swapped] %warp = mgpu.warp_id
        [faulty, faulty-swapped] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
        [faulty, faulty-swapped] // expected-note @below {{wgmma read of 'b'}}
        [faulty] // expected-note @below {{fix: warpgroup 0 warp 1 waits for the wgmma}}
        [faulty-swapped] // expected-note @below {{fix: warpgroup 1 warp 1 waits for the wgmma}}
        mgpu.wgmma %a, %b into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        [faulty, faulty-swapped] scf.if %is_warp0 {
          [faulty, faulty-swapped] mgpu.mbarrier.arrive %empty
        [faulty, faulty-swapped] }
        [accepted, accepted-swapped] mgpu.mbarrier.arrive %empty
      }
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %empty
      [faulty, faulty-swapped] // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
      mgpu.store %zeros to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}

// -----

// [faulty] After its own wait, a warp overwrites another warp's rows of A.
// [accepted] It overwrites its own rows.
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
      [faulty] // expected-note @below {{wgmma read of 'a'}}
      [faulty] // expected-note @below {{fix: warpgroup 0 warp 0 waits for the wgmma}}
      mgpu.wgmma %a, %b into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      scf.if %is_warp3 {
        [faulty] // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
        [faulty] mgpu.store %zeros to %a[%c0, %c0] : tensor<16x64xf16> to !mgpu.smem<64x64xf16>
        [accepted] mgpu.store %zeros to %a[%c48, %c0] : tensor<16x64xf16> to !mgpu.smem<64x64xf16>
      }
    }
  }
  return
}

// -----

// [faulty] One of two warpgroups has finished with a shared operand.
// [accepted] Both have finished.
// ALSO-REVERSED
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
      [faulty] [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [faulty] [reversed] // expected-note @below {{wgmma read of 'a'}}
      [faulty] [reversed] // expected-note @below {{fix: warpgroup 1 waits for the wgmma}}
      mgpu.wgmma %a, %a into %acc
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      [accepted] mgpu.barrier.sync
    }
    scf.if %is_first {
      mgpu.barrier.sync
      %own = mgpu.regs.alloc "own" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      mgpu.wgmma %a, %a into %own
          : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
      mgpu.wgmma.wait 0
      [accepted] mgpu.barrier.sync
      [faulty] [except reversed] // expected-note @below {{plain write of 'a'}}
      [faulty] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [faulty] [reversed] // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
      mgpu.store %zeros to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    }
  }
  return
}
