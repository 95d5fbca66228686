// RUN: %check

// HB5: a launch follows the host code before it, and ends before whatever comes
// next.

// A block reads another block's result in the same launch.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch}}
      mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    }
    scf.if %is_block1 {
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: it reads it in the next launch.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    scf.if %is_block0 {
      mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    }
  }
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block1 {
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// The end of a kernel completes a store whose source has been read.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0 read
  }
  mgpu.launch {
    %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  %read_2 = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
  mgpu.expect_eq %read_2, %ones : tensor<128xf32>
  return
}

// -----

// TMA needs no fence for what an earlier launch wrote.
func.func @main() {
  %c512 = arith.constant 512 : index
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    mgpu.store %twos to %y : tensor<128xf32> to memref<128xf32>
  }
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.load %y to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
  }
  return
}

// -----

// [reads] A dependent launch reads before it waits.
// [overwrites] It overwrites what the earlier launch reads.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [reads] // expected-note @below {{plain write of 'x'}}
    [reads] // expected-note @below {{fix: the earlier launch may still be running: run mgpu.grid.wait}}
    [reads] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.grid.launch_dependents
    [overwrites] // expected-note @below {{plain read of 'x'}}
    [overwrites] // expected-note @below {{fix: the earlier launch may still be running: run mgpu.grid.wait}}
    [overwrites] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  }
  mgpu.launch dependent {
    [reads] // expected-error-re @below {{data-race [HB5]: {{.*}}races with the plain write}}
    [reads] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [overwrites] // expected-error-re @below {{data-race [HB5]: {{.*}}races with the plain read}}
    [overwrites] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    [reads] mgpu.grid.wait
  }
  return
}

// -----

// [accepted] It waits first. Reads of what neither writes may come earlier.
// [faulty] The earlier launch never triggers. Its exit does, before its writes are
//   visible.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  [accepted] %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  [accepted] linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  mgpu.launch {
    [accepted] %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.grid.launch_dependents
    [faulty] // expected-note @below {{plain write of 'x'}}
    [faulty] // expected-note @below {{fix: the earlier launch may still be running}}
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
  }
  mgpu.launch dependent {
    [accepted] %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.grid.wait
    [faulty] // expected-error-re @below {{data-race [HB5]: {{.*}}of an earlier launch}}
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
  }
  return
}

// -----

// [independent] Accepted: the later launch is not dependent.
// [host-read] Accepted: the host reads in between.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.grid.launch_dependents
  }
  [host-read] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  [independent] mgpu.launch {
  [host-read] mgpu.launch dependent {
    [independent] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [host-read] %again = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [independent] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] One warpgroup's wait does not cover another.
// [accepted] A barrier passes it on.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] // expected-note @below {{plain write of 'x'}}
    [faulty] // expected-note @below {{fix: the earlier launch may still be running: run mgpu.grid.wait}}
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.grid.launch_dependents
  }
  mgpu.launch warpgroups(2) dependent {
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_warpgroup0 {
      mgpu.grid.wait
    }
    [accepted] mgpu.barrier.sync
    scf.if %is_warpgroup1 {
      [faulty] // expected-error-re @below {{data-race [HB5]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// One block's wait does not cover another.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    // expected-note @below {{plain write of 'x'}}
    // expected-note @below {{fix: the earlier launch may still be running: run mgpu.grid.wait}}
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.grid.launch_dependents
  }
  mgpu.launch grid(%c2) dependent {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      mgpu.grid.wait
    }
    scf.if %is_block1 {
      // expected-error-re @below {{data-race [HB5]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a flag orders the two launches.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch {
    mgpu.grid.launch_dependents
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.atomic.store release %one to %flag : i32 to memref<i32>
  }
  mgpu.launch dependent {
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
  return
}

// -----

// Accepted: so does a semaphore.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    mgpu.grid.launch_dependents
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.semaphore.signal %sem, %one : memref<i32>
  }
  mgpu.launch dependent {
    mgpu.semaphore.wait %sem, %one : memref<i32>
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_x, %ones : tensor<128xf32>
  }
  return
}

// -----

// It does not cover what follows it.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch {
    mgpu.grid.launch_dependents
    mgpu.atomic.store release %one to %flag : i32 to memref<i32>
    // expected-note @below {{plain write of 'x'}}
    // expected-note @below {{fix: the earlier launch may still be running: run mgpu.grid.wait}}
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
  }
  mgpu.launch dependent {
    scf.while : () -> () {
      %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
      %again = arith.cmpi ne, %seen, %one : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
    // expected-error-re @below {{data-race [HB5]: {{.*}}races with the plain write}}
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  }
  return
}

// -----

// [faulty] A TMA load starts before the wait.
// [accepted] After the wait it needs no proxy fence.
func.func @main() {
  %c512 = arith.constant 512 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] // expected-note @below {{plain write of 'x'}}
    [faulty] // expected-note @below {{fix: the earlier launch may still be running: run mgpu.grid.wait}}
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.grid.launch_dependents
  }
  mgpu.launch dependent {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    [accepted] mgpu.grid.wait
    mgpu.mbarrier.arrive %full expect_tx %c512
    [faulty] // expected-error-re @below {{data-race [HB5]: {{.*}}races with the plain write}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.grid.wait
    mgpu.mbarrier.wait %full
    [accepted] %read_s = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read_s, %ones : tensor<128xf32>
  }
  return
}

// -----

// [early-trigger] The second of three launches lets the third start before it waits itself.
// [second-waits] Accepted: it waits first, so the first launch is over.
// [third-waits] Accepted: the third waits.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [early-trigger] // expected-note @below {{plain write of 'x'}}
    [early-trigger] // expected-note @below {{fix: the earlier launch may still be running: run mgpu.grid.wait}}
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.grid.launch_dependents
  }
  mgpu.launch dependent {
    [second-waits] mgpu.grid.wait
    mgpu.grid.launch_dependents
    [early-trigger, third-waits] mgpu.grid.wait
  }
  mgpu.launch dependent {
    [third-waits] mgpu.grid.wait
    [early-trigger] // expected-error-re @below {{data-race [HB5]: {{.*}}races with the plain write}}
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [second-waits, third-waits] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
  }
  return
}

// -----

// Accepted: the host writes in between.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.grid.launch_dependents
  }
  mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
  mgpu.launch dependent {
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_x, %twos : tensor<128xf32>
  }
  return
}
