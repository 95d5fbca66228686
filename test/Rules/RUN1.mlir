// RUN: %check

// RUN1: assertions and expectations hold.

// [faulty] An assertion fails in the last block.
// [accepted] It holds in all.
func.func @main() {
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  [faulty] mgpu.launch grid(%c5) {
  [accepted] mgpu.launch grid(%c4) {
    %block = mgpu.block_id x
    %fits = arith.cmpi ult, %block, %c4 : index
    [faulty] // expected-error @below {{assertion [RUN1]: too many blocks}}
    mgpu.assert %fits, "too many blocks"
  }
  return
}

// -----

// A failed assertion ends the run, although another warpgroup is waiting.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_waiter = arith.cmpi eq, %warpgroup, %c0 : index
    %is_checker = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_waiter {
      mgpu.mbarrier.wait %ready
    }
    scf.if %is_checker {
      %never = arith.cmpi eq, %c0, %c1 : index
      // expected-error @below {{assertion [RUN1]: unreachable}}
      mgpu.assert %never, "unreachable"
      mgpu.mbarrier.arrive %ready
    }
  }
  return
}

// -----

// [faulty] One element differs.
// [accepted] No element differs.
func.func @main() {
  %c5 = arith.constant 5 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.store %two to %s[%c5] : f32 to !mgpu.smem<128xf32>
    [accepted] mgpu.store %one to %s[%c5] : f32 to !mgpu.smem<128xf32>
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [faulty] // expected-error-re @below {{assertion [RUN1]: {{.*}}expects 1 but has 2 at [5]; 1 of 128 elements differ}}
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// Zero and minus zero have different bits.
func.func @main() {
  %values = arith.constant dense<-0.0> : tensor<128xf32>
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %values to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    // expected-error-re @below {{assertion [RUN1]: {{.*}}expects 0 but has -0 at [0]; 128 of 128 elements differ}}
    mgpu.expect_eq %read, %zeros : tensor<128xf32>
  }
  return
}

// -----

// [faulty] A value is outside the tolerance.
// [accepted] It is inside.
func.func @main() {
  %values = arith.constant dense<1.25> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.store %values to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    %actual = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    %wanted = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [faulty] // expected-error-re @below {{assertion [RUN1]: {{.*}}expects 1 but has 1.25 at [0]; 128 of 128 elements differ}}
    [faulty] mgpu.expect_near %actual, %wanted atol 0.125 : tensor<128xf32>
    [accepted] mgpu.expect_near %actual, %wanted atol 0.25 : tensor<128xf32>
  }
  return
}
