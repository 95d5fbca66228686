// RUN: %check

// GL5: a multimem view writes every part, and only a load that reduces reads
// it.

// [plain-load] A plain load.
// [ordinary-view] A load that reduces, from an ordinary view.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    [plain-load] %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    [ordinary-view] %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    [plain-load] // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'xs' through a multimem view, which only a load that reduces can}}
    [plain-load] %read_all_x = mgpu.load %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    [ordinary-view] // expected-error @below {{out-of-bounds [GL5]: a load that reduces takes a view from mgpu.multimem, but this one of 'xs' is}}
    [ordinary-view] %sum = mgpu.multimem.load_reduce add %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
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

// [atomic-load] An atomic load.
// [atomic-rmw] An atomic that returns a value.
// [wait] A wait.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    [atomic-load, atomic-rmw] // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'sems' through a multimem view, which only a load that reduces can}}
    [atomic-load] %seen = mgpu.atomic.load acquire %all_sem scope system : !mgpu.gmem<i32> -> i32
    [atomic-rmw] %seen = mgpu.atomic.rmw add relaxed %one to %all_sem scope system : i32 to !mgpu.gmem<i32>
    [wait] // expected-error-re @below {{out-of-bounds [GL5]: {{.*}}reads 'sems' through a multimem view, which only a load that reduces can}}
    [wait] mgpu.semaphore.wait %all_sem, %zero : !mgpu.gmem<i32>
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

// [add-bytes] Nor an add on bytes.
//   WITH value=1 init_element=i8 parts_element=i8
// [inc] Nor an inc.
//   WITH value=1 init_element=i32 parts_element=ui32
// [red-inc] A red through multimem has no inc either.
//   WITH value=1 init_element=i32 parts_element=ui32
// [red-max] It can only add floats.
//   WITH value=1.0 init_element=f16 parts_element=f16
// [load-max] Accepted: a load can take their maximum.
//   WITH value=1.0 init_element=f16 parts_element=f16
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %init = arith.constant dense<${value}> : tensor<2x8x${init_element}>
  %tile = arith.constant dense<${value}> : tensor<8x${init_element}>
  %parts = memref.alloc() {mgpu.name = "parts"} : memref<2x8x${parts_element}>
  mgpu.store %init to %parts : tensor<2x8x${init_element}> to memref<2x8x${parts_element}>
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all = mgpu.multimem %parts : memref<2x8x${parts_element}> -> !mgpu.gmem<8x${parts_element}>
    [except inc, load-max] // expected-error @below {{resource-limit [GL5]}}
    [inc] // expected-error @below {{resource-limit [GL5]: a multimem load cannot reduce with 'inc'}}
    [add-bytes] %sum = mgpu.multimem.load_reduce add %all : !mgpu.gmem<8xi8> -> tensor<8xi8>
    [inc] %sum = mgpu.multimem.load_reduce inc %all : !mgpu.gmem<8xui32> -> tensor<8xi32>
    [red-inc] mgpu.red inc %tile to %all scope system : tensor<8xi32> to !mgpu.gmem<8xui32>
    [red-max] mgpu.red max %tile to %all scope system : tensor<8xf16> to !mgpu.gmem<8xf16>
    [load-max] %sum = mgpu.multimem.load_reduce max %all : !mgpu.gmem<8xf16> -> tensor<8xf16>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// [store] Accepted: a store and a signal reach every device.
// [tma-store] Accepted: so does a TMA store.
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
    [tma-store] %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %device = mgpu.device_id
    [store] %is_device0 = arith.cmpi eq, %device, %c0 : index
    [tma-store] %is_device1 = arith.cmpi eq, %device, %c1 : index
    [store] scf.if %is_device0 {
    [tma-store] scf.if %is_device1 {
      [store] mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
      [tma-store] mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [tma-store] mgpu.fence.proxy_async smem
      [tma-store] mgpu.tma.store %s to %all_x : !mgpu.smem<128xf32> to !mgpu.gmem<128xf32>
      [tma-store] mgpu.bulk.commit
      [tma-store] mgpu.bulk.wait 0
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

// [stores] Two devices store to the same elements.
// [system] Accepted: reds of scope 'system' from both devices.
// [device] With scope 'device' they race.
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
    [system] %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    [stores] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the multimem write}}
    [stores] // expected-note @below {{multimem write of 'xs'}}
    [stores] // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
    [stores] mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    [system] mgpu.red add %ones to %all_x scope system : tensor<128xf32> to !mgpu.gmem<128xf32>
    [device] // expected-error-re @below {{data-race [HB2]: {{.*}}races with the atomic reduction}}
    [device] // expected-note @below {{atomic reduction of 'xs'}}
    [device] // expected-note @below {{fix: both are atomic, but scope 'device' does not contain the}}
    [device] mgpu.red add %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    [system] mgpu.fence.proxy_alias
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    [system] %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    [system] mgpu.expect_eq %read_my_x, %twos : tensor<128xf32>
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
