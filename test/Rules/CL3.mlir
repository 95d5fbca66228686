// RUN: %check

// CL3: an async store is a plain store of aligned words, which finishes on a
// barrier in its target's block.

// The receiver reads before its wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-error-re @below {{data-race [CL3]: {{.*}}races with the plain read}}
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      // expected-note @below {{plain read of 's'}}
      // expected-note @below {{fix: if the plain read is meant to come first}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.mbarrier.wait %full
      %read_2 = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %twos : tensor<128xf32>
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
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_receiver = arith.cmpi eq, %rank, %c0 : index
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-note @below {{async store of 's'[0:128] in rank 0}}
      // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      // expected-error-re @below {{data-race [CL3]: {{.*}}races with the async store}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.mbarrier.wait %full
      %read_2 = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: it waits first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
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
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_receiver = arith.cmpi eq, %rank, %c0 : index
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A cluster barrier does not complete the store.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-note @below {{async store of 's'[0:128] in rank 0}}
    // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.store_async %ones to %their_s signal %their_full : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{data-race [CL3]: {{.*}}races with the async store}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Two stores of one phase overlap.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-note @below {{async store of 's'[32:64] in rank 0}}
    // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.store_async %ones to %their_s signal %their_full : tensor<64xf32> to !mgpu.smem<128xf32>
    // expected-error-re @below {{data-race [CL3]: {{.*}}races with the async store}}
    mgpu.store_async %ones to %their_s[%c32] signal %their_full
        : tensor<64xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: they fill a half each.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store_async %ones to %their_s signal %their_full : tensor<64xf32> to !mgpu.smem<128xf32>
    mgpu.store_async %ones to %their_s[%c64] signal %their_full
        : tensor<64xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones_2 : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The store is 2 bytes long.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<1xf16>
  mgpu.launch grid(%c2) cluster [2] {
    %halves = mgpu.smem.alloc "halves" : !mgpu.smem<8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_halves = mgpu.cluster.peer %halves, %peer : !mgpu.smem<8xf16>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error @below {{misaligned [CL3]: an async store moves aligned words of 4 bytes}}
    mgpu.store_async %ones to %their_halves signal %their_full : tensor<1xf16> to !mgpu.smem<8xf16>
    mgpu.mbarrier.arrive %full expect_tx %c2
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: it is a whole word.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<2xf16>
  mgpu.launch grid(%c2) cluster [2] {
    %halves = mgpu.smem.alloc "halves" : !mgpu.smem<8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_halves = mgpu.cluster.peer %halves, %peer : !mgpu.smem<8xf16>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store_async %ones to %their_halves signal %their_full : tensor<2xf16> to !mgpu.smem<8xf16>
    mgpu.mbarrier.arrive %full expect_tx %c4
    mgpu.mbarrier.wait %full
    %read = mgpu.load %halves : !mgpu.smem<8xf16> -> tensor<2xf16>
    mgpu.expect_eq %read, %ones : tensor<2xf16>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The store starts in the middle of a word.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<2xf16>
  mgpu.launch grid(%c2) cluster [2] {
    %halves = mgpu.smem.alloc "halves" : !mgpu.smem<8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_halves = mgpu.cluster.peer %halves, %peer : !mgpu.smem<8xf16>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error @below {{misaligned [CL3]: an async store moves aligned words of 4 bytes}}
    mgpu.store_async %ones to %their_halves[%c1] signal %their_full
        : tensor<2xf16> to !mgpu.smem<8xf16>
    mgpu.mbarrier.arrive %full expect_tx %c4
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The store signals the sender's barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{barrier-misuse [CL3]: {{.*}}but block (1, 0, 0) warpgroup 0 warps 0-3 signals rank 1 for a write to rank 0}}
    mgpu.store_async %ones to %their_s signal %full : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The store is generic, so a TMA store of its bytes needs a fence.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-note @below {{async store of 's'[0:128] in rank 1}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the async store has been waited for and before its agent arrives}}
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the async store}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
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
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_receiver = arith.cmpi eq, %rank, %c0 : index
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-note @below {{async store of 's'[0:128] in rank 0}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the async store has been waited for and before its agent arrives}}
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the async store}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: the receiver fences after its wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The store does not publish its sender's other stores.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c1 : !mgpu.smem<128xf32>
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-note @below {{plain write of 't'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %receiver_t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.store_async %ones to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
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
  mgpu.launch grid(%c2) cluster [2] {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_receiver = arith.cmpi eq, %rank, %c0 : index
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %receiver_t = mgpu.cluster.peer %t, %c0 : !mgpu.smem<128xf32>
    %receiver_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-note @below {{plain write of 't'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %receiver_t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.store_async %ones to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: the sender may exit while its store is in flight.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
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
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_receiver = arith.cmpi eq, %rank, %c0 : index
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %receiver_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// An async store cannot add floats.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  mgpu.launch grid(%c3) cluster [3] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<f32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %receives = arith.cmpi eq, %rank, %c2 : index
    %their_s = mgpu.cluster.peer %s, %c2 : !mgpu.smem<f32>
    %their_full = mgpu.cluster.peer %full, %c2 : !mgpu.mbarrier
    mgpu.store %one to %s : f32 to !mgpu.smem<f32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %receives {
      mgpu.mbarrier.arrive %full expect_tx %c8
      mgpu.mbarrier.wait %full
    } else {
      // expected-error @below {{resource-limit [CL3]: an async store can reduce with 'add' only on i32, ui32, ui64, found f32}}
      mgpu.store_async %one to %their_s signal %their_full reduce add : f32 to !mgpu.smem<f32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The receiver reads the sum before its wait.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1 : i32
  mgpu.launch grid(%c3) cluster [3] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<i32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %receives = arith.cmpi eq, %rank, %c2 : index
    %their_s = mgpu.cluster.peer %s, %c2 : !mgpu.smem<i32>
    %their_full = mgpu.cluster.peer %full, %c2 : !mgpu.mbarrier
    mgpu.store %one to %s : i32 to !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %receives {
      mgpu.mbarrier.arrive %full expect_tx %c8
      // expected-note @below {{plain read of 's'}}
      // expected-note @below {{fix: if the plain read is meant to come first}}
      %read = mgpu.load %s : !mgpu.smem<i32> -> i32
      mgpu.mbarrier.wait %full
    } else {
      // expected-error-re @below {{data-race [CL3]: async reduction {{.*}}races with the plain read}}
      mgpu.store_async %one to %their_s signal %their_full reduce add : i32 to !mgpu.smem<i32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: two peers add to one integer, which is read after the wait.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  mgpu.launch grid(%c3) cluster [3] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<i32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %receives = arith.cmpi eq, %rank, %c2 : index
    %their_s = mgpu.cluster.peer %s, %c2 : !mgpu.smem<i32>
    %their_full = mgpu.cluster.peer %full, %c2 : !mgpu.mbarrier
    mgpu.store %one to %s : i32 to !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %receives {
      mgpu.mbarrier.arrive %full expect_tx %c8
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<i32> -> i32
      mgpu.expect_eq %read, %three : i32
    } else {
      mgpu.store_async %one to %their_s signal %their_full reduce add : i32 to !mgpu.smem<i32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
