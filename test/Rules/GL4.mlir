// RUN: %check

// GL4: a wait acquires only the signals that it cannot pass without.

// [needs-one] Two blocks signal, and the wait needs one.
// [needs-both] Accepted: it needs both.
// [one-each] Accepted: two waits take one each.
// [keep] Accepted: a wait with 'keep' counts from the start.
// [two-keeps] Two waits with 'keep' can pass on the same signal.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %two = arith.constant 2 : i32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      [needs-one] // expected-note @below {{can pass on other signals}}
      [needs-one] // expected-note @below {{fix: wait for all the signals that can have arrived, or give each}}
      [needs-one, one-each] mgpu.semaphore.wait %sem, %one : memref<i32>
      [needs-both] mgpu.semaphore.wait %sem, %two : memref<i32>
      [keep, two-keeps] mgpu.semaphore.wait %sem, %one keep : memref<i32>
      [one-each] mgpu.semaphore.wait %sem, %one : memref<i32>
      [keep] mgpu.semaphore.wait %sem, %two keep : memref<i32>
      [two-keeps] // expected-note @below {{can pass on other signals}}
      [two-keeps] // expected-note @below {{fix: wait for all the signals that can have arrived, or give each}}
      [two-keeps] mgpu.semaphore.wait %sem, %one keep : memref<i32>
      [needs-one, two-keeps] // expected-error-re @below {{data-race [GL4]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [except needs-one, two-keeps] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
      %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      [except needs-one, two-keeps] mgpu.expect_eq %read_y, %ones : tensor<128xf32>
    }
    scf.if %is_block1 {
      [needs-one, two-keeps] // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block2 {
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
  }
  return
}

// -----

// The waiter comes last in the grid.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block2 {
      // expected-note @below {{can pass on other signals}}
      // expected-note @below {{fix: wait for all the signals that can have arrived, or give each}}
      mgpu.semaphore.wait %sem, %one : memref<i32>
      // expected-error-re @below {{data-race [GL4]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// The signals come from two warpgroups of its own block.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch warpgroups(3) {
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    %is_warpgroup2 = arith.cmpi eq, %warpgroup, %c2 : index
    scf.if %is_warpgroup0 {
      // expected-note @below {{can pass on other signals}}
      // expected-note @below {{fix: wait for all the signals that can have arrived, or give each}}
      mgpu.semaphore.wait %sem, %one : memref<i32>
      // expected-error-re @below {{data-race [GL4]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    }
    scf.if %is_warpgroup1 {
      // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_warpgroup2 {
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
  }
  return
}

// -----

// [in-order] Accepted: one agent's signals arrive in order.
// [first-only] The first of them says nothing of what follows it.
// [own-signal] The waiter's own signal is enough.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  [in-order, first-only] %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  [in-order, first-only] linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      [own-signal] // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
      [first-only] // expected-note @below {{plain write of 'y'}}
      [in-order, first-only] mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      [in-order, first-only] mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block1 {
      [own-signal] mgpu.semaphore.signal %sem, %one : memref<i32>
      [first-only, own-signal] // expected-note @below {{can pass on other signals}}
      [first-only, own-signal] // expected-note @below {{fix: wait for all the signals that can have arrived, or give each}}
      mgpu.semaphore.wait %sem, %one : memref<i32>
      [own-signal] // expected-error-re @below {{data-race [GL4]: {{.*}}races with the plain write}}
      [in-order, own-signal] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [in-order] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
      [in-order] mgpu.semaphore.wait %sem, %one : memref<i32>
      [first-only] // expected-error-re @below {{data-race [GL4]: {{.*}}races with the plain write}}
      [in-order, first-only] %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      [in-order] mgpu.expect_eq %read_y, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: whichever signal comes first, x has been written.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %go = memref.alloc() {mgpu.name = "go"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%go : memref<i32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      mgpu.semaphore.wait %sem, %one : memref<i32>
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
    scf.if %is_block1 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
      mgpu.semaphore.signal %go, %one : memref<i32>
    }
    scf.if %is_block2 {
      mgpu.semaphore.wait %go, %one : memref<i32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
  }
  return
}

// -----

// [needs-larger] Accepted: the wait cannot pass without the larger signal.
// [spares-smaller] It can without the smaller one.
// [larger-last] The same, with the larger signal sent last.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      [spares-smaller, larger-last] // expected-note @below {{can pass on other signals}}
      [spares-smaller] // expected-note @below {{fix: wait for all the signals}}
      [larger-last] // expected-note @below {{fix: wait for all the signals that can have arrived, or give each}}
      mgpu.semaphore.wait %sem, %two : memref<i32>
      [needs-larger] %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [spares-smaller] // expected-error @below {{data-race [GL4]}}
      [larger-last] // expected-error-re @below {{data-race [GL4]: {{.*}}races with the plain write}}
      [spares-smaller, larger-last] %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      [needs-larger] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
    scf.if %is_block1 {
      [needs-larger, spares-smaller] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [larger-last] // expected-note @below {{plain write of 'y'}}
      [larger-last] mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      [needs-larger, spares-smaller] mgpu.semaphore.signal %sem, %two : memref<i32>
      [larger-last] mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    scf.if %is_block2 {
      [spares-smaller] // expected-note @below {{plain write of 'y'}}
      [needs-larger, spares-smaller] mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      [larger-last] mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [needs-larger, spares-smaller] mgpu.semaphore.signal %sem, %one : memref<i32>
      [larger-last] mgpu.semaphore.signal %sem, %two : memref<i32>
    }
  }
  return
}

// -----

// [twice] One block signals twice, and so can stand in for the other.
// [swapped] The same, with the blocks swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%y : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      // expected-note @below {{can pass on other signals}}
      [twice] // expected-note @below {{fix: wait for all the signals that can have arrived, or give each}}
      [swapped] // expected-note @below {{fix: wait for all the signals}}
      mgpu.semaphore.wait %sem, %two : memref<i32>
      [twice] // expected-error-re @below {{data-race [GL4]: {{.*}}races with the plain write}}
      [swapped] // expected-error @below {{data-race [GL4]}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
    }
    [twice] scf.if %is_block1 {
    [swapped] scf.if %is_block2 {
      // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    [twice] scf.if %is_block2 {
    [swapped] scf.if %is_block1 {
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
  }
  return
}

// -----

// Accepted: one counter serves as a grid barrier twice.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    }
    mgpu.semaphore.signal %sem, %one : memref<i32>
    mgpu.semaphore.wait %sem, %three keep : memref<i32>
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    mgpu.semaphore.signal %sem, %one : memref<i32>
    %six = arith.constant 6 : i32
    mgpu.semaphore.wait %sem, %six keep : memref<i32>
    scf.if %is_block1 {
      mgpu.store %twos to %x : tensor<128xf32> to memref<128xf32>
    }
  }
  return
}

// -----

// Accepted: a semaphore that starts at one is a lock.
func.func @main() {
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.store %one to %sem : i32 to memref<i32>
  mgpu.launch grid(%c4) {
    mgpu.semaphore.wait %sem, %one : memref<i32>
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.semaphore.signal %sem, %one : memref<i32>
  }
  return
}

// -----

// Accepted: two blocks take turns for many rounds.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  %other = memref.alloc() {mgpu.name = "other"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%other : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      scf.for %i = %c0 to %c64 step %c1 {
        mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
        mgpu.semaphore.signal %sem, %one : memref<i32>
        mgpu.semaphore.wait %other, %one : memref<i32>
      }
    }
    scf.if %is_block1 {
      scf.for %i = %c0 to %c64 step %c1 {
        mgpu.semaphore.wait %sem, %one : memref<i32>
        %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read_x, %ones : tensor<128xf32>
        mgpu.semaphore.signal %other, %one : memref<i32>
      }
    }
  }
  return
}
