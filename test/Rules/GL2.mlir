// RUN: %check

// GL2: read-modify-writes pass on what earlier writers released, and nothing
// else does.

// Accepted: the last block to add to a counter sees what all the others wrote.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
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
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%counter : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    scf.if %is_block0 {
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    }
    scf.if %is_block1 {
      mgpu.store %ones to %y : tensor<128xf32> to memref<128xf32>
    }
    %seen = mgpu.atomic.rmw add acq_rel %one to %counter : i32 to memref<i32>
    %is_last = arith.cmpi eq, %seen, %two : i32
    scf.if %is_last {
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_x, %ones : tensor<128xf32>
      %read_y = mgpu.load %y : memref<128xf32> -> tensor<128xf32>
      mgpu.expect_eq %read_y, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// [add] Accepted: a relaxed add lies between the release and the acquire.
// [red] Accepted: so may a red.
// [store] A third block's store ends the chain.
// [release-store] So does one that releases, since its block has acquired nothing.
// [failed-cas] Accepted: a compare-and-swap that fails leaves the chain as it is.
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
  %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  %go = memref.alloc() {mgpu.name = "go"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%go : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      [store, release-store] // expected-note @below {{plain write of 'x'}}
      [store, release-store] // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      mgpu.atomic.store release %one to %flag : i32 to memref<i32>
    }
    scf.if %is_block1 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      [add] %seen = mgpu.atomic.rmw add relaxed %one to %flag : i32 to memref<i32>
      [red] mgpu.red add %one to %flag : i32 to memref<i32>
      [store] mgpu.atomic.store relaxed %two to %flag : i32 to memref<i32>
      [release-store] mgpu.atomic.store release %two to %flag : i32 to memref<i32>
      [failed-cas] %seen = mgpu.atomic.exchange relaxed %two to %flag if_equal %zero : i32 to memref<i32>
      mgpu.atomic.store relaxed %one to %go : i32 to memref<i32>
    }
    scf.if %is_block2 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load relaxed %go : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
      [store, release-store] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    }
  }
  return
}

// -----

// [red] A red acquires nothing, even before a fence.
// [add] Accepted: an add that returns its value does.
// [cas-release] A compare-and-swap that fails releases nothing.
// [cas-acquire] Accepted: one that fails still acquires.
// [sc] Accepted: block 0 missed block 2's store, so its sc fence came first.
// [acq-rel] With acq_rel fences, the missed store proves nothing.
// [unordered] Nothing that was read puts the sc fences in order.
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
  [except unordered] %flag = memref.alloc() {mgpu.name = "flag"} : memref<i32>
  [except unordered] linalg.fill ins(%zero : i32) outs(%flag : memref<i32>)
  %go = memref.alloc() {mgpu.name = "go"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%go : memref<i32>)
  %next = memref.alloc() {mgpu.name = "next"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%next : memref<i32>)
  mgpu.launch grid(%c3) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %is_block2 = arith.cmpi eq, %block, %c2 : index
    scf.if %is_block0 {
      [except add, cas-acquire, sc] // expected-note @below {{plain write of 'x'}}
      [except add, cas-acquire, sc] // expected-note @below {{fix: nothing orders two blocks of one launch that share no}}
      mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
      [sc, unordered] mgpu.fence sc
      [acq-rel] mgpu.fence acq_rel
      [red, add, cas-acquire] mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      [cas-release] %seen = mgpu.atomic.exchange release %two to %flag if_equal %one : i32 to memref<i32>
      [sc, acq-rel] %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
      mgpu.atomic.store relaxed %one to %go : i32 to memref<i32>
    }
    scf.if %is_block1 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load relaxed %go : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      mgpu.atomic.store relaxed %one to %next : i32 to memref<i32>
    }
    scf.if %is_block2 {
      scf.while : () -> () {
        %seen = mgpu.atomic.load relaxed %next : memref<i32> -> i32
        %again = arith.cmpi ne, %seen, %one : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      [red] mgpu.red add %one to %flag : i32 to memref<i32>
      [add] %seen = mgpu.atomic.rmw add relaxed %one to %flag : i32 to memref<i32>
      [cas-release] %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
      [cas-acquire] %seen = mgpu.atomic.exchange acquire %two to %flag if_equal %zero : i32 to memref<i32>
      [sc, acq-rel] mgpu.atomic.store relaxed %one to %flag : i32 to memref<i32>
      [add] mgpu.expect_eq %seen, %one : i32
      [red, add] mgpu.fence acquire
      [sc, unordered] mgpu.fence sc
      [acq-rel] mgpu.fence acq_rel
      [except add, cas-acquire, sc] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      [add, cas-acquire, sc] mgpu.expect_eq %read_x, %ones : tensor<128xf32>
    }
  }
  return
}

// -----

// Accepted: a ticket lock.
func.func @main() {
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blank = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%blank : f32) outs(%x : memref<128xf32>)
  %next = memref.alloc() {mgpu.name = "next"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%next : memref<i32>)
  %lock = memref.alloc() {mgpu.name = "lock"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%lock : memref<i32>)
  mgpu.launch grid(%c4) warpgroups(2) {
    %ticket = mgpu.atomic.rmw add relaxed %one to %next : i32 to memref<i32>
    scf.while : () -> () {
      %seen = mgpu.atomic.load acquire %lock : memref<i32> -> i32
      %again = arith.cmpi ne, %seen, %ticket : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
    %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
    mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
    mgpu.red add release %one to %lock : i32 to memref<i32>
  }
  return
}

// -----

// [faulty] An add whose scope lacks the releasing block ends the chain, although it does
//   not race.
// [accepted] Its scope has that block.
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
  %go = memref.alloc() {mgpu.name = "go"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%go : memref<i32>)
  mgpu.launch grid(%c2) warpgroups(2) {
    %block = mgpu.block_id x
    %is_block0 = arith.cmpi eq, %block, %c0 : index
    %is_block1 = arith.cmpi eq, %block, %c1 : index
    %warpgroup = mgpu.warpgroup_id
    %is_warpgroup0 = arith.cmpi eq, %warpgroup, %c0 : index
    %is_warpgroup1 = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_block0 {
      scf.if %is_warpgroup0 {
        [faulty] // expected-note @below {{plain write of 'x'}}
        mgpu.store %ones to %x : tensor<128xf32> to memref<128xf32>
        mgpu.atomic.store release %one to %flag : i32 to memref<i32>
      }
    }
    scf.if %is_block1 {
      scf.if %is_warpgroup0 {
        scf.while : () -> () {
          %seen = mgpu.atomic.load relaxed %flag : memref<i32> -> i32
          %again = arith.cmpi ne, %seen, %one : i32
          scf.condition(%again)
        } do {
          scf.yield
        }
        [faulty] // expected-note @below {{releases nothing here}}
        [faulty] %seen = mgpu.atomic.rmw add relaxed %one to %flag scope block : i32 to memref<i32>
        [accepted] %seen = mgpu.atomic.rmw add relaxed %one to %flag scope device : i32 to memref<i32>
        mgpu.atomic.store relaxed %one to %go : i32 to memref<i32>
      }
      scf.if %is_warpgroup1 {
        scf.while : () -> () {
          %seen = mgpu.atomic.load relaxed %go : memref<i32> -> i32
          %again = arith.cmpi ne, %seen, %one : i32
          scf.condition(%again)
        } do {
          scf.yield
        }
        [faulty] // expected-note @below {{acquires in scope 'device' here}}
        [faulty] // expected-note @below {{fix: the signal between the two must release}}
        %seen = mgpu.atomic.load acquire %flag : memref<i32> -> i32
        [faulty] // expected-error @below {{data-race [GL1]}}
        %read_x = mgpu.load %x : memref<128xf32> -> tensor<128xf32>
      }
    }
  }
  return
}
