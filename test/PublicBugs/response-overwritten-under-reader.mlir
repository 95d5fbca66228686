// RUN: %check --sms=1
// RUN: %explain

// From JAX commit 84a33c08c5: a work-stealing loop asks into a slot whose last
// response another warpgroup may still be reading (MB7, CLC1).

// CHECK: error: barrier-phase [MB7]: {{.*}} for phase 0 of 'answered' can be lapped
// CHECK: note: {{.*}} nothing holds it back. After its wait, and once it has read what the copy brought, the waiter must arrive on a barrier that this agent waits on before it starts the next phase
// CHECK-NEXT: mgpu.mbarrier.arrive %answered
// CHECK: note: no synchronisation leads from warpgroup 1 to warpgroup 0

// The asker does not wait for the readers.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<3xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<3xi32>)
  mgpu.launch grid(%c3) warpgroups(2) {
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c0 : index
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      scf.if %is_asker {
        %before = mgpu.load %runs[%item] : memref<3xi32> -> i32
        %increment = arith.constant 1 : i32
        %after = arith.addi %before, %increment : i32
        mgpu.store %after to %runs[%item] : i32 to memref<3xi32>
        mgpu.mbarrier.arrive %answered expect_tx %c16
        mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      }
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'answered' can be lapped}}
      mgpu.mbarrier.wait %answered
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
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

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<3xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<3xi32>)
  mgpu.launch grid(%c3) warpgroups(2) {
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c1 : index
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      scf.if %is_asker {
        %before = mgpu.load %runs[%item] : memref<3xi32> -> i32
        %increment = arith.constant 1 : i32
        %after = arith.addi %before, %increment : i32
        mgpu.store %after to %runs[%item] : i32 to memref<3xi32>
        // expected-note @below {{is not ordered after the wait}}
        // expected-note @below {{fix: after its wait, the waiter must arrive on a barrier that holds the}}
        mgpu.mbarrier.arrive %answered expect_tx %c16
        mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      }
      // expected-error-re @below {{barrier-phase [MB7]: {{.*}}for phase 0 of 'answered' can be lapped}}
      mgpu.mbarrier.wait %answered
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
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

// Accepted: it waits until all have read the last response.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : tensor<3xi32>
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<3xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<3xi32>)
  mgpu.launch grid(%c3) warpgroups(2) {
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %taken = mgpu.mbarrier.alloc "taken" arrivals 2
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c0 : index
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      scf.if %is_asker {
        %before = mgpu.load %runs[%item] : memref<3xi32> -> i32
        %increment = arith.constant 1 : i32
        %after = arith.addi %before, %increment : i32
        mgpu.store %after to %runs[%item] : i32 to memref<3xi32>
        mgpu.mbarrier.arrive %answered expect_tx %c16
        mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      }
      mgpu.mbarrier.wait %answered
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.arrive %taken
      scf.if %is_asker {
        mgpu.mbarrier.wait %taken
      }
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
  %read = mgpu.load %runs : memref<3xi32> -> tensor<3xi32>
  mgpu.expect_eq %read, %ones : tensor<3xi32>
  return
}

// -----

// The readers release the slot after their wait, but before they read it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c3) warpgroups(2) {
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %taken = mgpu.mbarrier.alloc "taken" arrivals 2
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c0 : index
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      scf.if %is_asker {
        mgpu.mbarrier.arrive %answered expect_tx %c16
        // expected-error-re @below {{data-race [CLC1]: {{.*}}races with the plain read}}
        mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      }
      mgpu.mbarrier.wait %answered
      mgpu.mbarrier.arrive %taken
      // expected-note @below {{plain read of 'response'}}
      // expected-note @below {{fix: if the plain read is meant to come first}}
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
      scf.if %is_asker {
        mgpu.mbarrier.wait %taken
      }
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

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c3) warpgroups(2) {
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %taken = mgpu.mbarrier.alloc "taken" arrivals 2
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c1 : index
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      scf.if %is_asker {
        mgpu.mbarrier.arrive %answered expect_tx %c16
        // expected-error-re @below {{data-race [CLC1]: {{.*}}races with the plain read}}
        mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      }
      mgpu.mbarrier.wait %answered
      mgpu.mbarrier.arrive %taken
      // expected-note @below {{plain read of 'response'}}
      // expected-note @below {{fix: if the plain read is meant to come first}}
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
      scf.if %is_asker {
        mgpu.mbarrier.wait %taken
      }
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

// Accepted: with nothing to steal, the same bug does not show.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c1) warpgroups(2) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c0 : index
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      scf.if %is_asker {
        mgpu.mbarrier.arrive %answered expect_tx %c16
        mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
      }
      mgpu.mbarrier.wait %answered
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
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
