// RUN: %check

// HB4: an asynchronous operation leaves program order, and no barrier or fence
// completes it.

// [faulty] A block barrier and a fence do not complete a cp.async.
// [accepted] Its own wait does.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [faulty] // expected-note @below {{cp.async write of 's'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    [accepted] mgpu.cp_async.wait 0
    mgpu.fence.proxy_async
    mgpu.barrier.sync
    [faulty] // expected-error-re @below {{data-race [HB4]: {{.*}}races with the cp.async write}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [faulty] mgpu.cp_async.wait 0
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [no-commit] A wait skips a cp.async that is in no group.
// [commit] Accepted: the commit comes first.
// [earlier-access] A copy starts after its issuer's earlier accesses.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [earlier-access] mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    [earlier-access] mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [no-commit] // expected-note @below {{cp.async write of 's'}}
    [no-commit] // expected-note @below {{fix: the copy is in no group yet}}
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    [commit, earlier-access] mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    [no-commit] // expected-error-re @below {{data-race [HB4]: {{.*}}races with the cp.async write}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [no-commit] mgpu.cp_async.commit
    [no-commit] mgpu.cp_async.wait 0
    [commit] mgpu.expect_eq %read, %ones : tensor<128xf32>
    [earlier-access] mgpu.expect_eq %read, %twos : tensor<128xf32>
  }
  return
}

// -----

// [faulty] A wait leaves the newest group in flight.
// [accepted] It covers the older group.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    [faulty] // expected-note @below {{cp.async write of 't'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.cp_async %x to %t : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 1
    [faulty] // expected-error-re @below {{data-race [HB4]: {{.*}}races with the cp.async write}}
    [faulty] %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cp_async.wait 0
  }
  return
}

// -----

// [faulty] The copier signals before it waits.
// [accepted] It waits first.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_copier = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_copier {
      [faulty] // expected-note @below {{cp.async write of 's'}}
      [faulty] // expected-note @below {{fix: warpgroup 0 waits for the copy}}
      mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.cp_async.commit
      [accepted] mgpu.cp_async.wait 0
      mgpu.mbarrier.arrive %ready
      [faulty] mgpu.cp_async.wait 0
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
      [faulty] // expected-error-re @below {{data-race [HB4]: {{.*}}races with the cp.async write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] Each warp waits for its own copy, then reads its neighbour's.
// [accepted] A barrier follows the waits.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x128xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp3 = arith.cmpi eq, %warp, %c3 : index
      %mine = mgpu.slice %s[%warp] : !mgpu.smem<4x128xf32> -> !mgpu.smem<128xf32>
      [faulty] // expected-note @below {{cp.async write of 's'}}
      [faulty] // expected-note @below {{fix: warpgroup 0 warp 2 waits for the copy}}
      mgpu.cp_async %x to %mine : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.cp_async.commit
      mgpu.cp_async.wait 0
      [accepted] mgpu.barrier.sync id %c1 threads %c128
      scf.if %is_warp3 {
        [faulty] // expected-error-re @below {{data-race [HB4]: {{.*}}races with the cp.async write}}
        %read = mgpu.load %s[%c2] : !mgpu.smem<4x128xf32> -> tensor<128xf32>
        [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
      }
    }
  }
  return
}

// -----

// [faulty] Waiting for the last of 20 loads does not vouch for the first.
// [accepted] Each load has been waited for.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c19 = arith.constant 19 : index
  %c20 = arith.constant 20 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<20x128xf32>
    %full = mgpu.mbarrier.alloc "full" count 20 arrivals 1
    scf.for %i = %c0 to %c20 step %c1 {
      %slot = mgpu.slice %s[%i] : !mgpu.smem<20x128xf32> -> !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %full[%i] expect_tx %c512
      [faulty] // expected-note @below {{TMA write of 's'}}
      [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'[0]}}
      mgpu.tma.load %x to %slot signal %full[%i] : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.wait %full[%c19]
    [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    [faulty] %read = mgpu.load %s[%c0] : !mgpu.smem<20x128xf32> -> tensor<128xf32>
    scf.for %i = %c0 to %c19 step %c1 {
      mgpu.mbarrier.wait %full[%i]
    }
    [accepted] %read = mgpu.load %s[%c0] : !mgpu.smem<20x128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] Waiting on a later scope's barrier does not vouch for an earlier scope's copy.
// [accepted] A block barrier passes the wait on.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.scope {
      %old = mgpu.mbarrier.alloc "old" arrivals 1
      scf.if %is_loader {
        mgpu.mbarrier.arrive %old expect_tx %c512
        [faulty] [except reversed] // expected-note @below {{TMA write of 's'}}
        [faulty] [except reversed] // expected-note @below {{fix: wait on the copy's barrier before that barrier's life ends}}
        [faulty] [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
        mgpu.tma.load %x to %s signal %old : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %old
      }
    }
    [accepted] mgpu.barrier.sync
    mgpu.scope {
      %new = mgpu.mbarrier.alloc "new" arrivals 1
      scf.if %is_reader {
        mgpu.mbarrier.arrive %new
        mgpu.mbarrier.wait %new
        mgpu.mbarrier.arrive %new
        mgpu.mbarrier.wait %new
        [faulty] [except reversed] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
        [faulty] [reversed] // expected-note @below {{plain read of 's'}}
        [faulty] [reversed] // expected-note @below {{fix: if the plain read is meant to come first}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
      }
    }
  }
  return
}
