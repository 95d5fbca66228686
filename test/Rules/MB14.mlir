// RUN: %check

// MB14: cp_async.arrive holds a phase open until the agent's earlier cp.async
// copies finish.

// [faulty] Without noinc it is no arrival, so the wait hangs.
// [accepted] With noinc it is one.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.cp_async.arrive %full
    [accepted] mgpu.cp_async.arrive %full noinc
    [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}for phase 0 of 'full', which is still owed 1 arrival and 0 bytes}}
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
  }
  return
}

// -----

// [faulty] The phase can end before cp_async.arrive holds it open.
// [accepted] The copier arrives afterwards.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    [faulty] %full = mgpu.mbarrier.alloc "full" arrivals 1
    [accepted] %full = mgpu.mbarrier.alloc "full" arrivals 2
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_copier = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_copier {
      mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
      [faulty] // expected-error-re @below {{barrier-phase [MB14]: {{.*}}can complete before}}
      mgpu.cp_async.arrive %full
      [accepted] mgpu.mbarrier.arrive %full
    }
    scf.if %is_reader {
      [faulty] // expected-note @below {{is not ordered after it}}
      [faulty] // expected-note @below {{fix: let this agent arrive afterwards}}
      mgpu.mbarrier.arrive %full
      mgpu.mbarrier.wait %full
      [accepted] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] A later copy is not covered.
// [accepted] Both copies come first.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [faulty] %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    [accepted] %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
    [faulty] mgpu.cp_async.arrive %full noinc
    [faulty] // expected-note @below {{cp.async write of 't'}}
    [faulty] // expected-note @below {{fix: the copy is in no group yet}}
    mgpu.cp_async %x to %t : memref<128xf32> to !mgpu.smem<128xf32>
    [accepted] mgpu.cp_async.arrive %full noinc
    mgpu.mbarrier.wait %full
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
    [faulty] // expected-error-re @below {{data-race [HB4]: {{.*}}races with the cp.async write}}
    %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    [faulty] mgpu.cp_async.commit
    [faulty] mgpu.cp_async.wait 0
    [accepted] mgpu.expect_eq %read_2, %ones : tensor<128xf32>
  }
  return
}

// -----

// It releases the copies, not the agent's plain stores.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_copier = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_copier {
      // expected-note @below {{plain write of 't'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.cp_async %x to %s : memref<128xf32> to !mgpu.smem<128xf32>
      mgpu.cp_async.arrive %full noinc
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// Each warp covers its own copy.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<4x128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4x128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 4
    %warpgroup = mgpu.warpgroup_id
    %is_copier = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_copier {
      mgpu.warps {
        %warp = mgpu.warp_id
        %mine = mgpu.slice %s[%warp] : !mgpu.smem<4x128xf32> -> !mgpu.smem<128xf32>
        mgpu.cp_async %x to %mine : memref<128xf32> to !mgpu.smem<128xf32>
        mgpu.cp_async.arrive %full noinc
      }
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<4x128xf32> -> tensor<4x128xf32>
      mgpu.expect_eq %read, %ones : tensor<4x128xf32>
    }
  }
  return
}
