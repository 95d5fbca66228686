// RUN: %check

// LN3: the lanes of a warpgroup may all store one value to one place.

// Accepted: all lanes store one value, and each reads it back.
func.func @main() {
  %bytes = arith.constant 4 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %smem = mgpu.dynamic_smem
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %zero = arith.constant 0 : i32
    mgpu.ptx "st.b32"(%smem, %zero) : (i64, i32) -> ()
    %seen = mgpu.ptx "ld.b32"(%smem) : (i64) -> i32
    mgpu.extern_call "printf" text "%.0d"(%seen) : (i32) -> ()
  }
  return
}

// -----

// Accepted: they do so in a loop.
func.func @main() {
  %bytes = arith.constant 4 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %smem = mgpu.dynamic_smem
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %zero = arith.constant 0 : i32
    scf.for %i = %c1 to %bytes step %c1 {
      mgpu.ptx "st.b32"(%smem, %zero) : (i64, i32) -> ()
    }
  }
  return
}

// -----

// [other-values] Their values differ.
// [other-warpgroup] Another warpgroup stores the same value.
func.func @main() {
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 4 : index
  [other-values] %threads = arith.constant 128 : index
  [other-warpgroup] %threads = arith.constant 256 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %smem = mgpu.dynamic_smem
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %zero = arith.constant 0 : i32
    [other-values] // expected-error-re @below {{data-race [HB1]: plain write {{.*}} lane 1 races with the plain write {{.*}} lane 0}}
    [other-warpgroup] // expected-error-re @below {{data-race [HB1]: plain write {{.*}} warpgroup 1 {{.*}} races with the plain write {{.*}} warpgroup 0}}
    // expected-note @below {{plain write}}
    // expected-note @below {{fix: }}
    [other-values] mgpu.ptx "st.b32"(%smem, %thread) : (i64, i32) -> ()
    [other-warpgroup] mgpu.ptx "st.b32"(%smem, %zero) : (i64, i32) -> ()
  }
  return
}

// -----

// A later store of another value must follow all of them.
func.func @main() {
  %bytes = arith.constant 4 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %smem = mgpu.dynamic_smem
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %zero = arith.constant 0 : i32
    // expected-note @below {{plain write}}
    // expected-note @below {{fix: }}
    mgpu.ptx "st.b32"(%smem, %zero) : (i64, i32) -> ()
    %last = arith.constant 127 : i32
    %is_last = arith.cmpi eq, %thread, %last : i32
    %all = arith.constant -1 : i32
    mgpu.ptx "bar.warp.sync"(%all) : (i32) -> ()
    scf.if %is_last {
      // expected-error-re @below {{data-race [HB1]: plain write {{.*}} warp 3 lane 31 races with the plain write}}
      mgpu.ptx "st.b32"(%smem, %thread) : (i64, i32) -> ()
    }
  }
  return
}

// -----

// Each must follow what the first has to follow.
func.func @main() {
  %bytes = arith.constant 4 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %smem = mgpu.dynamic_smem
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %zero = arith.constant 0 : i32
    %first = arith.cmpi eq, %thread, %zero : i32
    scf.if %first {
      mgpu.ptx "st.b32"(%smem, %thread) : (i64, i32) -> ()
    }
    mgpu.ptx "bar.sync"(%zero) : (i32) -> ()
    scf.if %first {
      // expected-note @below {{plain read}}
      // expected-note @below {{fix: }}
      %seen = mgpu.ptx "ld.b32"(%smem) : (i64) -> i32
      mgpu.extern_call "printf" text "%.0d"(%seen) : (i32) -> ()
    }
    // expected-error-re @below {{data-race [HB1]: plain write {{.*}} lane 1 races with the plain read {{.*}} lane 0}}
    mgpu.ptx "st.b32"(%smem, %zero) : (i64, i32) -> ()
  }
  return
}

// -----

// Accepted: each round's stores are fenced before a copy reads them.
// [second-unfenced] The first round's do not stand in for the second's, though the bytes are the same.
func.func @main() {
  %bytes = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  %buffer = memref.alloc() {alignment = 16} : memref<4xi32>
  %target = mgpu.address_of %buffer : memref<4xi32>
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %generic = mgpu.dynamic_smem
    %smem = mgpu.ptx "cvta.to.shared.u64"(%generic) : (i64) -> i64
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %size = arith.constant 16 : i32
    %copies = arith.cmpi eq, %thread, %zero : i32
    scf.for %round = %zero to %two step %one : i32 {
      [second-unfenced] // expected-note @below {{plain write of}}
      [second-unfenced] // expected-note @below {{fix: }}
      mgpu.ptx "st.shared.v4.b32"(%smem, %zero, %zero, %zero, %zero) : (i64, i32, i32, i32, i32) -> ()
      [second-unfenced] %is_first = arith.cmpi eq, %round, %zero : i32
      [second-unfenced] scf.if %is_first {
      mgpu.ptx "fence.proxy.async"() : () -> ()
      [second-unfenced] }
      mgpu.ptx "bar.sync"(%zero) : (i32) -> ()
      scf.if %copies {
        [second-unfenced] // expected-error @below {{missing-fence [PX2]}}
        mgpu.ptx "cp.async.bulk.global.shared::cta.bulk_group"(%target, %smem, %size) : (i64, i64, i32) -> ()
        mgpu.ptx "cp.async.bulk.commit_group"() : () -> ()
        mgpu.ptx "cp.async.bulk.wait_group"(%zero) : (i32) -> ()
      }
      mgpu.ptx "bar.sync"(%zero) : (i32) -> ()
    }
  }
  return
}
