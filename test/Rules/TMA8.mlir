// RUN: %check

// TMA8: a copy's source and target are in use until its completion has been
// observed.

// [early-read] The target of a load is read before the wait.
// [late-read] Accepted: it is read after.
// [early-write] The source of a load is overwritten before the wait.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    [early-read] // expected-note @below {{TMA write of 's'}}
    [early-write] // expected-note @below {{TMA read of 'x'}}
    [early-read, early-write] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [late-read] mgpu.mbarrier.wait %full
    [early-read] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    [early-read, late-read] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [early-write] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
    [early-write] mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    [early-read, early-write] mgpu.mbarrier.wait %full
    [late-read] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [early-write] The source of a store is overwritten before the wait.
// [late-write] Accepted: it is overwritten after.
// [read] The source of a store may be read meanwhile.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [early-write] // expected-note @below {{TMA read of 's'}}
    [early-write] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    [late-write] mgpu.bulk.wait 0 read
    [early-write] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
    [early-write, late-write] mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [early-write, late-write] mgpu.bulk.wait 0
    [late-write] %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [read] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [late-write, read] mgpu.expect_eq %read, %ones : tensor<128xf32>
    [read] mgpu.bulk.wait 0
  }
  return
}

// -----

// Only the issuer waits for a load that another warpgroup reads.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      // expected-note @below {{TMA write of 's'}}
      // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.barrier.sync
    scf.if %is_loader {
      mgpu.mbarrier.wait %full
    }
    scf.if %is_reader {
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: the block barrier follows that wait.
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
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
    }
    mgpu.barrier.sync
    scf.if %is_reader {
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] The issuer frees a store's source before it waits.
// [accepted] It waits first.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_storer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_storer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      [faulty] // expected-note @below {{TMA read of 's'}}
      [faulty] // expected-note @below {{fix: warpgroup 0 waits for the copy}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      [accepted] mgpu.bulk.wait 0 read
      mgpu.mbarrier.arrive %empty
      [faulty] mgpu.bulk.wait 0 read
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %empty
      [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}
