// RUN: %check --strict

// MEM8: a kernel uses host memory only if that is managed or registered.

func.func @main() {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %host = memref.alloc() {mgpu.name = "host"} : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // expected-error-re @below {{out-of-bounds [MEM8]: {{.*}} uses 'host', which is host memory that is not registered}}
    memref.store %one, %host[] : memref<i32>
    gpu.terminator
  }
  return
}

// -----

// Accepted: it is registered.
func.func @main() {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %host = memref.alloc() : memref<i32>
  %any = memref.cast %host : memref<i32> to memref<*xi32>
  gpu.host_register %any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %one, %host[] : memref<i32>
    gpu.terminator
  }
  return
}
