// Odd programs end in a finding, and never in a crash or a hang.
//
// RUN: %check --max-steps=100000 --max-memory=64

// Wild indices.
func.func @main() {
  %c0 = arith.constant 0 : index
  %minus_one = arith.constant -1 : index
  %highest = arith.constant 9223372036854775807 : index
  %lowest = arith.constant -9223372036854775808 : index
  %one = arith.constant 1.0 : f32
  %g = memref.alloc() : memref<8x8xf32>
  mgpu.launch {
    // expected-error @below {{out-of-bounds [MEM1]}}
    %0 = mgpu.load %g[%lowest, %highest] : memref<8x8xf32> -> tensor<4x4xf32>
    // expected-error @below {{out-of-bounds [MEM1]}}
    memref.store %one, %g[%minus_one, %c0] : memref<8x8xf32>
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4xf32>
    // expected-error @below {{out-of-bounds [MEM1]}}
    mgpu.store %one to %s[%highest] : f32 to !mgpu.smem<4xf32>
    %b = mgpu.mbarrier.alloc "b" arrivals 1
    // expected-error @below {{out-of-bounds [MEM1]}}
    mgpu.mbarrier.arrive %b[%lowest]
  }
  return
}

// -----

// A wild index into a tile.
func.func @main() {
  %highest = arith.constant 9223372036854775807 : index
  %one = arith.constant 1.0 : f32
  %tile = tensor.splat %one : tensor<4xf32>
  // expected-error @below {{out-of-bounds [MEM1]}}
  %0 = tensor.extract %tile[%highest] : tensor<4xf32>
  return
}

// -----

// A step whose multiples wrap around.
func.func @main() {
  %lowest = arith.constant -9223372036854775808 : index
  %one = arith.constant 1.0 : f32
  %tile = tensor.splat %one : tensor<4xf32>
  // expected-error @below {{out-of-bounds [MEM1]}}
  %0 = tensor.extract_slice %tile[0] [3] [%lowest] : tensor<4xf32> to tensor<3xf32>
  return
}

// -----

// A type that claims more than there is.
func.func @main() {
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %g = memref.alloc() : memref<8x8xf32>
  %any = memref.cast %g : memref<8x8xf32> to memref<?x?xf32>
  %large = memref.cast %any : memref<?x?xf32> to memref<999x999xf32>
  // expected-error @below {{out-of-bounds [MEM1]}}
  memref.store %one, %large[%c64, %c64] : memref<999x999xf32>
  return
}

// -----

// Divisions that would trap on the CPU. The run goes on.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %minus_one = arith.constant -1 : index
  %lowest = arith.constant -9223372036854775808 : index
  // expected-error @below {{assertion [RUN2]: integer division by zero}}
  %0 = arith.divui %c1, %c0 : index
  // expected-error @below {{assertion [RUN2]: integer division overflows}}
  %1 = arith.remsi %lowest, %minus_one : index
  %tile = arith.constant dense<[1, 0]> : tensor<2xi32>
  // expected-error @below {{assertion [RUN2]: integer division by zero}}
  %2 = arith.floordivsi %tile, %tile : tensor<2xi32>
  mgpu.print "{}", %2 : tensor<2xi32>
  return
}

// -----

// A shift by the whole width gives zero, as on a GPU.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %shifted = arith.shli %c1, %c64 : index
  %is_zero = arith.cmpi eq, %shifted, %c0 : index
  mgpu.assert %is_zero, "all bits are shifted out"
  return
}

// -----

// A float that no integer can hold, used as an index.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %huge = arith.constant 1.0e30 : f32
  %integer = arith.fptosi %huge : f32 to i32
  %i = arith.index_cast %integer : i32 to index
  %tile = tensor.splat %one : tensor<4xf32>
  // expected-error @below {{out-of-bounds [MEM1]}}
  %0 = tensor.extract %tile[%i] : tensor<4xf32>
  return
}

// -----

// Empty grids, buffers and tiles are fine.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  mgpu.launch grid(%c2, %c0) {
    %false = arith.constant false
    mgpu.assert %false, "no block runs"
  }
  %empty = memref.alloc(%c0) : memref<?xf32>
  linalg.fill ins(%one : f32) outs(%empty : memref<?xf32>)
  %tile = mgpu.load %empty : memref<?xf32> -> tensor<0xf32>
  mgpu.store %tile to %empty : tensor<0xf32> to memref<?xf32>
  return
}

// -----

// A negative grid.
func.func @main() {
  %minus_one = arith.constant -1 : index
  // expected-error @below {{resource-limit [CAP2]}}
  mgpu.launch grid(%minus_one) {}
  return
}

// -----

// A grid whose size overflows.
func.func @main() {
  %highest = arith.constant 9223372036854775807 : index
  // expected-error @below {{resource-limit [CAP2]}}
  mgpu.launch grid(%highest, %highest, %highest) {}
  return
}

// -----

// A legal grid that would take hours.
func.func @main() {
  %billion = arith.constant 1073741824 : index
  // expected-warning @below {{resource-limit [RUN4]}}
  mgpu.launch grid(%billion) {}
  return
}

// -----

// Too many warpgroups.
func.func @main() {
  // expected-error @below {{resource-limit [CAP2]}}
  // expected-warning @below {{resource-limit [RUN4]}}
  mgpu.launch warpgroups(1000000000000) {}
  return
}

// -----

// Too much shared memory.
func.func @main() {
  // expected-error @below {{resource-limit [CAP1]}}
  // expected-warning @below {{resource-limit [RUN4]}}
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<68719476736xf64>
  }
  return
}

// -----

// A negative allocation.
func.func @main() {
  %minus_one = arith.constant -1 : index
  // expected-error @below {{out-of-bounds [MEM1]}}
  %0 = memref.alloc(%minus_one) : memref<?xf32>
  return
}

// -----

// An allocation whose size overflows.
func.func @main() {
  %highest = arith.constant 9223372036854775807 : index
  // expected-warning @below {{resource-limit [RUN4]}}
  %0 = memref.alloc(%highest, %highest) : memref<?x?xf32>
  return
}

// -----

// An allocation beyond the memory limit.
func.func @main() {
  %billion = arith.constant 1073741824 : index
  // expected-warning @below {{resource-limit [RUN4]}}
  %0 = memref.alloc(%billion) : memref<?xf32>
  return
}

// -----

// A huge global.
memref.global @ones : memref<4000000000xf32> = dense<1.0>

func.func @main() {
  // expected-warning @below {{resource-limit [RUN4]}}
  %0 = memref.get_global @ones : memref<4000000000xf32>
  return
}

// -----

// A loop that never ends.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %highest = arith.constant 9223372036854775807 : index
  // expected-warning @below {{resource-limit [RUN4]}}
  // expected-note @below {{fix: if the loop does end, raise the limit with --max-steps}}
  scf.for %i = %c0 to %highest step %c1 {}
  return
}

// -----

// A host loop in which nothing changes.
func.func @main() {
  %true = arith.constant true
  // expected-error @below {{deadlock [GL7]}}
  scf.while : () -> () {
    scf.condition(%true)
  } do {
    scf.yield
  }
  return
}

// -----

// Polling a phase that never ends.
func.func @main() {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  mgpu.launch {
    %b = mgpu.mbarrier.alloc "b" arrivals 1
    scf.while : () -> () {
      // expected-error @below {{deadlock [GL7]}}
      %done = mgpu.mbarrier.test %b parity %c0
      %again = arith.xori %done, %true : i1
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// Polling lets the agent that will arrive run.
func.func @main() {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  mgpu.launch warpgroups(2) {
    %b = mgpu.mbarrier.alloc "b" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %polls = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %polls {
      scf.while : () -> () {
        %done = mgpu.mbarrier.test %b parity %c0
        %again = arith.xori %done, %true : i1
        scf.condition(%again)
      } do {
        scf.yield
      }
    } else {
      mgpu.mbarrier.arrive %b
    }
  }
  return
}

// -----

// Recursion in host code.
// expected-warning @below {{resource-limit [RUN4]}}
func.func private @recurse() {
  call @recurse() : () -> ()
  mgpu.print "returned"
  return
}

func.func @main() {
  call @recurse() : () -> ()
  return
}

// -----

// Recursion in a kernel.
// expected-warning @below {{resource-limit [RUN4]}}
func.func private @recurse() {
  call @recurse() : () -> ()
  mgpu.print "returned"
  return
}

func.func @main() {
  mgpu.launch {
    func.call @recurse() : () -> ()
  }
  return
}

// -----

// A kernel op in host code.
func.func @main() {
  // expected-warning @below {{unsupported [RUN3]}}
  %0 = mgpu.block_id x
  return
}

// -----

// A host op in a kernel.
func.func @main() {
  %g = memref.alloc() : memref<8x8xf32>
  mgpu.launch {
    // expected-warning @below {{unsupported [RUN3]}}
    memref.dealloc %g : memref<8x8xf32>
  }
  return
}

// -----

// A launch in a launch, through a call.
func.func @main() {
  // expected-warning @below {{unsupported [RUN3]}}
  mgpu.launch {
    func.call @main() : () -> ()
  }
  return
}

// -----

// A fork in a fork, through a call.
func.func private @fork() {
  // expected-warning @below {{unsupported [RUN3]}}
  mgpu.warps {
    func.call @fork() : () -> ()
  }
  return
}

func.func @main() {
  mgpu.launch {
    func.call @fork() : () -> ()
  }
  return
}

// -----

// A warp id where there is no warp.
func.func @main() {
  mgpu.launch {
    // expected-warning @below {{unsupported [RUN3]}}
    %0 = mgpu.warp_id
  }
  return
}

// -----

// Functions may have the names of those in the C library.
func.func @malloc() {
  return
}
func.func @memcpy() {
  return
}
func.func @expf() {
  return
}

func.func @main() {
  %one = arith.constant 1.0 : f32
  %tile = tensor.splat %one : tensor<4096xf32>
  %powers = math.exp %tile : tensor<4096xf32>
  %e = arith.constant dense<2.7182817> : tensor<4096xf32>
  mgpu.expect_near %powers, %e atol 1.0e-6 : tensor<4096xf32>
  return
}

// -----

// A linalg op whose operands disagree about a dynamic size.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %short = memref.alloc(%c2) : memref<?xindex>
  %long = memref.alloc(%c4) : memref<?xindex>
  linalg.fill ins(%c2 : index) outs(%long : memref<?xindex>)
  // expected-error @below {{assertion [RUN1]: the sizes of the operands must agree}}
  linalg.copy ins(%long : memref<?xindex>) outs(%short : memref<?xindex>)
  return
}

// -----

// An endless loop that keeps holding one phase open.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000000 : index
  mgpu.launch {
    %b = mgpu.mbarrier.alloc "b" arrivals 1
    scf.for %i = %c0 to %n step %c1 {
      // expected-warning @below {{resource-limit [RUN4]}}
      // expected-note @below {{fix: if the loop}}
      mgpu.cp_async.arrive %b
    }
  }
  return
}

// -----

// Zero to a negative power.
func.func @main() {
  %bases = arith.constant dense<[2, 0]> : tensor<2xi32>
  %powers = arith.constant dense<-1> : tensor<2xi32>
  // expected-error @below {{assertion [RUN2]: integer division by zero}}
  %0 = math.ipowi %bases, %powers : tensor<2xi32>
  mgpu.print "{}", %0 : tensor<2xi32>
  return
}
