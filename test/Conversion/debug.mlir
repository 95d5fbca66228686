// The calls for printing and checking.
//
// RUN: %calls | FileCheck %s

// CHECK-LABEL: func.func @print(
// CHECK-SAME: !llvm.ptr, %[[I:[^:]+]]: {{[^,]+}}, %[[T:[^:]+]]:
func.func @print(%i: index, %t: tensor<2x3xf32>) {
  // CHECK: mgpui_print_text("at ", 3)
  // CHECK-NEXT: mgpui_print_tile([%[[I]]], 5, null, 0)
  // CHECK-NEXT: bufferization.to_buffer %[[T]]
  // CHECK: mgpui_print_tile(%{{[^,)]+}}, 15, [2, 3], 2)
  // CHECK-NEXT: mgpui_print_text("!\0A", 2)
  mgpu.print "at {}{}!", %i, %t : index, tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @assertions(
// CHECK-SAME: !llvm.ptr, %[[P:[^:]+]]:
func.func @assertions(%p: i1) {
  // CHECK: %[[FAILS:.+]] = arith.xori %[[P]], %true
  // CHECK-NEXT: scf.if %[[FAILS]]
  // CHECK-NEXT: mgpui_fail(0, "ours")
  mgpu.assert %p, "ours"
  // CHECK: mgpui_fail(0, "upstream's")
  cf.assert %p, "upstream's"
  return
}

// CHECK-LABEL: func.func @expectations(
// CHECK-SAME: !llvm.ptr, %[[I:[^:]+]]: {{[^,]+}}, %[[J:[^:]+]]: {{[^,]+}}, %[[T:[^:]+]]:
func.func @expectations(%i: index, %j: index, %t: tensor<4xf16>) {
  // CHECK: mgpui_expect_eq([%[[I]]], [%[[J]]], 5, null, 0)
  mgpu.expect_eq %i, %j : index
  // CHECK: mgpui_expect_near(%{{[^,)]+}}, %{{[^,)]+}}, 13, [4], 1, 5.000000e-01, 2.500000e-01)
  mgpu.expect_near %t, %t atol 0.5 rtol 0.25 : tensor<4xf16>
  // CHECK: mgpui_expect_near(%{{[^,)]+}}, %{{[^,)]+}}, 13, [4], 1, 0.000000e+00, 0.000000e+00)
  mgpu.expect_near %t, %t : tensor<4xf16>
  return
}
