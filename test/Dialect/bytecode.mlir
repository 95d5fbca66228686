// Stored bytecode of version 2 opens, and prints as its text does. An earlier
// build wrote version2.mlirbc from this file, so never write it again.
//
// RUN: mgpu-opt %s > %t
// RUN: mgpu-opt %S/Inputs/version2.mlirbc | diff %t -
//
// Any other version is refused by name.
//
// RUN: python3 %S/Inputs/set_version.py %S/Inputs/version2.mlirbc 0 | not mgpu-opt 2>&1 | FileCheck %s -DN=0
// RUN: python3 %S/Inputs/set_version.py %S/Inputs/version2.mlirbc 1 | not mgpu-opt 2>&1 | FileCheck %s -DN=1
// RUN: python3 %S/Inputs/set_version.py %S/Inputs/version2.mlirbc 3 | not mgpu-opt 2>&1 | FileCheck %s -DN=3
// CHECK: error: this file has version [[N]] of the mgpu dialect, but this build reads only version 2

func.func @main(%x: memref<8xi32>) {
  mgpu.launch warpgroups(2) devices [2] staggered dependent {
    mgpu.grid.wait
    %tile = mgpu.load %x clipped : memref<8xi32> -> tensor<8xi32>
  }
  return
}
