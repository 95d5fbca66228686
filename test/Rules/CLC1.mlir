// RUN: %check --sms=2

// CLC1: try_cancel writes 16 aligned bytes through the async proxy, and delivers
// them to a barrier.

// [early-read] The response is read before the wait.
//   WITH shape=4 element=i32
// [late-read] Accepted: it is read after.
//   WITH shape=4 element=i32
// [bytes-16] Accepted: the response is 16 bytes.
//   WITH shape=16 element=i8
func.func @main() {
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c2) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<${shape}x${element}>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    [early-read] // expected-note @below {{try_cancel write of 'response'[0:4]}}
    [early-read] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'answered'}}
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<${shape}x${element}>
    [late-read, bytes-16] mgpu.mbarrier.wait %answered
    [early-read] // expected-error-re @below {{data-race [CLC1]: {{.*}}races with the try_cancel write}}
    %read = mgpu.load %response : !mgpu.smem<${shape}x${element}> -> tensor<${shape}x${element}>
    [early-read] mgpu.mbarrier.wait %answered
  }
  return
}

// -----

// [faulty] The response is not aligned to 16 bytes.
// [accepted] It is.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  mgpu.launch {
    %words = mgpu.smem.alloc "words" : !mgpu.smem<8xi32>
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    [faulty] %slot = mgpu.slice %words[%c2] : !mgpu.smem<8xi32> -> !mgpu.smem<4xi32>
    [accepted] %slot = mgpu.slice %words[%c4] : !mgpu.smem<8xi32> -> !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    [faulty] // expected-error @below {{misaligned [CLC1]: a response takes 16 contiguous, aligned bytes}}
    mgpu.clc.try_cancel %slot signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
  }
  return
}

// -----

// The barrier expects 32 bytes.
func.func @main() {
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c32
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'answered', which is still owed 0 arrivals and 16 bytes}}
    mgpu.mbarrier.wait %answered
  }
  return
}

// -----

// [faulty] Two requests in flight share a slot.
// [accepted] Each has its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c32 = arith.constant 32 : index
  mgpu.launch grid(%c6) {
    %slots = mgpu.smem.alloc "slots" : !mgpu.smem<2x4xi32>
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %first = mgpu.slice %slots[%c0] : !mgpu.smem<2x4xi32> -> !mgpu.smem<4xi32>
    [faulty] %second = mgpu.slice %slots[%c0] : !mgpu.smem<2x4xi32> -> !mgpu.smem<4xi32>
    [accepted] %second = mgpu.slice %slots[%c1] : !mgpu.smem<2x4xi32> -> !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c32
    [faulty] // expected-note @below {{try_cancel write of 'slots'[0, 0:4]}}
    [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'answered'}}
    mgpu.clc.try_cancel %first signal %answered : !mgpu.smem<4xi32>
    [faulty] // expected-error-re @below {{data-race [CLC1]: {{.*}}races with the try_cancel write}}
    mgpu.clc.try_cancel %second signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
  }
  return
}

// -----

// [faulty] The slot is asked into again with no fence after the last read.
// [accepted] A fence follows the read.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c6) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %block = mgpu.block_id x
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      mgpu.mbarrier.arrive %answered expect_tx %c16
      [faulty] // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
      mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      mgpu.mbarrier.wait %answered
      [faulty] // expected-note @below {{plain read of 'response'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read}}
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      [accepted] mgpu.fence.proxy_async smem
      %stole = mgpu.clc.is_canceled %bits
      %next = scf.if %stole -> index {
        %first = mgpu.clc.first_block_id x, %bits
        scf.yield %first : index
      } else {
        scf.yield %c0 : index
      }
      %asked = arith.addi %n, %c1 : index
      scf.condition(%stole) %asked, %next : index, index
    } do {
      ^bb0(%n: index, %item: index):
      scf.yield %n, %item : index, index
    }
  }
  return
}

// -----

// [faulty] The asker's wait says nothing of the response in its peer.
// [accepted] Each block waits for its own.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c2) cluster [2] {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %rank = mgpu.cluster.rank
    %is_asker = arith.cmpi eq, %rank, %c0 : index
    %is_listener = arith.cmpi eq, %rank, %c1 : index
    [faulty] %listener_response = mgpu.cluster.peer %response, %c1 : !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_asker {
      [faulty] // expected-note @below {{try_cancel write of 'response'[0:4] in rank 1}}
      [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'answered'}}
      mgpu.clc.try_cancel %response signal %answered multicast : !mgpu.smem<4xi32>
      mgpu.mbarrier.wait %answered
      [faulty] // expected-error-re @below {{data-race [CLC1]: {{.*}}races with the try_cancel write}}
      [faulty] %read = mgpu.load %listener_response : !mgpu.smem<4xi32> -> tensor<4xi32>
      [accepted] %read = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    }
    scf.if %is_listener {
      mgpu.mbarrier.wait %answered
      %read_2 = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
