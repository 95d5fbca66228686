// The condition of a select between refs decides an address, so it is not skipped.
//
// RUN: %check --sync-only

func.func @main() {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2) {
    %c0 = arith.constant 0 : index
    %id = mgpu.block_id x
    %first = arith.cmpi eq, %id, %c0 : index
    %mine = arith.select %first, %a, %b : memref<4xf32>
    %one = arith.constant dense<1.0> : tensor<4xf32>
    mgpu.store %one to %mine : tensor<4xf32> to memref<4xf32>
  }
  return
}
