// RUN: %check

// MB10: a peer's barrier takes only arrivals and bytes.

// [faulty] A block waits on its peer's barrier.
// [accepted] The peer arrives on the waiter's barrier.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %is_waiter = arith.cmpi eq, %rank, %c1 : index
    [faulty] %sender_ready = mgpu.cluster.peer %ready, %c0 : !mgpu.mbarrier
    [accepted] %waiter_ready = mgpu.cluster.peer %ready, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      [faulty] mgpu.mbarrier.arrive %ready scope cluster
      [accepted] mgpu.mbarrier.arrive %waiter_ready scope cluster
    }
    scf.if %is_waiter {
      [faulty] // expected-error @below {{barrier-misuse [MB10]: a peer's barrier takes only arrivals and bytes}}
      [faulty] mgpu.mbarrier.wait %sender_ready parity %c0 scope cluster
      [accepted] mgpu.mbarrier.wait %ready parity %c0 scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A block polls its peer's barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %is_poller = arith.cmpi eq, %rank, %c0 : index
    %rank1_ready = mgpu.cluster.peer %ready, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_poller {
      // expected-error @below {{barrier-misuse [MB10]: a peer's barrier takes only arrivals and bytes}}
      %done = mgpu.mbarrier.test %rank1_ready parity %c0
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A block initialises its peer's barrier.
// [accepted] Each initialises its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error @below {{barrier-misuse [MB10]: a peer's barrier takes only arrivals and bytes}}
    [faulty] mgpu.mbarrier.init %their_ready arrivals %c1
    [accepted] mgpu.mbarrier.init %ready arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.arrive %their_ready scope cluster
    mgpu.mbarrier.wait %ready parity %c0 scope cluster
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A block invalidates its peer's barrier.
// [accepted] Each invalidates its own.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    [faulty] %rank = mgpu.cluster.rank
    [faulty] %peer = arith.xori %rank, %c1 : index
    [faulty] %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    mgpu.mbarrier.init %ready arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error @below {{barrier-misuse [MB10]: a peer's barrier takes only arrivals and bytes}}
    [faulty] mgpu.mbarrier.inval %their_ready
    [accepted] mgpu.mbarrier.inval %ready
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A cp.async is tied to the peer's barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    // expected-error @below {{barrier-misuse [MB10]: a peer's barrier takes only arrivals and bytes}}
    mgpu.cp_async.arrive %their_ready noinc
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a block announces bytes to its peer's barrier, and then arrives on it.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.expect_tx %their_full, %c512
    mgpu.store_async %twos to %their_s signal %their_full : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %their_full scope cluster
    mgpu.mbarrier.wait %full scope cluster
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: a block drops out of its peer's barrier, whose next phase then takes one arrival.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready"
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    mgpu.mbarrier.init %ready arrivals %c2
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.arrive %their_ready drop scope cluster
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c0 scope cluster
    mgpu.mbarrier.arrive %ready
    mgpu.mbarrier.wait %ready parity %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
