// RUN: %check

// MEM2: bytes of a union are read through the member that last wrote them.

// [stale] A member is read after another group's write.
//   WITH shape=64 element=i64
// [rewritten] Accepted: it is written again first.
//   WITH shape=64 element=i64
// [start] A small member overwrites the start of a large one.
//   WITH shape=32 element=i32
// [rest] Accepted: the rest is still readable.
//   WITH shape=32 element=i32
func.func @main() {
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %ones_2 = arith.constant dense<1> : tensor<${shape}x${element}>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  %ones_3 = arith.constant dense<1.0> : tensor<96xf32>
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<${shape}x${element}>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [stale, start] // expected-note @below {{plain write of 't'}}
    [stale, start] // expected-note @below {{fix: read them through 't'}}
    mgpu.store %ones_2 to %t : tensor<${shape}x${element}> to !mgpu.smem<${shape}x${element}>
    [rewritten] mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    [stale, start] // expected-error-re @below {{lifetime [MEM2]: {{.*}}takes bytes that were last written through 't'}}
    [stale, rewritten] %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    [start] %read = mgpu.load %s[%c31] : !mgpu.smem<128xf32> -> tensor<96xf32>
    [rest] %read = mgpu.load %s[%c32] : !mgpu.smem<128xf32> -> tensor<96xf32>
    [rewritten] mgpu.expect_eq %read, %twos : tensor<128xf32>
    [rest] mgpu.expect_eq %read, %ones_3 : tensor<96xf32>
  }
  return
}

// -----

// A TMA store reads through the wrong member.
func.func @main() {
  %ones = arith.constant dense<1> : tensor<128xi32>
  %y = memref.alloc() {mgpu.name = "y"} : memref<128xf32>
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<128xi32>
    // expected-note @below {{plain write of 't'}}
    // expected-note @below {{fix: read them through 't'}}
    mgpu.store %ones to %t : tensor<128xi32> to !mgpu.smem<128xi32>
    mgpu.fence.proxy_async smem
    // expected-error-re @below {{lifetime [MEM2]: {{.*}}takes bytes that were last written through 't'}}
    mgpu.tma.store %s to %y : !mgpu.smem<128xf32> to memref<128xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [faulty] Members of different groups race.
// [accepted] Members of one group do not.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    [faulty] %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<128xf32>
    [accepted] %t = mgpu.smem.alloc "t" in %u group 0 : !mgpu.smem<128xf32>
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
