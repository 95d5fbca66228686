// RUN: %check

// PX1: loads, stores and cp.async use the generic proxy; bulk copies and wgmma
// use the async proxy.

// [faulty] cp.async is generic, so a wgmma on its data needs a fence.
// [accepted] The fence follows the wait.
func.func @main() {
  %one = arith.constant 1.0 : f16
  %values = arith.constant dense<64.0> : tensor<64x64xf32>
  %g = memref.alloc() {mgpu.name = "g"} : memref<64x64xf16>
  linalg.fill ins(%one : f16) outs(%g : memref<64x64xf16>)
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<64x64xf16>
    [faulty] // expected-note @below {{cp.async write of 'a'}}
    [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the cp.async write has been}}
    mgpu.cp_async %g to %a : memref<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
    [accepted] mgpu.fence.proxy_async smem
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.wgmma.fence
    [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the cp.async write}}
    mgpu.wgmma %a, %a into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.regs<64x64xf32>
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    [accepted] %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<64x64xf32>
    [accepted] mgpu.expect_eq %read, %values : tensor<64x64xf32>
  }
  return
}

// -----

// A fence before the wait does not cover the cp.async.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    // expected-note @below {{cp.async write of 's'}}
    // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the cp.async write has been}}
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    mgpu.fence.proxy_async
    mgpu.cp_async.wait 0
    // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the cp.async write}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// A plain bulk copy is async.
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
    mgpu.bulk.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: a cp.async in its place needs no fence.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.cp_async.commit
    mgpu.cp_async.wait 0
  }
  return
}

// -----

// [faulty] A cp.async that arrives on a barrier still needs the fence.
// [accepted] The consumer fences after its wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_copier = arith.cmpi eq, %warpgroup, %c0 : index
    %is_storer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_copier {
      [faulty] // expected-note @below {{cp.async write of 's'}}
      [faulty] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the cp.async write has been waited for and before its agent arrives}}
      mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.cp_async.arrive %full noinc
    }
    scf.if %is_storer {
      mgpu.mbarrier.wait %full
      [accepted] mgpu.fence.proxy_async smem
      [faulty] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the cp.async write}}
      mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
      mgpu.bulk.commit
      mgpu.bulk.wait 0
    }
  }
  return
}
