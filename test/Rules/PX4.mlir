// RUN: %check

// PX4: the fence lies on the path from the access to the issue, in either
// thread.

// The writer fences after it arrives.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
      mgpu.fence.proxy_async smem
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %ready
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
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
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
      mgpu.fence.proxy_async smem
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %ready
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// Accepted: it fences before.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %ready
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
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
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %ready
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// The issuer fences before it waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_storer {
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.wait %ready
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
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
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_storer {
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.wait %ready
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// Accepted: it fences after.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %ready
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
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
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %ready
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// A bystander fences.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_third = arith.cmpi eq, %warpgroup, %c1 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_writer {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_third {
      mgpu.mbarrier.wait %ready
      mgpu.fence.proxy_async smem
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %ready
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// Accepted: the fencing warpgroup relays the signal.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %fenced = mgpu.mbarrier.alloc "fenced" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_third = arith.cmpi eq, %warpgroup, %c1 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_third {
      mgpu.mbarrier.wait %ready
      mgpu.fence.proxy_async smem
      mgpu.mbarrier.arrive %fenced
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %fenced
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// One warp's fence does not cover another's writes.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x32xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
      scf.if %is_warp0 {
        mgpu.fence.proxy_async smem
      }
    }
    // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.tma.store %s to %y : !mgpu.smem<4x32xf32> to memref<4x32xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Accepted: every warp fences.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x32xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      mgpu.store %ones to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
      mgpu.fence.proxy_async smem
    }
    mgpu.tma.store %s to %y : !mgpu.smem<4x32xf32> to memref<4x32xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}
