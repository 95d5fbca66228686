// Many small launches, beside allocations of a megabyte each. A kernel of lanes
// could reach all of those, and touches none.
func.func @main(%launches: index, %megabytes: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %megabytes step %c1 {
    %untouched = gpu.alloc () : memref<262144xf32>
  }
  %counts = gpu.alloc host_shared () : memref<2x32xi32>
  gpu.memset %counts, %zero : memref<2x32xi32>, i32
  scf.for %i = %c0 to %launches step %c1 {
    gpu.launch blocks(%b, %by, %bz) in (%nb = %c2, %nby = %c1, %nbz = %c1)
               threads(%t, %ty, %tz) in (%nt = %c32, %nty = %c1, %ntz = %c1) {
      %old = memref.load %counts[%b, %t] : memref<2x32xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %counts[%b, %t] : memref<2x32xi32>
      gpu.terminator
    }
  }
  %count = memref.load %counts[%c1, %c1] : memref<2x32xi32>
  %expected = arith.index_cast %launches : index to i32
  mgpu.expect_eq %count, %expected : i32
  return
}
