// RUN: %check

// PX8: an alias fence lies between an access through multimem and an ordinary
// one of the same bytes.

// [no-fence] A plain store, then a load that reduces.
// [writers] Accepted: each writer fences.
// [readers] Accepted: each reader fences.
// [early] The fence comes before the store.
// [between] It lies between the signal and the wait, so not between one device's store
//   and the other's load.
// [other-fences] Other fences do not help.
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
    [early] mgpu.fence.proxy_alias
    [except writers, readers] // expected-note @below {{plain write of 'xs'}}
    [except writers, readers] // expected-note @below {{fix: add 'mgpu.fence.proxy_alias' before the signal that lies}}
    mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    [writers] mgpu.fence.proxy_alias
    [other-fences] mgpu.fence.proxy_async
    [other-fences] mgpu.fence sc scope system
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    [between] mgpu.fence.proxy_alias
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    [readers] mgpu.fence.proxy_alias
    [except writers, readers] // expected-error-re @below {{missing-fence [PX8]: {{.*}}follows the plain write}}
    %sum = mgpu.multimem.load_reduce add %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    [writers, readers] mgpu.expect_eq %sum, %twos : tensor<128xf32>
    mgpu.semaphore.signal %all_ack, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_ack, %two : !mgpu.gmem<i32>
  }
  return
}

// -----

// [same-agent] A store through multimem, then a plain load by the same agent.
// [other-device] The load is on the other device.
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
    [other-device] %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      // expected-note @below {{multimem write of 'xs'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_alias' before the signal that lies}}
      mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
      [same-agent] // expected-error-re @below {{missing-fence [PX8]: {{.*}}follows the multimem write}}
      [same-agent] %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    }
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    [other-device] scf.if %is_device1 {
      [other-device] // expected-error-re @below {{missing-fence [PX8]: {{.*}}follows the multimem write}}
      [other-device] %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    [other-device] }
  }
  return
}

// -----

// [faulty] A load that reduces, then a plain store.
// [accepted] Two reads.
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
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    [accepted] %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    [faulty] // expected-note @below {{multimem read of 'xs'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_alias' before the signal that lies}}
    %sum = mgpu.multimem.load_reduce add %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
    [faulty] // expected-error-re @below {{missing-fence [PX8]: {{.*}}follows the multimem read}}
    [faulty] mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}

// -----

// Accepted: both go through multimem.
func.func @main() {
  %c0 = arith.constant 0 : index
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
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %my_ack = mgpu.shard %acks : memref<2xi32> -> !mgpu.gmem<i32>
    %all_ack = mgpu.multimem %acks : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    scf.if %is_device0 {
      mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    }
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

// Accepted: atomics through both views.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    mgpu.red add release %one to %all_sem scope system : i32 to !mgpu.gmem<i32>
    scf.while : () -> () {
      %seen = mgpu.atomic.load acquire %my_sem scope system : !mgpu.gmem<i32> -> i32
      %again = arith.cmpi ne, %seen, %two : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// Accepted: the end of a launch is such a fence.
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
    mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  mgpu.launch devices [2] {
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %all_sem = mgpu.multimem %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sum = mgpu.multimem.load_reduce add %all_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %sum, %twos : tensor<128xf32>
    mgpu.semaphore.signal %all_sem, %one : !mgpu.gmem<i32>
    mgpu.semaphore.wait %my_sem, %two : !mgpu.gmem<i32>
  }
  return
}
