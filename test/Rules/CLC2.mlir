// RUN: %check --sms=4

// CLC2: a successful try_cancel names a cluster that will never start, and no
// other request gets the same one. Four blocks are resident here.

// A block drops the work that it stole.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : tensor<6xi32>
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<6xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<6xi32>)
  mgpu.launch grid(%c6) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %block = mgpu.block_id x
    %item = arith.addi %block, %c0 : index
    %before = mgpu.load %runs[%item] : memref<6xi32> -> i32
    %increment = arith.constant 1 : i32
    %after = arith.addi %before, %increment : i32
    mgpu.store %after to %runs[%item] : i32 to memref<6xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
  }
  %read = mgpu.load %runs : memref<6xi32> -> tensor<6xi32>
  // expected-error @below {{assertion [RUN1]: host code expects 1 but has 0 at [4]; 2 of 6 elements differ}}
  mgpu.expect_eq %read, %ones : tensor<6xi32>
  return
}

// -----

// Accepted: each of 11 items runs once when blocks steal until they fail.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c11 = arith.constant 11 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : tensor<11xi32>
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<11xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<11xi32>)
  mgpu.launch grid(%c11) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %block = mgpu.block_id x
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      %before = mgpu.load %runs[%item] : memref<11xi32> -> i32
      %increment = arith.constant 1 : i32
      %after = arith.addi %before, %increment : i32
      mgpu.store %after to %runs[%item] : i32 to memref<11xi32>
      mgpu.mbarrier.arrive %answered expect_tx %c16
      mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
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
  %read = mgpu.load %runs : memref<11xi32> -> tensor<11xi32>
  mgpu.expect_eq %read, %ones : tensor<11xi32>
  return
}

// -----

// Accepted: each block steals once, and the clusters that are left start as usual.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c11 = arith.constant 11 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : tensor<11xi32>
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<11xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<11xi32>)
  mgpu.launch grid(%c11) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %block = mgpu.block_id x
    %item = arith.addi %block, %c0 : index
    %before = mgpu.load %runs[%item] : memref<11xi32> -> i32
    %increment = arith.constant 1 : i32
    %after = arith.addi %before, %increment : i32
    mgpu.store %after to %runs[%item] : i32 to memref<11xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    %stole = mgpu.clc.is_canceled %bits
    scf.if %stole {
      %stolen = mgpu.clc.first_block_id x, %bits
      %earlier = mgpu.load %runs[%stolen] : memref<11xi32> -> i32
      %later = arith.addi %earlier, %increment : i32
      mgpu.store %later to %runs[%stolen] : i32 to memref<11xi32>
    }
  }
  %read = mgpu.load %runs : memref<11xi32> -> tensor<11xi32>
  mgpu.expect_eq %read, %ones : tensor<11xi32>
  return
}

// -----

// Accepted: with every block resident, a request fails.
func.func @main() {
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  mgpu.launch grid(%c4) {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.clc.try_cancel %response signal %answered : !mgpu.smem<4xi32>
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    %stole = mgpu.clc.is_canceled %bits
    %false = arith.constant false
    mgpu.expect_eq %stole, %false : i1
  }
  return
}

// -----

// Accepted: pairs steal with a multicast, and each block adds its rank to the first id.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c14 = arith.constant 14 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : tensor<14xi32>
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<14xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<14xi32>)
  mgpu.launch grid(%c14) cluster [2] {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %block = mgpu.block_id x
    %last:2 = scf.while (%n = %c0, %item = %block) : (index, index) -> (index, index) {
      %before = mgpu.load %runs[%item] : memref<14xi32> -> i32
      %increment = arith.constant 1 : i32
      %after = arith.addi %before, %increment : i32
      mgpu.store %after to %runs[%item] : i32 to memref<14xi32>
      mgpu.mbarrier.arrive %answered expect_tx %c16
      mgpu.cluster.arrive
      mgpu.cluster.wait
      scf.if %is_rank0 {
        mgpu.clc.try_cancel %response signal %answered multicast : !mgpu.smem<4xi32>
      }
      mgpu.mbarrier.wait %answered
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
      %stole = mgpu.clc.is_canceled %bits
      %next = scf.if %stole -> index {
        %first = mgpu.clc.first_block_id x, %bits
        %own = arith.addi %first, %rank : index
        scf.yield %own : index
      } else {
        scf.yield %c0 : index
      }
      %asked = arith.addi %n, %c1 : index
      scf.condition(%stole) %asked, %next : index, index
    } do {
      ^bb0(%n: index, %item: index):
      scf.yield %n, %item : index, index
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  %read = mgpu.load %runs : memref<14xi32> -> tensor<14xi32>
  mgpu.expect_eq %read, %ones : tensor<14xi32>
  return
}

// -----

// Both blocks of a pair take the first id as their own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %owner = memref.alloc() {mgpu.name = "owner"} : memref<6xi32>
  linalg.fill ins(%zero : i32) outs(%owner : memref<6xi32>)
  mgpu.launch grid(%c6) cluster [2] {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    mgpu.mbarrier.arrive %answered expect_tx %c16
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      mgpu.clc.try_cancel %response signal %answered multicast : !mgpu.smem<4xi32>
    }
    mgpu.mbarrier.wait %answered
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    %stole = mgpu.clc.is_canceled %bits
    scf.if %stole {
      %item = mgpu.clc.first_block_id x, %bits
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      // expected-note @below {{plain write of 'owner'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %one to %owner[%item] : i32 to memref<6xi32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: clusters of 1x2x2 steal along all three axes.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : tensor<2x4x4xi32>
  %runs = memref.alloc() {mgpu.name = "runs"} : memref<2x4x4xi32>
  linalg.fill ins(%zero : i32) outs(%runs : memref<2x4x4xi32>)
  mgpu.launch grid(%c2, %c4, %c4) cluster [1, 2, 2] {
    %answered = mgpu.mbarrier.alloc "answered" arrivals 1
    %response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
    %rank = mgpu.cluster.rank
    %is_rank3 = arith.cmpi eq, %rank, %c3 : index
    %x = mgpu.block_id x
    %y = mgpu.block_id y
    %z = mgpu.block_id z
    %own_y = mgpu.cluster.block_id y
    %own_z = mgpu.cluster.block_id z
    %last:3 = scf.while (%i = %x, %j = %y, %k = %z)
        : (index, index, index) -> (index, index, index) {
      %before = mgpu.load %runs[%i, %j, %k] : memref<2x4x4xi32> -> i32
      %increment = arith.constant 1 : i32
      %after = arith.addi %before, %increment : i32
      mgpu.store %after to %runs[%i, %j, %k] : i32 to memref<2x4x4xi32>
      mgpu.mbarrier.arrive %answered expect_tx %c16
      mgpu.cluster.arrive
      mgpu.cluster.wait
      scf.if %is_rank3 {
        mgpu.clc.try_cancel %response signal %answered multicast : !mgpu.smem<4xi32>
      }
      mgpu.mbarrier.wait %answered
      %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
      mgpu.fence.proxy_async smem
      %stole = mgpu.clc.is_canceled %bits
      %next:3 = scf.if %stole -> (index, index, index) {
        %first_x = mgpu.clc.first_block_id x, %bits
        %first_y = mgpu.clc.first_block_id y, %bits
        %first_z = mgpu.clc.first_block_id z, %bits
        %next_y = arith.addi %first_y, %own_y : index
        %next_z = arith.addi %first_z, %own_z : index
        scf.yield %first_x, %next_y, %next_z : index, index, index
      } else {
        scf.yield %i, %j, %k : index, index, index
      }
      scf.condition(%stole) %next#0, %next#1, %next#2 : index, index, index
    } do {
      ^bb0(%i: index, %j: index, %k: index):
      scf.yield %i, %j, %k : index, index, index
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  %read = mgpu.load %runs : memref<2x4x4xi32> -> tensor<2x4x4xi32>
  mgpu.expect_eq %read, %ones : tensor<2x4x4xi32>
  return
}
