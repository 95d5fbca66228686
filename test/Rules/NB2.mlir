// RUN: %check

// NB2: sync releases and acquires, arrive only releases, and neither completes
// async work.

// [reader-arrives] The reader only arrives.
// [writer-arrives] Accepted: the reader syncs, and the writer only arrives.
// [late-write] A write after the arrive is not released.
// [one-each] Two warpgroups sync on a barrier each.
// [shared] Accepted: they share one.
// ALSO-REVERSED: reader-arrives, writer-arrives, late-write
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [late-write] mgpu.barrier.arrive id %c1 threads %c256
      [late-write, one-each] // expected-note @below {{plain write of 's'}}
      [reader-arrives] [except reversed] // expected-note @below {{plain write of 's'}}
      [late-write, one-each] // expected-note @below {{fix: no barrier orders the two}}
      [reader-arrives] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [reader-arrives] [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [reader-arrives, shared] mgpu.barrier.sync id %c1 threads %c256
      [writer-arrives] mgpu.barrier.arrive id %c1 threads %c256
      [one-each] mgpu.barrier.sync id %c1 threads %c128
    }
    scf.if %is_reader {
      [reader-arrives] mgpu.barrier.arrive id %c1 threads %c256
      [except reader-arrives, one-each] mgpu.barrier.sync id %c1 threads %c256
      [one-each] mgpu.barrier.sync id %c2 threads %c128
      [late-write, one-each] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [reader-arrives] [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [reader-arrives] [reversed] // expected-note @below {{plain read of 's'}}
      [reader-arrives] [reversed] // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [writer-arrives] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// A barrier does not complete a copy.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-note @below {{TMA write of 's'}}
    // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.barrier.sync
    // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}
