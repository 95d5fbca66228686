// RUN: %check --severity=discarded-values=warning

// LN2: a shuffle reads a lane that takes part in it.

// The last lane of a partial warp reads past its end.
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
