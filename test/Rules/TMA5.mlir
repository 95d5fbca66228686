// RUN: %check --severity=discarded-values=warning

// TMA5: a plain bulk copy takes one run of bytes, aligned to 16 and in bounds.

// [faulty] The size is 24 bytes.
//   WITH shape=6
// [accepted] It is 32.
//   WITH shape=8
func.func @main() {
  %c24 = arith.constant 24 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<${shape}xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<${shape}xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [faulty] mgpu.mbarrier.arrive %full expect_tx %c24
    [accepted] mgpu.mbarrier.arrive %full expect_tx %c32
    [faulty] // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 24 bytes at byte 0 in 's'}}
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<${shape}xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<${shape}xf32> -> tensor<${shape}xf32>
    mgpu.expect_eq %read, %ones : tensor<${shape}xf32>
  }
  return
}

// -----

// [faulty] The global address is a multiple of 8 only.
// [accepted] It is a multiple of 16.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 32 bytes at byte 8 in 'y'}}
    [faulty] mgpu.bulk.store %s to %y[%c2] : !mgpu.smem<8xf32> to memref<128xf32>
    [accepted] mgpu.bulk.store %s to %y[%c4] : !mgpu.smem<8xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [faulty] The shared address is a multiple of 8 only.
// [accepted] 16 is enough, unlike for a tensor copy.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] %s = mgpu.smem.alloc "s" at 8 : !mgpu.smem<128xf32>
    [accepted] %s = mgpu.smem.alloc "s" at 16 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 512 bytes at byte 8 in 's'}}
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] Nothing is clipped.
// [accepted] The copy ends with the buffer.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c68 = arith.constant 68 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c256
    [faulty] // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x': it takes 64 indices from 68 in dimension 0}}
    [faulty] mgpu.bulk.load %x[%c68] to %s signal %full : memref<128xf32> to !mgpu.smem<64xf32>
    [accepted] mgpu.bulk.load %x[%c64] to %s signal %full : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] The global side has gaps.
//   WITH shape=8x32
// [accepted] It takes whole rows.
//   WITH shape=4x64
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<${shape}xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{layout-mismatch [TMA5]: {{.*}}but this part of 'g' is not one}}
    mgpu.bulk.load %g to %s signal %full : memref<64x64xf16> to !mgpu.smem<${shape}xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] A copy between shared memories targets its own block.
// [accepted] It targets the peer.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    [accepted] %rank = mgpu.cluster.rank
    [accepted] %peer = arith.xori %rank, %c1 : index
    [accepted] %their_t = mgpu.cluster.peer %t, %peer : !mgpu.smem<128xf32>
    [accepted] %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}but block (1, 0, 0) warpgroup 0 warps 0-3's does}}
    [faulty] mgpu.bulk.copy %s to %t signal %full : !mgpu.smem<128xf32>
    [accepted] mgpu.bulk.copy %s to %their_t signal %their_full : !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A copy to a peer moves 8 bytes.
//   WITH shape=2
// [accepted] It moves 16.
//   WITH shape=4
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %ones = arith.constant dense<1.0> : tensor<${shape}xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %from = mgpu.smem.alloc "from" : !mgpu.smem<${shape}xf32>
    %to = mgpu.smem.alloc "to" : !mgpu.smem<${shape}xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_to = mgpu.cluster.peer %to, %peer : !mgpu.smem<${shape}xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.store %ones to %from : tensor<${shape}xf32> to !mgpu.smem<${shape}xf32>
    mgpu.fence.proxy_async
    [faulty] mgpu.mbarrier.arrive %full expect_tx %c8
    [accepted] mgpu.mbarrier.arrive %full expect_tx %c16
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 8 bytes at byte 0 in 'from'}}
    mgpu.bulk.copy %from to %their_to signal %their_full : !mgpu.smem<${shape}xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %to : !mgpu.smem<${shape}xf32> -> tensor<${shape}xf32>
    mgpu.expect_eq %read, %ones : tensor<${shape}xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [misaligned] A copy to a peer starts 4 bytes into its target.
//   WITH shape=4 bytes=16
// [overhangs] A copy to a peer overhangs its target.
//   WITH shape=8 bytes=32
// [unfenced] The source of a copy to a peer is not fenced.
//   WITH bytes=512
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c124 = arith.constant 124 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [unfenced] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    [misaligned, overhangs] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_t = mgpu.cluster.peer %t, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    [unfenced] // expected-note @below {{plain write of 's'}}
    [unfenced] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [misaligned, overhangs] mgpu.fence.proxy_async
    [misaligned, overhangs] %from = mgpu.slice %s : !mgpu.smem<128xf32> -> !mgpu.smem<${shape}xf32>
    [misaligned] %to = mgpu.slice %their_t[%c1] : !mgpu.smem<128xf32> -> !mgpu.smem<${shape}xf32>
    [overhangs] // expected-note @below {{the slice that overhangs}}
    [overhangs] %to = mgpu.slice %their_t[%c124] : !mgpu.smem<128xf32> -> !mgpu.smem<${shape}xf32>
    mgpu.mbarrier.arrive %full expect_tx %c${bytes}
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [misaligned] // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 16 bytes at byte 516 in 't'}}
    [overhangs] // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 't': it takes 8 indices from 124 in dimension 0}}
    [misaligned, overhangs] mgpu.bulk.copy %from to %to signal %their_full : !mgpu.smem<${shape}xf32>
    [unfenced] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    [unfenced] mgpu.bulk.copy %s to %their_t signal %their_full : !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] The sender rewrites the source before the peer has seen the copy land.
// [accepted] It waits for word from the peer.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [accepted] %landed = mgpu.mbarrier.alloc "landed" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    [accepted] %sender_landed = mgpu.cluster.peer %landed, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async
      [faulty] // expected-note @below {{bulk read of 's'}}
      [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.bulk.copy %s to %receiver_t signal %receiver_full : !mgpu.smem<128xf32>
      [accepted] mgpu.mbarrier.wait %landed scope cluster
      [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the bulk read}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      [accepted] mgpu.mbarrier.arrive %sender_landed scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A target that overhangs stays clipped when the source is not one run either.
func.func @main() {
  %c0 = arith.constant 0 : index
  %g = memref.alloc() {mgpu.name = "g"} : memref<1024x2048xf32>
  %z = arith.constant dense<1.0> : tensor<4xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x4xf32>
    // expected-error @below {{barrier-misuse [MB15]}}
    %b = mgpu.mbarrier.alloc "b" arrivals 1
    // expected-note @below {{the slice that overhangs}}
    %v = mgpu.slice %s[%c0, %c0] : !mgpu.smem<4x4xf32> -> !mgpu.smem<1024x1024xf32>
    // expected-error @below {{out-of-bounds [TMA5]}}
    // expected-error @below {{layout-mismatch [TMA5]}}
    // expected-warning @below {{uninitialized-read [HB6]}}
    mgpu.bulk.load %g[%c0, %c0] to %v signal %b : memref<1024x2048xf32> to !mgpu.smem<1024x1024xf32>
  }
  return
}

// -----

// The same for the source of a store.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %g = memref.alloc() {mgpu.name = "g"} : memref<256x256xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<2x64x64xf32>
    %b = mgpu.mbarrier.alloc "b" arrivals 1
    // expected-note @below {{the slice that overhangs}}
    %v = mgpu.slice %s[%c2, %c0, %c0] : !mgpu.smem<2x64x64xf32> -> !mgpu.smem<64x64xf32>
    // expected-error @below {{out-of-bounds [TMA5]}}
    // expected-error @below {{layout-mismatch [TMA5]}}
    mgpu.bulk.store %v to %g[%c0, %c0] : !mgpu.smem<64x64xf32> to memref<256x256xf32>
  }
  return
}

// -----

// [wraps] A clipped copy would wrap into the next row.
// [next-row] It lies wholly in the next row.
// [past-end] Accepted: clipped copies run past the last row, or lie wholly beyond it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    [wraps, next-row] // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x'}}
    [wraps] mgpu.bulk.store %s to %x[%c0, %c4] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    [next-row] mgpu.bulk.store %s to %x[%c0, %c8] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    [past-end] mgpu.bulk.store %s to %x[%c1, %c4] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    [past-end] mgpu.bulk.store %s to %x[%c1, %c8] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    [past-end] mgpu.bulk.store %s to %x[%c2, %c0] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [before-start] A clipped copy starts before the buffer.
//   WITH shape=4
// [past-view] It leaves a view, but not the buffer.
//   WITH shape=16
// [ragged] What is left of it is 12 bytes.
//   WITH shape=11
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %cm4 = arith.constant -4 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<${shape}xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    [past-view] %part = mgpu.slice %x : memref<16xf32> -> !mgpu.gmem<4xf32>
    [before-start, past-view] // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x'}}
    [ragged] // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 12 bytes}}
    [before-start] mgpu.bulk.store %s to %x[%cm4] clipped : !mgpu.smem<8xf32> to memref<4xf32>
    [past-view] mgpu.bulk.store %s to %part[%c0] clipped : !mgpu.smem<8xf32> to !mgpu.gmem<4xf32>
    [ragged] mgpu.bulk.store %s to %x[%c8] clipped : !mgpu.smem<8xf32> to memref<11xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// A clipped load delivers all its bytes, but writes only those that it read.
func.func @main() {
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() : memref<4xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c32
    mgpu.bulk.load %x to %s signal %full clipped : memref<4xf32> to !mgpu.smem<8xf32>
    mgpu.mbarrier.wait %full
    %head = mgpu.load %s : !mgpu.smem<8xf32> -> tensor<4xf32>
    // expected-warning @below {{uninitialized-read [HB6]}}
    %tail = mgpu.load %s[%c4] : !mgpu.smem<8xf32> -> tensor<4xf32>
  }
  return
}
