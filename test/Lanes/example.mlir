// RUN: mgpu-opt %S/../../examples/gpu/reverse.mlir --interpret 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=VERDICT <%t
// RUN: sed 's/gpu.barrier//' %S/../../examples/gpu/reverse.mlir \
// RUN:   | not mgpu-opt --interpret 2>&1 | FileCheck %s --check-prefix=BROKEN

// CHECK: [63, 62, 61,
// CHECK-SAME: 2, 1, 0]
// VERDICT: verified

// BROKEN: :16:5: error: data-race [HB1]: plain write {{.*}} warp 1 lane 0 races with the plain read {{.*}} warp 0 lane 31
// BROKEN: :19:14: note: plain read

// DEFINE: %{launch} = --interpret --grid=4 --block=128 --input=4x128xf32=random --input=4x128xf32=0 --input=f32=2
// RUN: mgpu-opt %S/../../examples/ptx/reverse.ptx %{launch} 2>&1 | FileCheck %s --check-prefix=VERDICT
// RUN: sed 's/bar.sync 0;//' %S/../../examples/ptx/reverse.ptx > %t.ptx
// RUN: not mgpu-opt %t.ptx %{launch} 2>&1 | FileCheck %s --check-prefix=PTX
// PTX: .ptx:25:3: error: data-race [HB1]
