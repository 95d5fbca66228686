// RUN: %check

// MB4: a phase ends when no arrival and no byte is pending.

// [too-many] Too many bytes are announced, so the wait hangs.
// [exact] Accepted: the count is right.
// [too-few] Too few bytes are announced.
func.func @main() {
  %c496 = arith.constant 496 : index
  %c512 = arith.constant 512 : index
  %c528 = arith.constant 528 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [too-many] mgpu.mbarrier.arrive %full expect_tx %c528
    [exact] mgpu.mbarrier.arrive %full expect_tx %c512
    [too-few] mgpu.mbarrier.arrive %full expect_tx %c496
    [too-few] // expected-error @below {{barrier-misuse [MB4]: copies deliver 512 bytes to phase 0 of 'full', which expects 496}}
    [too-few] // expected-note @below {{fix: announce all 512 bytes with expect_tx}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [too-many] // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'full', which is still owed 0 arrivals and 16 bytes}}
    mgpu.mbarrier.wait %full
    [too-many, exact] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [too-many, exact] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] The bytes of a copy are never announced.
// [accepted] They may land first, while an arrival is outstanding.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] // expected-error @below {{barrier-misuse [MB4]: copies deliver 512 bytes to phase 0 of 'full', which expects 0}}
    [faulty] // expected-note @below {{fix: announce all 512 bytes with expect_tx}}
    [faulty] mgpu.mbarrier.arrive %full
    [accepted] mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.mbarrier.wait %full
    [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [one-announced] Only one of two copies is announced.
// [both-announced] Accepted: both copies are announced.
// [announced-late] More bytes are announced after the copy that can end the phase.
// [held-open] Accepted: the phase cannot end before they are.
func.func @main() {
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    [except both-announced] mgpu.mbarrier.arrive %full expect_tx %c512
    [both-announced] mgpu.mbarrier.arrive %full expect_tx %c1024
    [held-open] mgpu.mbarrier.expect_tx %full, %c512
    [one-announced, announced-late] // expected-note @below {{phase 0 needs this}}
    [one-announced, announced-late] // expected-note @below {{fix: order it after a wait for phase 0}}
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    [announced-late] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    [announced-late] mgpu.mbarrier.expect_tx %full, %c512
    [one-announced] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
    mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
    [both-announced] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [both-announced] mgpu.expect_eq %read, %ones : tensor<128xf32>
    [both-announced] %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    [both-announced] mgpu.expect_eq %read_2, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] The only arrival is not ordered after expect_tx.
// [accepted] The announcing warpgroup arrives too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    [faulty] %full = mgpu.mbarrier.alloc "full" arrivals 1
    [accepted] %full = mgpu.mbarrier.alloc "full" arrivals 2
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      [faulty] // expected-error-re @below {{barrier-phase [MB4]: {{.*}}can complete before}}
      mgpu.mbarrier.expect_tx %full, %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.mbarrier.arrive %full
    }
    scf.if %is_reader {
      [faulty] // expected-note @below {{is not ordered after it}}
      [faulty] // expected-note @below {{fix: let this agent arrive afterwards}}
      mgpu.mbarrier.arrive %full
      mgpu.mbarrier.wait %full
    }
  }
  return
}

// -----

// [faulty] The arrival runs first, and the same bug shows as a phase that the copy can miss.
// [accepted] One warpgroup announces the bytes and another copies them.
// ALSO-REVERSED: accepted
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_reader {
      [faulty] // expected-note @below {{phase 0 needs this}}
      [faulty] // expected-note @below {{fix: order it after a wait for phase 0}}
      [faulty] mgpu.mbarrier.arrive %full
      [accepted] mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    scf.if %is_loader {
      [faulty] // expected-error-re @below {{barrier-phase [MB5]: {{.*}}may fall in phase 0 or in phase 1}}
      [faulty] mgpu.mbarrier.expect_tx %full, %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// Two loaders each announce their own bytes.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 2
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_right {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %t signal %full : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %ones : tensor<128xf32>
    }
  }
  return
}
