// RUN: %check
// RUN: %explain

// From mirage pull request 705: a loop announces fewer bytes than its TMA load
// delivers (MB4).

// CHECK: error: barrier-misuse [MB4]: copies deliver 2048 bytes to phase 0 of 'full', which expects 1024
// CHECK: note: this brings the expected bytes to 1024; if that is right, a copy moves too many elements
// CHECK-NEXT: expect_tx %c1024
// CHECK: note: fix: announce all 2048 bytes with expect_tx

// Each step expects 1,024 bytes and loads 2,048.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f64
  %ones = arith.constant dense<1.0> : tensor<256xf64>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x256xf64>
  linalg.fill ins(%one : f64) outs(%x : memref<4x256xf64>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<256xf64>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    scf.for %step = %c0 to %c4 step %c1 {
      mgpu.mbarrier.arrive %full expect_tx %c1024
      // expected-error @below {{barrier-misuse [MB4]: copies deliver 2048 bytes to phase 0 of 'full', which expects 1024}}
      // expected-note @below {{fix: announce all 2048 bytes with expect_tx}}
      mgpu.tma.load %x[%step] to %s signal %full : memref<4x256xf64> to !mgpu.smem<256xf64>
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<256xf64> -> tensor<256xf64>
      mgpu.expect_eq %read, %ones : tensor<256xf64>
      mgpu.fence.proxy_async smem
    }
  }
  return
}

// -----

// Accepted: it loads 1,024.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<256xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x256xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<4x256xf32>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<256xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    scf.for %step = %c0 to %c4 step %c1 {
      mgpu.mbarrier.arrive %full expect_tx %c1024
      mgpu.tma.load %x[%step] to %s signal %full : memref<4x256xf32> to !mgpu.smem<256xf32>
      mgpu.mbarrier.wait %full
      %read = mgpu.load %s : !mgpu.smem<256xf32> -> tensor<256xf32>
      mgpu.expect_eq %read, %ones : tensor<256xf32>
      mgpu.fence.proxy_async smem
    }
  }
  return
}

// -----

// The copy is issued before the bytes are announced.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f64
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x256xf64>
  linalg.fill ins(%one : f64) outs(%x : memref<4x256xf64>)
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<256xf64>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    scf.for %step = %c0 to %c4 step %c1 {
      mgpu.tma.load %x[%step] to %s signal %full : memref<4x256xf64> to !mgpu.smem<256xf64>
      // expected-error @below {{barrier-misuse [MB4]: copies deliver 2048 bytes to phase 0 of 'full', which expects 1024}}
      // expected-note @below {{fix: announce all 2048 bytes with expect_tx}}
      mgpu.mbarrier.arrive %full expect_tx %c1024
      mgpu.mbarrier.wait %full
    }
  }
  return
}

// -----

// A warpgroup other than the loader waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f64
  %ones = arith.constant dense<1.0> : tensor<256xf64>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x256xf64>
  linalg.fill ins(%one : f64) outs(%x : memref<4x256xf64>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<256xf64>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_loader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      scf.for %step = %c0 to %c4 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c1024
        // expected-error @below {{barrier-misuse [MB4]: copies deliver 2048 bytes to phase 0 of 'full', which expects 1024}}
        // expected-note @below {{fix: announce all 2048 bytes with expect_tx}}
        mgpu.tma.load %x[%step] to %s signal %full : memref<4x256xf64> to !mgpu.smem<256xf64>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_reader {
      scf.for %step = %c0 to %c4 step %c1 {
        mgpu.mbarrier.wait %full
        %read = mgpu.load %s : !mgpu.smem<256xf64> -> tensor<256xf64>
        mgpu.expect_eq %read, %ones : tensor<256xf64>
        mgpu.fence.proxy_async smem
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1024 = arith.constant 1024 : index
  %one = arith.constant 1.0 : f64
  %ones = arith.constant dense<1.0> : tensor<256xf64>
  %x = memref.alloc() {mgpu.name = "x"} : memref<4x256xf64>
  linalg.fill ins(%one : f64) outs(%x : memref<4x256xf64>)
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<256xf64>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_reader = arith.cmpi eq, %warpgroup, %c0 : index
    %is_loader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_loader {
      scf.for %step = %c0 to %c4 step %c1 {
        mgpu.mbarrier.arrive %full expect_tx %c1024
        // expected-error @below {{barrier-misuse [MB4]: copies deliver 2048 bytes to phase 0 of 'full', which expects 1024}}
        // expected-note @below {{fix: announce all 2048 bytes with expect_tx}}
        mgpu.tma.load %x[%step] to %s signal %full : memref<4x256xf64> to !mgpu.smem<256xf64>
        mgpu.mbarrier.wait %empty
      }
    }
    scf.if %is_reader {
      scf.for %step = %c0 to %c4 step %c1 {
        mgpu.mbarrier.wait %full
        %read = mgpu.load %s : !mgpu.smem<256xf64> -> tensor<256xf64>
        mgpu.expect_eq %read, %ones : tensor<256xf64>
        mgpu.fence.proxy_async smem
        mgpu.mbarrier.arrive %empty
      }
    }
  }
  return
}
