// RUN: %check

// MEM1: every access lies inside its buffer, and inside each view that leads to
// it.

// [past-buffer] A load ends one element past a buffer.
// [in-buffer] Accepted: it ends with the buffer.
// [past-slice] An access leaves a slice, though not the buffer.
// [in-slice] Accepted: it stays in the slice.
func.func @main() {
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %c65 = arith.constant 65 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [past-slice, in-slice] %half = mgpu.slice %x : memref<128xf32> -> !mgpu.gmem<64xf32>
    [past-buffer] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'x': it takes 64 indices from 65 in dimension 0}}
    [past-buffer] %read = mgpu.load %x[%c65] : memref<128xf32> -> tensor<64xf32>
    [in-buffer] %read = mgpu.load %x[%c64] : memref<128xf32> -> tensor<64xf32>
    [past-slice] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'x': it takes index 64 in dimension 0, which has size 64}}
    [past-slice] %read = mgpu.load %half[%c64] : !mgpu.gmem<64xf32> -> f32
    [in-slice] %read = mgpu.load %half[%c63] : !mgpu.gmem<64xf32> -> f32
  }
  return
}

// -----

// A store starts at -1.
func.func @main() {
  %cm1 = arith.constant -1 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 's': it takes 64 indices from -1 in dimension 0}}
    mgpu.store %ones to %s[%cm1] : tensor<64xf32> to !mgpu.smem<128xf32>
  }
  return
}

// -----

// [past-row] A store runs past its row, though not past the buffer.
// [huge-index] An index near 2^63 does not wrap into the buffer.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c9223372036854775807 = arith.constant 9223372036854775807 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %one = arith.constant 1.0 : f16
  [huge-index] %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  [huge-index] linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    [past-row] %s = mgpu.smem.alloc "s" : !mgpu.smem<4x32xf32>
    [past-row] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 's': it takes 32 indices from 16 in dimension 1}}
    [past-row] mgpu.store %ones to %s[%c0, %c16] : tensor<32xf32> to !mgpu.smem<4x32xf32>
    [huge-index] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'g': it takes 2 indices from 9223372036854775807 in}}
    [huge-index] %read = mgpu.load %g[%c9223372036854775807, %c0] : memref<64x64xf16> -> tensor<2x64xf16>
  }
  return
}

// -----

// [faulty] An overhanging slice is read whole.
// [accepted] Only its inside is read.
func.func @main() {
  %c96 = arith.constant 96 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] // expected-note @below {{the slice that overhangs}}
    %tail = mgpu.slice %x[%c96] : memref<128xf32> -> !mgpu.gmem<64xf32>
    %read = mgpu.load %tail : !mgpu.gmem<64xf32> -> tensor<32xf32>
    mgpu.expect_eq %read, %ones : tensor<32xf32>
    [faulty] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'x': it takes 64 indices from 96 in dimension 0}}
    [faulty] %read_2 = mgpu.load %tail : !mgpu.gmem<64xf32> -> tensor<64xf32>
  }
  return
}

// -----

// [faulty] A mask selects an element outside.
// [accepted] It selects only those inside.
func.func @main() {
  %c126 = arith.constant 126 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    [faulty] %inside = arith.constant dense<[true, true, true, false]> : tensor<4xi1>
    [accepted] %inside = arith.constant dense<[true, true, false, false]> : tensor<4xi1>
    [faulty] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'x': it takes 4 indices from 126 in dimension 0}}
    %read = mgpu.load %x[%c126] mask %inside : memref<128xf32> -> tensor<4xf32>
  }
  return
}

// -----

// [faulty] A barrier index is past its array.
// [accepted] It names the last barrier.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" count 2 arrivals 1
    [faulty] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}takes barrier 2 of 'ready', which has 2}}
    [faulty] mgpu.mbarrier.arrive %ready[%c2]
    [accepted] mgpu.mbarrier.arrive %ready[%c1]
    mgpu.mbarrier.wait %ready[%c1]
  }
  return
}

// -----

// [faulty] A cp.async reads past its source.
// [accepted] With zero_fill it may.
func.func @main() {
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [faulty] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'x': it takes 128 indices from 64 in dimension 0}}
    [faulty] mgpu.cp_async %x[%c64] to %s : memref<128xf32> to !mgpu.smem<128xf32>
    [accepted] mgpu.cp_async %x[%c64] to %s zero_fill : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    [accepted] %read = mgpu.load %s[%c64] : !mgpu.smem<128xf32> -> tensor<64xf32>
    [accepted] mgpu.expect_eq %read, %zeros : tensor<64xf32>
  }
  return
}

// -----

// Host code is checked too.
func.func @main() {
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f32
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  // expected-error @below {{out-of-bounds [MEM1]: host code reaches outside 'y': it takes index 128 in dimension 0}}
  mgpu.store %one to %y[%c128] : f32 to memref<128xf32>
  return
}

// -----

// Views of a view that lies wholly outside stay outside, however far they reach.
func.func @main() {
  %c0 = arith.constant 0 : index
  %far = arith.constant 100 : index
  %big = arith.constant 1099511627775 : index
  %last = arith.constant 1099511627774 : index
  %s = memref.alloc() {mgpu.name = "g"} : memref<4xf32>
  // expected-note @below {{the slice that overhangs}}
  %v = mgpu.slice %s[%far] sizes(%big) : memref<4xf32> -> !mgpu.gmem<?xf32>
  %y = mgpu.reshape %v sizes(%big) : !mgpu.gmem<?xf32> -> !mgpu.gmem<?xf32>
  %z = mgpu.slice %y[%last] sizes(%big) : !mgpu.gmem<?xf32> -> !mgpu.gmem<?xf32>
  %y2 = mgpu.reshape %z sizes(%big) : !mgpu.gmem<?xf32> -> !mgpu.gmem<?xf32>
  %z2 = mgpu.slice %y2[%last] : !mgpu.gmem<?xf32> -> !mgpu.gmem<1xf32>
  // expected-error @below {{out-of-bounds [MEM1]}}
  %t = mgpu.load %z2[%c0] : !mgpu.gmem<1xf32> -> f32
  return
}

// -----

// Accepted: a clipped load may leave its ref, and reads unwritten memory there.
func.func @main() {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %expected = arith.constant dense<[1.0, 0x7FC00000]> : tensor<2xf32>
  %x = memref.alloc() : memref<3xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<3xf32>)
  %read = mgpu.load %x[%c2] clipped : memref<3xf32> -> tensor<2xf32>
  mgpu.expect_eq %read, %expected : tensor<2xf32>
  return
}

// -----

// A red leaves its ref.
func.func @main() {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : tensor<2xi32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<3xi32>
  linalg.fill ins(%zero : i32) outs(%x : memref<3xi32>)
  mgpu.launch {
    // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'x'}}
    mgpu.red add %ones to %x[%c2] : tensor<2xi32> to memref<3xi32>
  }
  return
}

// -----

// A wgmma accumulates into a slice that leaves its registers.
func.func @main() {
  %c8 = arith.constant 8 : index
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    // expected-note @below {{the slice that overhangs}}
    %part = mgpu.slice %acc[%c8, %c8] : !mgpu.regs<64x64xf32> -> !mgpu.regs<64x64xf32>
    // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'acc'}}
    mgpu.wgmma %a, %a into %part
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
  }
  return
}

// -----

// [past-end] A device past the end of the mesh.
// [negative] A negative device.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %xs = memref.alloc() {mgpu.name = "xs"} : memref<2x128xf32>
  linalg.fill ins(%blank : f32) outs(%xs : memref<2x128xf32>)
  mgpu.launch devices [2] {
    [past-end] %wild = arith.constant 2 : index
    [negative] %wild = arith.constant -9223372036854775808 : index
    [past-end] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}takes the part of 'xs' on device 2, but axis 0 of the mesh has size 2}}
    [negative] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}takes the part of 'xs' on device -9223372036854775808, but axis 0 of the mesh}}
    %part = mgpu.shard %xs[%wild] : memref<2x128xf32> -> !mgpu.gmem<128xf32>
    mgpu.store %ones to %part : tensor<128xf32> to !mgpu.gmem<128xf32>
  }
  return
}

// -----

// An axis that the mesh lacks.
func.func @main() {
  mgpu.launch devices [2] {
    // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}asks for axis 1 of a mesh of rank 1}}
    %column = mgpu.device_id axis 1
    mgpu.print "{}", %column : index
  }
  return
}

// -----

// [atomic] An atomic outside its buffer.
// [semaphore] A semaphore outside its buffer.
func.func @main() {
  %c300 = arith.constant 300 : index
  %c1000 = arith.constant 1000 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flags = memref.alloc() {mgpu.name = "flags"} : memref<300xi32>
  linalg.fill ins(%zero : i32) outs(%flags : memref<300xi32>)
  mgpu.launch {
    [atomic] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'flags': it takes index 300 in dimension 0, which has size 300}}
    [atomic] %seen = mgpu.atomic.load acquire %flags[%c300] : memref<300xi32> -> i32
    [semaphore] // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'flags': it takes index 1000 in dimension 0, which has size 300}}
    [semaphore] mgpu.semaphore.wait %flags[%c1000], %one : memref<300xi32>
  }
  return
}

// -----

// A DMA signals an empty buffer.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %none = memref.alloc() {mgpu.name = "none"} : memref<0xi32>
  mgpu.launch {
    // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}reaches outside 'none': it takes index 0 in dimension 0, which has size 0}}
    mgpu.dma %x to %y signal %none
        : memref<128xf32> to memref<128xf32>, memref<0xi32>
  }
  return
}

// -----

// A DMA's two sides differ in size.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %blank = arith.constant 0.0 : f32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  %long = memref.alloc(%c4) : memref<?xf32>
  %short = memref.alloc(%c2) : memref<?xf32>
  linalg.fill ins(%blank : f32) outs(%long : memref<?xf32>)
  mgpu.launch {
    // expected-error-re @below {{out-of-bounds [MEM1]: {{.*}}copies 4 elements to 2}}
    mgpu.dma %long to %short signal %sem
        : memref<?xf32> to memref<?xf32>, memref<i32>
  }
  return
}
