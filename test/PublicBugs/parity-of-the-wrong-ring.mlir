// RUN: %check
// RUN: %explain

// From tilelang pull request 3087: three stages share one MMA-done barrier,
// whose parity flips with every step and not with every lap of the ring (MB7).
// On Hopper, a wgmma wait and an arrival stand for the MMA's commit.

// CHECK: error: barrier-phase [MB7]: {{.*}} for phase 0 of 'done' can be lapped
// CHECK-NEXT: mgpu.mbarrier.wait %done parity %parity
// CHECK: note: this wait takes phase 0 twice: first in iteration 0 and again in iteration 1, {{.*}} its n-th phase needs parity n % 2
// CHECK: note: consequence: error: barrier-phase [MB7]: {{.*}} of 'go' can be lapped
// CHECK: note: consequence: error: deadlock [GL7]

// The loader waits with parity (step / 3) % 2.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<384.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" swizzle 128 : !mgpu.smem<3x64x64xf16>
    %full = mgpu.mbarrier.alloc "full" count 3 arrivals 1
    %go = mgpu.mbarrier.alloc "go" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_math = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      scf.for %step = %c0 to %c3 step %c1 {
        %stage = mgpu.slice %ring[%step] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        mgpu.mbarrier.arrive %full[%step] expect_tx %c8192
        mgpu.tma.load %g to %stage signal %full[%step] : memref<64x64xf16> to !mgpu.smem<64x64xf16>
      }
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %lap = arith.divui %step, %c3 : index
        %parity = arith.remui %lap, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        // expected-note @below {{is not ordered after the wait}}
        // expected-note @below {{fix: after its wait}}
        mgpu.mbarrier.arrive %go
        // expected-error @below {{barrier-phase [MB7]}}
        mgpu.mbarrier.wait %done parity %parity
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        %refills = arith.cmpi ult, %step, %c3 : index
        scf.if %refills {
          mgpu.mbarrier.arrive %full[%slot] expect_tx %c8192
          mgpu.tma.load %g to %stage signal %full[%slot]
              : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        }
      }
    }
    scf.if %is_math {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        // expected-error @below {{of 'go' can be lapped}}
        // expected-error @below {{deadlock [GL7]}}
        mgpu.mbarrier.wait %go
        mgpu.wgmma %stage, %stage into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        // expected-note @below {{is not ordered after the wait}}
        // expected-note @below {{fix: after its wait}}
        mgpu.mbarrier.arrive %done
      }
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
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<384.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" swizzle 128 : !mgpu.smem<3x64x64xf16>
    %full = mgpu.mbarrier.alloc "full" count 3 arrivals 1
    %go = mgpu.mbarrier.alloc "go" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_math = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      scf.for %step = %c0 to %c3 step %c1 {
        %stage = mgpu.slice %ring[%step] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        mgpu.mbarrier.arrive %full[%step] expect_tx %c8192
        mgpu.tma.load %g to %stage signal %full[%step] : memref<64x64xf16> to !mgpu.smem<64x64xf16>
      }
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %lap = arith.divui %step, %c3 : index
        %parity = arith.remui %lap, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        // expected-note @below {{is not ordered after the wait}}
        // expected-note @below {{fix: after its wait}}
        mgpu.mbarrier.arrive %go
        // expected-error @below {{barrier-phase [MB7]}}
        mgpu.mbarrier.wait %done parity %parity
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        %refills = arith.cmpi ult, %step, %c3 : index
        scf.if %refills {
          mgpu.mbarrier.arrive %full[%slot] expect_tx %c8192
          mgpu.tma.load %g to %stage signal %full[%slot]
              : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        }
      }
    }
    scf.if %is_math {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        // expected-error @below {{of 'go' can be lapped}}
        // expected-error @below {{deadlock [GL7]}}
        mgpu.mbarrier.wait %go
        mgpu.wgmma %stage, %stage into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        // expected-note @below {{is not ordered after the wait}}
        // expected-note @below {{fix: after its wait}}
        mgpu.mbarrier.arrive %done
      }
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
      mgpu.expect_eq %read, %values : tensor<64x64xf32>
    }
  }
  return
}

// -----

// Accepted: it waits with parity step % 2.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<384.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" swizzle 128 : !mgpu.smem<3x64x64xf16>
    %full = mgpu.mbarrier.alloc "full" count 3 arrivals 1
    %go = mgpu.mbarrier.alloc "go" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_math = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      scf.for %step = %c0 to %c3 step %c1 {
        %stage = mgpu.slice %ring[%step] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        mgpu.mbarrier.arrive %full[%step] expect_tx %c8192
        mgpu.tma.load %g to %stage signal %full[%step] : memref<64x64xf16> to !mgpu.smem<64x64xf16>
      }
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %parity = arith.remui %step, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        mgpu.mbarrier.arrive %go
        mgpu.mbarrier.wait %done parity %parity
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        %refills = arith.cmpi ult, %step, %c3 : index
        scf.if %refills {
          mgpu.mbarrier.arrive %full[%slot] expect_tx %c8192
          mgpu.tma.load %g to %stage signal %full[%slot]
              : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        }
      }
    }
    scf.if %is_math {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        mgpu.mbarrier.wait %go
        mgpu.wgmma %stage, %stage into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %done
      }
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
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %c8192 = arith.constant 8192 : index
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<384.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch warpgroups(2) {
    %ring = mgpu.smem.alloc "ring" swizzle 128 : !mgpu.smem<3x64x64xf16>
    %full = mgpu.mbarrier.alloc "full" count 3 arrivals 1
    %go = mgpu.mbarrier.alloc "go" arrivals 1
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_math = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      scf.for %step = %c0 to %c3 step %c1 {
        %stage = mgpu.slice %ring[%step] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        mgpu.mbarrier.arrive %full[%step] expect_tx %c8192
        mgpu.tma.load %g to %stage signal %full[%step] : memref<64x64xf16> to !mgpu.smem<64x64xf16>
      }
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %parity = arith.remui %step, %c2 : index
        mgpu.mbarrier.wait %full[%slot]
        mgpu.mbarrier.arrive %go
        mgpu.mbarrier.wait %done parity %parity
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        %refills = arith.cmpi ult, %step, %c3 : index
        scf.if %refills {
          mgpu.mbarrier.arrive %full[%slot] expect_tx %c8192
          mgpu.tma.load %g to %stage signal %full[%slot]
              : memref<64x64xf16> to !mgpu.smem<64x64xf16>
        }
      }
    }
    scf.if %is_math {
      %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
      mgpu.wgmma.fence
      scf.for %step = %c0 to %c6 step %c1 {
        %slot = arith.remui %step, %c3 : index
        %stage = mgpu.slice %ring[%slot] : !mgpu.smem<3x64x64xf16> -> !mgpu.smem<64x64xf16>
        mgpu.mbarrier.wait %go
        mgpu.wgmma %stage, %stage into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %done
      }
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
      mgpu.expect_eq %read, %values : tensor<64x64xf32>
    }
  }
  return
}
