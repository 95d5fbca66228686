// RUN: %check

// PX4: the fence lies on the path from the access to the issue, in either
// thread.

// [writer-late] The writer fences after it arrives.
// [writer] Accepted: it fences before.
// [issuer-early] The issuer fences before it waits.
// [issuer] Accepted: it fences after.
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
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [writer-late, issuer-early] // expected-note @below {{plain write of 's'}}
      [writer-late, issuer-early] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [except writer] mgpu.mbarrier.arrive %ready
      [writer-late, writer] mgpu.fence.proxy_async smem
      [writer] mgpu.mbarrier.arrive %ready
    }
    scf.if %is_storer {
      [issuer-early] mgpu.fence.proxy_async smem
      mgpu.mbarrier.wait %ready
      [issuer] mgpu.fence.proxy_async smem
      [writer-late, issuer-early] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// [faulty] A bystander fences.
// [accepted] The fencing warpgroup relays the signal.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    [accepted] %fenced = mgpu.mbarrier.alloc "fenced" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_third = arith.cmpi eq, %warpgroup, %c1 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_writer {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %ready
    }
    scf.if %is_third {
      mgpu.mbarrier.wait %ready
      mgpu.fence.proxy_async smem
      [accepted] mgpu.mbarrier.arrive %fenced
    }
    scf.if %is_storer {
      [faulty] mgpu.mbarrier.wait %ready
      [accepted] mgpu.mbarrier.wait %fenced
      [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// [faulty] One warp's fence does not cover another's writes.
// [accepted] Every warp fences.
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<4x32xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    mgpu.warps {
      %warp = mgpu.warp_id
      [faulty] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s[%warp] : tensor<32xf32> to !mgpu.smem<4x32xf32>
      [faulty] scf.if %is_warp0 {
        [faulty] mgpu.fence.proxy_async smem
      [faulty] }
      [accepted] mgpu.fence.proxy_async smem
    }
    [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.tma.store %s to %y : !mgpu.smem<4x32xf32> to memref<4x32xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [no-fence] A flag orders two clusters, but not one's plain store and the other's TMA
//   load.
// [writer] Accepted: the writer fences before it sets the flag.
// [reader] Accepted: the reader fences after it has seen the flag.
// [writer-late] The writer fences too late.
// [reader-early] The reader fences too early.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      [except writer, reader] // expected-note @below {{plain write of 'x'}}
      [except writer, reader] // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain write and}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [writer] mgpu.fence.proxy_async gmem
      mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      [writer-late] mgpu.fence.proxy_async gmem
    }
    scf.if %is_block1 {
      [reader-early] mgpu.fence.proxy_async gmem
      scf.while : () -> () {
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      [reader] mgpu.fence.proxy_async gmem
      mgpu.mbarrier.arrive %full expect_tx %c512
      [except writer, reader] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      %read_s = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_s, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// The fence is for shared memory.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain write and}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      mgpu.mbarrier.arrive %full expect_tx %c512
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      %read_s = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_s, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a third cluster fences on the way.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %next = memref.alloc() {mgpu.name = "next"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%next : memref<i32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      mgpu.fence.proxy_async gmem
      mgpu.semaphore.signal %next, %one : memref<i32>
    }
    scf.if %is_block2 {
      mgpu.semaphore.wait %next, %one : memref<i32>
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      %read_s = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_s, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// One cluster's plain load, then another's TMA store.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain read of 'x'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain read and}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      // expected-error-re @below {{missing-fence [PX3]: {{.*}}follows the plain read}}
      mgpu.tma.store %s to %x : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// A plain store to another device, then that device's TMA load.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      // expected-note @below {{plain write of 'xs'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain write and}}
      mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
      mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      mgpu.mbarrier.arrive %full expect_tx %c512
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.load %my_x to %s signal %full : !mgpu.gmem<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
    }
  }
  return
}
