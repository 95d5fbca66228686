// Each call names its op by an index into the module's list of locations.
//
// RUN: mgpu-opt %s --convert-mgpu-to-runtime --mlir-print-local-scope | FileCheck %s

// CHECK: module attributes {mgpu.sites = [loc("function"), loc("kernel.py":3:4), loc(callsite("print" at "caller"))]}
// CHECK: llvm.func @mgpui_print_text(!llvm.ptr, i64, !llvm.ptr, i64)
// CHECK-NOT: llvm.func @mgpui_print_text
// CHECK-LABEL: func.func @sites
// CHECK: llvm.call @mgpui_step(%arg0, %c0_i64
// CHECK: llvm.call @mgpui_bulk_commit(%arg0, %c1_i64
// CHECK: llvm.call @mgpui_print_text(%arg0, %c2_i64
// CHECK: llvm.call @mgpui_print_tile(%arg0, %c2_i64
// CHECK: llvm.call @mgpui_print_text(%arg0, %c2_i64
func.func @sites(%i: index) {
  mgpu.bulk.commit loc("kernel.py":3:4)
  mgpu.print "<{}>", %i : index loc(callsite("print" at "caller"))
  return
} loc("function")
