// Each block writes one element and adds to a counter. The last to do so sums
// what all the others wrote.
func.func @main(%values: memref<?xi32> {mgpu.name = "values"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %blocks = memref.dim %values, %c0 : memref<?xi32>
  %counter = memref.alloc() {mgpu.name = "counter"} : memref<i32>
  memref.store %zero, %counter[] : memref<i32>
  mgpu.launch grid(%blocks) {
    %block = mgpu.block_id x
    mgpu.store %one to %values[%block] : i32 to memref<?xi32>
    %before = mgpu.atomic.rmw add acq_rel %one to %counter : i32 to memref<i32>
    %arrived = arith.addi %before, %one : i32
    %all = arith.index_cast %blocks : index to i32
    %is_last = arith.cmpi eq, %arrived, %all : i32
    scf.if %is_last {
      %sum = scf.for %i = %c0 to %blocks step %c1 iter_args(%so_far = %zero) -> i32 {
        %value = mgpu.load %values[%i] : memref<?xi32> -> i32
        %next = arith.addi %so_far, %value : i32
        scf.yield %next : i32
      }
      mgpu.expect_eq %sum, %all : i32
    }
  }
  return
}
