// RUN: %check

// CL3: an async store is a plain store of aligned words, which finishes on a
// barrier in its target's block.

// [no-wait] The receiver reads before its wait.
// [waits] Accepted: it waits first.
// [sender-exits] Accepted: the sender may exit while its store is in flight.
// ALSO-REVERSED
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
    [no-wait, waits] mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      [no-wait] [except reversed] // expected-error-re @below {{data-race [CL3]: {{.*}}races with the plain read}}
      [no-wait] [reversed] // expected-note @below {{async store of 's'[0:128] in rank 1}}
      [no-wait] [reversed] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.store_async %twos to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      [no-wait] [except reversed] // expected-note @below {{plain read of 's'}}
      [no-wait] [except reversed] // expected-note @below {{fix: if the plain read is meant to come first}}
      [no-wait] [reversed] // expected-error-re @below {{data-race [CL3]: {{.*}}races with the async store}}
      [no-wait] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.mbarrier.wait %full
      [no-wait] %read_2 = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [waits, sender-exits] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [no-wait] mgpu.expect_eq %read_2, %twos : tensor<128xf32>
      [waits, sender-exits] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    [no-wait, waits] mgpu.cluster.arrive
    [no-wait, waits] mgpu.cluster.wait
  }
  return
}

// -----

// [cluster-barrier] A cluster barrier does not complete the store.
//   WITH shape=128
// [overlap] Two stores of one phase overlap.
//   WITH shape=64
// [halves] Accepted: they fill a half each.
//   WITH shape=64
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<${shape}xf32>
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
    [cluster-barrier] // expected-note @below {{async store of 's'[0:128] in rank 0}}
    [overlap] // expected-note @below {{async store of 's'[32:64] in rank 0}}
    [cluster-barrier, overlap] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.store_async %ones to %their_s signal %their_full : tensor<${shape}xf32> to !mgpu.smem<128xf32>
    [cluster-barrier] mgpu.cluster.arrive
    [cluster-barrier] mgpu.cluster.wait
    [cluster-barrier] // expected-error-re @below {{data-race [CL3]: {{.*}}races with the async store}}
    [cluster-barrier] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [overlap] // expected-error-re @below {{data-race [CL3]: {{.*}}races with the async store}}
    [overlap] mgpu.store_async %ones to %their_s[%c32] signal %their_full
    [halves] mgpu.store_async %ones to %their_s[%c64] signal %their_full
    [overlap, halves]     : tensor<64xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    [halves] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [halves] mgpu.expect_eq %read, %ones_2 : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [short] The store is 2 bytes long.
// [word] Accepted: it is a whole word.
// [misaligned] The store starts in the middle of a word.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  [short] %ones = arith.constant dense<1.0> : tensor<1xf16>
  [word, misaligned] %ones = arith.constant dense<1.0> : tensor<2xf16>
  mgpu.launch grid(%c2) cluster [2] {
    %halves = mgpu.smem.alloc "halves" : !mgpu.smem<8xf16>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_halves = mgpu.cluster.peer %halves, %peer : !mgpu.smem<8xf16>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [short, misaligned] // expected-error @below {{misaligned [CL3]: an async store moves aligned words of 4 bytes}}
    [short] mgpu.store_async %ones to %their_halves signal %their_full : tensor<1xf16> to !mgpu.smem<8xf16>
    [word] mgpu.store_async %ones to %their_halves signal %their_full : tensor<2xf16> to !mgpu.smem<8xf16>
    [misaligned] mgpu.store_async %ones to %their_halves[%c1] signal %their_full
    [misaligned]     : tensor<2xf16> to !mgpu.smem<8xf16>
    [short] mgpu.mbarrier.arrive %full expect_tx %c2
    [word, misaligned] mgpu.mbarrier.arrive %full expect_tx %c4
    mgpu.mbarrier.wait %full
    [word] %read = mgpu.load %halves : !mgpu.smem<8xf16> -> tensor<2xf16>
    [word] mgpu.expect_eq %read, %ones : tensor<2xf16>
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

// [unfenced] The store is generic, so a TMA store of its bytes needs a fence.
// [fenced] Accepted: the receiver fences after its wait.
// [other-store] The store does not publish its sender's other stores.
// ALSO-REVERSED: unfenced, other-store
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  [unfenced, fenced] %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    [other-store] %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_receiver = arith.cmpi eq, %rank, %c1 : index
    [other-store] %receiver_t = mgpu.cluster.peer %t, %c1 : !mgpu.smem<128xf32>
    %receiver_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %receiver_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    [other-store] mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      [other-store] // expected-note @below {{plain write of 't'}}
      [other-store] // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      [other-store] mgpu.store %ones to %receiver_t : tensor<128xf32> to !mgpu.smem<128xf32>
      [unfenced] // expected-note @below {{async store of 's'[0:128] in rank 1}}
      [unfenced] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the async store has been waited for and before its agent arrives}}
      [unfenced, fenced] mgpu.store_async %twos to %receiver_s signal %receiver_full
      [other-store] mgpu.store_async %ones to %receiver_s signal %receiver_full
          : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_receiver {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      [fenced] mgpu.fence.proxy_async smem
      [unfenced] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the async store}}
      [unfenced, fenced] mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      [unfenced, fenced] mgpu.bulk.commit
      [unfenced, fenced] mgpu.bulk.wait 0
      [unfenced, fenced] %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      [other-store] // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      [other-store] %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      [unfenced, fenced] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [floats] An async store cannot add floats.
//   WITH element=f32
// [no-wait] The receiver reads the sum before its wait.
//   WITH element=i32
// [waits] Accepted: two peers add to one integer, which is read after the wait.
//   WITH element=i32
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  [floats] %one = arith.constant 1.0 : f32
  [no-wait, waits] %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  mgpu.launch grid(%c3) cluster [3] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<${element}>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %receives = arith.cmpi eq, %rank, %c2 : index
    %their_s = mgpu.cluster.peer %s, %c2 : !mgpu.smem<${element}>
    %their_full = mgpu.cluster.peer %full, %c2 : !mgpu.mbarrier
    mgpu.store %one to %s : ${element} to !mgpu.smem<${element}>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %receives {
      mgpu.mbarrier.arrive %full expect_tx %c8
      [waits] mgpu.mbarrier.wait %full
      [no-wait] // expected-note @below {{plain read of 's'}}
      [no-wait] // expected-note @below {{fix: if the plain read is meant to come first}}
      [no-wait, waits] %read = mgpu.load %s : !mgpu.smem<i32> -> i32
      [floats, no-wait] mgpu.mbarrier.wait %full
      [waits] mgpu.expect_eq %read, %three : i32
    } else {
      [floats] // expected-error @below {{resource-limit [CL3]: an async store can reduce with 'add' only on i32, ui32, ui64, found f32}}
      [no-wait] // expected-error-re @below {{data-race [CL3]: async reduction {{.*}}races with the plain read}}
      mgpu.store_async %one to %their_s signal %their_full reduce add : ${element} to !mgpu.smem<${element}>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
