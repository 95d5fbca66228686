// The least that a run can do: its time is start-up and compilation.
func.func @main() {
  %one = arith.constant dense<1.0> : tensor<128xf32>
  %out = memref.alloc() : memref<128xf32>
  mgpu.launch {
    mgpu.store %one to %out : tensor<128xf32> to memref<128xf32>
  }
  return
}
