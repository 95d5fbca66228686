// RUN: %check

// RUN3: what is not modelled is reported, never skipped.

// The kernel asks for the warp id outside mgpu.warps.
func.func @main() {
  mgpu.launch {
    // expected-warning @below {{unsupported [RUN3]: mgpu.warp_id has no single value outside mgpu.warps}}
    %id = mgpu.warp_id
    mgpu.print "{}", %id : index
  }
  return
}

// -----

// [accepted] It asks inside.
// [faulty] A single warp reads the accumulator.
func.func @main() {
  mgpu.launch {
    [faulty] %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.warps {
      [accepted] %id = mgpu.warp_id
      [accepted] mgpu.print "{}", %id : index
      [faulty] // expected-warning @below {{unsupported [RUN3]: this op is modelled only for a whole warpgroup, outside mgpu.warps}}
      [faulty] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<16x64xf32>
    }
  }
  return
}

// -----

// [accepted] The warpgroup reads it.
// [faulty] Host code runs a barrier.
func.func @main() {
  [accepted] mgpu.launch {
    [accepted] %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<16x64xf32>
  [accepted] }
  [faulty] // expected-warning @below {{unsupported [RUN3]: host code runs an op that belongs inside mgpu.launch}}
  [faulty] mgpu.barrier.sync
  return
}

// -----

// A front end marks what it could not translate. Only the last mark stops.
func.func @main() {
  // expected-warning @below {{unsupported [RUN3]: in host code}}
  mgpu.unsupported "in host code" resume
  mgpu.launch {
    // expected-warning @below {{unsupported [RUN3]: in a kernel}}
    mgpu.unsupported "in a kernel"
    mgpu.unsupported "never reached"
  }
  return
}

// -----

// Accepted: the mark does not run.
func.func @main() {
  %false = arith.constant false
  scf.if %false {
    mgpu.unsupported "never reached"
  }
  return
}

// -----

// [host-waits] Host code waits on a semaphore.
// [host-op] A kernel runs what belongs in host code.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  [host-waits] // expected-warning @below {{unsupported [RUN3]: host code runs an op that belongs inside mgpu.launch}}
  [host-waits] mgpu.semaphore.wait %sem, %one : memref<i32>
  [host-op] mgpu.launch {
    [host-op] // expected-warning @below {{unsupported [RUN3]: this op is modelled only in host code, outside any launch}}
    [host-op] mgpu.semaphore.expect_zero %sem : memref<i32>
  [host-op] }
  return
}

// -----

// Host code runs an atomic.
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  // expected-warning @below {{unsupported [RUN3]: host code runs an op that belongs inside mgpu.launch}}
  %seen = mgpu.atomic.rmw add relaxed %one to %flag : i32 to memref<i32>
  return
}

// -----

// Host code starts a DMA.
func.func @main() {
  %zero = arith.constant 0 : i32
  %blank = arith.constant 0.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  // expected-warning @below {{unsupported [RUN3]: host code runs an op that belongs inside mgpu.launch}}
  mgpu.dma %x to %y signal %sem
      : memref<128xf32> to memref<128xf32>, memref<i32>
  return
}

// -----

// Host code takes a device's part.
func.func @main() {
  %c1 = arith.constant 1 : index
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  // expected-warning @below {{unsupported [RUN3]: host code runs an op that belongs inside mgpu.launch}}
  %x1 = mgpu.shard %xs[%c1] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
  mgpu.store %ones to %x1 : tensor<128xf32> to !mgpu.gmem<128xf32>
  return
}
