// RUN: %check
// RUN: %explain

// From facebookexperimental/triton PR 1105: a block arrives on the barrier of a
// peer that may have exited (CL2).

// CHECK: error: lifetime [CL2]: {{.*}} touches 'empty' in rank 1, a block that may have exited
// CHECK-NEXT: mgpu.mbarrier.arrive %owner_empty
// CHECK: note: fix: before that block exits, it must learn that this op is over: by a cluster barrier after it

// Nothing holds the owner until the arrival.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %empty = mgpu.mbarrier.alloc "empty"
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %owner_empty = mgpu.cluster.peer %empty, %c1 : !mgpu.mbarrier
    mgpu.mbarrier.init %empty arrivals %c2
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 'empty' in rank 1, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      mgpu.mbarrier.arrive %owner_empty scope cluster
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
  mgpu.launch grid(%c2) cluster [2] {
    %empty = mgpu.mbarrier.alloc "empty"
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %owner_empty = mgpu.cluster.peer %empty, %c0 : !mgpu.mbarrier
    mgpu.mbarrier.init %empty arrivals %c2
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 'empty' in rank 0, a block that may have exited}}
      // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
      mgpu.mbarrier.arrive %owner_empty scope cluster
    }
  }
  return
}

// -----

// Accepted: a cluster barrier comes before the exit.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2] {
    %empty = mgpu.mbarrier.alloc "empty"
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c0 : index
    %owner_empty = mgpu.cluster.peer %empty, %c1 : !mgpu.mbarrier
    mgpu.mbarrier.init %empty arrivals %c2
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.mbarrier.arrive %owner_empty scope cluster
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
  mgpu.launch grid(%c2) cluster [2] {
    %empty = mgpu.mbarrier.alloc "empty"
    %rank = mgpu.cluster.rank
    %is_sender = arith.cmpi eq, %rank, %c1 : index
    %owner_empty = mgpu.cluster.peer %empty, %c0 : !mgpu.mbarrier
    mgpu.mbarrier.init %empty arrivals %c2
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_sender {
      mgpu.mbarrier.arrive %owner_empty scope cluster
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// The producer of a ring does not wait for the last release.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  mgpu.launch grid(%c2) cluster [2] {
    %empty = mgpu.mbarrier.alloc "empty"
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_producer = arith.cmpi eq, %rank, %c0 : index
    %is_consumer = arith.cmpi eq, %rank, %c1 : index
    %consumer_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    %producer_empty = mgpu.cluster.peer %empty, %c0 : !mgpu.mbarrier
    mgpu.mbarrier.init %empty arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.for %step = %c0 to %c3 step %c1 {
      scf.if %is_producer {
        %previous = arith.subi %step, %c1 : index
        mgpu.mbarrier.wait %empty phase %previous scope cluster
        mgpu.mbarrier.arrive %consumer_full scope cluster
      }
      scf.if %is_consumer {
        mgpu.mbarrier.wait %full scope cluster
        // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 'empty' in rank 0, a block that may have exited}}
        // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
        // expected-warning-re @below {{barrier-phase [MB15]: {{.*}}nobody ever waits for it}}
        mgpu.mbarrier.arrive %producer_empty scope cluster
      }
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
  %c3 = arith.constant 3 : index
  mgpu.launch grid(%c2) cluster [2] {
    %empty = mgpu.mbarrier.alloc "empty"
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_consumer = arith.cmpi eq, %rank, %c0 : index
    %is_producer = arith.cmpi eq, %rank, %c1 : index
    %consumer_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
    %producer_empty = mgpu.cluster.peer %empty, %c1 : !mgpu.mbarrier
    mgpu.mbarrier.init %empty arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.for %step = %c0 to %c3 step %c1 {
      scf.if %is_producer {
        %previous = arith.subi %step, %c1 : index
        mgpu.mbarrier.wait %empty phase %previous scope cluster
        mgpu.mbarrier.arrive %consumer_full scope cluster
      }
      scf.if %is_consumer {
        mgpu.mbarrier.wait %full scope cluster
        // expected-error-re @below {{lifetime [CL2]: {{.*}}touches 'empty' in rank 1, a block that may have exited}}
        // expected-note @below {{fix: before that block exits, it must learn that this op is over}}
        // expected-warning-re @below {{barrier-phase [MB15]: {{.*}}nobody ever waits for it}}
        mgpu.mbarrier.arrive %producer_empty scope cluster
      }
    }
  }
  return
}

// -----

// Accepted: it does.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  mgpu.launch grid(%c2) cluster [2] {
    %empty = mgpu.mbarrier.alloc "empty"
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_producer = arith.cmpi eq, %rank, %c0 : index
    %is_consumer = arith.cmpi eq, %rank, %c1 : index
    %consumer_full = mgpu.cluster.peer %full, %c1 : !mgpu.mbarrier
    %producer_empty = mgpu.cluster.peer %empty, %c0 : !mgpu.mbarrier
    mgpu.mbarrier.init %empty arrivals %c1
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.for %step = %c0 to %c3 step %c1 {
      scf.if %is_producer {
        %previous = arith.subi %step, %c1 : index
        mgpu.mbarrier.wait %empty phase %previous scope cluster
        mgpu.mbarrier.arrive %consumer_full scope cluster
      }
      scf.if %is_consumer {
        mgpu.mbarrier.wait %full scope cluster
        mgpu.mbarrier.arrive %producer_empty scope cluster
      }
    }
    scf.if %is_producer {
      mgpu.mbarrier.wait %empty phase %c2 scope cluster
    }
  }
  return
}
