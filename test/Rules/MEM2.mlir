// RUN: %check

// MEM2: bytes of a union are read through the member that last wrote them.

// A member is read after another group's write.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %ones_2 = arith.constant dense<1> : tensor<64xi64>
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<64xi64>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    // expected-note @below {{plain write of 't'}}
    // expected-note @below {{fix: read them through 't'}}
    mgpu.store %ones_2 to %t : tensor<64xi64> to !mgpu.smem<64xi64>
    // expected-error-re @below {{lifetime [MEM2]: {{.*}}takes bytes that were last written through 't'}}
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
  }
  return
}

// -----

// Accepted: it is written again first.
func.func @main() {
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %ones_2 = arith.constant dense<1> : tensor<64xi64>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<64xi64>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.store %ones_2 to %t : tensor<64xi64> to !mgpu.smem<64xi64>
    mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
    mgpu.expect_eq %read, %twos : tensor<128xf32>
  }
  return
}

// -----

// A small member overwrites the start of a large one.
func.func @main() {
  %c31 = arith.constant 31 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %ones_2 = arith.constant dense<1> : tensor<32xi32>
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<32xi32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    // expected-note @below {{plain write of 't'}}
    // expected-note @below {{fix: read them through 't'}}
    mgpu.store %ones_2 to %t : tensor<32xi32> to !mgpu.smem<32xi32>
    // expected-error-re @below {{lifetime [MEM2]: {{.*}}takes bytes that were last written through 't'}}
    %read = mgpu.load %s[%c31] : !mgpu.smem<128xf32> -> tensor<96xf32>
  }
  return
}

// -----

// Accepted: the rest is still readable.
func.func @main() {
  %c32 = arith.constant 32 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %ones_2 = arith.constant dense<1> : tensor<32xi32>
  %ones_3 = arith.constant dense<1.0> : tensor<96xf32>
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<32xi32>
    mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    mgpu.store %ones_2 to %t : tensor<32xi32> to !mgpu.smem<32xi32>
    %read = mgpu.load %s[%c32] : !mgpu.smem<128xf32> -> tensor<96xf32>
    mgpu.expect_eq %read, %ones_3 : tensor<96xf32>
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

// Members of different groups race.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      // expected-note @below {{plain write of 's'}}
      // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_right {
      // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}

// -----

// Accepted: members of one group do not.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<128xf32>
    %t = mgpu.smem.alloc "t" in %u group 0 : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    }
    scf.if %is_right {
      mgpu.store %ones to %t : tensor<128xf32> to !mgpu.smem<128xf32>
    }
  }
  return
}
