// RUN: %check

// GL5: a multimem view writes every part, and only a load that reduces reads
// it.

// A plain load.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'xs' through a multimem view, which only a load that reduces can}}
    %read_all_x = mgpu.load %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
  }
  return
}

// -----

// A TMA load.
func.func @main() {
  %c512 = arith.constant 512 : index
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'xs' through a multimem view, which only a load that reduces can}}
    mgpu.tma.load %all_x to %s signal %full : !mgpu.gmem<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// An atomic load.
func.func @main() {
  %zero = arith.constant 0 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'sems' through a multimem view, which only a load that reduces can}}
    %seen = mgpu.atomic.load acquire %all_sem scope system : !mgpu.gmem<i32> -> i32
  }
  return
}

// -----

// An atomic that returns a value.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'sems' through a multimem view, which only a load that reduces can}}
    %seen = mgpu.atomic.rmw add relaxed %one to %all_sem scope system : i32 to !mgpu.gmem<i32>
  }
  return
}

// -----

// A wait.
func.func @main() {
  %zero = arith.constant 0 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'sems' through a multimem view, which only a load that reduces can}}
    mgpu.semaphore.wait %all_sem, %zero : !mgpu.gmem<i32>
  }
  return
}

// -----

// A load that reduces, from an ordinary view.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    // expected-error @below {{out-of-bounds [GL5]: a load that reduces takes a view from mgpu.multimem, but this one of 'xs' is}}
    %sum = mgpu.multimem.load_reduce add %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
  }
  return
}

// -----

// There is no max on f32.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    // expected-error @below {{resource-limit [GL5]: a multimem load can reduce with 'max'}}
    %sum = mgpu.multimem.load_reduce max %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// Nor an add on bytes.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %init = arith.constant dense<1> : tensor<2x8xi8>
  %tile = arith.constant dense<1> : tensor<8xi8>
  %parts = memref.alloc() {mgpu.name = "parts"} : memref<2x8xi8>
  mgpu.store %init to %parts : tensor<2x8xi8> to memref<2x8xi8>
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all = mgpu.multimem %parts : memref<2x8xi8> -> !mgpu.gmem<8xi8>
    // expected-error @below {{resource-limit [GL5]}}
    %sum = mgpu.multimem.load_reduce add %all : !mgpu.gmem<8xi8> -> tensor<8xi8>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// Nor an inc.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %init = arith.constant dense<1> : tensor<2x8xi32>
  %tile = arith.constant dense<1> : tensor<8xi32>
  %parts = memref.alloc() {mgpu.name = "parts"} : memref<2x8xui32>
  mgpu.store %init to %parts : tensor<2x8xi32> to memref<2x8xui32>
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all = mgpu.multimem %parts : memref<2x8xui32> -> !mgpu.gmem<8xui32>
    // expected-error @below {{resource-limit [GL5]: a multimem load cannot reduce with 'inc'}}
    %sum = mgpu.multimem.load_reduce inc %all : !mgpu.gmem<8xui32> -> tensor<8xi32>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// A red through multimem has no inc either.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %init = arith.constant dense<1> : tensor<2x8xi32>
  %tile = arith.constant dense<1> : tensor<8xi32>
  %parts = memref.alloc() {mgpu.name = "parts"} : memref<2x8xui32>
  mgpu.store %init to %parts : tensor<2x8xi32> to memref<2x8xui32>
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all = mgpu.multimem %parts : memref<2x8xui32> -> !mgpu.gmem<8xui32>
    // expected-error @below {{resource-limit [GL5]}}
    mgpu.red inc %tile to %all scope system : tensor<8xi32> to !mgpu.gmem<8xui32>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// It can only add floats.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %init = arith.constant dense<1.0> : tensor<2x8xf16>
  %tile = arith.constant dense<1.0> : tensor<8xf16>
  %parts = memref.alloc() {mgpu.name = "parts"} : memref<2x8xf16>
  mgpu.store %init to %parts : tensor<2x8xf16> to memref<2x8xf16>
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all = mgpu.multimem %parts : memref<2x8xf16> -> !mgpu.gmem<8xf16>
    // expected-error @below {{resource-limit [GL5]}}
    mgpu.red max %tile to %all scope system : tensor<8xf16> to !mgpu.gmem<8xf16>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// Accepted: a load can take their maximum.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %init = arith.constant dense<1.0> : tensor<2x8xf16>
  %tile = arith.constant dense<1.0> : tensor<8xf16>
  %parts = memref.alloc() {mgpu.name = "parts"} : memref<2x8xf16>
  mgpu.store %init to %parts : tensor<2x8xf16> to memref<2x8xf16>
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all = mgpu.multimem %parts : memref<2x8xf16> -> !mgpu.gmem<8xf16>
    %sum = mgpu.multimem.load_reduce max %all : !mgpu.gmem<8xf16> -> tensor<8xf16>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// Accepted: a store and a signal reach every device.
func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    scf.if %is_device0 {
      mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
      mgpu.fence.proxy_alias
    }
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_my_x, %ones : tensor<128xf32>
  }
  return
}

// -----

// Accepted: so does a TMA store.
func.func @main() {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %device = mgpu.device_id
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device1 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %all_x : !mgpu.smem<128xf32> to !mgpu.gmem<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      mgpu.fence.proxy_alias
    }
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_my_x, %ones : tensor<128xf32>
  }
  return
}

// -----

// Accepted: an all-reduce.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %acks = memref.alloc() {mgpu.name = "acks"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%acks : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %my_ack = mgpu.shard %acks : memref<2xi32> -> !mgpu.gmem<i32>
    %all_ack = mgpu.multimem %acks : memref<2xi32> -> !mgpu.gmem<i32>
    mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    mgpu.fence.proxy_alias
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    %sum = mgpu.multimem.load_reduce add %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %sum, %twos : tensor<128xf32>
    mgpu.semaphore.signal %all_ack, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_ack, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// Two devices store to the same elements.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    // expected-error-re @below {{data-race [HB1]: {{.*}}races with the multimem write}}
    // expected-note @below {{multimem write of 'xs'}}
    // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
    mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// A load that reduces races with another device's store.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device1 {
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the multimem read}}
      mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    }
    scf.if %is_device0 {
      // expected-note @below {{multimem read of 'xs'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      %sum = mgpu.multimem.load_reduce add %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    }
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// Accepted: reds of scope 'system' from both devices.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    mgpu.red add %ones to %all_x scope system : tensor<128xf32> to !mgpu.gmem<128xf32>
    mgpu.fence.proxy_alias
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_my_x, %twos : tensor<128xf32>
  }
  return
}

// -----

// With scope 'device' they race.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic reduction}}
    // expected-note @below {{atomic reduction of 'xs'}}
    // expected-note @below {{fix: both are atomic, but scope 'device' does not contain the}}
    mgpu.red add %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}
