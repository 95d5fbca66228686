// A launch comes after the one before it, and keeps nothing but global memory.
//
// RUN: %check --severity=discarded-values=warning

// Each block reads what another block wrote in the launch before.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %a = memref.alloc() : memref<4xi32>
  %b = memref.alloc() : memref<4xi32>
  %start = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  mgpu.store %start to %a : tensor<4xi32> to memref<4xi32>
  %last:2 = scf.for %round = %c0 to %c3 step %c1 iter_args(%from = %a, %to = %b)
      -> (memref<4xi32>, memref<4xi32>) {
    mgpu.launch grid(%c4) {
      %block = mgpu.block_id x
      %next = arith.addi %block, %c1 : index
      %neighbour = arith.remui %next, %c4 : index
      %value = memref.load %from[%neighbour] : memref<4xi32>
      memref.store %value, %to[%block] : memref<4xi32>
    }
    scf.yield %to, %from : memref<4xi32>, memref<4xi32>
  }
  %rotated = mgpu.load %last#0 : memref<4xi32> -> tensor<4xi32>
  %want = arith.constant dense<[4, 1, 2, 3]> : tensor<4xi32>
  mgpu.expect_eq %rotated, %want : tensor<4xi32>
  return
}

// -----

func.func private @kernel(%writes: i1) {
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<i1>
    scf.if %writes {
      mgpu.store %writes to %s : i1 to !mgpu.smem<i1>
    }
    // expected-warning @below {{uninitialized-read [HB6]}}
    %value = mgpu.load %s : !mgpu.smem<i1> -> i1
  }
  return
}

func.func @main() {
  %true = arith.constant true
  %false = arith.constant false
  call @kernel(%true) : (i1) -> ()
  call @kernel(%false) : (i1) -> ()
  return
}

// -----

// A race is found although the writing ref is another name for the read one.
func.func private @kernel(%from: memref<2xindex>, %to: memref<2xindex>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_second = arith.cmpi eq, %block, %c1 : index
    scf.if %is_second {
      // expected-error @below {{data-race [HB1]}}
      memref.store %block, %to[%c1] : memref<2xindex>
    } else {
      // expected-note @below {{read}}
      // expected-note @below {{fix}}
      %value = memref.load %from[%c1] : memref<2xindex>
    }
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<2xindex>
  %b = memref.alloc() : memref<2xindex>
  linalg.fill ins(%c0 : index) outs(%a : memref<2xindex>)
  call @kernel(%a, %b) : (memref<2xindex>, memref<2xindex>) -> ()
  call @kernel(%a, %a) : (memref<2xindex>, memref<2xindex>) -> ()
  return
}
