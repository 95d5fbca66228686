// RUN: %check

// GL3: a semaphore is a counter in global memory. A signal releases, a wait
// acquires, and neither covers a copy that is in flight.

// Accepted: a signal and a wait, which takes the signal away.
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
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  %value = mgpu.load %sem : memref<i32> -> i32
  mgpu.expect_eq %value, %zero : i32
  return
}

// -----

// Accepted: waits with 'keep' leave it, so one signal serves two blocks.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block2 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %two : memref<i32>
    }
    mgpu.semaphore.wait %sem, %two keep : memref<i32>
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_x, %ones : tensor<128xf32>
  }
  %value = mgpu.load %sem : memref<i32> -> i32
  mgpu.expect_eq %value, %two : i32
  return
}

// -----

// [in-flight] The signal is sent while the store is in flight.
// [read-wait] The wait for the store frees only its source.
// [complete] Accepted: the store is complete.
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
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      [in-flight, read-wait] // expected-note @below {{TMA write of 'x'}}
      [in-flight, read-wait] // expected-note @below {{fix: a signal covers no copy in flight: its sender must first}}
      mgpu.tma.store %s to %x : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      [read-wait] mgpu.bulk.wait 0 read
      [complete] mgpu.bulk.wait 0
      mgpu.semaphore.signal %sem, %one : memref<i32>
      [in-flight] mgpu.bulk.wait 0
    }
    scf.if %is_block1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      [in-flight, read-wait] // expected-error-re @below {{data-race [GL3]: {{.*}}races with the TMA write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [complete] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// An atomic flag does not cover the store either.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      // expected-note @below {{TMA write of 'x'}}
      // expected-note @below {{fix: a signal covers no copy in flight: its sender must first}}
      mgpu.tma.store %s to %x : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      mgpu.bulk.wait 0
    }
    scf.if %is_block1 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      // expected-error-re @below {{data-race [GL3]: {{.*}}races with the TMA write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] A buffer is handed back while a load still reads it.
// [accepted] The load is complete.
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
      mgpu.mbarrier.arrive %full expect_tx %c512
      [faulty] // expected-note @below {{TMA read of 'x'}}
      [faulty] // expected-note @below {{fix: a signal covers no copy in flight: its sender must first}}
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.mbarrier.wait %full
      mgpu.semaphore.signal %sem, %one : memref<i32>
      [faulty] mgpu.mbarrier.wait %full
    }
    scf.if %is_block1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      [faulty] // expected-error-re @below {{data-race [GL3]: {{.*}}races with the TMA read}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    }
  }
  return
}

// -----

// The same between two warpgroups of a block.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_warpgroup0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      // expected-note @below {{TMA write of 'x'}}
      // expected-note @below {{fix: warpgroup 0 waits for the copy, but nothing orders}}
      mgpu.tma.store %s to %x : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.semaphore.signal %sem, %one : memref<i32>
      mgpu.bulk.wait 0
    }
    scf.if %is_warpgroup1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      // expected-error @below {{data-race [TMA8]}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] A store to another device is signalled early. It can also outlast that
//   device's kernel.
// [accepted] It is complete, and the other device loads it with TMA.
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
    [accepted] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      [faulty] // expected-note @below {{TMA write of 'xs'}}
      [faulty] // expected-note @below {{fix: a signal covers no copy in flight: its sender must first}}
      [faulty] // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 1}}
      [faulty] // expected-note @below {{fix: wait for the copy to finish, and not only to read its}}
      mgpu.tma.store %s to %x1 : !mgpu.smem<128xf32> to !mgpu.gmem<128xf32>
      mgpu.bulk.commit
      [accepted] mgpu.bulk.wait 0
      mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
      [faulty] mgpu.bulk.wait 0
    }
    scf.if %is_device1 {
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      [accepted] mgpu.mbarrier.arrive %full expect_tx %c512
      [accepted] mgpu.tma.load %my_x to %s signal %full : !mgpu.gmem<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.mbarrier.wait %full
      [faulty] // expected-error-re @below {{data-race [GL3]: {{.*}}races with the TMA write}}
      [faulty] %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
      [accepted] %read_s = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read_s, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a TMA load from another device, which waits until it is over.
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
  %acks = memref.alloc() {mgpu.name = "acks"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%acks : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem0 = mgpu.shard %sems[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_ack = mgpu.shard %acks : memref<2xi32> -> !mgpu.gmem<i32>
    %ack1 = mgpu.shard %acks[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x1 to %s signal %full : !mgpu.gmem<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      %read_s = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_s, %ones : tensor<128xf32>
      mgpu.semaphore.signal %ack1, %one : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
      mgpu.fence.proxy_async gmem
      mgpu.semaphore.signal %sem0, %one : !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_ack, %one : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// A signal of scope 'device' does not reach another device.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch devices [2] {
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      // expected-note @below {{semaphore update of 'sem'}}
      // expected-note @below {{fix: both are atomic, but scope 'device' does not contain the}}
      // expected-note @below {{releases in scope 'device' here}}
      mgpu.semaphore.signal %sem, %one scope device : memref<i32>
    }
    scf.if %is_device1 {
      // expected-error-re @below {{data-race [HB2]: {{.*}}races with the semaphore update}}
      // expected-note @below {{acquires in scope 'system' here}}
      // expected-note @below {{fix: the signal between the two must release in scope 'system'}}
      mgpu.semaphore.wait %sem, %one : memref<i32>
      // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// [zero] A wait for zero acquires nothing.
// [initial] Nor does a wait that the initial value satisfies.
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
  [initial] mgpu.store %one to %sem : i32 to memref<i32>
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      [zero] mgpu.semaphore.wait %sem, %zero : memref<i32>
      [initial] mgpu.semaphore.wait %sem, %one : memref<i32>
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a releasing red signals, and an acquiring load waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.red add release %one to %sem : i32 to memref<i32>
    }
    scf.if %is_block1 {
      mgpu.semaphore.wait %sem, %one keep : memref<i32>
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %ones : tensor<128xf32>
      mgpu.semaphore.signal %flag, %one : memref<i32>
    }
    scf.if %is_block2 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  return
}
