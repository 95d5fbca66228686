// RUN: %check

// TMA9: a bulk wait covers all but the newest N committed groups of its own
// thread.

// [no-commit] The store is in no group.
// [commit] Accepted: it is committed.
// [pending] The wait leaves the store's group in flight.
// [empty-group] Accepted: an empty group makes it the older one.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [no-commit, pending] // expected-note @below {{TMA read of 's'}}
    [no-commit] // expected-note @below {{fix: the copy is in no group yet}}
    [pending] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    [except no-commit] mgpu.bulk.commit
    [empty-group] mgpu.bulk.commit
    [no-commit, commit] mgpu.bulk.wait 0
    [pending, empty-group] mgpu.bulk.wait 1
    [no-commit] // expected-error-re @below {{data-race [TMA9]: {{.*}}races with the TMA read}}
    [pending] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [no-commit] mgpu.bulk.commit
    [except commit] mgpu.bulk.wait 0
  }
  return
}

// -----

// [faulty] Waits count groups, not copies.
// [accepted] Each copy has its own group.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{TMA read of 's'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    [accepted] mgpu.bulk.commit
    mgpu.tma.store %t to %x : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 1
    [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.bulk.wait 0
  }
  return
}

// -----

// cp.async groups do not cover a bulk copy.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    // expected-note @below {{TMA read of 's'}}
    // expected-note @below {{fix: the copy is in no group yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    // expected-error-re @below {{data-race [TMA9]: {{.*}}races with the TMA read}}
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Bulk groups do not cover a cp.async.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-note @below {{cp.async write of 's'}}
    // expected-note @below {{fix: the copy is in no group yet}}
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    // expected-error-re @below {{data-race [HB4]: {{.*}}races with the cp.async write}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
  }
  return
}

// -----

// [faulty] Another warp commits and waits.
// [accepted] The whole warpgroup waits, which includes the issuer.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    mgpu.warps {
      %warp = mgpu.warp_id
      [faulty] %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      %is_warp2 = arith.cmpi eq, %warp, %c2 : index
      scf.if %is_warp2 {
        [faulty] // expected-note @below {{TMA read of 's'}}
        [faulty] // expected-note @below {{fix: the copy is in no group yet}}
        mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      }
      [faulty] scf.if %is_warp1 {
      [accepted] scf.if %is_warp2 {
        mgpu.bulk.commit
        [faulty] mgpu.bulk.wait 0
      }
    }
    [accepted] mgpu.bulk.wait 0
    [faulty] // expected-error-re @below {{data-race [TMA9]: {{.*}}races with the TMA read}}
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.bulk.commit
    [faulty] mgpu.bulk.wait 0
  }
  return
}

// -----

// Another warpgroup waits.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_storer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_storer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      // expected-note @below {{TMA read of 's'}}
      [except reversed] // expected-note @below {{fix: warpgroup 0 waits for the copy}}
      [reversed] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.barrier.sync
      mgpu.bulk.wait 0
    }
    scf.if %is_writer {
      mgpu.barrier.sync
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// [faulty] A store that the warpgroup issues belongs to warp 0, not to warp 1.
// [accepted] Warp 0 waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{TMA read of 's'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 warp 0 covers the copy yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.warps {
      %warp = mgpu.warp_id
      [faulty] %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      [accepted] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [faulty] scf.if %is_warp1 {
      [accepted] scf.if %is_warp0 {
        mgpu.bulk.wait 0 read
      }
    }
    [faulty] // expected-error-re @below {{data-race [TMA9]: {{.*}}races with the TMA read}}
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.bulk.wait 0
  }
  return
}
