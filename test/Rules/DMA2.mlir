// RUN: %check

// DMA2: a launch leaves the semaphores that the next one reuses at zero.

// [no-wait] A signal is not waited for.
// [keep] The wait has 'keep'.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    // expected-note @below {{the last signal to 'sem'}}
    // expected-note @below {{fix: wait for every signal and every byte of a DMA, or the next}}
    mgpu.semaphore.signal %sem, %one : memref<i32>
    [keep] mgpu.semaphore.wait %sem, %one keep : memref<i32>
  }
  // expected-error @below {{barrier-misuse [DMA2]: the semaphore 'sem' is 1 when the kernel ends}}
  mgpu.semaphore.expect_zero %sem : memref<i32>
  return
}

// -----

// Nobody waits for a DMA's source to be read.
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
  mgpu.launch devices [2] {
    %my_x = mgpu.shard %xs : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %x0 = mgpu.shard %xs[%c0] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    %my_sem = mgpu.shard %sems : memref<2xi32> -> !mgpu.gmem<i32>
    %sem0 = mgpu.shard %sems[%c0] : memref<2xi32> -> !mgpu.gmem<i32>
    %my_send = mgpu.shard %sends : memref<2xi32> -> !mgpu.gmem<i32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device1 {
      // expected-note @below {{the last signal to 'sends'}}
      // expected-note @below {{fix: wait for every signal and every byte of a DMA, or the next}}
      mgpu.dma %my_x to %x0 signal %sem0 sent %my_send
          : !mgpu.gmem<128xf32> to !mgpu.gmem<128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
    }
    scf.if %is_device0 {
      mgpu.semaphore.wait %my_sem, %bytes : !mgpu.gmem<i32>
    }
  }
  mgpu.semaphore.expect_zero %sems : memref<2xi32>
  // expected-error @below {{barrier-misuse [DMA2]: the semaphore 'sends'[1] is 512 when the kernel ends}}
  mgpu.semaphore.expect_zero %sends : memref<2xi32>
  return
}

// -----

// Accepted: every signal and every byte is taken.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %bytes = arith.constant 512 : i32
  %blank = arith.constant 0.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch {
    mgpu.semaphore.signal %sem, %one : memref<i32>
    mgpu.dma %x to %y signal %sem
        : memref<128xf32> to memref<128xf32>, memref<i32>
    mgpu.semaphore.wait %sem, %bytes : memref<i32>
    mgpu.semaphore.wait %sem, %one : memref<i32>
  }
  mgpu.semaphore.expect_zero %sem : memref<i32>
  return
}

// -----

// Accepted: there are no semaphores.
func.func @main() {
  %none = memref.alloc() : memref<0xi32>
  mgpu.semaphore.expect_zero %none : memref<0xi32>
  return
}
