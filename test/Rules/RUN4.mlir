// RUN: %check --max-steps=10000 --max-memory=64

// RUN4: a run that hits one of its own limits is incomplete, which is not a
// deadlock.

// [faulty] A loop outlasts the step limit.
// [accepted] It ends in time.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %c1000000 = arith.constant 1000000 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [faulty] // expected-warning-re @below {{resource-limit [RUN4]: {{.*}}is still running at the limit of 10000 steps}}
    [faulty] // expected-note @below {{fix: if the loop does end, raise the limit with --max-steps}}
    [faulty] scf.for %i = %c0 to %c1000000 step %c1 {
    [accepted] scf.for %i = %c0 to %c100 step %c1 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// [faulty] A buffer exceeds the memory limit.
//   WITH shape=100000000
// [accepted] It fits.
//   WITH shape=1000
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  [faulty] // expected-warning @below {{resource-limit [RUN4]: cannot get 400000000 bytes more within the memory limit of 64 MiB}}
  %y = memref.alloc() {mgpu.name = "y"} : memref<${shape}xf32>
  mgpu.launch {
    mgpu.store %ones to %y : tensor<128xf32> to memref<${shape}xf32>
  }
  return
}

// -----

// The grid has more blocks than the step limit allows.
func.func @main() {
  %c1000000 = arith.constant 1000000 : index
  // expected-warning @below {{resource-limit [RUN4]: a grid of 1000000x1x1 blocks exceeds the limit of 1000 blocks}}
  mgpu.launch grid(%c1000000) {
    mgpu.barrier.sync
  }
  return
}
