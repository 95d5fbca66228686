// RUN: %check

// HB1: two accesses race if they share a byte, one writes, and neither happens
// before the other.

// [read-races] A read races with another warpgroup's write.
// [write-first] Accepted: a barrier orders the two.
// [write-races] A write races with another warpgroup's earlier read.
// [read-first] Accepted: a second block barrier orders them.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    [write-first] %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_writer {
      [read-races] [except reversed] // expected-note @below {{plain write of 's'}}
      [read-races] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [read-races] [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      [write-first] mgpu.mbarrier.arrive %ready
    }
    [write-races, read-first] mgpu.barrier.sync
    scf.if %is_reader {
      [write-first] mgpu.mbarrier.wait %ready
      [read-races, write-races] [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [read-races, write-races] [reversed] // expected-note @below {{plain read of 's'}}
      [read-races, write-races] [reversed] // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [write-first] mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    [read-first] mgpu.barrier.sync
    [write-races, read-first] scf.if %is_writer {
      [write-races] [except reversed] // expected-note @below {{plain write of 's'}}
      [write-races] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [write-races] [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      [write-races, read-first] mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [write-races, read-first] }
  }
  return
}

// -----

// [faulty] Two writes share one element.
// [accepted] Neighbouring writes share none.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s[%c0] : tensor<64xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [faulty] mgpu.store %ones to %s[%c63] : tensor<64xf32> to !mgpu.smem<128xf32>
      [accepted] mgpu.store %ones to %s[%c64] : tensor<64xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// [faulty] Two names for the same bytes race.
// [accepted] The allocations only touch.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" at 0 : !mgpu.smem<128xf32>
    [faulty] %t = mgpu.smem.alloc "t" at 508 : !mgpu.smem<128xf32>
    [accepted] %t = mgpu.smem.alloc "t" at 512 : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// [faulty] A column crosses a row.
// [accepted] Interleaved columns do not meet.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %ones = arith.constant dense<1.0> : tensor<8x1xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<1x8xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8x8xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s[%c0, %c2] : tensor<8x1xf32> to !mgpu.smem<8x8xf32>
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [faulty] mgpu.store %ones_2 to %s[%c5, %c0] : tensor<1x8xf32> to !mgpu.smem<8x8xf32>
      [accepted] mgpu.store %ones to %s[%c0, %c3] : tensor<8x1xf32> to !mgpu.smem<8x8xf32>
    }
  }
  return
}

// -----

// [faulty] Two 4-bit elements share a byte.
// [accepted] Whole bytes do not.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  [faulty] %ones = arith.constant dense<1> : tensor<1xi4>
  [accepted] %ones = arith.constant dense<1> : tensor<2xi4>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<8xi4>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      [faulty] mgpu.store %ones to %s[%c0] : tensor<1xi4> to !mgpu.smem<8xi4>
      [accepted] mgpu.store %ones to %s[%c0] : tensor<2xi4> to !mgpu.smem<8xi4>
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [faulty] mgpu.store %ones to %s[%c1] : tensor<1xi4> to !mgpu.smem<8xi4>
      [accepted] mgpu.store %ones to %s[%c2] : tensor<2xi4> to !mgpu.smem<8xi4>
    }
  }
  return
}

// -----

// [faulty] The writer hears from only one of two readers.
// [accepted] It hears from both.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch warpgroups(3) {
    [faulty] %done = mgpu.mbarrier.alloc "done" arrivals 1
    [accepted] %done = mgpu.mbarrier.alloc "done" arrivals 2
    %warpgroup = mgpu.warpgroup_id
    %is_slow = arith.cmpi eq, %warpgroup, %c0 : index
    %is_fast = arith.cmpi eq, %warpgroup, %c1 : index
    %is_writer = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_slow {
      [faulty] // expected-note @below {{plain read of 'x'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [accepted] mgpu.mbarrier.arrive %done
    }
    scf.if %is_fast {
      %read_2 = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.mbarrier.arrive %done
    }
    scf.if %is_writer {
      mgpu.mbarrier.wait %done
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    }
  }
  return
}

// -----

// Order passes through a third warpgroup.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(3) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %first = mgpu.mbarrier.alloc "first" arrivals 1
    %second = mgpu.mbarrier.alloc "second" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_relay = arith.cmpi eq, %warpgroup, %c1 : index
    %is_reader = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.mbarrier.arrive %first
    }
    scf.if %is_relay {
      mgpu.mbarrier.wait %first
      mgpu.mbarrier.arrive %second
    }
    scf.if %is_reader {
      mgpu.mbarrier.wait %second
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] Two blocks write one tile.
// [accepted] Each block has its own tile, and both may read the same input.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %y = memref.alloc() {mgpu.name = "y"} : memref<2x128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch grid(%c2) {
    [accepted] %block = mgpu.block_id x
    %input = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
    [faulty] // expected-note @below {{plain write of 'y'}}
    [faulty] // expected-note @below {{fix: nothing orders two blocks of one launch}}
    [faulty] mgpu.store %input to %y[%c0] : tensor<128xf32> to memref<2x128xf32>
    [accepted] mgpu.store %input to %y[%block] : tensor<128xf32> to memref<2x128xf32>
  }
  return
}

// -----

// Blocks race however much work one of them does first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c50 = arith.constant 50 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %reads = arith.muli %block, %c50 : index
    scf.for %i = %c0 to %reads step %c1 {
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
    // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
    // expected-note @below {{plain write of 'y'}}
    // expected-note @below {{fix: nothing orders two blocks of one launch}}
    mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
  }
  return
}

// -----

// [neighbour] A block reads what the next one writes.
// [view] One block writes through a view, and another reads the buffer itself.
// [view-apart] Accepted: the view lies elsewhere.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %c127 = arith.constant 127 : index
  %one = arith.constant 1.0 : f32
  [neighbour] %ones = arith.constant dense<1.0> : tensor<128xf32>
  [view, view-apart] %ones = arith.constant dense<1.0> : tensor<64xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  [view] %tail = mgpu.slice %x[%c63] : memref<128xf32> -> !mgpu.gmem<64xf32>
  [view-apart] %tail = mgpu.slice %x[%c64] : memref<128xf32> -> !mgpu.gmem<64xf32>
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      [neighbour, view] // expected-note @below {{plain read of 'x'}}
      [neighbour, view] // expected-note @below {{fix: nothing orders two blocks of one launch}}
      [neighbour] %read = mgpu.load %x[%c127] : memref<128xf32> -> f32
      [view, view-apart] %read = mgpu.load %x : memref<128xf32> -> tensor<64xf32>
    }
    scf.if %is_block1 {
      [neighbour, view] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      [neighbour] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [view, view-apart] mgpu.store %ones to %tail : tensor<64xf32> to !mgpu.gmem<64xf32>
    }
  }
  return
}

// -----

// The buffer that is written is chosen at run time.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain read of 'x'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch}}
      %read = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
    scf.if %is_block1 {
      %chosen = arith.select %is_block1, %x, %y : memref<128xf32>
      %zeros = arith.constant dense<0.0> : tensor<128xf32>
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %zeros to %chosen : tensor<128xf32> to memref<128xf32>
    }
  }
  return
}

// -----

// Blocks do not share their shared memory.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read, %ones : tensor<128xf32>
    }
    scf.if %is_block1 {
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      %read_2 = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_2, %twos : tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] A scope does not synchronise, so the next scope's bytes may still be in use.
// [accepted] A block barrier between the scopes frees them.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_early = arith.cmpi eq, %warpgroup, %c0 : index
    %is_late = arith.cmpi eq, %warpgroup, %c1 : index
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
      scf.if %is_early {
        [faulty] [except reversed] // expected-note @below {{plain write of 's'}}
        [faulty] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
        [faulty] [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      }
    }
    [accepted] mgpu.barrier.sync
    mgpu.scope {
      %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
      scf.if %is_late {
        [faulty] [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
        [faulty] [reversed] // expected-note @below {{plain write of 't'}}
        [faulty] [reversed] // expected-note @below {{fix: no barrier orders the two}}
        mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      }
    }
  }
  return
}

// -----

// [faulty] Two masks select a common element.
// [accepted] The masks are disjoint.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    %even = arith.constant dense<[true, false, true, false]> : tensor<4xi1>
    [faulty] %odd = arith.constant dense<[false, true, true, true]> : tensor<4xi1>
    [accepted] %odd = arith.constant dense<[false, true, false, true]> : tensor<4xi1>
    scf.if %is_left {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s mask %even : tensor<4xf32> to !mgpu.smem<4xf32>
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones to %s mask %odd : tensor<4xf32> to !mgpu.smem<4xf32>
    }
  }
  return
}

// -----

// [faulty] Two strided views meet at one element.
// [accepted] They interleave.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<2xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      %even = mgpu.slice %y steps [2] : memref<128xf32> -> !mgpu.gmem<64xf32>
      [faulty] // expected-note @below {{plain write of 'y'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %even : tensor<64xf32> to !mgpu.gmem<64xf32>
    }
    scf.if %is_right {
      [faulty] %odd = mgpu.slice %y[%c1] steps [3] : memref<128xf32> -> !mgpu.gmem<2xf32>
      [accepted] %odd = mgpu.slice %y[%c1] steps [4] : memref<128xf32> -> !mgpu.gmem<2xf32>
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones_2 to %odd : tensor<2xf32> to !mgpu.gmem<2xf32>
    }
  }
  return
}

// -----

// Scopes in two branches share bytes, even in different warpgroups.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.scope {
        %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
        // expected-note @below {{plain write of 's'}}
        // expected-note @below {{fix: no barrier orders the two}}
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      }
    }
    scf.if %is_right {
      mgpu.scope {
        %t = mgpu.smem.alloc "t" : !mgpu.smem<128xf32>
        // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
        mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
      }
    }
  }
  return
}

// -----

// Spinning on a plain flag is a race, and no deadlock.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1> : tensor<1xi1>
  %zeros = arith.constant dense<0> : tensor<1xi1>
  mgpu.launch warpgroups(2) {
    %flag = mgpu.smem.alloc "flag" : !mgpu.smem<1xi1>
    %warpgroup = mgpu.warpgroup_id
    %is_spinner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_setter = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_spinner {
      mgpu.store %ones to %flag : tensor<1xi1> to !mgpu.smem<1xi1>
    }
    mgpu.barrier.sync
    scf.if %is_setter {
      mgpu.barrier.sync id %c1 threads %c128
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %zeros to %flag : tensor<1xi1> to !mgpu.smem<1xi1>
    }
    scf.if %is_spinner {
      scf.while : () -> () {
        // expected-note @below {{plain read of 'flag'}}
        // expected-note @below {{fix: no barrier orders the two}}
        %busy = mgpu.load %flag : !mgpu.smem<1xi1> -> i1
        scf.condition(%busy)
      } do {
        scf.yield
      }
    }
  }
  return
}

// -----

// [faulty] A block reads its peer's shared memory with only a block barrier after the store.
// [accepted] A cluster barrier follows the store.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_owner = arith.cmpi eq, %rank, %c0 : index
    %is_reader = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c0 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_owner {
      [faulty] // expected-note @below {{plain write of 's'}}
      [faulty] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    [faulty] mgpu.barrier.sync
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
    scf.if %is_reader {
      [faulty] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read, %twos : tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Two blocks write the same bytes of a third.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  mgpu.launch grid(%c3) cluster [3] {
    %sums = mgpu.smem.alloc "sums" : !mgpu.smem<3x32xf32>
    %rank0_sums = mgpu.cluster.peer %sums, %c0 : !mgpu.smem<3x32xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
    // expected-note @below {{plain write of 'sums'}}
    // expected-note @below {{fix: no barrier orders the two}}
    mgpu.store %ones to %rank0_sums[%c0, %c0] : tensor<32xf32> to !mgpu.smem<3x32xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: each writes a row of its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<3x32xf32>
  mgpu.launch grid(%c3) cluster [3] {
    %sums = mgpu.smem.alloc "sums" : !mgpu.smem<3x32xf32>
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %rank0_sums = mgpu.cluster.peer %sums, %c0 : !mgpu.smem<3x32xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    mgpu.store %ones to %rank0_sums[%rank, %c0] : tensor<32xf32> to !mgpu.smem<3x32xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      %read = mgpu.load %sums : !mgpu.smem<3x32xf32> -> tensor<3x32xf32>
      mgpu.expect_eq %read, %ones_2 : tensor<3x32xf32>
    }
  }
  return
}

// -----

// The owner overwrites what its peer may still be reading.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %rank = mgpu.cluster.rank
    %is_reader = arith.cmpi eq, %rank, %c0 : index
    %is_owner = arith.cmpi eq, %rank, %c1 : index
    %owner_s = mgpu.cluster.peer %s, %c1 : !mgpu.smem<128xf32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_reader {
      [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [reversed] // expected-note @below {{plain read of 's'}}
      [reversed] // expected-note @below {{fix: no barrier orders the two}}
      %read = mgpu.load %owner_s : !mgpu.smem<128xf32> -> tensor<128xf32>
    }
    scf.if %is_owner {
      [except reversed] // expected-note @below {{plain write of 's'}}
      [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain read}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [faulty] Two blocks of a cluster write the same global memory.
// [accepted] A cluster barrier orders them.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c2) cluster [2] {
    %rank = mgpu.cluster.rank
    %is_first = arith.cmpi eq, %rank, %c0 : index
    %is_second = arith.cmpi eq, %rank, %c1 : index
    scf.if %is_first {
      [faulty] [except reversed] // expected-note @below {{plain write of 'y'}}
      [faulty] [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [faulty] [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
    }
    [accepted] mgpu.cluster.arrive
    [accepted] mgpu.cluster.wait
    scf.if %is_second {
      [faulty] [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [faulty] [reversed] // expected-note @below {{plain write of 'y'}}
      [faulty] [reversed] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %twos to %y : tensor<128xf32> to memref<128xf32>
    }
  }
  [accepted] %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
  [accepted] mgpu.expect_eq %read, %twos : tensor<128xf32>
  return
}

// -----

// A cluster barrier does not order two clusters.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c4) cluster [2] {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block3 = arith.cmpi eq, %block, %c3 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'y'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch that share no cluster}}
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_block3 {
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
    }
  }
  return
}

// -----

// A third cluster reads what one block wrote and its peer read in order.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch grid(%c6) cluster [2] {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block5 = arith.cmpi eq, %block, %c5 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'y'}}
      // expected-note @below {{fix: nothing orders two blocks of one launch that share no cluster}}
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_block1 {
      %read = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    }
    scf.if %is_block5 {
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read_2 = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}
