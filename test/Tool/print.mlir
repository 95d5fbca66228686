// What mgpu.print shows, and in which order.
//
// RUN: mgpu-opt %s --interpret --host-threads=1 | FileCheck %s --match-full-lines
// RUN: mgpu-opt %s --interpret --host-threads=5 | FileCheck %s --match-full-lines

func.func @main() {
  // CHECK: bit true
  %bit = arith.constant true
  mgpu.print "bit {}", %bit : i1
  // CHECK-NEXT: nibble -8
  %nibble = arith.constant -8 : i4
  mgpu.print "nibble {}", %nibble : i4
  // CHECK-NEXT: lowest -9223372036854775808
  %lowest = arith.constant -9223372036854775808 : index
  mgpu.print "lowest {}", %lowest : index
  // CHECK-NEXT: single 0.1
  %single = arith.constant 0.1 : f32
  mgpu.print "single {}", %single : f32
  // CHECK-NEXT: double 0.3333333333333333
  %double = arith.constant 0.3333333333333333 : f64
  mgpu.print "double {}", %double : f64
  // CHECK-NEXT: brain -0
  %brain = arith.constant -0.0 : bf16
  mgpu.print "brain {}", %brain : bf16
  // CHECK-NEXT: quarter 448
  %quarter = arith.constant 448.0 : f8E4M3FN
  mgpu.print "quarter {}", %quarter : f8E4M3FN
  // CHECK-NEXT: special [inf, -inf, nan]
  %special = arith.constant dense<[0x7C00, 0xFC00, 0xFE00]> : tensor<3xf16>
  mgpu.print "special {}", %special : tensor<3xf16>
  // CHECK-NEXT{LITERAL}: matrix [[1, 2], [3, -4]]
  %matrix = arith.constant dense<[[1, 2], [3, -4]]> : tensor<2x2xi8>
  mgpu.print "matrix {}", %matrix : tensor<2x2xi8>
  // CHECK-NEXT: mask [true, false]
  %mask = arith.constant dense<[true, false]> : tensor<2xi1>
  mgpu.print "mask {}", %mask : tensor<2xi1>
  // CHECK-NEXT: boxed 7
  %boxed = arith.constant dense<7> : tensor<i32>
  mgpu.print "boxed {}", %boxed : tensor<i32>
  // CHECK-NEXT: empty []
  %empty = arith.constant dense<> : tensor<2x0xf32>
  mgpu.print "empty {}", %empty : tensor<2x0xf32>
  // CHECK-NEXT: {true-8} 100%s
  mgpu.print "{{}{}} 100%s", %bit, %nibble : i1, i4

  // Blocks come in grid order with x fastest, and a line is never split.
  // CHECK-NEXT: block 0 0 warpgroup 0
  // CHECK-NEXT: block 0 0 warpgroup 1
  // CHECK-NEXT: block 1 0 warpgroup 0
  // CHECK-NEXT: block 1 0 warpgroup 1
  // CHECK-NEXT: block 0 1 warpgroup 0
  // CHECK-NEXT: block 0 1 warpgroup 1
  // CHECK-NEXT: block 1 1 warpgroup 0
  // CHECK-NEXT: block 1 1 warpgroup 1
  %c2 = arith.constant 2 : index
  mgpu.launch grid(%c2, %c2) warpgroups(2) {
    %x = mgpu.block_id x
    %y = mgpu.block_id y
    %warpgroup = mgpu.warpgroup_id
    mgpu.print "block {} {} warpgroup {}", %x, %y, %warpgroup : index, index, index
  }
  // CHECK-NEXT: between
  mgpu.print "between"
  // CHECK-NEXT: warp 0
  // CHECK-NEXT: warp 1
  // CHECK-NEXT: warp 2
  // CHECK-NEXT: warp 3
  // CHECK-NOT: {{.+}}
  mgpu.launch {
    mgpu.warps {
      %warp = mgpu.warp_id
      mgpu.print "warp {}", %warp : index
    }
  }
  return
}
