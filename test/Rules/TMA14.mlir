// RUN: %check

// TMA14: reduce copies are atomic for each element, on the types that the
// hardware lists.

// [faulty] A plain read races with a reduction.
// [accepted] Two reductions in flight do not race.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %values = arith.constant dense<3.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{TMA reduction of 'x'}}
    [faulty] // expected-note @below {{fix: no wait of warpgroup 0 covers the copy yet}}
    mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    [faulty] // expected-error-re @below {{data-race [TMA14]: {{.*}}races with the TMA reduction}}
    [faulty] %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %values : tensor<128xf32>
  }
  return
}

// -----

// One block zeroes the sum that all of them add to.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch}}
      mgpu.store %zeros to %x : tensor<128xf32> to memref<128xf32>
      mgpu.fence.proxy_async gmem
    }
    scf.if %is_block1 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      // expected-error-re @below {{data-race [TMA14]: {{.*}}races with the plain write}}
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// [faulty] Zeroing the sum needs a fence, like any generic write.
// [accepted] The fence covers both memories.
func.func @main() {
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [faulty] // expected-note @below {{plain write of 'y'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async gmem' after the plain write}}
    mgpu.store %zeros to %y : tensor<128xf32> to memref<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.fence.proxy_async smem
    [accepted] mgpu.fence.proxy_async
    [faulty] // expected-error-re @below {{missing-fence [PX5]: {{.*}}follows the plain write}}
    mgpu.bulk.store %s to %y reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] There is no max on f32.
//   WITH element=f32
// [accepted] There is on f16.
//   WITH element=f16
func.func @main() {
  %one = arith.constant 1.0 : ${element}
  %twos = arith.constant dense<2.0> : tensor<128x${element}>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128x${element}>
  linalg.fill ins(%one : ${element}) outs(%x : memref<128x${element}>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128x${element}>
    mgpu.store %twos to %s : tensor<128x${element}> to !mgpu.smem<128x${element}>
    mgpu.fence.proxy_async smem
    [faulty] // expected-error-re @below {{resource-limit [TMA14]: {{.*}}found f32}}
    mgpu.tma.store %s to %x reduce max : !mgpu.smem<128x${element}> to memref<128x${element}>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %x : memref<128xf16> -> tensor<128xf16>
    [accepted] mgpu.expect_eq %read, %twos : tensor<128xf16>
  }
  return
}

// -----

// [faulty] There is no inc on i32.
//   WITH element=i32
// [accepted] On ui32 it wraps at the operand.
//   WITH element=ui32
func.func @main() {
  %values = arith.constant dense<5> : tensor<4xi32>
  %zeros = arith.constant dense<0> : tensor<4xi32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x${element}>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x${element}>
    mgpu.store %values to %x : tensor<4xi32> to memref<4x${element}>
    mgpu.store %values to %s : tensor<4xi32> to !mgpu.smem<4x${element}>
    mgpu.fence.proxy_async
    [faulty] // expected-error-re @below {{resource-limit [TMA14]: {{.*}}found i32}}
    mgpu.bulk.store %s to %x reduce inc : !mgpu.smem<4x${element}> to memref<4x${element}>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %x : memref<4xui32> -> tensor<4xi32>
    [accepted] mgpu.expect_eq %read, %zeros : tensor<4xi32>
  }
  return
}

// -----

// [faulty] There is no xor on floats.
//   WITH value=1.0 element=f32
// [accepted] There is on integers.
//   WITH value=1 element=i32
func.func @main() {
  %ones = arith.constant dense<${value}> : tensor<4x${element}>
  %zeros = arith.constant dense<0> : tensor<4xi32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x${element}>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x${element}>
    mgpu.store %ones to %x : tensor<4x${element}> to memref<4x${element}>
    mgpu.store %ones to %s : tensor<4x${element}> to !mgpu.smem<4x${element}>
    mgpu.fence.proxy_async
    [faulty] // expected-error-re @below {{resource-limit [TMA14]: {{.*}}found f32}}
    mgpu.bulk.store %s to %x reduce xor : !mgpu.smem<4x${element}> to memref<4x${element}>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %x : memref<4xi32> -> tensor<4xi32>
    [accepted] mgpu.expect_eq %read, %zeros : tensor<4xi32>
  }
  return
}

// -----

// Two devices reduce into one buffer. PTX 9.1 makes that atomic within a
// device, and 9.4 across devices.
func.func @main() {
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  mgpu.launch devices [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.fence.proxy_async smem
    // expected-warning-re @below {{data-race [TMA14]: {{.*}}races with the TMA reduction}}
    // expected-note @below {{TMA reduction of 'x'}}
    // expected-note @below {{fix: only newer editions of PTX make a reduce copy atomic across}}
    mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  mgpu.expect_eq %read_x, %twos : tensor<128xf32>
  return
}

// -----

// Accepted: a semaphore puts them in order.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch devices [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_device1 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
  mgpu.expect_eq %read_x, %twos : tensor<128xf32>
  return
}

// -----

// Accepted: two blocks reduce, and a third reads once both have signalled.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      mgpu.semaphore.wait %sem, %two : memref<i32>
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %twos : tensor<128xf32>
    }
    scf.if %is_block1 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block2 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.fence.proxy_async smem
      mgpu.tma.store %s to %x reduce add : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
  }
  return
}
