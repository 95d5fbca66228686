// RUN: mgpu-opt %S/../../examples/gpu/reverse.mlir --interpret 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=VERDICT <%t
// RUN: sed 's/gpu.barrier//' %S/../../examples/gpu/reverse.mlir \
// RUN:   | not mgpu-opt --interpret 2>&1 | FileCheck %s --check-prefix=BROKEN

// CHECK: [63, 62, 61,
// CHECK-SAME: 2, 1, 0]
// VERDICT: verified

// BROKEN: :16:5: error: data-race [HB1]: plain write {{.*}} warp 1 lane 0 races with the plain read {{.*}} warp 0 lane 31
// BROKEN: :19:14: note: plain read
