// RUN: %check

// LN1: every lane that a collective op needs comes to it, with the same operands where it asks that.

// One lane shuffles while the others wait at a barrier.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %lane = mgpu.ptx "%laneid"() : () -> i32
    %zero = arith.constant 0 : i32
    %all = arith.constant -1 : i32
    %is_first = arith.cmpi eq, %lane, %zero : i32
    scf.if %is_first {
      // expected-error @below {{barrier-misuse [LN1]: in block (0, 0, 0) warpgroup 0 warp 0, this op has lane 0 and needs lanes 1-31 too}}
      %value = mgpu.ptx "shfl.sync.idx.b32"(%lane, %zero, %all, %all) : (i32, i32, i32, i32) -> i32
    }
    // expected-note @below {{fix: every lane in a collective op's mask must run it}}
    // expected-note @below {{the op that holds lanes 1-31}}
    mgpu.ptx "bar.sync"(%zero) : (i32) -> ()
  }
  return
}

// -----

// [faulty] An aligned barrier is reached from two branches.
// [accepted] A barrier that is not aligned may be reached from two branches.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %lane = mgpu.ptx "%laneid"() : () -> i32
    %zero = arith.constant 0 : i32
    %all = arith.constant -1 : i32
    %is_first = arith.cmpi eq, %lane, %zero : i32
    scf.if %is_first {
      [faulty] // expected-error @below {{barrier-misuse [LN1]}}
      [faulty] mgpu.ptx "bar.sync"(%zero) : (i32) -> ()
      [accepted] mgpu.ptx "barrier.sync"(%zero) : (i32) -> ()
    } else {
      [faulty] // expected-note @below {{fix:}}
      [faulty] // expected-note @below {{the op that holds lanes 1-31}}
      [faulty] mgpu.ptx "bar.sync"(%zero) : (i32) -> ()
      [accepted] mgpu.ptx "barrier.sync"(%zero) : (i32) -> ()
    }
  }
  return
}

// -----

// A mask leaves out the lane that gives it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %half = arith.constant 0xFFFF0000 : i32
    // expected-error @below {{lane 0 runs this op with a mask of lanes 16-31, which leaves itself out}}
    mgpu.ptx "bar.warp.sync"(%half) : (i32) -> ()
  }
  return
}

// -----

// Lanes name different barriers.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %lane = mgpu.ptx "%laneid"() : () -> i32
    %four = arith.constant 4 : i32
    %id = arith.shrui %lane, %four : i32
    // expected-error @below {{lane 0 gives 0 and lanes 16-31 something else}}
    mgpu.ptx "bar.sync"(%id) : (i32) -> ()
  }
  return
}

// -----

// An op of the whole warp runs in a partial one.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 20 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %count = arith.constant 64 : i32
    // expected-error @below {{runs it without lanes 20-31}}
    mgpu.ptx "setmaxnreg.dec.sync.aligned.u32"(%count) : (i32) -> ()
  }
  return
}

// -----

// Of two instructions in a row, only the second needs all 32 lanes.
func.func @main() {
  %bytes = arith.constant 4 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 16 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %smem = mgpu.dynamic_smem
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %zero = arith.constant 0 : i32
    mgpu.ptx "bar.sync"(%zero) : (i32) -> ()
    // expected-error @below {{this op needs all 32 lanes}}
    mgpu.ptx "wgmma.fence.sync.aligned"() : () -> ()
  }
  return
}
