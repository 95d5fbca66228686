// Reverses 64 numbers through shared memory, in MLIR's own GPU dialect.
//
//   mgpu-opt examples/gpu/reverse.mlir --interpret

func.func private @printMemrefI32(memref<*xi32>)

func.func @main() {
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %out = gpu.alloc host_shared () : memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%tile : memref<64xi32, #gpu.address_space<workgroup>>) {
    %own = arith.index_cast %tx : index to i32
    memref.store %own, %tile[%tx] : memref<64xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %mirror = arith.subi %c63, %tx : index
    %other = memref.load %tile[%mirror] : memref<64xi32, #gpu.address_space<workgroup>>
    memref.store %other, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  %any = memref.cast %out : memref<64xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}
