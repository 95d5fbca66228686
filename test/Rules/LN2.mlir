// RUN: %check

// LN2: a shuffle reads a lane that takes part in it.

// The last lane of a partial warp reads past its end, and a failure keeps mgpu from
// telling whether that matters.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 20 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %lane = mgpu.ptx "%laneid"() : () -> i32
    %one = arith.constant 1 : i32
    %last = arith.constant 31 : i32
    %all = arith.constant -1 : i32
    // expected-warning @below {{uninitialized-read [LN2]: block (0, 0, 0) warpgroup 0 warp 0 lane 19 takes a value from lane 20}}
    %next = mgpu.ptx "shfl.sync.down.b32"(%lane, %one, %last, %all) : (i32, i32, i32, i32) -> i32
  }
  %false = arith.constant false
  // expected-error @below {{assertion [RUN1]}}
  cf.assert %false, "stop"
  return
}

// -----

// The last lane of a partial warp reads past its end, and branches on the value.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 20 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %lane = mgpu.ptx "%laneid"() : () -> i32
    %one = arith.constant 1 : i32
    %last = arith.constant 31 : i32
    %all = arith.constant -1 : i32
    // expected-note @below {{fix: write it first}}
    // expected-error @below {{uninitialized-read [HB6]: block (0, 0, 0) warpgroup 0 warp 0 lane 19 takes a value from lane 20}}
    %next = mgpu.ptx "shfl.sync.down.b32"(%lane, %one, %last, %all) : (i32, i32, i32, i32) -> i32
    %zero = arith.constant 0 : i32
    %is_zero = arith.cmpi eq, %next, %zero : i32
    scf.if %is_zero {
      mgpu.ptx "trap"() : () -> ()
    }
  }
  return
}

// -----

// Accepted: the clamp keeps it inside.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 20 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %lane = mgpu.ptx "%laneid"() : () -> i32
    %one = arith.constant 1 : i32
    %last = arith.constant 19 : i32
    %all = arith.constant -1 : i32
    %next = mgpu.ptx "shfl.sync.down.b32"(%lane, %one, %last, %all) : (i32, i32, i32, i32) -> i32
  }
  return
}
