// RUN: %check

// CL4: a block may not exit while async work still uses its shared memory.

// [no-wait] A store is never waited for.
// [read-wait] Accepted: its source has been read; its write may still be pending.
// [no-commit] The store is waited for, but was never committed.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [no-wait, no-commit] // expected-error-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
    [no-wait] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    [no-commit] // expected-note @below {{fix: the copy is in no group yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    [no-wait, read-wait] mgpu.bulk.commit
    [read-wait] mgpu.bulk.wait 0 read
    [no-commit] mgpu.bulk.wait 0
  }
  [read-wait] %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
  [read-wait] mgpu.expect_eq %read, %ones : tensor<128xf32>
  return
}

// -----

// [faulty] The last store of a loop is left in flight.
// [accepted] A last wait covers it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<2x128xf32>
    scf.for %i = %c0 to %c4 step %c1 {
      %slot = arith.remui %i, %c2 : index
      %box = mgpu.slice %s[%slot] : !mgpu.smem<2x128xf32> -> !mgpu.smem<128xf32>
      mgpu.store %ones to %box : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      [faulty] // expected-error-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
      [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
      mgpu.tma.store %box to %y[%i] : !mgpu.smem<128xf32> to memref<4x128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 1 read
    }
    [accepted] mgpu.bulk.wait 0 read
  }
  return
}

// -----

// [faulty] A load is never waited for.
// [accepted] Another warpgroup waits for it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  [faulty] mgpu.launch {
  [accepted] mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    [accepted] %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      [faulty] // expected-warning-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    [accepted] scf.if %is_waiter {
      [accepted] mgpu.mbarrier.wait %full
    [accepted] }
  }
  return
}

// -----

// A cp.async is never waited for.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-warning-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
    // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
  }
  return
}

// -----

// A wgmma is never waited for.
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
    // expected-warning-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
    // expected-note @below {{fix: no wait of warpgroup 0 covers the wgmma yet}}
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
  }
  return
}

// -----

// [faulty] A store outlives its scope, and the next scope takes its bytes.
// [accepted] It is waited for inside its scope.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      [faulty] // expected-note @below {{TMA read of 's'}}
      [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      [accepted] mgpu.bulk.wait 0 read
    }
    mgpu.scope {
      %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
      [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
      mgpu.store %twos to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [faulty] The sender exits while a copy to its peer may still be reading.
// [accepted] It stays until the peer has seen the copy land.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      [faulty] // expected-error-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
      mgpu.bulk.copy %s to %receiver_t signal %receiver_full : !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: the issuer of a multicast may exit once its own copy has landed.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}
