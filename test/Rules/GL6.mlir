// RUN: %check

// GL6: a block may wait only for blocks that are sure to run. The default
// device has 132 SMs, and each holds two blocks of one warpgroup with 255
// registers a thread.

// Accepted: a grid barrier over as many blocks as fit.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c264 = arith.constant 264 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c264) registers(255) {
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %all = arith.constant 264 : i32
    scf.if %is_warpgroup0 {
      mgpu.semaphore.signal %sem, %one : memref<i32>
      mgpu.semaphore.wait %sem, %all keep : memref<i32>
    }
  }
  return
}

// -----

// [one-more] One block more.
// [one-per-sm] Accepted: an SM holds one block of two warpgroups.
// [two-per-sm] And no more.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c132 = arith.constant 132 : index
  %c133 = arith.constant 133 : index
  %c265 = arith.constant 265 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  [one-more] mgpu.launch grid(%c265) registers(255) {
  [one-per-sm] mgpu.launch grid(%c132) warpgroups(2) registers(255) {
  [two-per-sm] mgpu.launch grid(%c133) warpgroups(2) registers(255) {
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    [one-more] %all = arith.constant 265 : i32
    [one-per-sm] %all = arith.constant 132 : i32
    [two-per-sm] %all = arith.constant 133 : i32
    scf.if %is_warpgroup0 {
      mgpu.semaphore.signal %sem, %one : memref<i32>
      [one-more] // expected-error-re @below {{deadlock [GL6]: {{.*}}waits for 'sem' to reach 265, but it is 264, and so for a block that may not be}}
      [one-more] // expected-note @below {{waits for 'sem' to reach 265, but it is 264}}
      [one-more] // expected-note @below {{260 more agents blocked here}}
      [two-per-sm] // expected-error-re @below {{deadlock [GL6]: {{.*}}waits for 'sem' to reach 133, but it is 132, and so for a block that may not be}}
      [two-per-sm] // expected-note @below {{waits for 'sem' to reach 133, but it is 132}}
      [two-per-sm] // expected-note @below {{128 more agents blocked here}}
      [one-more, two-per-sm] // expected-note @below {{fix: launch no more clusters than the device holds, and loop over}}
      mgpu.semaphore.wait %sem, %all keep : memref<i32>
    }
  }
  return
}

// -----

// The barrier is a spin.
func.func @main() {
  %c265 = arith.constant 265 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  mgpu.launch grid(%c265) registers(255) {
    %all = arith.constant 265 : i32
    mgpu.red add release %one to %counter : i32 to memref<i32>
    // expected-error-re @below {{deadlock [GL6]: {{.*}}waits in a loop that nothing will end, and so for a block that may not be}}
    // expected-note @below {{waits in a loop that nothing will end}}
    // expected-note @below {{260 more agents blocked here}}
    // expected-note @below {{fix: launch no more clusters than the device holds, and loop over}}
    scf.while : () -> () {
      %seen = mgpu.atomic.load acquire %counter : memref<i32> -> i32
      %again = arith.cmpi ne, %seen, %all : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  return
}

// -----

// [last] All blocks wait for the last, which finds no room.
// [first] All wait for the first, which need not be the first to start.
// [all-fit] Accepted: all of them fit.
// [middle] All wait for one in the middle, which could start last.
func.func @main() {
  %c264 = arith.constant 264 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  [except all-fit] mgpu.launch grid(%c300) registers(255) {
  [all-fit] mgpu.launch grid(%c264) registers(255) {
    %block = mgpu.block_id x
    [last] %sender = arith.constant 299 : index
    [first, all-fit] %sender = arith.constant 0 : index
    [middle] %sender = arith.constant 150 : index
    %sends = arith.cmpi eq, %block, %sender : index
    scf.if %sends {
      mgpu.semaphore.signal %sem, %one : memref<i32>
    }
    [last] // expected-error-re @below {{deadlock [GL6]: {{.*}}waits for 'sem' to reach 1, but it is 0, and so for a block that may not be}}
    [last] // expected-note @below {{waits for 'sem' to reach 1, but it is 0}}
    [last] // expected-note @below {{260 more agents blocked here}}
    [last] // expected-note @below {{fix: launch no more clusters than the device holds, and loop over}}
    [first] // expected-warning-re @below {{deadlock [GL6]: {{.*}}waits for 'sem' to reach 1, but it is 0, and so for a block that may not be}}
    [first] // expected-note @below {{fix: take each block's work from an atomic counter, or launch no}}
    [middle] // expected-warning @below {{deadlock [GL6]}}
    [middle] // expected-note @below {{fix: take each block's work from an atomic counter}}
    mgpu.semaphore.wait %sem, %one keep : memref<i32>
  }
  return
}

// -----

// Each block waits for the one before it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flags = memref.alloc() {mgpu.name = "flags"} : memref<300xi32>
  linalg.fill ins(%zero : i32) outs(%flags : memref<300xi32>)
  mgpu.launch grid(%c300) registers(255) {
    %block = mgpu.block_id x
    %has_previous = arith.cmpi ugt, %block, %c0 : index
    scf.if %has_previous {
      %previous = arith.subi %block, %c1 : index
      // expected-warning-re @below {{deadlock [GL6]: {{.*}}waits in a loop that nothing will end, and so for a block that may not be}}
      // expected-note @below {{fix: take each block's work from an atomic counter, or launch no}}
      scf.while : () -> () {
        %seen = mgpu.atomic.load acquire %flags[%previous] : memref<300xi32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
    }
    mgpu.atomic.store release %one to %flags[%block] : i32 to memref<300xi32>
  }
  return
}

// -----

// Accepted: blocks take their places from a ticket, so the one before has
// started.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  %flags = memref.alloc() {mgpu.name = "flags"} : memref<300xi32>
  linalg.fill ins(%zero : i32) outs(%flags : memref<300xi32>)
  mgpu.launch grid(%c300) registers(255) {
    %ticket = mgpu.atomic.rmw add relaxed %one to %counter : i32 to memref<i32>
    %place = arith.index_cast %ticket : i32 to index
    %has_previous = arith.cmpi ugt, %place, %c0 : index
    scf.if %has_previous {
      %previous = arith.subi %place, %c1 : index
      scf.while : () -> () {
        %seen = mgpu.atomic.load acquire %flags[%previous] : memref<300xi32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
    }
    mgpu.atomic.store release %one to %flags[%place] : i32 to memref<300xi32>
  }
  return
}

// -----

// Accepted: only one block waits, so there is always room for the rest.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c300) registers(255) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %all = arith.constant 300 : i32
    mgpu.semaphore.signal %sem, %one : memref<i32>
    scf.if %is_block0 {
      mgpu.semaphore.wait %sem, %all : memref<i32>
    }
  }
  return
}

// -----

// Accepted: whoever holds a lock is running.
func.func @main() {
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %lock = memref.alloc() {mgpu.name = "lock"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%lock : memref<i32>)
  mgpu.launch grid(%c300) registers(255) {
    scf.while : () -> () {
      %seen = mgpu.atomic.exchange acquire %one to %lock if_equal %zero : i32 to memref<i32>
      %again = arith.cmpi ne, %seen, %zero : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.atomic.store release %zero to %lock : i32 to memref<i32>
  }
  return
}

// -----

// More room would not help: one signal is missing.
func.func @main() {
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sem = memref.alloc() {mgpu.name = "sem"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%sem : memref<i32>)
  mgpu.launch grid(%c300) registers(255) {
    %too_many = arith.constant 301 : i32
    mgpu.semaphore.signal %sem, %one : memref<i32>
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 'sem' to reach 301, but it is 300}}
    // expected-note @below {{waits for 'sem' to reach 301, but it is 300}}
    // expected-note @below {{296 more agents blocked here}}
    mgpu.semaphore.wait %sem, %too_many keep : memref<i32>
  }
  return
}

// -----

// Accepted: only 150 blocks wait, so they cannot fill the device.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flags = memref.alloc() {mgpu.name = "flags"} : memref<300xi32>
  linalg.fill ins(%zero : i32) outs(%flags : memref<300xi32>)
  mgpu.launch grid(%c300) registers(255) {
    %block = mgpu.block_id x
    %pair = arith.divui %block, %c2 : index
    %rest = arith.remui %block, %c2 : index
    %waits = arith.cmpi eq, %rest, %c1 : index
    scf.if %waits {
      mgpu.semaphore.wait %flags[%pair], %one : memref<300xi32>
    } else {
      mgpu.semaphore.signal %flags[%pair], %one : memref<300xi32>
    }
  }
  return
}
