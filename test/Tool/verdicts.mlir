// Each verdict has its exit status and its summary, and --severity can change it.
//
// DEFINE: %{run} = mgpu-opt %s --interpret --max-steps=1000

// RUN: %exits 0 %{run} --entry=clean | FileCheck %s --check-prefix=CLEAN
// RUN: %exits 0 %{run} --entry=racy --severity=data-race=ignore | FileCheck %s --check-prefix=IGNORED
// CLEAN-NOT: {{error|warning}}:
// CLEAN: verified: 0 errors, 0 warnings; 1 schedule ran, and clocks show that it stands for all
// IGNORED-NOT: {{error|warning}}:
// IGNORED: passed: 0 errors, 0 warnings; 1 schedule ran; not verified: {{.*}}verdicts.mlir:{{.*}}: data-race [HB1] is demoted or ignored here
func.func @clean() {
  mgpu.launch {}
  return
}

// RUN: %exits 0 %{run} --entry=idle | FileCheck %s --check-prefix=IDLE
// IDLE: passed: 0 errors, 0 warnings; {{.*}}no kernel ran
func.func @idle() {
  return
}

// RUN: %exits 2 %{run} --entry=racy | FileCheck %s --check-prefix=RACE
// RUN: %exits 2 %{run} --entry=racy --severity=data-race=ignore,HB1=error | FileCheck %s --check-prefix=RACE
// RACE: error: data-race [HB1]
// RACE: failed: 1 error, 0 warnings; 1 schedule ran; repeat the failure with --replay=seed:0 (GPU: sm_90a){{$}}
// RUN: %exits 0 %{run} --entry=racy --severity=HB1=warning | FileCheck %s --check-prefix=DEMOTED
// DEMOTED: warning: data-race [HB1]
// DEMOTED: passed: 0 errors, 1 warning;
func.func @racy() {
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<index>
    %id = mgpu.warpgroup_id
    mgpu.store %id to %s : index to !mgpu.smem<index>
  }
  return
}

// RUN: %exits 0 %{run} --entry=unwritten --severity=HB6=warning | FileCheck %s --check-prefix=NAN
// NAN: read nan
// NAN: passed: 0 errors, 1 warning;
// RUN: %exits 2 %{run} --entry=unwritten --fill=zero | FileCheck %s --check-prefix=ZERO
// ZERO: read 0
// ZERO: error: uninitialized-read [HB6]
func.func @unwritten() {
  %g = memref.alloc() : memref<f32>
  %value = memref.load %g[] : memref<f32>
  mgpu.print "read {}", %value : f32
  return
}

// RUN: %exits 3 %{run} --entry=long | FileCheck %s --check-prefix=LIMIT
// LIMIT: incomplete: 0 errors, 1 warning; stopped early by resource-limit [RUN4]
func.func @long() {
  %c1 = arith.constant 1 : index
  %end = arith.constant 2000 : index
  scf.for %i = %c1 to %end step %c1 {}
  return
}

// An error outweighs a limit.
// RUN: %exits 2 %{run} --entry=racy_and_long | FileCheck %s --check-prefix=BOTH
// BOTH: failed: 1 error, 1 warning; stopped early by resource-limit [RUN4]
func.func @racy_and_long() {
  call @racy() : () -> ()
  call @long() : () -> ()
  return
}

// What stops a run cannot be silenced, and the run cannot pass.
// RUN: %exits 3 %{run} --entry=stopped --severity=assertion=ignore | FileCheck %s --check-prefix=STOPPED
// STOPPED: warning: assertion [RUN1]: it is false
// STOPPED: incomplete: 0 errors, 1 warning; stopped early by assertion [RUN1]
func.func @stopped() {
  %false = arith.constant false
  mgpu.assert %false, "it is false"
  return
}

// RUN: echo "not MLIR" | %exits 1 mgpu-opt --interpret
// RUN: %exits 1 %{run} --entry=racy --verify-diagnostics | FileCheck %s --check-prefix=UNEXPECTED
// UNEXPECTED: unexpected error: data-race [HB1]

// RUN: %exits 3 %{run} --entry=untranslated | FileCheck %s --check-prefix=UNTRANSLATED
// UNTRANSLATED-NOT: went on
// UNTRANSLATED: incomplete: 0 errors, 1 warning; stopped early by unsupported [RUN3]
func.func @untranslated() {
  mgpu.launch {
    mgpu.unsupported "a semaphore"
  }
  mgpu.print "went on"
  return
}

// RUN: %exits 0 %{run} --entry=resumed | FileCheck %s --check-prefix=RESUMED
// RESUMED: went on
// RESUMED: passed: 0 errors, 1 warning;
func.func @resumed() {
  mgpu.unsupported "a cache hint" resume
  mgpu.print "went on"
  return
}
