// RUN: %check

// GL8: another device's memory is used only while that device's kernel runs.

// Nothing keeps device 1 from ending before the store.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    scf.if %is_device0 {
      // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 1}}
      // expected-note @below {{fix: before it exits, that device must wait for a signal, in}}
      mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
    }
  }
  return
}

// -----

// Nor device 0.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    %x0 = mgpu.shard %xs[%c0] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %device = mgpu.device_id
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device1 {
      // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 0}}
      // expected-note @below {{fix: before it exits, that device must wait for a signal, in}}
      mgpu.store %ones to %x0 : tensor<128xf32> to !mgpu.gmem<128xf32>
    }
  }
  return
}

// -----

// Accepted: it waits for a signal that follows the store.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
      mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// Accepted: any one of its blocks may do so.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch grid(%c3) devices [2] {
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      scf.if %is_block0 {
        mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
        mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
      }
    }
    scf.if %is_device1 {
      scf.if %is_block2 {
        mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      }
    }
  }
  return
}

// -----

// Accepted: a device names its own part.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    %x0 = mgpu.shard %xs[%c0] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.store %ones to %x0 : tensor<128xf32> to !mgpu.gmem<128xf32>
    }
    scf.if %is_device1 {
      mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
    }
  }
  return
}

// -----

// Accepted: a buffer that belongs to no device.
func.func @main() {
  %c0 = arith.constant 0 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch devices [2] {
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    scf.if %is_device0 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    }
  }
  return
}

// -----

// The owner says that its data is ready, but does not wait for the reader.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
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
    %sem0 = mgpu.shard %sems[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 1}}
      // expected-note @below {{fix: before it exits, that device must wait for a signal, in}}
      %read_x1 = mgpu.load %x1 : !mgpu.gmem<128xf32> -> tensor<128xf32>
    }
    scf.if %is_device1 {
      mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
      mgpu.semaphore.signal %sem0, %one : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// [only-signal] Nobody waits for the signal.
// [second-signal] The second of two signals is not waited for.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    [second-signal] %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    [second-signal] %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      [only-signal] // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 1}}
      [only-signal] // expected-note @below {{fix: before it exits, that device must wait for a signal, in}}
      mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
      [second-signal] // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 1}}
      [second-signal] // expected-note @below {{fix: before it exits, that device must wait for a signal, in}}
      [second-signal] mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
    }
    [second-signal] scf.if %is_device1 {
      [second-signal] mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
    [second-signal] }
  }
  return
}

// -----

// Accepted: a relaxed flag that the owner has seen.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.atomic.store relaxed %one to %sem1 scope system : i32 to !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load relaxed %my_sem scope system : !mgpu.gmem<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
    }
  }
  return
}

// -----

// A TMA store has only read its source when the signal goes.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] {
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 1}}
      // expected-note @below {{fix: wait for the copy to finish, and not only to read its}}
      mgpu.tma.store %s to %x1 : !mgpu.smem<128xf32> to !mgpu.gmem<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0 read
      mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// A store through multimem reaches the other device too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    %all_x = mgpu.multimem %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    scf.if %is_device0 {
      // expected-error-re @below {{lifetime [GL8]: {{.*}}may come after the kernel has ended on device 1}}
      // expected-note @below {{fix: before it exits, that device must wait for a signal, in}}
      mgpu.store %ones to %all_x : tensor<128xf32> to !mgpu.gmem<128xf32>
    }
  }
  return
}

// -----

// [device-1] Device 1 may not have started.
// [device-0] Nor may device 0, although it ran first here.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  mgpu.launch devices [2] staggered {
    [device-1] %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    [device-0] %x0 = mgpu.shard %xs[%c0] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    [device-1] %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    [device-0] %sem0 = mgpu.shard %sems[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      [device-1] // expected-error-re @below {{lifetime [GL8]: {{.*}}may come before device 1 has started the kernel}}
      [device-1] // expected-note @below {{fix: first wait on a semaphore that the other device signals when}}
      [device-1] mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
      [device-1] mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
      [device-0] mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      [device-0] // expected-error-re @below {{lifetime [GL8]: {{.*}}may come before device 0 has started the kernel}}
      [device-0] // expected-note @below {{fix: first wait on a semaphore that the other device signals when}}
      [device-0] mgpu.store %ones to %x0 : tensor<128xf32> to !mgpu.gmem<128xf32>
      [device-1] mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
      [device-0] mgpu.semaphore.signal %sem0, %one : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// Accepted: it has said so, with a signal that needs no such promise.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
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
  mgpu.launch devices [2] staggered {
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_ack = mgpu.shard %acks : memref<2xi32> -> !mgpu.gmem<i32>
    %ack0 = mgpu.shard %acks[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.semaphore.wait %my_ack, %one : !mgpu.gmem<i32>
      mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
      mgpu.semaphore.signal %sem1, %one : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      mgpu.semaphore.signal %ack0, %one : !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_sem, %one : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// A DMA needs the promise too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %sends = memref.alloc() {mgpu.name = "sends"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sends : memref<2xi32>)
  mgpu.launch devices [2] staggered {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_send = mgpu.shard %sends : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      // expected-error-re @below {{lifetime [GL8]: {{.*}}may come before device 1 has started the kernel}}
      // expected-note @below {{fix: first wait on a semaphore that the other device signals when}}
      mgpu.dma %my_x to %x1 signal %sem1 sent %my_send
          : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_send, %bytes : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// [faulty] One part of a multimem signal says nothing about the others.
// [accepted] Each device waits for its own part.
func.func @main() {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<3xi32>
  %acks = memref.alloc() {mgpu.name = "acks"} : memref<3xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<3xi32>)
  linalg.fill ins(%zero : i32) outs(%acks : memref<3xi32>)
  mgpu.launch devices [3] {
    %all = mgpu.multimem %sems : memref<3xi32> -> !mgpu.gmem<i32>
    %own = mgpu.shard %sems : memref<3xi32> -> !mgpu.gmem<i32>
    %ack = mgpu.shard %acks[%c1] : memref<3xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    scf.index_switch %device
    case 0 {
      [faulty] // expected-error-re @below {{lifetime [GL8]: {{.*}}on device 1}}
      [faulty] // expected-note @below {{fix: before it exits}}
      mgpu.semaphore.signal %all, %one : !mgpu.gmem<i32>
      scf.yield
    }
    case 1 {
      mgpu.semaphore.wait %ack, %one : !mgpu.gmem<i32>
      [accepted] mgpu.semaphore.wait %own, %one : !mgpu.gmem<i32>
      scf.yield
    }
    default {
      mgpu.semaphore.wait %own, %one : !mgpu.gmem<i32>
      mgpu.semaphore.signal %ack, %one : !mgpu.gmem<i32>
    }
  }
  return
}
