// RUN: %check

// MB9: a copy's completion publishes that copy alone.

// [with-copy] The issuer's earlier store does not travel with its copy.
// [with-arrival] Accepted: it travels with the issuer's arrival.
// [between] A store between the arrival and the copy is not published either.
// ALSO-REVERSED: with-copy, with-arrival
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    [between] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    [with-arrival] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [with-copy] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      [between] mgpu.mbarrier.arrive %full expect_tx %c512
      [with-copy, between] // expected-note @below {{plain write of 't'}}
      [with-copy, between] // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      [with-arrival] mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      [with-copy] mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      [with-copy, with-arrival] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [between] // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      [between] %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      [with-copy, with-arrival] mgpu.expect_eq %read, %ones : tensor<128xf32>
      [with-copy] // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      [with-copy, with-arrival] %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      [with-arrival] mgpu.expect_eq %read_2, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] An earlier copy is not published by a later one.
// [accepted] Each is waited for.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %first = mgpu.mbarrier.alloc "first" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %second = mgpu.mbarrier.alloc "second" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %first expect_tx %c512
    [faulty] // expected-note @below {{TMA write of 's'}}
    [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'first'}}
    mgpu.tma.load %x to %s signal %first : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %second expect_tx %c512
    mgpu.tma.load %x to %t signal %second : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %second
    [accepted] mgpu.mbarrier.wait %first
    [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [faulty] mgpu.mbarrier.wait %first
    [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// A cp.async of the same bytes does not publish the issuer's plain read.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_copier = arith.cmpi eq, %warpgroup, %c0 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_copier {
      // expected-note @below {{plain read of 'x'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.cp_async.arrive %full noinc
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain read}}
      mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    }
  }
  return
}

// -----

// An unrelated relaxed arrival does not change the diagnosis.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %other = mgpu.mbarrier.alloc "other" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      mgpu.mbarrier.arrive %other relaxed
      mgpu.mbarrier.wait %other
      // expected-note @below {{plain write of 't'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}
