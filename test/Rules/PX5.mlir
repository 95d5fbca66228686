// RUN: %check

// PX5: a fence with a suffix covers that memory only.

// [smem] A shared-memory fence does not cover a global store.
// [gmem] Accepted: a global fence does.
// [both] A fence without a suffix covers both.
func.func @main() {
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    [smem, gmem] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [both] %full = mgpu.mbarrier.alloc "full" arrivals 1
    [smem] // expected-note @below {{plain write of 'y'}}
    [smem] // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain write}}
    mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
    [both] mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [smem] mgpu.fence.proxy_async smem
    [gmem] mgpu.fence.proxy_async gmem
    [both] mgpu.fence.proxy_async
    mgpu.mbarrier.arrive %full expect_tx %c512
    [smem] // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain write}}
    mgpu.tma.load %y to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// A global fence does not cover a shared store.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-note @below {{plain write of 's'}}
    // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async gmem
    // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain write}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [own] A store to a peer is fenced for the block's own shared memory only.
// [cluster] Accepted: it is fenced for the cluster's.
// [by-owner] Accepted: the owner may fence a peer's store with a fence for its own shared memory.
// ALSO-REVERSED: own, by-owner
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_writer = arith.cmpi eq, %rank, %c0 : index
    %is_copier = arith.cmpi eq, %rank, %c1 : index
    %copier_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_writer {
      [own] // expected-note @below {{plain write of 's'}}
      [own] // expected-note @below {{fix: add 'mgpu.fence.proxy_async cluster_smem' after the plain write and before its agent arrives}}
      mgpu.store %twos to %copier_s : tensor<128xf32> to !mgpu.smem<128xf32>
      [own] mgpu.fence.proxy_async smem
      [cluster] mgpu.fence.proxy_async cluster_smem
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_copier {
      [by-owner] mgpu.fence.proxy_async smem
      [own] // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] The issuer of a multicast fences its own shared memory, but the peer's was read too.
// [accepted] It fences the cluster's.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_loader = arith.cmpi eq, %rank, %c0 : index
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async
    [faulty] // expected-note @below {{plain read of 's'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain read and before its agent arrives}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_loader {
      [faulty] mgpu.fence.proxy_async smem
      [accepted] mgpu.fence.proxy_async cluster_smem
      [faulty] // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain read}}
      mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.mbarrier.wait %full
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] A fence for the cluster's shared memory does not cover global memory.
// [accepted] It covers the block's own.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [accepted] %full = mgpu.mbarrier.alloc "full" arrivals 1
    [faulty] // expected-note @below {{plain write of 'x'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain write}}
    [faulty] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    [accepted] mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async cluster_smem
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain write}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}
