// RUN: %check --advise

// One of two equal waits can go, but not both, and the other can be looser.
func.func @main() -> memref<3x64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %out = memref.alloc() : memref<3x64xf32>
  mgpu.launch grid(%c1) {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64xf32>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<64xf32>
    // expected-remark @below {{advice: remove this 'mgpu.fence.proxy_async'}}
    mgpu.fence.proxy_async smem
    mgpu.store %ones to %a : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.store %ones to %b : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.fence.proxy_async smem
    mgpu.tma.store %a to %out[%c0, %c0] : !mgpu.smem<64xf32> to memref<3x64xf32>
    mgpu.bulk.commit
    mgpu.tma.store %b to %out[%c1, %c0] : !mgpu.smem<64xf32> to memref<3x64xf32>
    mgpu.bulk.commit
    // expected-remark @below {{advice: remove this 'mgpu.bulk.wait'}}
    mgpu.bulk.wait 0
    // expected-remark @below {{loosen this 'mgpu.bulk.wait': raise its count from 0 to 1, and add 'read'}}
    mgpu.bulk.wait 0
    mgpu.store %ones to %a : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.tma.store %b to %out[%c2, %c0] : !mgpu.smem<64xf32> to memref<3x64xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0 read
  }
  return %out : memref<3x64xf32>
}

// -----

// An arrival can go only if its wait does.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) cluster [2, 1, 1] {
    // expected-remark @below {{remove this 'mgpu.cluster.arrive', together with the 'mgpu.cluster.wait' at edits.mlir:43}}
    mgpu.cluster.arrive
    // expected-remark @below {{remove this 'mgpu.cluster.wait'}}
    mgpu.cluster.wait
  }
  return
}

// -----

// Ops from one place of the source go together, and the second of these is
// needed. The last fence is for other inputs.
func.func @main() -> memref<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %never = arith.constant false
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %out = memref.alloc() : memref<64xf32>
  mgpu.launch grid(%c1) {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64xf32>
    mgpu.fence.proxy_async smem loc("kernel.py":3:1)
    mgpu.store %ones to %a : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.fence.proxy_async smem loc("kernel.py":3:1)
    mgpu.tma.store %a to %out[%c0] : !mgpu.smem<64xf32> to memref<64xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0 read
    scf.if %never {
      mgpu.fence.proxy_async smem
    }
  }
  return %out : memref<64xf32>
}

// -----

// A run takes the lanes of a warpgroup as one, and would miss no barrier here.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  mgpu.launch grid(%c1) {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64xf32>
    %b = mgpu.smem.alloc "b" : !mgpu.smem<64xf32>
    %all = mgpu.mbarrier.alloc "all" arrivals 1
    mgpu.store %ones to %a : tensor<64xf32> to !mgpu.smem<64xf32>
    // expected-remark @below {{advice: remove this 'mgpu.barrier.sync'}}
    mgpu.barrier.sync
    mgpu.store %ones to %b : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.barrier.sync
    %0 = mgpu.load %a : !mgpu.smem<64xf32> -> tensor<64xf32>
    mgpu.mbarrier.arrive %all
    mgpu.mbarrier.wait %all
    mgpu.store %0 to %a : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.barrier.sync id %c1 threads %c128
  }
  return
}

// -----

// Only the lane that issued a copy waits for it, and the barrier tells the
// rest. So it stays, and the last wait cannot stand in for the first.
func.func @main() -> memref<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %out = memref.alloc() : memref<64xf32>
  mgpu.launch grid(%c1) {
    %a = mgpu.smem.alloc "a" : !mgpu.smem<64xf32>
    mgpu.store %ones to %a : tensor<64xf32> to !mgpu.smem<64xf32>
    mgpu.fence.proxy_async smem
    mgpu.tma.store %a to %out[%c0] : !mgpu.smem<64xf32> to memref<64xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0 read
    mgpu.barrier.sync
    // expected-remark @below {{advice: remove this 'mgpu.bulk.wait'}}
    mgpu.bulk.wait 0 read
    mgpu.store %ones to %a : tensor<64xf32> to !mgpu.smem<64xf32>
  }
  return %out : memref<64xf32>
}
