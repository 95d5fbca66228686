// One long chain of MMAs on one accumulator, with no wait until the end.
func.func @main(%length: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %ones = arith.constant dense<1.0> : tensor<128x16xf16>
  mgpu.launch {
    %slot = mgpu.smem.alloc "address" : !mgpu.smem<i32>
    %a = mgpu.smem.alloc "a" swizzle 32 : !mgpu.smem<128x16xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    %address = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %address : !mgpu.tmem<128x16xf32>
    mgpu.store %ones to %a : tensor<128x16xf16> to !mgpu.smem<128x16xf16>
    mgpu.fence.proxy_async smem
    %b = mgpu.slice %a : !mgpu.smem<128x16xf16> -> !mgpu.smem<16x16xf16>
    scf.for %i = %c0 to %length step %c1 {
      %is_later = arith.cmpi ugt, %i, %c0 : index
      mgpu.tcgen05.mma %a, %b into %acc accumulate %is_later
          : !mgpu.smem<128x16xf16>, !mgpu.smem<16x16xf16> into !mgpu.tmem<128x16xf32>
    }
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %sum = mgpu.tmem.load %acc : !mgpu.tmem<128x16xf32> -> f32
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %address columns %c32

    %c16 = arith.constant 16 : index
    %terms = arith.muli %length, %c16 : index
    %count = arith.index_cast %terms : index to i32
    %expected = arith.sitofp %count : i32 to f32
    mgpu.expect_eq %sum, %expected : f32
  }
  return
}
