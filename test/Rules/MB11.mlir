// RUN: %check --severity=cluster-scope=warning

// MB11: handing data to another block takes cluster scope on both the arrival
// and the wait.

// [narrow-arrival] The arrival has the default scope.
// [both-cluster] Accepted: both sides have cluster scope.
// [narrow-wait] The wait has the default scope.
// [both-narrow] Neither has the scope, which is one finding.
// [relaxed] A relaxed arrival releases nothing, whatever its scope.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %reader_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    %reader_ready = mgpu.cluster.peer %ready, %c1 : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_writer {
      [except relaxed] mgpu.store %twos to %reader_s : tensor<128xf32> to !mgpu.smem<128xf32>
      [relaxed] // expected-note @below {{plain write of 's'}}
      [relaxed] // expected-note @below {{fix: only a relaxed barrier operation or a copy's completion lies between the two}}
      [relaxed] mgpu.store %ones to %reader_s : tensor<128xf32> to !mgpu.smem<128xf32>
      [narrow-arrival, both-narrow] // expected-warning-re @below {{barrier-misuse [MB11]: {{.*}}releases within its own block only}}
      [narrow-arrival, both-narrow] mgpu.mbarrier.arrive %reader_ready
      [narrow-wait] // expected-note @below {{the arrival}}
      [narrow-wait] // expected-note @below {{fix: add 'scope cluster' to the wait}}
      [both-cluster, narrow-wait] mgpu.mbarrier.arrive %reader_ready scope cluster
      [relaxed] mgpu.mbarrier.arrive %reader_ready relaxed scope cluster
    }
    scf.if %is_reader {
      [except narrow-wait, both-narrow] mgpu.mbarrier.wait %ready scope cluster
      [narrow-wait] // expected-warning-re @below {{barrier-misuse [MB11]: {{.*}}but a peer has arrived}}
      [narrow-wait, both-narrow] mgpu.mbarrier.wait %ready
      [relaxed] // expected-error-re @below {{data-race [MB8]: {{.*}}races with the plain write}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [except relaxed] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A relaxed arrival hands over nothing, but is atomic only within its scope.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_ready = mgpu.cluster.peer %ready, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-warning-re @below {{barrier-misuse [MB11]: {{.*}}within its own block only}}
    mgpu.mbarrier.arrive %their_ready relaxed
    mgpu.mbarrier.wait %ready relaxed
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: an arrival through a view of the block's own rank needs no scope.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %rank = mgpu.cluster.rank
    %rank_ready = mgpu.cluster.peer %ready, %rank : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.mbarrier.arrive %rank_ready
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// The bytes of a peer's multicast need the scope on the wait too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      // expected-note @below {{the arrival}}
      // expected-note @below {{fix: add 'scope cluster' to the wait}}
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    // expected-warning-re @below {{barrier-misuse [MB11]: {{.*}}but a peer has arrived}}
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
