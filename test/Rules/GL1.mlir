// RUN: %check

// GL1: a flag orders two agents if its write releases, its read acquires, and
// each scope contains the other agent. test_litmus.py has the full products.

// [relaxed-write] The flag is written relaxed.
// [relaxed-read] The flag is read relaxed.
// [ordered] Accepted: a release and an acquire.
// [late-data] The data is written after the fence.
// [later-acquire] Accepted: a relaxed read and a later acquire of the flag, which has been
//   overwritten since.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %two = arith.constant 2 : i32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      [late-data] mgpu.fence release
      [except ordered, later-acquire] // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [relaxed-write] // expected-note @below {{releases nothing here}}
      [relaxed-read, late-data] // expected-note @below {{releases in scope 'device' here}}
      [relaxed-write, late-data] mgpu.atomic.store relaxed %one to %flag : i32 to memref<i32>
      [except relaxed-write, late-data] mgpu.atomic.store release %one to %flag : i32 to memref<i32>
    }
    scf.if %is_block1 {
      scf.while : () -> () {
        [relaxed-write, late-data] // expected-note @below {{acquires in scope 'device' here}}
        [relaxed-write] // expected-note @below {{fix: the signal between the two must release in scope 'device'}}
        [late-data] // expected-note @below {{fix: a signal is released and acquired, but not between the two}}
        [except relaxed-read, later-acquire] %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        [relaxed-read] // expected-note @below {{acquires nothing here}}
        [relaxed-read] // expected-note @below {{fix: the read of the signal must acquire in scope 'device', or}}
        [relaxed-read, later-acquire] %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      [later-acquire] mgpu.atomic.store relaxed %two to %flag : i32 to memref<i32>
      [later-acquire] %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
      [except ordered, later-acquire] // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [ordered, later-acquire] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: fences around relaxed atomics, with the reader first in the grid.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      mgpu.fence acquire
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
    scf.if %is_block1 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.fence release
      mgpu.atomic.store relaxed %one to %flag : i32 to memref<i32>
    }
  }
  return
}

// -----

// [writer] A fence of scope 'device' does not reach another device.
// [reader] Nor does the reader's.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch devices [2] {
    %device = mgpu.device_id
    %is_device0 = arith.cmpi eq, %device, %c0 : index
    %is_device1 = arith.cmpi eq, %device, %c1 : index
    scf.if %is_device0 {
      // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [writer] mgpu.fence release
      [writer] // expected-note @below {{releases in scope 'device' here}}
      [writer] mgpu.atomic.store relaxed %one to %flag scope system : i32 to memref<i32>
      [reader] // expected-note @below {{releases in scope 'system' here}}
      [reader] mgpu.atomic.store release %one to %flag scope system : i32 to memref<i32>
    }
    scf.if %is_device1 {
      scf.while : () -> () {
        [writer] // expected-note @below {{acquires in scope 'system' here}}
        [writer] // expected-note @below {{fix: the signal between the two must release in scope 'system'}}
        [writer] %seen = mgpu.atomic.load acquire %flag scope system : memref<i32> -> i32
        [reader] // expected-note @below {{acquires nothing here}}
        [reader] // expected-note @below {{fix: the read of the signal must acquire in scope 'system', or}}
        [reader] %seen = mgpu.atomic.load relaxed %flag scope system : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      [reader] mgpu.fence acquire
      // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// One warp fences, and another writes the flag.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp1 = arith.cmpi eq, %warp, %c1 : index
        scf.if %is_warp1 {
          mgpu.fence release
        }
      }
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp2 = arith.cmpi eq, %warp, %c2 : index
        scf.if %is_warp2 {
          // expected-note @below {{releases nothing here}}
          mgpu.atomic.store relaxed %one to %flag : i32 to memref<i32>
        }
      }
    }
    scf.if %is_block1 {
      scf.while : () -> () {
        // expected-note @below {{acquires in scope 'device' here}}
        // expected-note @below {{fix: the signal between the two must release in scope 'device'}}
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// [faulty] A warpgroup's atomic runs in its first warp, which has not fenced.
// [accepted] The first warp has fenced.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      [faulty] // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.warps {
        %warp = mgpu.warp_id
        [faulty] %is_warp1 = arith.cmpi eq, %warp, %c1 : index
        [accepted] %is_warp0 = arith.cmpi eq, %warp, %c0 : index
        [faulty] scf.if %is_warp1 {
        [accepted] scf.if %is_warp0 {
          mgpu.fence release
        }
      }
      [faulty] // expected-note @below {{releases nothing here}}
      mgpu.atomic.store relaxed %one to %flag : i32 to memref<i32>
    }
    scf.if %is_block1 {
      scf.while : () -> () {
        [faulty] // expected-note @below {{acquires in scope 'device' here}}
        [faulty] // expected-note @below {{fix: the signal between the two must release in scope 'device'}}
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      [faulty] // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [accepted] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a warpgroup's fence serves each of its warps.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.fence release
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp2 = arith.cmpi eq, %warp, %c2 : index
        scf.if %is_warp2 {
          mgpu.atomic.store relaxed %one to %flag : i32 to memref<i32>
        }
      }
    }
    scf.if %is_block1 {
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp3 = arith.cmpi eq, %warp, %c3 : index
        scf.if %is_warp3 {
          scf.while : () -> () {
            %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
            %again = arith.cmpi ne, %seen, %one : i32
            scf.condition(%again)
          } do {
            scf.yield
          }
        }
      }
      mgpu.fence acquire
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// One warp reads the flag, and another fences.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      // expected-note @below {{releases in scope 'device' here}}
      mgpu.atomic.store release %one to %flag : i32 to memref<i32>
    }
    scf.if %is_block1 {
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp1 = arith.cmpi eq, %warp, %c1 : index
        scf.if %is_warp1 {
          scf.while : () -> () {
            // expected-note @below {{acquires nothing here}}
            // expected-note @below {{fix: the read of the signal must acquire in scope 'device', or}}
            %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
            %again = arith.cmpi ne, %seen, %one : i32
            scf.condition(%again)
          } do {
            scf.yield
          }
        }
      }
      mgpu.warps {
        %warp = mgpu.warp_id
        %is_warp2 = arith.cmpi eq, %warp, %c2 : index
        scf.if %is_warp2 {
          mgpu.fence acquire
        }
      }
      // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// [other-fence] A barrier does not lend one warpgroup's fence to another's flag.
// [other-store] A release does not cover another warpgroup's store.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) warpgroups(2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_block0 {
      scf.if %is_warpgroup0 {
        // expected-note @below {{plain write of 'x'}}
        [other-store] // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
        mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
        [other-fence] mgpu.fence release
      }
      [other-fence] mgpu.barrier.sync
      scf.if %is_warpgroup1 {
        [other-fence] // expected-note @below {{releases nothing here}}
        [other-fence] mgpu.atomic.store relaxed %one to %flag : i32 to memref<i32>
        [other-store] mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      }
    }
    scf.if %is_block1 {
      scf.if %is_warpgroup0 {
        scf.while : () -> () {
          [other-fence] // expected-note @below {{acquires in scope 'device' here}}
          [other-fence] // expected-note @below {{fix: the signal between the two must release in scope 'device'}}
          %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
          %again = arith.cmpi ne, %seen, %one : i32
          scf.condition(%again)
        } do {
          scf.yield
        }
        [other-fence] // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
        [other-store] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
        %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      }
    }
  }
  return
}

// -----

// An acquire does not cover another warpgroup's load.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) warpgroups(2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_block0 {
      scf.if %is_warpgroup0 {
        // expected-note @below {{plain write of 'x'}}
        mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
        // expected-note @below {{releases in scope 'device' here}}
        mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      }
    }
    scf.if %is_block1 {
      scf.if %is_warpgroup0 {
        scf.while : () -> () {
          // expected-note @below {{acquires in scope 'device' here}}
          // expected-note @below {{fix: a signal is released and acquired, but not between the two}}
          %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
          %again = arith.cmpi ne, %seen, %one : i32
          scf.condition(%again)
        } do {
          scf.yield
        }
      }
      scf.if %is_warpgroup1 {
        // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
        %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      }
    }
  }
  return
}

// -----

// Accepted: barriers extend both to the whole block.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c2) warpgroups(2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_block0 {
      scf.if %is_warpgroup0 {
        mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      }
      mgpu.barrier.sync
      scf.if %is_warpgroup1 {
        mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      }
    }
    scf.if %is_block1 {
      scf.if %is_warpgroup0 {
        scf.while : () -> () {
          %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
          %again = arith.cmpi ne, %seen, %one : i32
          scf.condition(%again)
        } do {
          scf.yield
        }
      }
      mgpu.barrier.sync
      scf.if %is_warpgroup1 {
        %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read_x, %ones : tensor<128xf32>
      }
    }
  }
  return
}

// -----

// Accepted: an mbarrier and a cluster barrier extend them too.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  mgpu.launch grid(%c4) cluster [2] warpgroups(2) {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    %is_block3 = arith.cmpi eq, %block, %c3 : index
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_block0 {
      scf.if %is_warpgroup0 {
        mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
        mgpu.mbarrier.arrive %full
      }
      scf.if %is_warpgroup1 {
        mgpu.mbarrier.wait %full
        mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      }
    }
    scf.if %is_block2 {
      scf.if %is_warpgroup0 {
        scf.while : () -> () {
          %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
          %again = arith.cmpi ne, %seen, %one : i32
          scf.condition(%again)
        } do {
          scf.yield
        }
      }
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_block3 {
      scf.if %is_warpgroup1 {
        %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read_x, %ones : tensor<128xf32>
      }
    }
  }
  return
}

// -----

// [faulty] The flag is in a peer's shared memory, and the fence has scope 'block'.
// [accepted] It has scope 'cluster'.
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
  mgpu.launch grid(%c2) cluster [2] {
    %ready = mgpu.smem.alloc "ready" : !mgpu.smem<i32>
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %theirs = mgpu.cluster.peer %ready, %c1 : !mgpu.smem<i32>
    mgpu.store %zero to %ready : i32 to !mgpu.smem<i32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_block0 {
      [faulty] // expected-note @below {{plain write of 'x'}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [faulty] mgpu.fence release scope block
      [accepted] mgpu.fence release scope cluster
      [faulty] // expected-note @below {{releases in scope 'block' here}}
      mgpu.atomic.store relaxed %one to %theirs scope cluster : i32 to !mgpu.smem<i32>
    }
    scf.if %is_block1 {
      scf.while : () -> () {
        [faulty] // expected-note @below {{acquires in scope 'cluster' here}}
        [faulty] // expected-note @below {{fix: the signal between the two must release in scope 'cluster'}}
        %seen = mgpu.atomic.load acquire %ready scope cluster : !mgpu.smem<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      [faulty] // expected-error-re @below {{data-race [GL1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
