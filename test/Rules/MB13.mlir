// RUN: %check

// MB13: inval follows every use of a barrier, and precedes any reuse of its
// bytes.

// [init-twice] A live barrier is initialised again.
// [inval-first] Accepted: it is invalidated first.
// [after-inval] A barrier is used after its inval.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.mbarrier.init %ready arrivals %c1
    [init-twice, inval-first] mgpu.mbarrier.arrive %ready
    [init-twice, inval-first] mgpu.mbarrier.wait %ready parity %c0
    [inval-first, after-inval] mgpu.mbarrier.inval %ready
    [init-twice] // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}initialises 'ready' while 'ready' is live in the same bytes}}
    [init-twice, inval-first] mgpu.mbarrier.init %ready arrivals %c1
    [after-inval] // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}uses 'ready' after its inval}}
    mgpu.mbarrier.arrive %ready
    [init-twice, inval-first] mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// [faulty] A later scope stores over a live barrier.
// [accepted] The barrier was invalidated.
func.func @main() {
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch {
    mgpu.scope {
      %ready = mgpu.mbarrier.alloc "ready"
      [faulty] // expected-note @below {{mbarrier init of 'ready'[0]}}
      [faulty] // expected-note @below {{fix: run mgpu.mbarrier.inval on it first}}
      mgpu.mbarrier.init %ready arrivals %c1
      [accepted] mgpu.mbarrier.inval %ready
    }
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      [faulty] // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}touches the bytes of a live mbarrier}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// [faulty] A copy may still signal the barrier.
// [accepted] The copy has been waited for.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full"
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.init %full arrivals %c1
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-note @below {{may not have finished}}
    [faulty] // expected-note @below {{fix: first wait for its copies}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [accepted] mgpu.mbarrier.wait %full parity %c0
    [faulty] // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}while it may still be in use}}
    mgpu.mbarrier.inval %full
  }
  return
}

// -----

// [faulty] Another warpgroup may still be waiting.
// [accepted] A block barrier follows its wait.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready"
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_waiter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.mbarrier.init %ready arrivals %c1
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.mbarrier.arrive %ready
      mgpu.mbarrier.wait %ready parity %c0
    }
    scf.if %is_waiter {
      [faulty] [except reversed] // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}uses 'ready' after its inval}}
      [faulty] [reversed] // expected-note @below {{may not have finished}}
      [faulty] [reversed] // expected-note @below {{fix: first wait for its copies}}
      mgpu.mbarrier.wait %ready parity %c0
    }
    [accepted] mgpu.barrier.sync
    scf.if %is_owner {
      [faulty] [reversed] // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}while it may still be in use}}
      mgpu.mbarrier.inval %ready
    }
  }
  return
}

// -----

// [faulty] An init overwrites data that another warpgroup may be reading.
// [accepted] The reader has finished.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      scf.if %is_reader {
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      }
      mgpu.barrier.sync
      scf.if %is_reader {
        [faulty] // expected-note @below {{plain read of 's'}}
        [faulty] // expected-note @below {{fix: no barrier orders the two}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      }
    }
    [accepted] mgpu.barrier.sync
    mgpu.scope {
      %ready = mgpu.mbarrier.alloc "ready"
      scf.if %is_owner {
        [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
        mgpu.mbarrier.init %ready arrivals %c1
      }
    }
  }
  return
}

// -----

// A managed barrier takes no inval.
func.func @main() {
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    // expected-error @below {{barrier-misuse [MB13]: 'ready' is managed, so it takes neither init nor inval}}
    mgpu.mbarrier.inval %ready
  }
  return
}
