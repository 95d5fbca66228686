// RUN: %check

// TC2: an allocation takes a power of two from 32 to 512 columns, no more than
// the one before, and blocks until they are free.

// [take-96] 96 columns.
//   WITH columns=96
// [take-128] Accepted: 128 columns.
//   WITH columns=128
// [take-16] 16 columns.
//   WITH columns=16
// [take-32] Accepted: 32 columns.
//   WITH columns=32
// [take-1024] 1024 columns.
//   WITH columns=1024
// [take-512] Accepted: 512 columns.
//   WITH columns=512
// [none] No columns.
//   WITH columns=0
// [grows] A request grows after the first allocation is freed.
//   WITH columns=64
func.func @main() {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c96 = arith.constant 96 : index
  %c128 = arith.constant 128 : index
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    [take-96] // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 96}}
    [take-16] // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 16}}
    [take-1024] // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 1024}}
    [none] // expected-error @below {{resource-limit [TC2]: an allocation takes a power of two from 32 to 512 columns, found 0}}
    [grows] // expected-note @below {{the other request}}
    mgpu.tmem.alloc %slot columns %c${columns} : !mgpu.smem<i32>
    [except none] %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [take-16] // expected-error @below {{lifetime [TC4]: a dealloc frees a multiple of 32 columns, found 16}}
    [except none] mgpu.tmem.dealloc %tmem columns %c${columns}
    [grows] // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
    [grows] mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
    [grows] %second = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [grows] mgpu.tmem.dealloc %second columns %c128
  }
  return
}

// -----

// [faulty] A request grows.
//   WITH first_columns=64 second_columns=128
// [accepted] It shrinks, and the allocations do not overlap.
//   WITH first_columns=128 second_columns=64
func.func @main() {
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %ones = arith.constant dense<1.0> : tensor<128x128xf32>
  %twos = arith.constant dense<2.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    [faulty] // expected-note @below {{the other request}}
    mgpu.tmem.alloc %slot columns %c${first_columns} : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [faulty] // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
    mgpu.tmem.alloc %slot2 columns %c${second_columns} : !mgpu.smem<i32>
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    [accepted] %x = mgpu.tmem.view "x" at %tmem : !mgpu.tmem<128x128xf32>
    [accepted] %y = mgpu.tmem.view "y" at %second : !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tmem.store %ones to %x : tensor<128x128xf32> to !mgpu.tmem<128x128xf32>
    [accepted] mgpu.tmem.store %twos to %y : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tmem.wait_store
    [accepted] %read = mgpu.tmem.load %x : !mgpu.tmem<128x128xf32> -> tensor<128x128xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<128x128xf32>
    [accepted] mgpu.tmem.wait_load
    mgpu.tmem.dealloc %tmem columns %c${first_columns}
    mgpu.tmem.dealloc %second columns %c${second_columns}
  }
  return
}

// -----

// [faulty] Two warpgroups ask for different sizes in no fixed order.
// [accepted] A barrier puts the larger first.
// [accepted-swapped] The same, with the warpgroups' roles swapped.
// ALSO-REVERSED: faulty
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    [accepted, accepted-swapped] %turn = mgpu.mbarrier.alloc "turn" arrivals 1
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    [faulty, accepted] %is_large = arith.cmpi eq, %warpgroup, %c0 : index
    [faulty, accepted] %is_small = arith.cmpi eq, %warpgroup, %c1 : index
    [accepted-swapped] %is_small = arith.cmpi eq, %warpgroup, %c0 : index
    [accepted-swapped] %is_large = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_large {
      [faulty] [except reversed] // expected-note @below {{the other request}}
      [faulty] [reversed] // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
      mgpu.tmem.alloc %slot columns %c128 : !mgpu.smem<i32>
      [accepted, accepted-swapped] mgpu.mbarrier.arrive %turn
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c128
    }
    scf.if %is_small {
      [accepted, accepted-swapped] mgpu.mbarrier.wait %turn
      [faulty] [except reversed] // expected-error @below {{resource-limit [TC2]: a block's requests may not grow}}
      [faulty] [reversed] // expected-note @below {{the other request}}
      mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c64
    }
  }
  return
}

// -----

// [faulty] A warpgroup asks for more than it has left.
// [accepted] It frees first.
func.func @main() {
  %c32 = arith.constant 32 : index
  %c512 = arith.constant 512 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [accepted] mgpu.tmem.dealloc %tmem columns %c512
    [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 32 columns of tensor memory, while 512 of 512 are allocated}}
    mgpu.tmem.alloc %slot2 columns %c32 : !mgpu.smem<i32>
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    [faulty] mgpu.tmem.dealloc %tmem columns %c512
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

// [cycle] The holder waits for a warpgroup that waits for its columns.
// [cycle-swapped] The same, with the warpgroups' roles swapped.
// [frees-first] Accepted: the holder frees first, which wakes the other.
// [frees-first-swapped] The same, with the warpgroups' roles swapped.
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
    [cycle, frees-first] %is_holder = arith.cmpi eq, %warpgroup, %c0 : index
    [cycle, frees-first] %is_asker = arith.cmpi eq, %warpgroup, %c1 : index
    [cycle-swapped, frees-first-swapped] %is_asker = arith.cmpi eq, %warpgroup, %c0 : index
    [cycle-swapped, frees-first-swapped] %is_holder = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_holder {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.mbarrier.arrive %held
      mgpu.mbarrier.wait %asking
      [cycle] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for phase 0 of 'got', which is still owed 1 arrival and 0 bytes}}
      [cycle-swapped] // expected-note @below {{waits for phase 0 of 'got', which is still owed 1 arrival and 0 bytes}}
      [cycle, cycle-swapped] mgpu.mbarrier.wait %got
      mgpu.tmem.dealloc %tmem columns %c512
      [frees-first, frees-first-swapped] mgpu.mbarrier.wait %got
    }
    scf.if %is_asker {
      mgpu.mbarrier.wait %held
      mgpu.mbarrier.arrive %asking
      [cycle] // expected-note @below {{waits for 512 columns of tensor memory, while 512 of 512 are allocated}}
      [cycle-swapped] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 512 columns of tensor memory, while 512 of 512 are allocated}}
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

// [faulty] Every warp asks for half of the columns.
//   WITH columns=256
// [accepted] Every warp asks for a quarter.
//   WITH columns=128
func.func @main() {
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  mgpu.launch {
    %slots = mgpu.smem.alloc "slots" : !mgpu.smem<4xi32>
    mgpu.warps {
      %warp = mgpu.warp_id
      %own = mgpu.slice %slots[%warp] : !mgpu.smem<4xi32> -> !mgpu.smem<i32>
      [faulty] // expected-error-re @below {{deadlock [GL7]: {{.*}}waits for 256 columns of tensor memory, while 512 of 512 are allocated}}
      [faulty] // expected-note @below {{waits for 256 columns of tensor memory, while 512 of 512 are allocated}}
      mgpu.tmem.alloc %own columns %c${columns} : !mgpu.smem<i32>
    }
    mgpu.warps {
      %warp = mgpu.warp_id
      %tmem = mgpu.load %slots[%warp] : !mgpu.smem<4xi32> -> i32
      mgpu.tmem.dealloc %tmem columns %c${columns}
    }
  }
  return
}
