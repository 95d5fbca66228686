// RUN: %check
// RUN: %explain

// From TransformerEngine pull request 3417, with warps for its threads: one
// issues and commits a TMA store, another waits, and the source is reused
// (TMA9).

// CHECK: error: data-race [TMA9]: plain write of 's'
// CHECK: note: this does not cover the TMA read: {{.*}} by warpgroup 0 warp 1; a wait covers only what its own thread has issued, so warpgroup 0 warp 0 must run it
// CHECK-NEXT: mgpu.bulk.wait 0 read

// Warp 1 waits for warp 0's store.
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
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp0 {
        // expected-note @below {{TMA read of 's'}}
        // expected-note @below {{fix: no wait of warpgroup 0 warp 0 covers the copy yet}}
        mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
        mgpu.bulk.commit
      }
      mgpu.barrier.sync
      scf.if %is_warp1 {
        mgpu.bulk.wait 0 read
      }
    }
    // expected-error-re @below {{data-race [TMA9]: {{.*}}races with the TMA read}}
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.bulk.wait 0
    %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Accepted: warp 0 waits for its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
        mgpu.bulk.commit
      }
      mgpu.barrier.sync
      scf.if %is_warp0 {
        mgpu.bulk.wait 0 read
      }
    }
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.bulk.wait 0
    %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Warp 0 waits for warp 1's store.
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
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      %is_warp1 = arith.cmpi eq, %warp, %c1 : index
      scf.if %is_warp1 {
        // expected-note @below {{TMA read of 's'}}
        // expected-note @below {{fix: no wait of warpgroup 0 warp 1 covers the copy yet}}
        mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
        mgpu.bulk.commit
      }
      mgpu.barrier.sync
      scf.if %is_warp0 {
        mgpu.bulk.wait 0 read
      }
    }
    // expected-error-re @below {{data-race [TMA9]: {{.*}}races with the TMA read}}
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Every warp waits, but no barrier tells the others that the issuer's wait is over.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<4x32xf32>
  %twos = arith.constant dense<2.0> : tensor<32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x32xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    mgpu.store %ones to %s : tensor<4x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.fence.proxy_async smem
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        // expected-note @below {{TMA read of 's'}}
        // expected-note @below {{fix: warpgroup 0 warp 0 waits for the copy}}
        mgpu.tma.store %s to %y : !mgpu.smem<4x32xf32> to memref<4x32xf32>
        mgpu.bulk.commit
      }
      mgpu.barrier.sync
      mgpu.bulk.wait 0 read
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA read}}
      mgpu.store %twos to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
    }
  }
  return
}

// -----

// Accepted: a barrier follows the waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<4x32xf32>
  %twos = arith.constant dense<2.0> : tensor<32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x32xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    mgpu.store %ones to %s : tensor<4x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.fence.proxy_async smem
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_warp0 {
        mgpu.tma.store %s to %y : !mgpu.smem<4x32xf32> to memref<4x32xf32>
        mgpu.bulk.commit
      }
      mgpu.barrier.sync
      mgpu.bulk.wait 0 read
      mgpu.barrier.sync
      mgpu.store %twos to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
    }
  }
  return
}
