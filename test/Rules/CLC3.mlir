// RUN: %check --sms=2

// CLC3: a block that has seen a failure asks no more, a failure holds no block
// id, and a multicast response needs every block of the cluster alive.

// A block asks again after a failure.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c3) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    // expected-note @below {{sees the failure}}
    %stole = mgpu.clc.is_canceled %bits
    mgpu.fence.proxy_async smem
    mgpu.mbarrier.arrive %answered expect_tx %c16
    // expected-error-re @below {{barrier-misuse [CLC3]: {{.*}}asks for more work when its block may have seen a failure}}
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
  }
  return
}

// -----

// Accepted: it asks again only after a success.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c3) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    %stole = mgpu.clc.is_canceled %bits
    scf.if %stole {
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.arrive %answered expect_tx %c16
      mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      mgpu.mbarrier.wait %answered
    }
  }
  return
}

// -----

// One warpgroup can see the failure before another asks.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  mgpu.launch warpgroups(2) {
    %second = mgpu.smem.alloc "second" : !mgpu.smem<4xi32>
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %again = mgpu.mbarrier.alloc "again" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_looker = arith.cmpi eq, %warpgroup, %c0 : index
    %is_asker = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_looker {
      mgpu.mbarrier.arrive %answered expect_tx %c16
      mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      mgpu.mbarrier.wait %answered
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      // expected-note @below {{sees the failure}}
      %stole = mgpu.clc.is_canceled %bits
    }
    scf.if %is_asker {
      mgpu.mbarrier.arrive %again expect_tx %c16
      // expected-error-re @below {{barrier-misuse [CLC3]: {{.*}}asks for more work when its block may have seen a failure}}
      mgpu.clc.try_cancel %second signal %again : !mgpu.smem<4xi32>
      mgpu.mbarrier.wait %again
    }
  }
  return
}

// -----

// Accepted: a second request is made before the first response is examined.
func.func @main() {
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %second = mgpu.smem.alloc "second" : !mgpu.smem<4xi32>
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c32
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.clc.try_cancel %second signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    %stole = mgpu.clc.is_canceled %bits
  }
  return
}

// -----

// [faulty] A block id is taken from a failure.
// [accepted] It is taken only from a success.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %ids = memref.alloc() {mgpu.name = "ids"} : memref<2xindex>
  mgpu.launch grid(%c3) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %block = mgpu.block_id x
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    [faulty] // expected-error-re @below {{barrier-misuse [CLC3]: {{.*}}takes a block id from a response that is no success}}
    [faulty] %first = mgpu.clc.first_block_id x, %bits
    [faulty] mgpu.store %first to %ids[%block] : index to memref<2xindex>
    [accepted] %stole = mgpu.clc.is_canceled %bits
    [accepted] scf.if %stole {
      [accepted] %first = mgpu.clc.first_block_id x, %bits
      [accepted] mgpu.store %first to %ids[%block] : index to memref<2xindex>
    [accepted] }
  }
  return
}

// -----

// [faulty] A multicast response can reach a block that has exited.
// [accepted] That block waits for it.
// ALSO-REVERSED: accepted
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c2) cluster [2] {
    %answered = mgpu.mbarrier.alloc "answered"
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %rank = mgpu.cluster.rank
    %is_asker = arith.cmpi eq, %rank, %c0 : index
    [accepted] %is_other = arith.cmpi eq, %rank, %c1 : index
    mgpu.mbarrier.init %answered arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_asker {
      mgpu.mbarrier.arrive %answered expect_tx %c16
      [faulty] // expected-error-re @below {{lifetime [CLC3]: {{.*}}touches 'response' in rank 1, a block that may have exited}}
      [faulty] // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      mgpu.clc.try_cancel %response signal %answered multicast : !mgpu.smem<4xi32>
      mgpu.mbarrier.wait %answered parity %c0
    }
    [accepted] scf.if %is_other {
      [accepted] mgpu.mbarrier.arrive %answered expect_tx %c16
      [accepted] mgpu.mbarrier.wait %answered parity %c0
    [accepted] }
  }
  return
}

// -----

// Accepted: a request without multicast does not need the peer.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c2) cluster [2] {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %rank = mgpu.cluster.rank
    %is_asker = arith.cmpi eq, %rank, %c0 : index
    scf.if %is_asker {
      mgpu.mbarrier.arrive %answered expect_tx %c16
      mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      mgpu.mbarrier.wait %answered
    }
  }
  return
}
