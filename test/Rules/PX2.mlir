// RUN: %check

// PX2: a generic write needs a proxy fence before an async access to its bytes.

// [faulty] A TMA store reads unfenced writes of its own warpgroup.
// [accepted] The fence is there.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [faulty] // expected-note @below {{plain write of 's'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [accepted] mgpu.fence.proxy_async smem
    [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    [accepted] %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] A block barrier is no proxy fence.
// [accepted] The writer fences before it.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write and before its agent arrives}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.fence.proxy_async smem
    }
    mgpu.barrier.sync
    scf.if %is_storer {
      [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// [faulty] wgmma.fence is no proxy fence.
// [accepted] Both fences are there.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    [faulty] // expected-note @below {{plain write of 'a'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    mgpu.store %ones to %a : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    [accepted] mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
  }
  return
}

// -----

// A TMA load overwrites unfenced writes.
func.func @main() {
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    // expected-note @below {{plain write of 's'}}
    // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] One element is written after the fence.
// [accepted] That element is outside the copy.
func.func @main() {
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<256xf32>
  %one = arith.constant 1.0 : f32
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<256xf32>
    mgpu.store %ones to %s : tensor<256xf32> to !mgpu.smem<256xf32>
    mgpu.fence.proxy_async smem
    [faulty] // expected-note @below {{plain write of 's'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    [faulty] mgpu.store %one to %s[%c127] : f32 to !mgpu.smem<256xf32>
    [accepted] mgpu.store %one to %s[%c128] : f32 to !mgpu.smem<256xf32>
    %box = mgpu.slice %s : !mgpu.smem<256xf32> -> !mgpu.smem<128xf32>
    [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.tma.store %box to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// Only the first iteration fences.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    scf.for %i = %c0 to %c3 step %c1 {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      %first = arith.cmpi eq, %i, %c0 : index
      scf.if %first {
        mgpu.fence.proxy_async smem
      }
      // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}

// -----

// [faulty] A TMA load reuses the bytes of an earlier scope.
// [accepted] A fence lies between the scopes.
func.func @main() {
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    [accepted] mgpu.fence.proxy_async smem
    mgpu.scope {
      %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %full expect_tx %c512
      [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
      mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
    }
  }
  return
}
