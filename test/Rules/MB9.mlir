// RUN: %check

// MB9: a copy's completion publishes that copy alone.

// The issuer's earlier store does not travel with its copy.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      // expected-note @below {{plain write of 't'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.mbarrier.arrive %full expect_tx %c512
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

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      // expected-note @below {{plain write of 't'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.mbarrier.arrive %full expect_tx %c512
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

// Accepted: it travels with the issuer's arrival.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %full expect_tx %c512
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
      %read_2 = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// A store between the arrival and the copy is not published either.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      mgpu.mbarrier.arrive %full expect_tx %c512
      // expected-note @below {{plain write of 't'}}
      // expected-note @below {{fix: a copy's completion publishes that copy alone}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %full
      // expected-error-re @below {{data-race [MB9]: {{.*}}races with the plain write}}
      %read = mgpu.load %t : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// An earlier copy is not published by a later one.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %first = mgpu.mbarrier.alloc "first" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %second = mgpu.mbarrier.alloc "second" arrivals 1
    %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %first expect_tx %c512
    // expected-note @below {{TMA write of 's'}}
    // expected-note @below {{fix: wait for phase 0 (parity 0) of 'first'}}
    mgpu.tma.load %x to %s signal %first : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %second expect_tx %c512
    mgpu.tma.load %x to %t signal %second : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %second
    // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.mbarrier.wait %first
  }
  return
}

// -----

// Accepted: each is waited for.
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
    mgpu.tma.load %x to %s signal %first : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %second expect_tx %c512
    mgpu.tma.load %x to %t signal %second : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %second
    mgpu.mbarrier.wait %first
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %ones : tensor<128xf32>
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
