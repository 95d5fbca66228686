// RUN: %check

// Which ops count: those that a compiler would keep.

// A callee counts, with the constants of its call.
func.func private @sync(%id: index) {
  %c128 = arith.constant 128 : index
  // expected-error @below {{[NB1]: a block has barriers 0 to 15, found 16}}
  mgpu.barrier.sync id %id threads %c128
  return
}
func.func @main() {
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  mgpu.launch {
    func.call @sync(%c1) : (index) -> ()
    %block = mgpu.block_id x
    scf.for %i = %c1 to %block step %c1 {
      func.call @sync(%c16) : (index) -> ()
    }
  }
  return
}

// -----

// An op that also runs has one finding.
func.func @main() {
  mgpu.launch {
    // expected-error @below {{[CAP4]}}
    mgpu.setmaxnreg dec 20
  }
  return
}

// -----

// An op counts although the run stops before it.
func.func @main() {
  %false = arith.constant false
  mgpu.launch {
    // expected-error @below {{[RUN1]}}
    mgpu.assert %false, "stop"
    // expected-error @below {{[CAP4]}}
    mgpu.setmaxnreg dec 20
  }
  return
}

// -----

// Constants remove each of these, so they do not decide the architecture either.
func.func @either(%blackwell: i1) {
  scf.if %blackwell {
    mgpu.tcgen05.fence after
  } else {
    mgpu.wgmma.fence
  }
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %false = arith.constant false
  mgpu.launch {
    func.call @either(%false) : (i1) -> ()
    scf.for %i = %c4 to %c4 step %c1 {
      mgpu.setmaxnreg dec 20
    }
    scf.for %i = %c0 to %c4 step %c1 {
      %past = arith.cmpi sge, %i, %c4 : index
      scf.if %past {
        mgpu.setmaxnreg dec 20
      }
    }
    scf.index_switch %c1
    case 0 {
      mgpu.setmaxnreg dec 20
      scf.yield
    }
    case 1 {
      scf.yield
    }
    default {
      mgpu.setmaxnreg dec 20
    }
    scf.while : () -> () {
      scf.condition(%false)
    } do {
      mgpu.setmaxnreg dec 20
      scf.yield
    }
  }
  return
}

// -----

// Nor does another entry's kernel, or a function that nothing calls.
func.func @other() {
  mgpu.launch {
    mgpu.tcgen05.fence after
  }
  return
}
func.func private @unused() {
  mgpu.setmaxnreg dec 20
  return
}
func.func @main() {
  mgpu.launch {
    mgpu.wgmma.fence
  }
  return
}

// -----

// A kernel with the ops of both architectures compiles for neither.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %block = mgpu.block_id x
    %never = arith.cmpi eq, %block, %c1 : index
    scf.if %never {
      mgpu.tcgen05.fence after
    } else {
      // expected-error @below {{[WG9]}}
      mgpu.wgmma.fence
    }
  }
  return
}

// -----

// A recursion that counts for ever is followed only so far.
func.func private @count(%n: index) {
  %c1 = arith.constant 1 : index
  %next = arith.addi %n, %c1 : index
  // expected-error @below {{[CAP4]}}
  mgpu.setmaxnreg dec 20
  func.call @count(%next) : (index) -> ()
  return
}
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %block = mgpu.block_id x
    scf.for %i = %c1 to %block step %c1 {
      func.call @count(%c1) : (index) -> ()
    }
  }
  return
}
