// What could hang or crash the host is guarded.
//
// RUN: %calls | FileCheck %s

// CHECK-LABEL: func.func @loops(
// CHECK-SAME: !llvm.ptr, %[[N:[^:]+]]: {{[^,]+}}, %[[P:[^:]+]]: {{[^,]+}}, %[[T:[^:]+]]:
func.func @loops(%n: index, %p: i1, %t: tensor<4xf32>) {
  // CHECK-NEXT: mgpui_step()
  // CHECK: mgpui_loop_enter(
  // CHECK: mgpui_fail(0, "the step of scf.for must be positive")
  // CHECK: scf.for %
  // CHECK-NEXT: mgpui_step()
  // CHECK: mgpui_loop_exit()
  scf.for %i = %n to %n step %n {}
  // CHECK-NEXT: mgpui_loop_enter(0, 0)
  // CHECK: scf.while
  // CHECK: %[[SAME:.+]] = arith.cmpi eq
  // CHECK-NEXT: scf.if %[[SAME]]
  // CHECK: mgpui_spin(
  // CHECK-NEXT: }
  // CHECK-NEXT: mgpui_step()
  %0 = scf.while (%state = %n) : (index) -> index {
    scf.condition(%p) %state : index
  } do {
  ^bb0(%state: index):
    scf.yield %state : index
  }
  // Comparing tiles would cost too much, so this loop only counts its steps.
  // CHECK: scf.while
  // CHECK-NEXT: mgpui_step()
  // CHECK-NEXT: scf.condition
  %1 = scf.while (%state = %t) : (tensor<4xf32>) -> tensor<4xf32> {
    scf.condition(%p) %state : tensor<4xf32>
  } do {
  ^bb0(%state: tensor<4xf32>):
    scf.yield %state : tensor<4xf32>
  }
  return
}

// CHECK-LABEL: func.func @divisions(
// CHECK-SAME: !llvm.ptr, %[[A:[^:]+]]: {{[^,]+}}, %[[B:[^:]+]]: {{[^,]+}}, %[[T:[^:]+]]:
func.func @divisions(%a: i32, %b: i32, %t: tensor<4xi32>) {
  // CHECK: %[[ZERO:.+]] = arith.cmpi eq, %[[B]], %c0_i32
  // CHECK-NEXT: scf.if %[[ZERO]]
  // CHECK-NEXT: mgpui_fail(2, "integer division by zero")
  // CHECK: %[[SAFE:.+]] = arith.select %[[ZERO]], %c1_i32, %[[B]]
  // CHECK-NEXT: arith.remui %[[A]], %[[SAFE]]
  %0 = arith.remui %a, %b : i32
  // CHECK: mgpui_fail(2, "integer division by zero")
  // CHECK: mgpui_fail(2, "integer division overflows")
  // CHECK: arith.divsi
  %1 = arith.divsi %a, %b : i32
  // CHECK: linalg.generic
  // CHECK: mgpui_fail(2, "integer division by zero")
  // CHECK: arith.divui {{.*}} : i32
  %quotient = arith.divui %t, %t : tensor<4xi32>
  mgpu.print "{}", %quotient : tensor<4xi32>
  return
}

// CHECK-LABEL: func.func @constant_divisors(
// CHECK-SAME: !llvm.ptr, %[[A:[^:]+]]:
func.func @constant_divisors(%a: i32) {
  %seven = arith.constant 7 : i32
  // CHECK: arith.constant 7
  // CHECK-NEXT: arith.divsi %[[A]], %c7_i32
  %0 = arith.divsi %a, %seven : i32
  %minus_one = arith.constant -1 : i32
  // CHECK: mgpui_fail(2, "integer division overflows")
  %1 = arith.divsi %a, %minus_one : i32
  return
}

// CHECK-LABEL: func.func @tensor_indices(
// CHECK-SAME: !llvm.ptr, %[[T:[^:]+]]: {{[^,]+}}, %[[I:[^:]+]]:
func.func @tensor_indices(%t: tensor<4xf32>, %i: index) {
  // CHECK: mgpui_fail(1, "tensor.extract reaches outside dimension 0, which has size 4")
  // CHECK: = tensor.extract %[[T]]
  %value = tensor.extract %t[%i] : tensor<4xf32>
  // CHECK: mgpui_fail(1, "tensor.insert reaches outside dimension 0, which has size 4")
  // CHECK: = tensor.insert
  %0 = tensor.insert %value into %t[%i] : tensor<4xf32>
  // CHECK: mgpui_fail(1, "tensor.extract_slice reaches outside dimension 0, which has size 4")
  // CHECK: = tensor.extract_slice
  %half = tensor.extract_slice %t[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>
  // CHECK: mgpui_fail(1, "tensor.insert_slice reaches outside dimension 0, which has size 4")
  // CHECK: = tensor.insert_slice
  %1 = tensor.insert_slice %half into %t[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
  return
}
