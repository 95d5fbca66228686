// Where an op moves to. Every mutant must verify.
//
// RUN: %each-mutant %s move | FileCheck %s --match-full-lines --implicit-check-not={{.}}

// CHECK: move-later bulk.wait: %0 = arith.addi %arg0, %arg0 : index; tmem.wait_load; print "first"; bulk.wait 0 read; print "second"
// CHECK: move-later tmem.wait_load: bulk.wait 0 read; %0 = arith.addi %arg0, %arg0 : index; print "first"; tmem.wait_load; print "second"
func.func private @wait_passes_other_waits_and_pure_ops(%n: index) {
  mgpu.bulk.wait 0 read
  %twice = arith.addi %n, %n : index
  mgpu.tmem.wait_load
  mgpu.print "first"
  mgpu.print "second"
  return
}

// CHECK: move-earlier mbarrier.arrive: %0 = arith.addi %arg1, %arg1 : index; mbarrier.arrive %arg0[%0]; print "first"; %1 = arith.muli %arg1, %arg1 : index
func.func private @arrival_takes_its_operands_along(%b: !mgpu.mbarrier, %n: index) {
  mgpu.print "first"
  %slot = arith.addi %n, %n : index
  %other = arith.muli %n, %n : index
  mgpu.mbarrier.arrive %b[%slot]
  return
}

// CHECK: move-earlier wgmma.fence: wgmma.fence; print "first"; print "second"
// CHECK: move-later wgmma.fence: print "first"; print "second"; wgmma.fence
func.func private @fence_goes_both_ways() {
  mgpu.print "first"
  mgpu.wgmma.fence
  mgpu.print "second"
  return
}

// CHECK: move-later grid.wait: print "first"; scf.if %arg0 {; grid.wait; }
func.func private @condition_moves_too(%c: i1) {
  scf.if %c {
    mgpu.grid.wait
  }
  mgpu.print "first"
  return
}

func.func private @op_stays_in_a_branch_that_does_more(%c: i1) {
  scf.if %c {
    mgpu.print "first"
    mgpu.grid.wait
  }
  mgpu.print "second"
  return
}

func.func private @recurses_without_effect() {
  func.call @recurses_without_effect() : () -> ()
  return
}

// CHECK: move-later grid.wait: call @recurses_without_effect() : () -> (); call @fence_goes_both_ways() : () -> (); grid.wait
func.func private @calls_count_by_their_bodies() {
  mgpu.grid.wait
  func.call @recurses_without_effect() : () -> ()
  func.call @fence_goes_both_ways() : () -> ()
  return
}

func.func private @operand_that_has_an_effect_holds_it_back(%m: memref<i32>) {
  %amount = mgpu.load %m : memref<i32> -> i32
  mgpu.semaphore.signal %m, %amount : memref<i32>
  return
}

func.func private @user_of_the_result_holds_it_back(%b: !mgpu.mbarrier) {
  %done = mgpu.mbarrier.test %b
  mgpu.assert %done, "done"
  return
}
