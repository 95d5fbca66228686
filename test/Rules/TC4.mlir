// RUN: %check --severity=discarded-values=warning

// TC4: each allocation is freed once, whole, after all work on it; none follows
// a relinquish.

// [leaks] The block exits with columns allocated.
// [frees] Accepted: it frees them.
// [late-alloc] An allocation follows the relinquish.
// [early-alloc] Accepted: it comes before.
// [freed-twice] Columns are freed twice.
func.func @main() {
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    [late-alloc] // expected-note @below {{relinquished}}
    [late-alloc] mgpu.tmem.relinquish
    [leaks] // expected-error-re @below {{lifetime [TC4]: {{.*}}are still allocated when its block exits}}
    [leaks] // expected-note @below {{fix: run mgpu.tmem.dealloc once all work on them is over}}
    [late-alloc] // expected-error-re @below {{lifetime [TC4]: {{.*}}allocates after its block has given up the right to}}
    mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    [early-alloc] mgpu.tmem.relinquish
    [except leaks] %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [except leaks] mgpu.tmem.dealloc %tmem columns %c32
    [freed-twice] // expected-error-re @below {{lifetime [TC4]: {{.*}}frees 32 columns at address 0, but no allocation starts there}}
    [freed-twice] mgpu.tmem.dealloc %tmem columns %c32
  }
  return
}

// -----

// [faulty] Another warpgroup relinquishes at any time.
// [accepted] It does so after a barrier.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_other = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      [faulty] [except reversed] // expected-note @below {{the allocation}}
      [faulty] [reversed] // expected-error-re @below {{lifetime [TC4]: {{.*}}allocates after its block has given up the right to}}
      mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %tmem columns %c32
    }
    [accepted] mgpu.barrier.sync
    scf.if %is_other {
      [faulty] [except reversed] // expected-error-re @below {{lifetime [TC4]: {{.*}}can give up the right to allocate before its block has allocated}}
      [faulty] [reversed] // expected-note @below {{relinquished}}
      mgpu.tmem.relinquish
    }
  }
  return
}

// -----

// [half] Half of an allocation is freed.
// [inside] The address is inside the allocation.
func.func @main() {
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    [inside] %offset = arith.constant 32 : i32
    [inside] %middle = arith.addi %tmem, %offset : i32
    [half] // expected-error-re @below {{lifetime [TC4]: {{.*}}frees 32 columns at address 0, but that allocation has 64}}
    [half] mgpu.tmem.dealloc %tmem columns %c32
    [inside] // expected-error-re @below {{lifetime [TC4]: {{.*}}frees 32 columns at address 32, but no allocation starts there}}
    [inside] mgpu.tmem.dealloc %middle columns %c32
  }
  return
}

// -----

// [faulty] Every warp frees the allocation.
// [accepted] One does, and not the one that allocated.
func.func @main() {
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.warps {
      [faulty] // expected-error-re @below {{lifetime [TC4]: {{.*}}frees 32 columns at address 0, but no allocation starts there}}
      [faulty] mgpu.tmem.dealloc %tmem columns %c32
      [accepted] %warp = mgpu.warp_id
      [accepted] %is_warp3 = arith.cmpi eq, %warp, %c3 : index
      [accepted] scf.if %is_warp3 {
        [accepted] mgpu.tmem.dealloc %tmem columns %c32
      [accepted] }
    }
  }
  return
}

// -----

// [faulty] Columns are freed under an MMA.
// [accepted] Its commit is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    [accepted] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [faulty] // expected-note @below {{MMA write of 'acc'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    [faulty] // expected-warning-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tcgen05.commit %done
    [accepted] mgpu.mbarrier.wait %done
    [accepted] mgpu.tcgen05.fence after
    [faulty] // expected-error-re @below {{data-race [TC4]: {{.*}}races with the MMA write}}
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] Columns are freed under a copy.
// [accepted] Its commit is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %offset = arith.constant 128 : i32
  mgpu.launch {
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    [accepted] %done = mgpu.mbarrier.alloc "done" arrivals 1
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %p_address = arith.addi %tmem, %offset : i32
    %p = mgpu.tmem.view "p" at %p_address : !mgpu.tmem<128x64xf16>
    [faulty] // expected-note @below {{tcgen05.cp write of 'p'}}
    [faulty] // expected-note @below {{fix: its issuer must run mgpu.tcgen05.commit}}
    [faulty] // expected-warning-re @below {{lifetime [CL4]: {{.*}}may still be running when the block exits}}
    mgpu.tcgen05.cp %a to %p : !mgpu.smem<128x64xf16> to !mgpu.tmem<128x64xf16>
    [accepted] mgpu.tcgen05.commit %done
    [accepted] mgpu.mbarrier.wait %done
    [accepted] mgpu.tcgen05.fence after
    [faulty] // expected-error-re @below {{data-race [TC4]: {{.*}}races with the tcgen05.cp write}}
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [store] Columns are freed under a store.
// [store-awaited] Accepted: it is waited for.
// [load] Columns are freed under a load whose value is not used.
// [load-awaited] Accepted: it is waited for.
func.func @main() {
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    [store] // expected-note @below {{TMEM store of 'acc'}}
    [store] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_store}}
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [except store] mgpu.tmem.wait_store
    [load] // expected-note @below {{TMEM load of 'acc'}}
    [load] // expected-note @below {{fix: its agent must run mgpu.tmem.wait_load}}
    [load, load-awaited] %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
    [load-awaited] mgpu.tmem.wait_load
    [store] // expected-error-re @below {{data-race [TC4]: {{.*}}races with the TMEM store}}
    [load] // expected-error-re @below {{data-race [TC4]: {{.*}}races with the TMEM load}}
    mgpu.tmem.dealloc %tmem columns %c256
  }
  return
}

// -----

// [faulty] Columns are freed while another warpgroup may still use them.
// [accepted] A barrier comes between.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_user = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_user {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_user {
      [faulty] // expected-note @below {{TMEM store of 'acc'}}
      [faulty] // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    [accepted] mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.tcgen05.fence after
      [faulty] // expected-error-re @below {{data-race [TC4]: {{.*}}races with the TMEM store}}
      mgpu.tmem.dealloc %tmem columns %c256
    }
  }
  return
}

// -----

// The same, where the dealloc runs first.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_owner = arith.cmpi eq, %warpgroup, %c0 : index
    %is_user = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_owner {
      mgpu.tmem.alloc %slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_owner {
      // expected-note @below {{dealloc of 'tensor memory'}}
      // expected-note @below {{fix: the columns may be freed only after this access is over}}
      mgpu.tmem.dealloc %tmem columns %c256
    }
    scf.if %is_user {
      // expected-error @below {{data-race [TC4]}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
    }
  }
  return
}

// -----

// Columns are freed and allocated again while another warpgroup may still use the old address.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_user = arith.cmpi eq, %warpgroup, %c0 : index
    %is_owner = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_user {
      mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    scf.if %is_user {
      [except reversed] // expected-note @below {{TMEM store of 'acc'}}
      [except reversed] // expected-note @below {{fix: its agent waits for it, but must then arrive on a barrier that this}}
      [reversed] // expected-error-re @below {{data-race [TC4]: {{.*}}races with the allocation}}
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      mgpu.tcgen05.fence before
    }
    scf.if %is_owner {
      mgpu.tcgen05.fence after
      [except reversed] // expected-error-re @below {{data-race [TC4]: {{.*}}races with the TMEM store}}
      mgpu.tmem.dealloc %tmem columns %c64
      [reversed] // expected-note @below {{allocation of 'tensor memory' (lanes 0:128, columns 0:64)}}
      [reversed] // expected-note @below {{fix: an access must lie between the allocation}}
      mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync
    scf.if %is_owner {
      mgpu.tcgen05.fence after
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      mgpu.tmem.dealloc %second columns %c64
    }
  }
  return
}

// -----

// Accepted: one allocation is freed while an MMA runs in another.
func.func @main() {
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    mgpu.tmem.alloc %slot2 columns %c64 : !mgpu.smem<i32>
    %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.mma %a, %b into %acc accumulate %false
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tmem.dealloc %second columns %c64
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %tmem columns %c64
  }
  return
}

// -----

// [faulty] New columns do not keep what the last allocation held (HB6).
// [accepted] They are written again.
func.func @main() {
  %c64 = arith.constant 64 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_3 = arith.constant dense<1.0> : tensor<64x64xf16>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    mgpu.store %ones_2 to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_3 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
    mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    mgpu.tmem.wait_store
    mgpu.tmem.dealloc %tmem columns %c64
    mgpu.tmem.alloc %slot columns %c64 : !mgpu.smem<i32>
    %second = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %acc2 = mgpu.tmem.view "acc2" at %second : !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tmem.store %ones to %acc2 : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
    [accepted] mgpu.tmem.wait_store
    [faulty] // expected-warning-re @below {{uninitialized-read [HB6]: {{.*}}which nothing has written}}
    mgpu.tcgen05.mma %a, %b into %acc2
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    mgpu.tmem.dealloc %second columns %c64
  }
  return
}

// -----

// Accepted: each step of a loop allocates, multiplies and frees.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf16>
  %ones_2 = arith.constant dense<1.0> : tensor<64x64xf16>
  %false = arith.constant false
  %values = arith.constant dense<64.0> : tensor<128x64xf32>
  mgpu.launch {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %a = mgpu.smem.alloc "a" swizzle 128 : !mgpu.smem<128x64xf16>
    %b = mgpu.smem.alloc "b" swizzle 128 : !mgpu.smem<64x64xf16>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    mgpu.store %ones to %a : tensor<128x64xf16> to !mgpu.smem<128x64xf16>
    mgpu.store %ones_2 to %b : tensor<64x64xf16> to !mgpu.smem<64x64xf16>
    mgpu.fence.proxy_async smem
    scf.for %step = %c0 to %c3 step %c1 {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.mma %a, %b into %acc accumulate %false
          : !mgpu.smem<128x64xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
      mgpu.tcgen05.commit %done
      mgpu.mbarrier.wait %done
      mgpu.tcgen05.fence after
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %values : tensor<128x64xf32>
      mgpu.tmem.wait_load
      mgpu.tmem.dealloc %tmem columns %c512
    }
  }
  return
}

// -----

// Accepted: two warpgroups use the same columns in turn, ordered by the allocator alone.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128x64xf32>
  %ones_2 = arith.constant dense<1.0> : tensor<128x64xf16>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      %acc = mgpu.tmem.view "acc" at %tmem : !mgpu.tmem<128x64xf32>
      mgpu.tmem.store %ones to %acc : tensor<128x64xf32> to !mgpu.tmem<128x64xf32>
      mgpu.tmem.wait_store
      %read = mgpu.tmem.load %acc : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>
      mgpu.expect_eq %read, %ones : tensor<128x64xf32>
      mgpu.tmem.wait_load
      mgpu.tmem.dealloc %tmem columns %c512
    }
    scf.if %is_right {
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      %x = mgpu.tmem.view "x" at %second : !mgpu.tmem<128x64xf16>
      mgpu.tmem.store %ones_2 to %x : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
      mgpu.tmem.wait_store
      %read_2 = mgpu.tmem.load %x : !mgpu.tmem<128x64xf16> -> tensor<128x64xf16>
      mgpu.expect_eq %read_2, %ones_2 : tensor<128x64xf16>
      mgpu.tmem.wait_load
      mgpu.tmem.dealloc %second columns %c512
    }
  }
  return
}

// -----

// The allocator orders no shared memory.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %slot2 = mgpu.smem.alloc "slot2" : !mgpu.smem<i32>
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
      %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
      [except reversed] // expected-note @below {{plain write of 's'}}
      [except reversed] // expected-note @below {{fix: no barrier orders the two}}
      [reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.tmem.dealloc %tmem columns %c512
    }
    scf.if %is_right {
      mgpu.tmem.alloc %slot2 columns %c512 : !mgpu.smem<i32>
      %second = mgpu.load %slot2 : !mgpu.smem<i32> -> i32
      [except reversed] // expected-error-re @below {{data-race [HB1]: {{.*}}races with the plain write}}
      [reversed] // expected-note @below {{plain write of 's'}}
      [reversed] // expected-note @below {{fix: no barrier orders the two}}
      mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
      mgpu.tmem.dealloc %second columns %c512
    }
  }
  return
}

// -----

// A warpgroup guesses the address, and is not ordered after the allocation.
func.func @main() {
  %w = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1.0> : tensor<128x32xf32>
  mgpu.launch warpgroups(2) {
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %id = mgpu.warpgroup_id
    %is = arith.cmpi eq, %id, %w : index
    scf.if %is {
      // expected-note @below {{allocation of 'tensor memory'}}
      // expected-note @below {{fix: an access must}}
      mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
    } else {
      %d = mgpu.tmem.view "d" at %zero : !mgpu.tmem<128x32xf32>
      // expected-error @below {{data-race [TC4]}}
      mgpu.tmem.store %ones to %d : tensor<128x32xf32> to !mgpu.tmem<128x32xf32>
      mgpu.tmem.wait_store
    }
    mgpu.tcgen05.fence before
    mgpu.barrier.sync
    mgpu.tcgen05.fence after
    scf.if %is {
      mgpu.tmem.dealloc %zero columns %c512
    }
  }
  return
}
