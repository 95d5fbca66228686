// RUN: %check --severity=discarded-values=warning

// TMA5: a plain bulk copy takes one run of bytes, aligned to 16 and in bounds.

// The size is 24 bytes.
func.func @main() {
  %c24 = arith.constant 24 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<6xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<6xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c24
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 24 bytes at byte 0 in 's'}}
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<6xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<6xf32> -> tensor<6xf32>
    mgpu.expect_eq %read, %ones : tensor<6xf32>
  }
  return
}

// -----

// Accepted: it is 32.
func.func @main() {
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c32
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<8xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<8xf32> -> tensor<8xf32>
    mgpu.expect_eq %read, %ones : tensor<8xf32>
  }
  return
}

// -----

// The global address is a multiple of 8 only.
func.func @main() {
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 32 bytes at byte 8 in 'y'}}
    mgpu.bulk.store %s to %y[%c2] : !mgpu.smem<8xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Accepted: it is a multiple of 16.
func.func @main() {
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    mgpu.bulk.store %s to %y[%c4] : !mgpu.smem<8xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// The shared address is a multiple of 8 only.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 8 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 512 bytes at byte 8 in 's'}}
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: 16 is enough, unlike for a tensor copy.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" at 16 : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Nothing is clipped.
func.func @main() {
  %c68 = arith.constant 68 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c256
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x': it takes 64 indices from 68 in dimension 0}}
    mgpu.bulk.load %x[%c68] to %s signal %full : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: the copy ends with the buffer.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<64xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c256
    mgpu.bulk.load %x[%c64] to %s signal %full : memref<128xf32> to !mgpu.smem<64xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// The global side has gaps.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8x32xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{layout-mismatch [TMA5]: {{.*}}but this part of 'g' is not one}}
    mgpu.bulk.load %g to %s signal %full : memref<64x64xf16> to !mgpu.smem<8x32xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: it takes whole rows.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f16
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x64xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.bulk.load %g to %s signal %full : memref<64x64xf16> to !mgpu.smem<4x64xf16>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// A copy between shared memories targets its own block.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}but block (1, 0, 0) warpgroup 0 warps 0-3's does}}
    mgpu.bulk.copy %s to %t signal %full : !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: it targets the peer.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_t = mgpu.cluster.peer %t, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.bulk.copy %s to %their_t signal %their_full : !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A copy to a peer moves 8 bytes.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %from = mgpu.smem.alloc "from" : !mgpu.smem<2xf32>
    %to = mgpu.smem.alloc "to" : !mgpu.smem<2xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_to = mgpu.cluster.peer %to, %peer : !mgpu.smem<2xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.store %ones to %from : tensor<2xf32> to !mgpu.smem<2xf32>
    mgpu.fence.proxy_async
    mgpu.mbarrier.arrive %full expect_tx %c8
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 8 bytes at byte 0 in 'from'}}
    mgpu.bulk.copy %from to %their_to signal %their_full : !mgpu.smem<2xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %to : !mgpu.smem<2xf32> -> tensor<2xf32>
    mgpu.expect_eq %read, %ones : tensor<2xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: it moves 16.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %from = mgpu.smem.alloc "from" : !mgpu.smem<4xf32>
    %to = mgpu.smem.alloc "to" : !mgpu.smem<4xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_to = mgpu.cluster.peer %to, %peer : !mgpu.smem<4xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.store %ones to %from : tensor<4xf32> to !mgpu.smem<4xf32>
    mgpu.fence.proxy_async
    mgpu.mbarrier.arrive %full expect_tx %c16
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.bulk.copy %from to %their_to signal %their_full : !mgpu.smem<4xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %to : !mgpu.smem<4xf32> -> tensor<4xf32>
    mgpu.expect_eq %read, %ones : tensor<4xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A copy to a peer starts 4 bytes into its target.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_t = mgpu.cluster.peer %t, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    %from = mgpu.slice %s : !mgpu.smem<128xf32> -> !mgpu.smem<4xf32>
    %to = mgpu.slice %their_t[%c1] : !mgpu.smem<128xf32> -> !mgpu.smem<4xf32>
    mgpu.mbarrier.arrive %full expect_tx %c16
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 16 bytes at byte 516 in 't'}}
    mgpu.bulk.copy %from to %to signal %their_full : !mgpu.smem<4xf32>
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A copy to a peer overhangs its target.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c124 = arith.constant 124 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_t = mgpu.cluster.peer %t, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    %from = mgpu.slice %s : !mgpu.smem<128xf32> -> !mgpu.smem<8xf32>
    // expected-note @below {{the slice that overhangs}}
    %to = mgpu.slice %their_t[%c124] : !mgpu.smem<128xf32> -> !mgpu.smem<8xf32>
    mgpu.mbarrier.arrive %full expect_tx %c32
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 't': it takes 8 indices from 124 in dimension 0}}
    mgpu.bulk.copy %from to %to signal %their_full : !mgpu.smem<8xf32>
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The sender rewrites the source before the peer has seen the copy land.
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
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async
      // expected-note @below {{bulk read of 's'}}
      // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.bulk.copy %s to %receiver_t signal %receiver_full : !mgpu.smem<128xf32>
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the bulk read}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The same, with the blocks' roles swapped.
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
    %rank = mgpu.cluster.rank
    %is_receiver = arith.cmpi eq, %rank, %c0 : index
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c0 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async
      // expected-note @below {{bulk read of 's'}}
      // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.bulk.copy %s to %receiver_t signal %receiver_full : !mgpu.smem<128xf32>
      // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the bulk read}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: it waits for word from the peer.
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
    %landed = mgpu.mbarrier.alloc "landed" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    %sender_landed = mgpu.cluster.peer %landed, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async
      mgpu.bulk.copy %s to %receiver_t signal %receiver_full : !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %landed scope cluster
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      mgpu.mbarrier.arrive %sender_landed scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The source of a copy to a peer is not fenced.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_t = mgpu.cluster.peer %t, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    // expected-note @below {{plain write of 's'}}
    // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.bulk.copy %s to %their_t signal %their_full : !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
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

// A clipped copy would wrap into the next row.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x'}}
    mgpu.bulk.store %s to %x[%c0, %c4] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// It lies wholly in the next row.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<2x8xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x'}}
    mgpu.bulk.store %s to %x[%c0, %c8] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Accepted: clipped copies run past the last row, or lie wholly beyond it.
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
    mgpu.bulk.store %s to %x[%c1, %c4] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    mgpu.bulk.store %s to %x[%c1, %c8] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    mgpu.bulk.store %s to %x[%c2, %c0] clipped : !mgpu.smem<8xf32> to memref<2x8xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// A clipped copy starts before the buffer.
func.func @main() {
  %cm4 = arith.constant -4 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x'}}
    mgpu.bulk.store %s to %x[%cm4] clipped : !mgpu.smem<8xf32> to memref<4xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// It leaves a view, but not the buffer.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<16xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    %part = mgpu.slice %x : memref<16xf32> -> !mgpu.gmem<4xf32>
    // expected-error-re @below {{out-of-bounds [TMA5]: {{.*}}reaches outside 'x'}}
    mgpu.bulk.store %s to %part[%c0] clipped : !mgpu.smem<8xf32> to !mgpu.gmem<4xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// What is left of it is 12 bytes.
func.func @main() {
  %c8 = arith.constant 8 : index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<11xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xf32>
    mgpu.store %ones to %s : tensor<8xf32> to !mgpu.smem<8xf32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{misaligned [TMA5]: {{.*}}but it takes 12 bytes}}
    mgpu.bulk.store %s to %x[%c8] clipped : !mgpu.smem<8xf32> to memref<11xf32>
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
