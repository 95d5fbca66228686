// Upstream passes may tidy a kernel, but must keep what it does.
//
// RUN: mgpu-opt %s --cse --canonicalize --loop-invariant-code-motion --cse | FileCheck %s

!tile = !mgpu.smem<4xf32>

// CHECK-LABEL: @repeats_stay
func.func @repeats_stay(%g: memref<4xf32>, %s: !tile, %b: !mgpu.mbarrier, %i: index, %p: i1, %f: f32,
                        %m: !mgpu.smem<8x8xf16>, %acc: !mgpu.regs<8x8xf32>) {
  // CHECK-COUNT-2: mgpu.mbarrier.init
  mgpu.mbarrier.init %b arrivals %i
  mgpu.mbarrier.init %b arrivals %i
  // CHECK-COUNT-2: mgpu.mbarrier.arrive
  mgpu.mbarrier.arrive %b
  mgpu.mbarrier.arrive %b
  // CHECK-COUNT-2: mgpu.mbarrier.expect_tx
  mgpu.mbarrier.expect_tx %b, %i
  mgpu.mbarrier.expect_tx %b, %i
  // CHECK-COUNT-2: mgpu.mbarrier.wait
  mgpu.mbarrier.wait %b
  mgpu.mbarrier.wait %b
  // CHECK-COUNT-2: mgpu.mbarrier.inval
  mgpu.mbarrier.inval %b
  mgpu.mbarrier.inval %b
  // CHECK-COUNT-2: mgpu.barrier.sync
  mgpu.barrier.sync
  mgpu.barrier.sync
  // CHECK-COUNT-2: mgpu.barrier.arrive
  mgpu.barrier.arrive id %i threads %i
  mgpu.barrier.arrive id %i threads %i
  // CHECK-COUNT-2: mgpu.fence.proxy_async
  mgpu.fence.proxy_async
  mgpu.fence.proxy_async
  // CHECK-COUNT-2: mgpu.tma.load
  mgpu.tma.load %g to %s signal %b : memref<4xf32> to !tile
  mgpu.tma.load %g to %s signal %b : memref<4xf32> to !tile
  // CHECK-COUNT-2: mgpu.tma.store
  mgpu.tma.store %s to %g : !tile to memref<4xf32>
  mgpu.tma.store %s to %g : !tile to memref<4xf32>
  // CHECK-COUNT-2: mgpu.tma.prefetch
  mgpu.tma.prefetch %g box [4] : memref<4xf32>
  mgpu.tma.prefetch %g box [4] : memref<4xf32>
  // CHECK-COUNT-2: mgpu.bulk.load
  mgpu.bulk.load %g to %s signal %b : memref<4xf32> to !tile
  mgpu.bulk.load %g to %s signal %b : memref<4xf32> to !tile
  // CHECK-COUNT-2: mgpu.bulk.store
  mgpu.bulk.store %s to %g : !tile to memref<4xf32>
  mgpu.bulk.store %s to %g : !tile to memref<4xf32>
  // CHECK-COUNT-2: mgpu.bulk.commit
  mgpu.bulk.commit
  mgpu.bulk.commit
  // CHECK-COUNT-2: mgpu.bulk.wait
  mgpu.bulk.wait 0
  mgpu.bulk.wait 0
  // CHECK-COUNT-2: mgpu.cp_async
  mgpu.cp_async %g to %s : memref<4xf32> to !tile
  mgpu.cp_async %g to %s : memref<4xf32> to !tile
  // CHECK-COUNT-2: mgpu.cp_async.commit
  mgpu.cp_async.commit
  mgpu.cp_async.commit
  // CHECK-COUNT-2: mgpu.cp_async.wait
  mgpu.cp_async.wait 0
  mgpu.cp_async.wait 0
  // CHECK-COUNT-2: mgpu.cp_async.arrive
  mgpu.cp_async.arrive %b
  mgpu.cp_async.arrive %b
  // CHECK-COUNT-2: mgpu.wgmma
  mgpu.wgmma %m, %m into %acc : !mgpu.smem<8x8xf16>, !mgpu.smem<8x8xf16> into !mgpu.regs<8x8xf32>
  mgpu.wgmma %m, %m into %acc : !mgpu.smem<8x8xf16>, !mgpu.smem<8x8xf16> into !mgpu.regs<8x8xf32>
  // CHECK-COUNT-2: mgpu.wgmma.fence
  mgpu.wgmma.fence
  mgpu.wgmma.fence
  // CHECK-COUNT-2: mgpu.wgmma.commit
  mgpu.wgmma.commit
  mgpu.wgmma.commit
  // CHECK-COUNT-2: mgpu.wgmma.wait
  mgpu.wgmma.wait 0
  mgpu.wgmma.wait 0
  // CHECK-COUNT-2: mgpu.setmaxnreg
  mgpu.setmaxnreg dec 40
  mgpu.setmaxnreg dec 40
  // CHECK-COUNT-2: mgpu.store
  mgpu.store %f to %s : f32 to !tile
  mgpu.store %f to %s : f32 to !tile
  // CHECK-COUNT-2: mgpu.print
  mgpu.print "again"
  mgpu.print "again"
  // CHECK-COUNT-2: mgpu.assert
  mgpu.assert %p, "again"
  mgpu.assert %p, "again"
  // CHECK-COUNT-2: mgpu.expect_eq
  mgpu.expect_eq %f, %f : f32
  mgpu.expect_eq %f, %f : f32
  // CHECK-COUNT-2: mgpu.expect_near
  mgpu.expect_near %f, %f : f32
  mgpu.expect_near %f, %f : f32
  // CHECK-COUNT-2: mgpu.warps
  mgpu.warps {}
  mgpu.warps {}
  // CHECK-COUNT-2: mgpu.scope
  mgpu.scope {}
  mgpu.scope {}
  // CHECK-COUNT-2: mgpu.launch
  mgpu.launch {}
  mgpu.launch {}
  // CHECK-COUNT-2: mgpu.mbarrier.test
  %first = mgpu.mbarrier.test %b
  %second = mgpu.mbarrier.test %b
  return
}

// CHECK-LABEL: @loads_stay_on_their_side
func.func @loads_stay_on_their_side(%g: memref<4xf32>, %s: !tile, %b: !mgpu.mbarrier, %f: f32) {
  // CHECK-NEXT: mgpu.load
  %0 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.mbarrier.wait
  // CHECK-NEXT: mgpu.load
  mgpu.mbarrier.wait %b
  %1 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.barrier.sync
  // CHECK-NEXT: mgpu.load
  mgpu.barrier.sync
  %2 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.cp_async.wait
  // CHECK-NEXT: mgpu.load
  mgpu.cp_async.wait 0
  %3 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.bulk.wait
  // CHECK-NEXT: mgpu.load
  mgpu.bulk.wait 0
  %4 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.wgmma.wait
  // CHECK-NEXT: mgpu.load
  mgpu.wgmma.wait 0
  %5 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.fence.proxy_async
  // CHECK-NEXT: mgpu.load
  mgpu.fence.proxy_async
  %6 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.store
  // CHECK-NEXT: mgpu.load
  mgpu.store %f to %s : f32 to !tile
  %7 = mgpu.load %s : !tile -> f32
  // CHECK-NEXT: mgpu.tma.load
  // CHECK-NEXT: mgpu.load
  mgpu.tma.load %g to %s signal %b : memref<4xf32> to !tile
  %8 = mgpu.load %s : !tile -> f32
  mgpu.print "{}{}{}{}{}{}{}{}{}", %0, %1, %2, %3, %4, %5, %6, %7, %8
      : f32, f32, f32, f32, f32, f32, f32, f32, f32
  return
}

// CHECK-LABEL: @allocations_stay_apart
func.func @allocations_stay_apart(%f: f32) {
  mgpu.launch {
    // CHECK-COUNT-2: mgpu.smem.union
    %u = mgpu.smem.union
    %v = mgpu.smem.union
    // CHECK-COUNT-4: mgpu.smem.alloc
    %0 = mgpu.smem.alloc "s" : !tile
    %1 = mgpu.smem.alloc "s" : !tile
    %2 = mgpu.smem.alloc "s" in %u group 0 : !tile
    %3 = mgpu.smem.alloc "s" in %v group 0 : !tile
    // CHECK-COUNT-2: mgpu.mbarrier.alloc
    %4 = mgpu.mbarrier.alloc "b"
    %5 = mgpu.mbarrier.alloc "b"
    // CHECK-COUNT-2: mgpu.regs.alloc
    %6 = mgpu.regs.alloc "r" : !mgpu.regs<64x8xf32>
    %7 = mgpu.regs.alloc "r" : !mgpu.regs<64x8xf32>
    mgpu.store %f to %0 : f32 to !tile
    mgpu.store %f to %1 : f32 to !tile
    mgpu.store %f to %2 : f32 to !tile
    mgpu.store %f to %3 : f32 to !tile
    mgpu.mbarrier.arrive %4
    mgpu.mbarrier.arrive %5
    mgpu.store %f to %6 : f32 to !mgpu.regs<64x8xf32>
    mgpu.store %f to %7 : f32 to !mgpu.regs<64x8xf32>
  }
  return
}

// CHECK-LABEL: @loop_bodies_stay
func.func @loop_bodies_stay(%s: !tile, %b: !mgpu.mbarrier, %n: index, %step: index) {
  // CHECK: scf.for
  // CHECK-NEXT: mgpu.mbarrier.wait
  // CHECK-NEXT: mgpu.load
  // CHECK-NEXT: mgpu.regs.alloc
  // CHECK-NEXT: mgpu.store
  scf.for %i = %step to %n step %step {
    mgpu.mbarrier.wait %b
    %value = mgpu.load %s : !tile -> f32
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    mgpu.store %value to %acc : f32 to !mgpu.regs<64x8xf32>
  }
  return
}

// A view can be a finding, so it must not run when the loop does not.
// CHECK-LABEL: @views_are_not_speculated
func.func @views_are_not_speculated(%g: memref<?xf32>, %n: index, %step: index, %f: f32) {
  // CHECK: scf.for
  // CHECK-NEXT: mgpu.reshape
  scf.for %i = %step to %n step %step {
    %rows = mgpu.reshape %g : memref<?xf32> -> !mgpu.gmem<2x2xf32>
    mgpu.store %f to %rows : f32 to !mgpu.gmem<2x2xf32>
  }
  return
}

// CHECK-LABEL: @equal_values_merge
func.func @equal_values_merge(%s: !tile) {
  // CHECK-NEXT: %[[X:.+]] = mgpu.block_id x
  // CHECK-NEXT: %[[Y:.+]] = mgpu.block_id y
  // CHECK-NEXT: %[[HALF:.+]] = mgpu.slice
  // CHECK-NEXT: %[[VALUE:.+]] = mgpu.load %[[HALF]]
  // CHECK-NEXT: mgpu.print "{} {} {}", %[[Y]], %[[VALUE]], %[[VALUE]]
  %x = mgpu.block_id x
  %same_x = mgpu.block_id x
  %y = mgpu.block_id y
  %half = mgpu.slice %s[%x] : !tile -> !mgpu.smem<2xf32>
  %same_half = mgpu.slice %s[%same_x] : !tile -> !mgpu.smem<2xf32>
  %value = mgpu.load %half : !mgpu.smem<2xf32> -> f32
  %same_value = mgpu.load %same_half : !mgpu.smem<2xf32> -> f32
  mgpu.print "{} {} {}", %y, %value, %same_value : index, f32, f32
  return
}

// CHECK-LABEL: @unused_values_go
func.func @unused_values_go(%s: !tile) {
  // CHECK-NEXT: return
  %0 = mgpu.warpgroup_id
  %1 = mgpu.grid_size x
  %2 = mgpu.transpose %s [0] : !tile -> !tile
  %3 = mgpu.reshape %2 : !tile -> !mgpu.smem<2x2xf32>
  return
}

// CHECK-LABEL: @each_fork_has_its_own_warp_id
func.func @each_fork_has_its_own_warp_id() {
  // CHECK-COUNT-2: mgpu.warp_id
  mgpu.warps {
    %warp = mgpu.warp_id
    mgpu.print "{}", %warp : index
  }
  mgpu.warps {
    %warp = mgpu.warp_id
    mgpu.print "{}", %warp : index
  }
  return
}

// CHECK-LABEL: @signals_stay
func.func @signals_stay(%g: memref<i32>, %v: i32) {
  // CHECK-COUNT-2: mgpu.atomic.load
  %0 = mgpu.atomic.load acquire %g : memref<i32> -> i32
  %1 = mgpu.atomic.load acquire %g : memref<i32> -> i32
  // CHECK-COUNT-2: mgpu.atomic.rmw
  %2 = mgpu.atomic.rmw add relaxed %v to %g : i32 to memref<i32>
  %3 = mgpu.atomic.rmw add relaxed %v to %g : i32 to memref<i32>
  // CHECK-COUNT-2: mgpu.semaphore.wait
  mgpu.semaphore.wait %g, %v keep : memref<i32>
  mgpu.semaphore.wait %g, %v keep : memref<i32>
  // CHECK-NEXT: mgpu.fence sc
  // CHECK-NEXT: mgpu.fence.proxy_alias
  // CHECK-NEXT: mgpu.grid.launch_dependents
  // CHECK-NEXT: mgpu.grid.wait
  // CHECK-NEXT: mgpu.dma
  // CHECK-NEXT: mgpu.semaphore.expect_zero
  mgpu.fence sc
  mgpu.fence.proxy_alias
  mgpu.grid.launch_dependents
  mgpu.grid.wait
  mgpu.dma %g to %g signal %g : memref<i32> to memref<i32>, memref<i32>
  mgpu.semaphore.expect_zero %g : memref<i32>
  return
}

// CHECK-LABEL: @no_load_crosses_a_wait
func.func @no_load_crosses_a_wait(%m: !mgpu.gmem<f32>, %g: memref<i32>, %v: i32) {
  // CHECK: mgpu.multimem.load_reduce
  // CHECK-NEXT: mgpu.semaphore.wait
  // CHECK-NEXT: mgpu.multimem.load_reduce
  // CHECK-NEXT: mgpu.grid.wait
  // CHECK-NEXT: mgpu.multimem.load_reduce
  %0 = mgpu.multimem.load_reduce add %m : !mgpu.gmem<f32> -> f32
  mgpu.semaphore.wait %g, %v : memref<i32>
  %1 = mgpu.multimem.load_reduce add %m : !mgpu.gmem<f32> -> f32
  mgpu.grid.wait
  %2 = mgpu.multimem.load_reduce add %m : !mgpu.gmem<f32> -> f32
  mgpu.print "{} {} {}", %0, %1, %2 : f32, f32, f32
  return
}

// CHECK-LABEL: @each_launch_has_its_own_device_id
func.func @each_launch_has_its_own_device_id(%g: memref<2xf32>, %f: f32) {
  // CHECK: mgpu.launch
  // CHECK-NEXT: mgpu.device_id
  // CHECK-NEXT: mgpu.shard
  mgpu.launch devices [2] {
    %me = mgpu.device_id
    %mine = mgpu.shard %g : memref<2xf32> -> !mgpu.gmem<f32>
    mgpu.store %f to %mine : f32 to !mgpu.gmem<f32>
    mgpu.print "{}", %me : index
  }
  return
}
