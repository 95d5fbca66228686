// One defect is one finding with a count, whatever the number of host threads.
//
// RUN: %exits 2 mgpu-opt %s --interpret --host-threads=1 > %t.one
// RUN: %exits 2 mgpu-opt %s --interpret --host-threads=4 > %t.four
// RUN: diff %t.one %t.four
// RUN: FileCheck %s --input-file=%t.one --implicit-check-not=error:

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c20 = arith.constant 20 : index
  mgpu.launch grid(%c20) {
    %block = mgpu.block_id x
    scf.for %i = %c0 to %c5 step %c1 {
      // Block 0 passes, so the first occurrence is in block 1.
      // CHECK-DAG: :[[#@LINE+1]]:7: error: assertion [RUN1]: block (1, 0, 0) {{.*}} expects 0 but has 1 (95 times)
      mgpu.expect_eq %block, %c0 : index
    }
    // CHECK-DAG: :[[#@LINE+1]]:5: error: assertion [RUN1]: {{.*}} expects 5 but has 1 (20 times)
    mgpu.expect_eq %c1, %c5 : index
  }
  return
}
// CHECK: failed: 2 errors, 0 warnings
