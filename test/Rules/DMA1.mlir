// RUN: %check

// DMA1: a DMA uses its source and its target until a wait completes it.

// [early-read] The target is read before the wait.
// [early-write] The source is written before the wait.
// [after-wait] Accepted: both come after it. No proxy fence is needed.
func.func @main() {
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    [after-wait] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    [early-read] // expected-note @below {{DMA write of 'y'}}
    [early-write] // expected-note @below {{DMA read of 'x'}}
    [early-read, early-write] // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    mgpu.dma %x to %y signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    [after-wait] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [after-wait] mgpu.semaphore.wait %sem, %bytes : memref<i32>
    [early-read] // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA write}}
    [early-read, after-wait] %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [after-wait] mgpu.expect_eq %read_y, %ones : tensor<128xf32>
    [early-write] // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA read}}
    [early-write] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    [after-wait] mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    [early-read, early-write] mgpu.semaphore.wait %sem, %bytes : memref<i32>
  }
  return
}

// -----

// [half] The wait needs only half of the bytes.
// [two-halves] Accepted: two waits need all of them.
// [signal] A signal can stand in for the bytes.
func.func @main() {
  %zero = arith.constant 0 : i32
  %half_bytes = arith.constant 256 : i32
  %blank = arith.constant 0.0 : f32
  %bytes = arith.constant 512 : i32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    [half, signal] // expected-note @below {{DMA write of 'y'}}
    [half, signal] // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    mgpu.dma %x to %y signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    [half, two-halves] mgpu.semaphore.wait %sem, %half_bytes : memref<i32>
    [signal] mgpu.semaphore.signal %sem, %bytes : memref<i32>
    [two-halves] mgpu.semaphore.wait %sem, %half_bytes : memref<i32>
    [signal] mgpu.semaphore.wait %sem, %bytes : memref<i32>
    [half, signal] // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA write}}
    %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [half] mgpu.semaphore.wait %sem, %half_bytes : memref<i32>
    [signal] mgpu.semaphore.wait %sem, %bytes : memref<i32>
  }
  return
}

// -----

// [first] Two DMAs share a semaphore, so the first one's worth of bytes completes
//   neither.
// [second] Not the second either.
// [both-awaited] Accepted: both have been waited for.
// [two-semaphores] Accepted: each has its own semaphore.
func.func @main() {
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %z = memref.alloc() {mgpu.name = "z"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%z : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  [two-semaphores] %other = memref.alloc() {mgpu.name = "other"} : memref<i32>
  [two-semaphores] linalg.fill ins(%zero : i32) outs(%other : memref<i32>)
  mgpu.launch {
    [first] // expected-note @below {{DMA write of 'y'}}
    [first] // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    mgpu.dma %x to %y signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    [second] // expected-note @below {{DMA write of 'z'}}
    [second] // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    [except two-semaphores] mgpu.dma %x to %z signal %sem
    [two-semaphores] mgpu.dma %x to %z signal %other
        : memref<128xf32> to memref<128xf32>, memref<i32>
    mgpu.semaphore.wait %sem, %bytes : memref<i32>
    [both-awaited] mgpu.semaphore.wait %sem, %bytes : memref<i32>
    [first, second] // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA write}}
    [except second] %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [second] %read_z = mgpu.load %z : memref<128xf32> -> tensor<128xf32>
    [first, second] mgpu.semaphore.wait %sem, %bytes : memref<i32>
    [two-semaphores] mgpu.semaphore.wait %other, %bytes : memref<i32>
    [both-awaited] %read_z = mgpu.load %z : memref<128xf32> -> tensor<128xf32>
  }
  return
}

// -----

// [accepted] One follows the other on the same semaphore.
// [faulty] Two DMAs write one target.
func.func @main() {
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twice_bytes = arith.constant 1024 : i32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %z = memref.alloc() {mgpu.name = "z"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%z : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    [accepted] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    [accepted] mgpu.dma %x to %y signal %sem
    [faulty] // expected-note @below {{DMA write of 'z'}}
    [faulty] // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    [faulty] mgpu.dma %x to %z signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    [accepted] mgpu.semaphore.wait %sem, %bytes : memref<i32>
    [faulty] // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA write}}
    mgpu.dma %y to %z signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    [accepted] mgpu.semaphore.wait %sem, %bytes : memref<i32>
    [faulty] mgpu.semaphore.wait %sem, %twice_bytes : memref<i32>
    [accepted] %read_z = mgpu.load %z : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read_z, %ones : tensor<128xf32>
  }
  return
}

// -----

// A DMA reads what an earlier one still writes.
func.func @main() {
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %z = memref.alloc() {mgpu.name = "z"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%z : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  %other = memref.alloc() {mgpu.name = "other"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%other : memref<i32>)
  mgpu.launch {
    // expected-note @below {{DMA write of 'y'}}
    // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    mgpu.dma %x to %y signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA write}}
    mgpu.dma %y to %z signal %other
        : memref<128xf32> to memref<128xf32>, memref<i32>
    mgpu.semaphore.wait %sem, %bytes : memref<i32>
    mgpu.semaphore.wait %other, %bytes : memref<i32>
  }
  return
}

// -----

// [accepted] The wait on 'sent' frees the source.
// [faulty] It says nothing of the target.
func.func @main() {
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  %other = memref.alloc() {mgpu.name = "other"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%other : memref<i32>)
  mgpu.launch {
    [faulty] // expected-note @below {{DMA write of 'y'}}
    [faulty] // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    mgpu.dma %x to %y signal %sem sent %other
        : memref<128xf32> to memref<128xf32>, memref<i32>, memref<i32>
    mgpu.semaphore.wait %other, %bytes : memref<i32>
    [accepted] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    [faulty] // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA write}}
    [faulty] %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.semaphore.wait %sem, %bytes : memref<i32>
  }
  return
}

// -----

// [waits] Accepted: a DMA to another device.
// [early-read] That device reads before it waits.
// [unasked] The sender can start a second DMA on the semaphore before the first wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  [unasked] %ys = memref.alloc() {mgpu.name = "ys"} : memref<2x128xf32>
  [unasked] linalg.fill ins(%blank : f32) outs(%ys : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %sends = memref.alloc() {mgpu.name = "sends"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sends : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    [unasked] %y1 = mgpu.shard %ys[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_send = mgpu.shard %sends : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      [waits] mgpu.store %ones to %my_x : tensor<128xf32> to !mgpu.gmem<128xf32>
      [early-read, unasked] // expected-note @below {{DMA write of 'xs'}}
      [early-read, unasked] // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
      mgpu.dma %my_x to %x1 signal %sem1 sent %my_send
          : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_send, %bytes : !mgpu.gmem<i32>
      [unasked] mgpu.dma %my_x to %y1 signal %sem1 sent %my_send
      [unasked]     : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
      [unasked] mgpu.semaphore.wait %my_send, %bytes : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      [waits, unasked] mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
      [early-read, unasked] // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA write}}
      %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
      [waits] mgpu.expect_eq %read_my_x, %ones : tensor<128xf32>
      [early-read, unasked] mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// The same, with the devices swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %ys = memref.alloc() {mgpu.name = "ys"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%ys : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %sends = memref.alloc() {mgpu.name = "sends"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sends : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x0 = mgpu.shard %xs[%c0] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %y0 = mgpu.shard %ys[%c0] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem0 = mgpu.shard %sems[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_send = mgpu.shard %sends : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
      // expected-error @below {{data-race [DMA1]}}
      %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
      mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      // expected-note @below {{DMA write of 'xs'}}
      // expected-note @below {{fix: first wait for the DMA on its semaphore}}
      mgpu.dma %my_x to %x0 signal %sem0 sent %my_send
          : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_send, %bytes : !mgpu.gmem<i32>
      mgpu.dma %my_x to %y0 signal %sem0 sent %my_send
          : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_send, %bytes : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// Accepted: the receiver asks for the second.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  %ys = memref.alloc() {mgpu.name = "ys"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%ys : memref<2x128xf32>)
  %sems = memref.alloc() {mgpu.name = "sems"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sems : memref<2xi32>)
  %acks = memref.alloc() {mgpu.name = "acks"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%acks : memref<2xi32>)
  %sends = memref.alloc() {mgpu.name = "sends"} : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%sends : memref<2xi32>)
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %y1 = mgpu.shard %ys[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem1 = mgpu.shard %sems[%c1] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_ack = mgpu.shard %acks : memref<2xi32> -> !mgpu.gmem<i32>
    %ack0 = mgpu.shard %acks[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_send = mgpu.shard %sends : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.dma %my_x to %x1 signal %sem1 sent %my_send
          : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_send, %bytes : !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_ack, %one : !mgpu.gmem<i32>
      mgpu.dma %my_x to %y1 signal %sem1 sent %my_send
          : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_send, %bytes : !mgpu.gmem<i32>
    }
    scf.if %is_device1 {
      mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
      %read_my_x = mgpu.load %my_x : !mgpu.gmem<128xf32> -> tensor<128xf32>
      mgpu.semaphore.signal %ack0, %one : !mgpu.gmem<i32>
      mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
    }
  }
  return
}

// -----

// A DMA onto its own source.
func.func @main() {
  %zero = arith.constant 0 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    // expected-error-re @below {{data-race [DMA1]: {{.*}}races with the DMA read}}
    // expected-note @below {{DMA read of 'x'}}
    // expected-note @below {{fix: first wait for the DMA on its semaphore; while other DMAs}}
    mgpu.dma %x to %x signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    mgpu.semaphore.wait %sem, %bytes : memref<i32>
  }
  return
}

// -----

// Accepted: a DMA of nothing.
func.func @main() {
  %zero = arith.constant 0 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  %e = memref.alloc() : memref<0xf32>
  %f = memref.alloc() : memref<0xf32>
  mgpu.launch {
    mgpu.dma %e to %f signal %sem
        : memref<0xf32> to memref<0xf32>, memref<i32>
    mgpu.semaphore.wait %sem, %zero : memref<i32>
  }
  mgpu.semaphore.expect_zero %sem : memref<i32>
  return
}
