// What each kind of mutation does to each op. Every mutant must verify.
//
// RUN: %each-mutant %s | FileCheck %s --match-full-lines --implicit-check-not={{.}}

// CHECK: delete mbarrier.alloc: launch {; }
// CHECK: count-up mbarrier.alloc: launch {; %0 = mbarrier.alloc "b" arrivals 3; }
// CHECK: count-down mbarrier.alloc: launch {; %0 = mbarrier.alloc "b" arrivals 1; }
func.func private @managed() {
  mgpu.launch {
    %b = mgpu.mbarrier.alloc "b" arrivals 2
  }
  return
}

// CHECK: delete mbarrier.init: nothing
// CHECK: count-up mbarrier.init: %c1 = arith.constant 1 : index; %0 = arith.addi %arg1, %c1 : index; mbarrier.init %arg0 arrivals %0
// CHECK: count-down mbarrier.init: %c-1 = arith.constant -1 : index; %0 = arith.addi %arg1, %c-1 : index; mbarrier.init %arg0 arrivals %0
func.func private @init(%b: !mgpu.mbarrier, %n: index) {
  mgpu.mbarrier.init %b arrivals %n
  return
}

// CHECK: delete mbarrier.inval: nothing
func.func private @inval(%b: !mgpu.mbarrier) {
  mgpu.mbarrier.inval %b
  return
}

// CHECK: delete mbarrier.arrive: nothing
// CHECK: no-release mbarrier.arrive: mbarrier.arrive %arg0 relaxed
// CHECK: count-up mbarrier.arrive: %c2 = arith.constant 2 : index; mbarrier.arrive %arg0 count %c2
func.func private @arrive(%b: !mgpu.mbarrier) {
  mgpu.mbarrier.arrive %b
  return
}

// CHECK: delete mbarrier.arrive: nothing
// CHECK: narrow-scope mbarrier.arrive: mbarrier.arrive %arg0 count %arg1 expect_tx %arg1 relaxed
// CHECK: bytes-up mbarrier.arrive: %c16 = arith.constant 16 : index; %0 = arith.addi %arg1, %c16 : index; mbarrier.arrive %arg0 count %arg1 expect_tx %0 relaxed scope cluster
// CHECK: bytes-down mbarrier.arrive: %c-16 = arith.constant -16 : index; %0 = arith.addi %arg1, %c-16 : index; mbarrier.arrive %arg0 count %arg1 expect_tx %0 relaxed scope cluster
// CHECK: count-up mbarrier.arrive: %c1 = arith.constant 1 : index; %0 = arith.addi %arg1, %c1 : index; mbarrier.arrive %arg0 count %0 expect_tx %arg1 relaxed scope cluster
// CHECK: count-down mbarrier.arrive: %c-1 = arith.constant -1 : index; %0 = arith.addi %arg1, %c-1 : index; mbarrier.arrive %arg0 count %0 expect_tx %arg1 relaxed scope cluster
func.func private @arrive_with_operands(%b: !mgpu.mbarrier, %n: index) {
  mgpu.mbarrier.arrive %b count %n expect_tx %n relaxed scope cluster
  return
}

// CHECK: delete mbarrier.expect_tx: nothing
// CHECK: bytes-up mbarrier.expect_tx: %c16 = arith.constant 16 : index; %0 = arith.addi %arg1, %c16 : index; mbarrier.expect_tx %arg0, %0
// CHECK: bytes-down mbarrier.expect_tx: %c-16 = arith.constant -16 : index; %0 = arith.addi %arg1, %c-16 : index; mbarrier.expect_tx %arg0, %0
func.func private @expect_tx(%b: !mgpu.mbarrier, %n: index) {
  mgpu.mbarrier.expect_tx %b, %n
  return
}

// CHECK: delete mbarrier.wait: nothing
// CHECK: no-acquire mbarrier.wait: mbarrier.wait %arg0 parity %arg1 relaxed scope cluster
// CHECK: narrow-scope mbarrier.wait: mbarrier.wait %arg0 parity %arg1
// CHECK: flip-parity mbarrier.wait: %c1 = arith.constant 1 : index; %0 = arith.xori %arg1, %c1 : index; mbarrier.wait %arg0 parity %0 scope cluster
func.func private @wait_for_parity(%b: !mgpu.mbarrier, %n: index) {
  mgpu.mbarrier.wait %b parity %n scope cluster
  return
}

// CHECK: delete mbarrier.wait: nothing
// CHECK: flip-parity mbarrier.wait: %c-1 = arith.constant -1 : index; %0 = arith.addi %arg1, %c-1 : index; mbarrier.wait %arg0 phase %0 relaxed
func.func private @wait_for_phase(%b: !mgpu.mbarrier, %n: index) {
  mgpu.mbarrier.wait %b phase %n relaxed
  return
}

// CHECK: no-acquire mbarrier.test: %0 = mbarrier.test %arg0 relaxed; assert %0, "done"
// CHECK: flip-parity mbarrier.test: %c1 = arith.constant 1 : index; %0 = mbarrier.test %arg0 parity %c1; assert %0, "done"
func.func private @test_whose_result_is_used(%b: !mgpu.mbarrier) {
  %done = mgpu.mbarrier.test %b
  mgpu.assert %done, "done"
  return
}

// CHECK: delete barrier.arrive: nothing
// CHECK: count-up barrier.arrive: %c128 = arith.constant 128 : index; %0 = arith.addi %arg0, %c128 : index; barrier.arrive id %arg0 threads %0
// CHECK: count-down barrier.arrive: %c-128 = arith.constant -128 : index; %0 = arith.addi %arg0, %c-128 : index; barrier.arrive id %arg0 threads %0
func.func private @named_arrive(%n: index) {
  mgpu.barrier.arrive id %n threads %n
  return
}

// CHECK: delete barrier.sync: nothing
// CHECK: count-up barrier.sync: %c128 = arith.constant 128 : index; %0 = arith.addi %arg0, %c128 : index; barrier.sync id %arg0 threads %0
// CHECK: count-down barrier.sync: %c-128 = arith.constant -128 : index; %0 = arith.addi %arg0, %c-128 : index; barrier.sync id %arg0 threads %0
func.func private @named_sync(%n: index) {
  mgpu.barrier.sync id %n threads %n
  return
}

// CHECK: delete barrier.sync: launch warpgroups(2) {; }
// CHECK: count-up barrier.sync: launch warpgroups(2) {; %c384 = arith.constant 384 : index; barrier.sync threads %c384; }
// CHECK: count-down barrier.sync: launch warpgroups(2) {; %c128 = arith.constant 128 : index; barrier.sync threads %c128; }
func.func private @block_barrier() {
  mgpu.launch warpgroups(2) {
    mgpu.barrier.sync
  }
  return
}

// CHECK: delete barrier.sync: %c128 = arith.constant 128 : index; launch {; }
func.func private @barrier_of_one_warpgroup() {
  %c128 = arith.constant 128 : index
  mgpu.launch {
    mgpu.barrier.sync threads %c128
  }
  return
}

// CHECK: delete cluster.arrive: nothing
// CHECK: no-release cluster.arrive: cluster.arrive relaxed
func.func private @cluster_arrive() {
  mgpu.cluster.arrive
  return
}

// CHECK: delete bulk.wait: nothing
// CHECK: pending-up bulk.wait: bulk.wait 1
// CHECK: read-only bulk.wait: bulk.wait 0 read
func.func private @bulk_wait() {
  mgpu.bulk.wait 0
  return
}

// CHECK: delete cp_async.wait: nothing
// CHECK: pending-up cp_async.wait: cp_async.wait 2
func.func private @cp_async_wait() {
  mgpu.cp_async.wait 1
  return
}

// CHECK: delete cp_async.arrive: nothing
// CHECK: count-down cp_async.arrive: cp_async.arrive %arg0
func.func private @cp_async_arrive(%b: !mgpu.mbarrier) {
  mgpu.cp_async.arrive %b noinc
  return
}

// CHECK: delete wgmma.wait: nothing
// CHECK: pending-up wgmma.wait: wgmma.wait 3
func.func private @wgmma_wait() {
  mgpu.wgmma.wait 2
  return
}

// CHECK: delete tcgen05.commit: nothing
// CHECK: narrow-scope tcgen05.commit: tcgen05.commit %arg0
func.func private @tcgen05_commit(%b: !mgpu.mbarrier, %n: index) {
  mgpu.tcgen05.commit %b multicast %n
  return
}

// CHECK: delete fence.proxy_async: nothing
// CHECK: only-smem fence.proxy_async: fence.proxy_async smem
// CHECK: only-gmem fence.proxy_async: fence.proxy_async gmem
func.func private @proxy_fence() {
  mgpu.fence.proxy_async
  return
}

// CHECK: delete fence.proxy_async: nothing
// CHECK: only-gmem fence.proxy_async: fence.proxy_async gmem
func.func private @smem_proxy_fence() {
  mgpu.fence.proxy_async smem
  return
}

// CHECK: delete fence: nothing
// CHECK: no-sc fence: fence acq_rel scope block
func.func private @sc_fence() {
  mgpu.fence sc scope block
  return
}

// CHECK: delete fence: nothing
// CHECK: narrow-scope fence: fence release scope cluster
func.func private @release_fence() {
  mgpu.fence release
  return
}

// CHECK: delete atomic.load: nothing
// CHECK: no-acquire atomic.load: %0 = atomic.load relaxed %arg0 scope block : memref<i32> -> i32
func.func private @atomic_load(%m: memref<i32>) {
  %old = mgpu.atomic.load acquire %m scope block : memref<i32> -> i32
  return
}

// CHECK: delete atomic.store: nothing
// CHECK: no-release atomic.store: atomic.store relaxed %arg1 to %arg0 scope block : i32 to memref<i32>
func.func private @atomic_store(%m: memref<i32>, %v: i32) {
  mgpu.atomic.store release %v to %m scope block : i32 to memref<i32>
  return
}

// CHECK: delete atomic.rmw: nothing
// CHECK: no-acquire atomic.rmw: %0 = atomic.rmw add release %arg1 to %arg0 scope block : i32 to memref<i32>
// CHECK: no-release atomic.rmw: %0 = atomic.rmw add acquire %arg1 to %arg0 scope block : i32 to memref<i32>
func.func private @atomic_rmw(%m: memref<i32>, %v: i32) {
  %old = mgpu.atomic.rmw add acq_rel %v to %m scope block : i32 to memref<i32>
  return
}

// CHECK: delete atomic.exchange: nothing
// CHECK: narrow-scope atomic.exchange: %0 = atomic.exchange relaxed %arg1 to %arg0 : i32 to memref<i32>
func.func private @atomic_exchange(%m: memref<i32>, %v: i32) {
  %old = mgpu.atomic.exchange relaxed %v to %m scope system : i32 to memref<i32>
  return
}

// CHECK: delete semaphore.signal: %c1_i32 = arith.constant 1 : i32
// CHECK: narrow-scope semaphore.signal: %c1_i32 = arith.constant 1 : i32; semaphore.signal %arg0, %c1_i32 scope device : memref<i32>
// CHECK: count-up semaphore.signal: %c1_i32 = arith.constant 1 : i32; %c1_i32_0 = arith.constant 1 : i32; %0 = arith.addi %c1_i32, %c1_i32_0 : i32; semaphore.signal %arg0, %0 : memref<i32>
func.func private @signal_of_one(%m: memref<i32>) {
  %one = arith.constant 1 : i32
  mgpu.semaphore.signal %m, %one : memref<i32>
  return
}

// CHECK: delete semaphore.wait: nothing
// CHECK: narrow-scope semaphore.wait: semaphore.wait %arg0, %arg1 scope block : memref<i32>
// CHECK: count-up semaphore.wait: %c1_i32 = arith.constant 1 : i32; %0 = arith.addi %arg1, %c1_i32 : i32; semaphore.wait %arg0, %0 scope cluster : memref<i32>
// CHECK: count-down semaphore.wait: %c-1_i32 = arith.constant -1 : i32; %0 = arith.addi %arg1, %c-1_i32 : i32; semaphore.wait %arg0, %0 scope cluster : memref<i32>
// CHECK: keep semaphore.wait: semaphore.wait %arg0, %arg1 keep scope cluster : memref<i32>
func.func private @semaphore_wait(%m: memref<i32>, %v: i32) {
  mgpu.semaphore.wait %m, %v scope cluster : memref<i32>
  return
}

// CHECK: delete cluster.wait: nothing
func.func private @cluster_wait() {
  mgpu.cluster.wait
  return
}

// CHECK: delete bulk.commit: nothing
func.func private @bulk_commit() {
  mgpu.bulk.commit
  return
}

// CHECK: delete cp_async.commit: nothing
func.func private @cp_async_commit() {
  mgpu.cp_async.commit
  return
}

// CHECK: delete wgmma.commit: nothing
func.func private @wgmma_commit() {
  mgpu.wgmma.commit
  return
}

// CHECK: delete wgmma.fence: nothing
func.func private @wgmma_fence() {
  mgpu.wgmma.fence
  return
}

// CHECK: delete fence.mbarrier_init: nothing
func.func private @fence_mbarrier_init() {
  mgpu.fence.mbarrier_init
  return
}

// CHECK: delete fence.proxy_alias: nothing
func.func private @fence_proxy_alias() {
  mgpu.fence.proxy_alias
  return
}

// CHECK: delete tmem.wait_load: nothing
func.func private @tmem_wait_load() {
  mgpu.tmem.wait_load
  return
}

// CHECK: delete tmem.wait_store: nothing
func.func private @tmem_wait_store() {
  mgpu.tmem.wait_store
  return
}

// CHECK: delete grid.wait: nothing
func.func private @grid_wait() {
  mgpu.grid.wait
  return
}

// CHECK: delete tcgen05.fence: nothing
func.func private @tcgen05_fence() {
  mgpu.tcgen05.fence after
  return
}

// CHECK: delete tmem.dealloc: nothing
func.func private @tmem_dealloc(%v: i32, %n: index) {
  mgpu.tmem.dealloc %v columns %n
  return
}
