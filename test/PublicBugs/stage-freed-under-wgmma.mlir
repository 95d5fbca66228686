// RUN: %check
// RUN: %explain

// From tokamax commit 2136f9b: a consumer frees a stage that its wgmma may still
// be reading (WG4).

// CHECK: error: data-race [WG4]: TMA write of 'a'
// CHECK: note: the TMA write is in iteration 1 of this loop
// CHECK: note: the wgmma read is in iteration 0 of this loop
// CHECK: note: that wait ends on this: arrive on 'empty' phase 0 by warpgroup 1, in iteration 0, which comes after the wgmma read has started, but before any wait that covers it
// CHECK-NEXT: mgpu.mbarrier.arrive %empty
// CHECK: note: fix: no wait of warpgroup 1 covers the wgmma yet: run mgpu.wgmma.wait

// The stage is freed before the wgmma is waited for.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<192.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c8192
        // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
        mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        // expected-note @below {{wgmma read of 'a'}}
        // expected-note @below {{fix: no wait of warpgroup 1 covers the wgmma yet}}
        mgpu.wgmma %a, %a into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.mbarrier.arrive %empty
      }
      mgpu.wgmma.wait 0
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
      mgpu.expect_eq %read, %values : tensor<64x64xf32>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<192.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c8192
        // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
        mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        // expected-note @below {{wgmma read of 'a'}}
        // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
        mgpu.wgmma %a, %a into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.mbarrier.arrive %empty
      }
      mgpu.wgmma.wait 0
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
      mgpu.expect_eq %read, %values : tensor<64x64xf32>
    }
  }
  return
}

// -----

// Accepted: the wait comes first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<192.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c8192
        mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        mgpu.wgmma %a, %a into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %empty
      }
      mgpu.wgmma.wait 0
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
      mgpu.expect_eq %read, %values : tensor<64x64xf32>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<192.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c8192
        mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        mgpu.wgmma %a, %a into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %empty
      }
      mgpu.wgmma.wait 0
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
      mgpu.expect_eq %read, %values : tensor<64x64xf32>
    }
  }
  return
}

// -----

// The wait leaves one group in flight, and that group reads the stage.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c8192
        // expected-error-re @below {{data-race [WG4]: {{.*}}races with the wgmma read}}
        mgpu.tma.load %g to %a signal %full : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        // expected-note @below {{wgmma read of 'a'}}
        // expected-note @below {{fix: no wait of warpgroup 1 covers the wgmma yet}}
        mgpu.wgmma %a, %a into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 1
        mgpu.mbarrier.arrive %empty
      }
      mgpu.wgmma.wait 0
    }
  }
  return
}
