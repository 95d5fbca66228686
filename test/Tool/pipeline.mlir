// Passes run before the program does, so they can lower what is not modelled.
//
// RUN: %exits 3 mgpu-opt %s --interpret | FileCheck %s --check-prefix=AFFINE
// RUN: mgpu-opt %s --interpret --lower-affine | FileCheck %s
// RUN: mgpu-opt %s --pass-pipeline='builtin.module(lower-affine,canonicalize,cse)' --interpret | FileCheck %s
// RUN: mgpu-opt %s --lower-affine --emit-bytecode | mgpu-opt --interpret | FileCheck %s

// AFFINE: warning: unsupported [RUN3]: 'affine.for' is not modelled
// CHECK: iteration 0
// CHECK-NEXT: iteration 1
// CHECK-NOT: {{.}}
func.func @main() {
  mgpu.launch {
    affine.for %i = 0 to 2 {
      mgpu.print "iteration {}", %i : index
    }
  }
  return
}
