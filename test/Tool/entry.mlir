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

// CHECK: error: argument 0 is vector<4xf32>, but only scalars, and tensors and memrefs of them
func.func @main(%row: vector<4xf32>) {
  return
}

// -----

// CHECK: error: 'main' returns vector<2xi1>, but only arrays and scalars can be results
func.func @main() -> vector<2xi1> {
  %true = arith.constant dense<true> : vector<2xi1>
  return %true : vector<2xi1>
}
