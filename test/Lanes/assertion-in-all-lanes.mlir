// RUN: not mgpu-opt %s --interpret | FileCheck %s
// RUN: not mgpu-opt %s --interpret --lockstep | FileCheck %s

// CHECK-COUNT-64: Assertion `never holds` failed.
// CHECK-NOT: {{.+}}
func.func @main() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c64, %ny = %c1, %nz = %c1) {
    %holds = arith.cmpi eq, %tx, %c64 : index
    cf.assert %holds, "never holds"
    gpu.printf "after\n"
    gpu.terminator
  }
  return
}
