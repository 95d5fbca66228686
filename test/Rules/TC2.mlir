// RUN: %check

// TC2: an allocation takes a power of two from 32 to 512 columns, no more than
// the one before, and blocks until they are free.

// 96 columns.
func.func @main() {
  %c96 = arith.constant 96 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 96}}
    mgpu.tmem.alloc %slot columns %c96 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c96
  }
  return
}

// -----

// Accepted: 128 columns.
func.func @main() {
  %c128 = arith.constant 128 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c128
  }
  return
}

// -----

// 16 columns.
func.func @main() {
  %c16 = arith.constant 16 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 16}}
    mgpu.tmem.alloc %slot columns %c16 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    // expected-error @below {{lifetime [TC4]: a dealloc frees a multiple of 32 columns, found 16}}
    mgpu.tmem.dealloc %tmem columns %c16
  }
  return
}

// -----

// Accepted: 32 columns.
func.func @main() {
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c32
  }
  return
}

// -----

// 1024 columns.
func.func @main() {
  %c1024 = arith.constant 1024 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 1024}}
    mgpu.tmem.alloc %slot columns %c1024 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c1024
  }
  return
}

// -----

// Accepted: 512 columns.
func.func @main() {
  %c512 = arith.constant 512 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c512
  }
  return
}

// -----

// No columns.
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 0}}
    mgpu.tmem.alloc %slot columns %c0 : !mgpu.smem<i32>
  }
  return
}

// -----

// A request grows.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    // expected-note @below {{the other request}}
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
    mgpu.tmem.alloc %slot2 columns %c128 : !mgpu.smem<i32>
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c64
    mgpu.tmem.dealloc %second columns %c128
  }
  return
}

// -----

// Accepted: it shrinks, and the allocations do not overlap.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<128x128xf32>
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    %x = mgpu.tmem.view "x" at %tmem : !mgpu.tmem<128x128xf32>
    %y = mgpu.tmem.view "y" at %second : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %x : tensor<128x128xf32> to !mgpu.tmem<128x128xf32>
    mgpu.tmem.store %twos to %y : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    %read = mgpu.tmem.load %x : !mgpu.tmem<128x128xf32> -> tensor<128x128xf32>
    mgpu.expect_eq %read, %ones : tensor<128x128xf32>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c128
    mgpu.tmem.dealloc %second columns %c64
  }
  return
}

// -----

// A request grows after the first allocation is freed.
func.func @main() {
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    // expected-note @below {{the other request}}
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c64
    // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
    mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
    %second = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %second columns %c128
  }
  return
}

// -----

// Two warpgroups ask for different sizes in no fixed order.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_large = arith.cmpi eq, %warpgroup, %c0 : index
    %is_small = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_large {
      // expected-note @below {{the other request}}
      mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c128
    }
    scf.if %is_small {
      // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
      mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c64
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_small = arith.cmpi eq, %warpgroup, %c0 : index
    %is_large = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_large {
      // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
      mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c128
    }
    scf.if %is_small {
      // expected-note @below {{the other request}}
      mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c64
    }
  }
  return
}

// -----

// Accepted: A barrier puts the larger first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_large = arith.cmpi eq, %warpgroup, %c0 : index
    %is_small = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_large {
      mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
      mgpu.mbarrier.arrive %turn
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c128
    }
    scf.if %is_small {
      mgpu.mbarrier.wait %turn
      mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c64
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_small = arith.cmpi eq, %warpgroup, %c0 : index
    %is_large = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_large {
      mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
      mgpu.mbarrier.arrive %turn
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c128
    }
    scf.if %is_small {
      mgpu.mbarrier.wait %turn
      mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c64
    }
  }
  return
}

// -----

// A warpgroup asks for more than it has left.
func.func @main() {
  %c32 = arith.constant 32 : index
  %c512 = arith.constant 512 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 32 columns of tensor memory, while 512 of 512 are allocated}}
    mgpu.tmem.alloc %slot2 columns %c32 : !mgpu.smem<i32>
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c512
    mgpu.tmem.dealloc %second columns %c32
  }
  return
}

// -----

// Accepted: it frees first.
func.func @main() {
  %c32 = arith.constant 32 : index
  %c512 = arith.constant 512 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %tmem columns %c512
    mgpu.tmem.alloc %slot2 columns %c32 : !mgpu.smem<i32>
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    mgpu.tmem.dealloc %second columns %c32
  }
  return
}

// -----

// Accepted: two warpgroups each want all columns, and take turns.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c512
    }
    scf.if %is_right {
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c512
    }
  }
  return
}

// -----

// The holder waits for a warpgroup that waits for its columns.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %held = mgpu.mbarrier.alloc "held" arrivals 1
    %asking = mgpu.mbarrier.alloc "asking" arrivals 1
    %got = mgpu.mbarrier.alloc "got" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_holder = arith.cmpi eq, %warpgroup, %c0 : index
    %is_asker = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_holder {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.mbarrier.arrive %held
      mgpu.mbarrier.wait %asking
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'got', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %got
      mgpu.tmem.dealloc %tmem columns %c512
    }
    scf.if %is_asker {
      mgpu.mbarrier.wait %held
      mgpu.mbarrier.arrive %asking
      // expected-note @below {{waits for 512 columns of tensor memory, while 512 of 512 are allocated}}
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      mgpu.mbarrier.arrive %got
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c512
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %held = mgpu.mbarrier.alloc "held" arrivals 1
    %asking = mgpu.mbarrier.alloc "asking" arrivals 1
    %got = mgpu.mbarrier.alloc "got" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c0 : index
    %is_holder = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_holder {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.mbarrier.arrive %held
      mgpu.mbarrier.wait %asking
      // expected-note @below {{waits for phase 0 of 'got', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %got
      mgpu.tmem.dealloc %tmem columns %c512
    }
    scf.if %is_asker {
      mgpu.mbarrier.wait %held
      mgpu.mbarrier.arrive %asking
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 512 columns of tensor memory, while 512 of 512 are allocated}}
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      mgpu.mbarrier.arrive %got
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c512
    }
  }
  return
}

// -----

// Accepted: the holder frees first, which wakes the other.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %held = mgpu.mbarrier.alloc "held" arrivals 1
    %asking = mgpu.mbarrier.alloc "asking" arrivals 1
    %got = mgpu.mbarrier.alloc "got" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_holder = arith.cmpi eq, %warpgroup, %c0 : index
    %is_asker = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_holder {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.mbarrier.arrive %held
      mgpu.mbarrier.wait %asking
      mgpu.tmem.dealloc %tmem columns %c512
      mgpu.mbarrier.wait %got
    }
    scf.if %is_asker {
      mgpu.mbarrier.wait %held
      mgpu.mbarrier.arrive %asking
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      mgpu.mbarrier.arrive %got
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c512
    }
  }
  return
}

// -----

// The same, with the warpgroups' roles swapped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %held = mgpu.mbarrier.alloc "held" arrivals 1
    %asking = mgpu.mbarrier.alloc "asking" arrivals 1
    %got = mgpu.mbarrier.alloc "got" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_asker = arith.cmpi eq, %warpgroup, %c0 : index
    %is_holder = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_holder {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.mbarrier.arrive %held
      mgpu.mbarrier.wait %asking
      mgpu.tmem.dealloc %tmem columns %c512
      mgpu.mbarrier.wait %got
    }
    scf.if %is_asker {
      mgpu.mbarrier.wait %held
      mgpu.mbarrier.arrive %asking
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      mgpu.mbarrier.arrive %got
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c512
    }
  }
  return
}

// -----

// The holder waits for the other while it holds all columns, and it allocates first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %got = mgpu.mbarrier.alloc "got" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_holder = arith.cmpi eq, %warpgroup, %c0 : index
    %is_asker = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_holder {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'got', which is still owed 1 arrival and 0 bytes}}
      mgpu.mbarrier.wait %got
      mgpu.tmem.dealloc %tmem columns %c512
    }
    scf.if %is_asker {
      // expected-note @below {{waits for 512 columns of tensor memory, while 512 of 512 are allocated}}
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c512
      mgpu.mbarrier.arrive %got
    }
  }
  return
}

// -----

// Every warp asks for half of the columns.
func.func @main() {
  %c256 = arith.constant 256 : index
  mgpu.launch {
    %slots = mgpu.smem.alloc "slots" : !mgpu.smem<4xi32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %own = mgpu.slice %slots[%warp] : !mgpu.smem<4xi32> -> !mgpu.smem<i32>
      // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 256 columns of tensor memory, while 512 of 512 are allocated}}
      // expected-note @below {{waits for 256 columns of tensor memory, while 512 of 512 are allocated}}
      mgpu.tmem.alloc %own columns %c256 : !mgpu.smem<i32>
    }
    mgpu.warps {
      %warp = mgpu.warp_id
      %tmem = mgpu.load %slots[%warp] : !mgpu.smem<4xi32> -> i32
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// Accepted: every warp asks for a quarter.
func.func @main() {
  %c128 = arith.constant 128 : index
  mgpu.launch {
    %slots = mgpu.smem.alloc "slots" : !mgpu.smem<4xi32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %own = mgpu.slice %slots[%warp] : !mgpu.smem<4xi32> -> !mgpu.smem<i32>
      mgpu.tmem.alloc %own columns %c128 : !mgpu.smem<i32>
    }
    mgpu.warps {
      %warp = mgpu.warp_id
      %tmem = mgpu.load %slots[%warp] : !mgpu.smem<4xi32> -> i32
      mgpu.tmem.dealloc %tmem columns %c128
    }
  }
  return
}
