// Each block adds 1 to its own rows of the argument.
func.func @main(%values: memref<?x1024xf32> {mgpu.name = "values"}) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %ones = arith.constant dense<1.0> : tensor<16x1024xf32>
  %rows = memref.dim %values, %c0 : memref<?x1024xf32>
  %blocks = arith.divui %rows, %c16 : index
  mgpu.launch grid(%blocks) {
    %block = mgpu.block_id x
    %row = arith.muli %block, %c16 : index
    %old = mgpu.load %values[%row, %c0] : memref<?x1024xf32> -> tensor<16x1024xf32>
    %new = arith.addf %old, %ones : tensor<16x1024xf32>
    mgpu.store %new to %values[%row, %c0] : tensor<16x1024xf32> to memref<?x1024xf32>
  }
  return
}
