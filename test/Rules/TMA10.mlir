// RUN: %check

// TMA10: a wait with `read` frees only the source.

// [read-wait] The target is read after such a wait.
// [full-wait] Accepted: the wait is a full one.
// [later-wait] A later full wait still covers the group.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [read-wait] // expected-note @below {{TMA write of 'y'}}
    [read-wait] // expected-note @below {{fix: 'mgpu.bulk.wait N read' frees only the source}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    [read-wait, later-wait] mgpu.bulk.wait 0 read
    [full-wait] mgpu.bulk.wait 0
    [later-wait] mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [later-wait] mgpu.bulk.wait 0
    [read-wait] // expected-error-re @below {{data-race [TMA10]: {{.*}}races with the TMA write}}
    %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [full-wait, later-wait] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] The target is handed to another warpgroup after such a wait.
// [accepted] The wait is a full one.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_storer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_storer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      [faulty] // expected-note @below {{TMA write of 'y'}}
      [faulty] // expected-note @below {{fix: 'mgpu.bulk.wait N read' frees only the source}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      [faulty] mgpu.bulk.wait 0 read
      [accepted] mgpu.bulk.wait 0
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %ready
      [faulty] // expected-error-re @below {{data-race [TMA10]: {{.*}}races with the TMA write}}
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] A second store goes to the same tile after such a wait.
// [accepted] It goes to another tile.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<2x128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    scf.for %i = %c0 to %c2 step %c1 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      [faulty] // expected-error-re @below {{data-race [TMA10]: {{.*}}races with the TMA write}}
      [faulty] // expected-note @below {{TMA write of 'y'}}
      [faulty] // expected-note @below {{fix: 'mgpu.bulk.wait N read' frees only the source}}
      [faulty] mgpu.tma.store %s to %y[%c0] : !mgpu.smem<128xf32> to memref<2x128xf32>
      [accepted] mgpu.tma.store %s to %y[%i] : !mgpu.smem<128xf32> to memref<2x128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0 read
    }
  }
  return
}
