// RUN: %check

// HB8: the iterations of a parallel loop have no order.

// [shared] All iterations write one element.
// [own] Accepted: each has its own.
// [atomic] Accepted: they share one, and update it atomically.
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %x = memref.alloc() {mgpu.name = "x"} : memref<4xi32>
  linalg.fill ins(%one : i32) outs(%x : memref<4xi32>)
  [shared] // expected-note @below {{the iterations of this loop may run in any order}}
  [shared] // expected-note @below {{fix: give each iteration elements of its own}}
  scf.forall (%i) in (4) {
    [shared] // expected-error @below {{data-race [HB8]: write of 'x'[0] by iteration (1)}}
    [shared] // expected-note @below {{write of 'x'[0] by iteration (0)}}
    [shared] memref.store %one, %x[%c0] : memref<4xi32>
    [own] memref.store %one, %x[%i] : memref<4xi32>
    [atomic] %old = memref.atomic_rmw addi %one, %x[%c0] : (i32, memref<4xi32>) -> i32
  }
  return
}
