// CAP5: a load that also reduces came after sm_100a.
//
// RUN: %check --arch=sm_100a
// RUN: mgpu-opt %s --interpret --arch=sm_103a
// RUN: mgpu-opt %s --interpret

func.func @main() {
  %c32 = arith.constant 32 : index
  %ones = arith.constant dense<1.0> : tensor<128x32xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    %address = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %t = mgpu.tmem.view "t" at %address : !mgpu.tmem<128x32xf32>
    mgpu.tmem.store %ones to %t : tensor<128x32xf32> to !mgpu.tmem<128x32xf32>
    mgpu.tmem.wait_store
    // expected-error @below {{resource-limit [CAP5]: a load with a reduction needs sm_103a, but the target is sm_100a}}
    %tile, %peaks = mgpu.tmem.load_reduce max %t
        : !mgpu.tmem<128x32xf32> -> tensor<128x32xf32>, tensor<128xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %address columns %c32
  }
  return
}
