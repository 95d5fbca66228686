// RUN: %check

// RUN2: integer division is defined: no zero divisor, and no overflow.

// [faulty] Block 0 divides by its id.
// [accepted] The divisor is never zero.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    [accepted] %divisor = arith.addi %block, %c1 : index
    [faulty] // expected-error @below {{assertion [RUN2]: integer division by zero}}
    [faulty] %index = arith.divui %c64, %block : index
    [accepted] %index = arith.divui %c64, %divisor : index
    mgpu.print "{}", %index : index
  }
  return
}

// -----

// A remainder by zero.
func.func @main() {
  %c64 = arith.constant 64 : index
  mgpu.launch {
    %warpgroup = mgpu.warpgroup_id
    // expected-error @below {{assertion [RUN2]: integer division by zero}}
    %index = arith.remsi %c64, %warpgroup : index
    mgpu.print "{}", %index : index
  }
  return
}

// -----

// [faulty] One element of a tile is the smallest integer, divided by -1.
// [accepted] It is divided by 1.
func.func @main() {
  %c2 = arith.constant 2 : index
  %values = arith.constant dense<-2147483648> : tensor<4xi32>
  %ones = arith.constant dense<1> : tensor<4xi32>
  %value = arith.constant -1 : i32
  %one = arith.constant 1 : i32
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4xi32>
    %t = mgpu.smem.alloc "t" : !mgpu.smem<4xi32>
    mgpu.store %values to %s : tensor<4xi32> to !mgpu.smem<4xi32>
    mgpu.store %ones to %t : tensor<4xi32> to !mgpu.smem<4xi32>
    [faulty] mgpu.store %value to %t[%c2] : i32 to !mgpu.smem<4xi32>
    [accepted] mgpu.store %one to %t[%c2] : i32 to !mgpu.smem<4xi32>
    %top = mgpu.load %s : !mgpu.smem<4xi32> -> tensor<4xi32>
    %bottom = mgpu.load %t : !mgpu.smem<4xi32> -> tensor<4xi32>
    [faulty] // expected-error @below {{assertion [RUN2]: integer division overflows}}
    %quotient = arith.divsi %top, %bottom : tensor<4xi32>
    mgpu.store %quotient to %s : tensor<4xi32> to !mgpu.smem<4xi32>
  }
  return
}
