// The explanation and the timeline are those of the schedule that fails, which
// here is neither the first nor its mirror.
//
// RUN: not mgpu-opt %s --interpret --trace=%t.json 2>&1 | FileCheck %s
// RUN: FileCheck %s --check-prefix=TRACE < %t.json

// CHECK: error: data-race [HB1]: plain read of 's'
// CHECK: note: the plain read is in iteration 2 of this loop
// CHECK: note: no synchronisation leads from warpgroup 0 to warpgroup 1
// CHECK: --replay=path:
// TRACE: plain read of 's'[0:128], in iteration 2
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %next = memref.alloc() {mgpu.name = "next"} : memref<i32>
  linalg.fill ins(%zero : i32) outs(%next : memref<i32>)
  mgpu.launch grid(%c3) warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %block = mgpu.block_id x
    %warpgroup = mgpu.warpgroup_id
    %is_writer = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %is_writer {
      mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
    } else {
      %ticket = mgpu.atomic.rmw add relaxed %one to %next : i32 to memref<i32>
      %is_first = arith.cmpi eq, %ticket, %zero : i32
      %is_middle = arith.cmpi eq, %block, %c1 : index
      %overtakes = arith.andi %is_first, %is_middle : i1
      scf.for %step = %c0 to %c3 step %c1 {
        %is_last = arith.cmpi eq, %step, %c2 : index
        %reads = arith.andi %overtakes, %is_last : i1
        scf.if %reads {
          %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        }
      }
    }
  }
  return
}
