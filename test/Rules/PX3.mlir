// RUN: %check

// PX3: a generic read needs a proxy fence before an async write to its bytes.

// [faulty] A buffer is refilled after an unfenced read.
// [accepted] The read is fenced.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    scf.for %i = %c0 to %c2 step %c1 {
      mgpu.mbarrier.arrive %full expect_tx %c512
      [faulty] // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      [faulty] // expected-note @below {{plain read of 's'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.fence.proxy_async smem
    }
  }
  return
}

// -----

// [faulty] An async read in between does not hide the plain one.
// [accepted] The plain read is fenced.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    [faulty] // expected-note @below {{plain read of 's'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.fence.proxy_async smem
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] One of two readers does not fence.
// [accepted] Both do.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(3) {
    %empty = mgpu.mbarrier.alloc "empty" arrivals 2
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_careless = arith.cmpi eq, %warpgroup, %c1 : index
    %is_careful = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_producer {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %empty
      mgpu.mbarrier.arrive %full expect_tx %c512
      [faulty] // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full parity %c1
    }
    scf.if %is_careless {
      mgpu.mbarrier.wait %full
      [faulty] // expected-note @below {{plain read of 's'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read and before its agent arrives}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.fence.proxy_async smem
      mgpu.mbarrier.arrive %empty
    }
    scf.if %is_careful {
      mgpu.mbarrier.wait %full
      %read_2 = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.arrive %empty
    }
  }
  return
}

// -----

// [faulty] A TMA store overwrites global memory after an unfenced read.
// [accepted] The fence covers global memory too.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [faulty] // expected-note @below {{plain read of 'x'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain read}}
    %input = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    mgpu.store %input to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.fence.proxy_async smem
    [accepted] mgpu.fence.proxy_async
    [faulty] // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain read}}
    mgpu.tma.store %s to %x : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// A read before an async read needs no fence.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    %read_2 = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_2, %ones : tensor<128xf32>
  }
  return
}
