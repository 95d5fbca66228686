// RUN: %check --arch=sm_90a

// CAP5: a kernel uses only ops that its architecture has. These run as sm_90a.

// Cluster launch control needs Blackwell.
func.func @main() {
  %c16 = arith.constant 16 : index
  mgpu.launch {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    // expected-error @below {{resource-limit [CAP5]: cluster launch control needs sm_100a, but the target is sm_90a}}
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
  }
  return
}

// -----

// [faulty] A paired copy needs Blackwell.
// [accepted] A multicast does not.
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
    [accepted] %rank = mgpu.cluster.rank
    [accepted] %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    [faulty] // expected-error @below {{resource-limit [CAP5]: a paired copy needs sm_100a, but the target is sm_90a}}
    [faulty] mgpu.tma.load %x to %s signal %full paired : memref<128xf32> to !mgpu.smem<128xf32>
    [accepted] scf.if %is_rank0 {
      [accepted] mgpu.tma.load %x to %s signal %full multicast %c3 : memref<128xf32> to !mgpu.smem<128xf32>
    [accepted] }
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// A gather needs Blackwell.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x32xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<8x32xf32>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rows = arith.constant dense<[5, 0, 2, 1]> : tensor<4xi32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error @below {{resource-limit [CAP5]: a gather or a scatter needs sm_100a, but the target is sm_90a}}
    mgpu.tma.gather %m[%rows, %c0] to %tile signal %full : memref<8x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// A scatter needs Blackwell.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<4x32xf32>
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x32xf32>
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4x32xf32>
    %rows = arith.constant dense<[5, 0, 2, 1]> : tensor<4xi32>
    mgpu.store %ones to %tile : tensor<4x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.fence.proxy_async
    // expected-error @below {{resource-limit [CAP5]: a gather or a scatter needs sm_100a, but the target is sm_90a}}
    mgpu.tma.scatter %tile to %m[%rows, %c0] : !mgpu.smem<4x32xf32> to memref<8x32xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// A copy that pads needs Blackwell.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f4E2M1FN
  %w = memref.alloc() {mgpu.name = "w"} : memref<8x128xf4E2M1FN>
  linalg.fill ins(%one : f4E2M1FN) outs(%w : memref<8x128xf4E2M1FN>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" padded : !mgpu.smem<8x128xf4E2M1FN>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error @below {{resource-limit [CAP5]: a copy that pads its elements needs sm_100a, but the target is sm_90a}}
    mgpu.tma.load %w to %tile signal %full : memref<8x128xf4E2M1FN> to !mgpu.smem<8x128xf4E2M1FN>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Tensor memory needs Blackwell.
func.func @main() {
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    // expected-error @below {{resource-limit [CAP5]: tcgen05 needs sm_100a, but the target is sm_90a}}
    mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    %address = mgpu.load %slot : !mgpu.smem<i32> -> i32
    // expected-error @below {{resource-limit [CAP5]: tcgen05 needs sm_100a, but the target is sm_90a}}
    mgpu.tmem.dealloc %address columns %c32
  }
  return
}

// -----

// Accepted: hopper has async stores to a peer.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %peer = arith.xori %rank, %c1 : index
    %their_s = mgpu.cluster.peer %s, %peer : !mgpu.smem<128xf32>
    %their_full = mgpu.cluster.peer %full, %peer : !mgpu.mbarrier
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store_async %ones to %their_s signal %their_full : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
