// RUN: %check
// RUN: %explain

// From DeepEP pull request 642: a consumer frees a stage after plain loads with
// no proxy fence, and the producer refills it by TMA (PX3).

// CHECK: error: missing-fence [PX3]: TMA write of 's'
// CHECK: note: the TMA write is in iteration 1 of this loop
// CHECK: note: the plain read is in iteration 0 of this loop
// CHECK: note: that wait ends on this: arrive on 'empty' phase 0 by warpgroup 1, in iteration 0, which comes after the plain read
// CHECK-NEXT: mgpu.mbarrier.arrive %empty
// CHECK: note: fix: add 'mgpu.fence.proxy_async smem' after the plain read and before its agent arrives

// The consumer does not fence.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c512
        // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
        mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        // expected-note @below {{plain read of 's'}}
        // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read and before its agent arrives}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty
      }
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
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c512
        // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
        mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        // expected-note @below {{plain read of 's'}}
        // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read and before its agent arrives}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}

// -----

// Accepted: it fences before it frees the stage.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c512
        mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.fence.proxy_async smem
        mgpu.mbarrier.arrive %empty
      }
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
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_consumer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_producer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c512
        mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.fence.proxy_async smem
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}

// -----

// The fence comes after the arrival, which is too late.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c512
        // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
        mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        // expected-note @below {{plain read of 's'}}
        // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read and before its agent arrives}}
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty
        mgpu.fence.proxy_async smem
      }
    }
  }
  return
}

// -----

// The producer may fence in the consumer's place.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c512
        mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.mbarrier.wait %empty
        mgpu.fence.proxy_async smem
      }
    }
    scf.if %is_consumer {
      scf.for %step = %c0 to %c3 step %c1 {
        mgpu.mbarrier.wait %full
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %ones : tensor<128xf32>
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}
