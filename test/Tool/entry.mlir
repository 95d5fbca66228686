// Which function runs. Each part of a split file is a run of its own.
//
// RUN: %exits 1 mgpu-opt %s --interpret --split-input-file | FileCheck %s
// RUN: %exits 1 mgpu-opt %s --interpret --split-input-file --entry=other | FileCheck %s --check-prefix=OTHER

// CHECK: in main
// OTHER: in other
func.func @other() {
  mgpu.print "in other"
  return
}
func.func @main() {
  mgpu.print "in main"
  return
}

// -----

// CHECK: in the only public function
// OTHER: in a private function
func.func private @other() {
  mgpu.print "in a private function"
  return
}
func.func @only() {
  mgpu.print "in the only public function"
  return
}

// -----

// CHECK: error: the input has no 'main'; choose one of first, second with --entry
// OTHER: error: the input defines no function 'other'
func.func @first() {
  return
}
func.func @second() {
  return
}

// -----

// CHECK: error: the input has no public function to run

// -----

// CHECK: error: the function takes 1 argument, but --input is given 0 times
func.func @main(%n: index) {
  return
}

// -----

// CHECK: error: argument 0 of 'main' is tensor<4xf32>, but only scalars and row-major memrefs
func.func @main(%tile: tensor<4xf32>) {
  return
}

// -----

// CHECK: error: 'main' returns i1, but only memrefs can be results
func.func @main() -> i1 {
  %true = arith.constant true
  return %true : i1
}
