// RUN: %check

// WG3: registers of a wgmma are in use until a wait covers its group.

// [early-read] The accumulator is read before the wait.
// [late-read] Accepted: it is read after.
// [no-commit] The wgmma is in no group, so the wait skips it.
// [pending] The wait leaves the newest group in flight.
// [empty-group] Accepted: an empty group makes it the older one.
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
    [except late-read, empty-group] // expected-note @below {{wgmma by}}
    [early-read, pending] // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    [no-commit] // expected-note @below {{fix: the wgmma is in no group yet}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    [except no-commit] mgpu.wgmma.commit
    [empty-group] mgpu.wgmma.commit
    [late-read, no-commit] mgpu.wgmma.wait 0
    [pending, empty-group] mgpu.wgmma.wait 1
    [except late-read, empty-group] // expected-error-re @below {{data-race [WG3]: {{.*}}while a wgmma may still be using them}}
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    [except no-commit] mgpu.expect_eq %read, %values : tensor<64x64xf32>
    [no-commit] mgpu.wgmma.commit
    [except late-read] mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] Of two accumulators, the newer is read.
// [accepted] The older is read.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %next = mgpu.regs.alloc "next" : !mgpu.regs<64x64xf32>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    [faulty] // expected-note @below {{wgmma by}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %a, %b into %next
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 1
    [faulty] // expected-error-re @below {{data-race [WG3]: {{.*}}while a wgmma may still be using them}}
    [faulty] %read = mgpu.load %next : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] A in registers is overwritten before the wait.
// [accepted] It is overwritten after.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %twos = arith.constant dense<2.0> : tensor<64x64xf16>
  mgpu.launch {
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %p = mgpu.regs.alloc "p" : !mgpu.regs<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.store %ones to %p : tensor<64x64xf16> to !mgpu.regs<64x64xf16>
    mgpu.wgmma.fence
    [faulty] // expected-note @below {{wgmma by}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %p, %b into %acc
        : !mgpu.regs<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    [accepted] mgpu.wgmma.wait 0
    [faulty] // expected-error-re @below {{data-race [WG3]: {{.*}}while a wgmma may still be using them}}
    mgpu.store %twos to %p : tensor<64x64xf16> to !mgpu.regs<64x64xf16>
    [faulty] mgpu.wgmma.wait 0
  }
  return
}

// -----

// [faulty] An unfinished result is the next wgmma's A.
// [accepted] It is waited for and fenced.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %values = arith.constant dense<4096.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %p = mgpu.regs.alloc "p" : !mgpu.regs<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.store %ones to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-note @below {{wgmma by}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %a, %b into %p
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf16>
    mgpu.wgmma.commit
    [accepted] mgpu.wgmma.wait 0
    mgpu.wgmma.fence
    [faulty] // expected-error-re @below {{data-race [WG3]: {{.*}}while a wgmma may still be using them}}
    mgpu.wgmma %p, %b into %acc
        : !mgpu.regs<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// A slice is read while a wgmma accumulates into it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x128xf32>
    %right = mgpu.slice %acc[%c0, %c64] : !mgpu.regs<64x128xf32> -> !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    // expected-note @below {{wgmma by}}
    // expected-note @below {{fix: }}
    mgpu.wgmma %a, %a into %right
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    // expected-error @below {{data-race [WG3]}}
    %read = mgpu.load %right : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// Accepted: each iteration allocates a fresh A while the last is still in use.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  %sums = arith.constant dense<192.0> : tensor<64x64xf32>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    scf.for %i = %c0 to %c3 step %c1 {
      %left = mgpu.regs.alloc "left" : !mgpu.regs<64x64xf16>
      mgpu.store %ones to %left : tensor<64x64xf16> to !mgpu.regs<64x64xf16>
      mgpu.wgmma.fence
      mgpu.wgmma %left, %a into %acc
          : !mgpu.regs<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
      mgpu.wgmma.commit
    }
    mgpu.wgmma.wait 0
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    mgpu.expect_eq %read, %sums : tensor<64x64xf32>
  }
  return
}
