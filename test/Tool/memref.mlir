// Upstream ops on memrefs work alike in host code and in kernels.
//
// RUN: mgpu-opt %s --interpret --verify-diagnostics

!matrix = memref<2x3xi32>
!row = memref<3xi32>
!corners = memref<2x2xi32, strided<[3, 2]>>
!transposed = memref<3x2xi32, strided<[1, 3]>>

memref.global "private" constant @source : !matrix = dense<[[1, 2, 3], [4, 5, 6]]>
memref.global "private" @calls : memref<index> = dense<0>

func.func private @views(%source: !matrix) {
  %corners = memref.subview %source[0, 0] [2, 2] [1, 2] : !matrix to !corners
  %0 = mgpu.load %corners : !corners -> tensor<2x2xi32>
  %want0 = arith.constant dense<[[1, 3], [4, 6]]> : tensor<2x2xi32>
  mgpu.expect_eq %0, %want0 : tensor<2x2xi32>

  %column = memref.subview %source[0, 1] [2, 1] [1, 1] : !matrix to memref<2xi32, strided<[3], offset: 1>>
  %1 = mgpu.load %column : memref<2xi32, strided<[3], offset: 1>> -> tensor<2xi32>
  %want1 = arith.constant dense<[2, 5]> : tensor<2xi32>
  mgpu.expect_eq %1, %want1 : tensor<2xi32>

  %flat = memref.collapse_shape %source [[0, 1]] : !matrix into memref<6xi32>
  %tall = memref.expand_shape %flat [[0, 1]] output_shape [3, 2] : memref<6xi32> into memref<3x2xi32>
  %2 = mgpu.load %tall : memref<3x2xi32> -> tensor<3x2xi32>
  %want2 = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>
  mgpu.expect_eq %2, %want2 : tensor<3x2xi32>
  return
}

func.func private @copy_and_multiply(%source: !matrix, %tall: memref<3x2xi32>, %product: memref<2x2xi32>) {
  %transposed = memref.transpose %source (i, j) -> (j, i) : !matrix to !transposed
  memref.copy %transposed, %tall : !transposed to memref<3x2xi32>
  %hundred = arith.constant 100 : i32
  linalg.fill ins(%hundred : i32) outs(%product : memref<2x2xi32>)
  linalg.matmul ins(%source, %tall : !matrix, memref<3x2xi32>) outs(%product : memref<2x2xi32>)
  %0 = mgpu.load %product : memref<2x2xi32> -> tensor<2x2xi32>
  %want = arith.constant dense<[[114, 132], [132, 177]]> : tensor<2x2xi32>
  mgpu.expect_eq %0, %want : tensor<2x2xi32>
  return
}

func.func private @choose(%first: i1, %a: !row, %b: !row) -> !row {
  %chosen = scf.if %first -> !row {
    scf.yield %a : !row
  } else {
    scf.yield %b : !row
  }
  return %chosen : !row
}

// Stores 0 and 2 in one row and 1 in the other, by swapping the refs.
func.func private @refs_as_values(%a: !row, %b: !row) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %nine = arith.constant 9 : i32
  linalg.fill ins(%nine : i32) outs(%a : !row)
  linalg.fill ins(%nine : i32) outs(%b : !row)
  %swapped:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%this = %a, %next = %b) -> (!row, !row) {
    %value = arith.index_cast %i : index to i32
    memref.store %value, %this[%i] : !row
    scf.yield %next, %this : !row, !row
  }
  %false = arith.constant false
  %chosen = call @choose(%false, %swapped#0, %swapped#1) : (i1, !row, !row) -> !row
  %0 = mgpu.load %chosen : !row -> tensor<3xi32>
  %want = arith.constant dense<[0, 9, 2]> : tensor<3xi32>
  mgpu.expect_eq %0, %want : tensor<3xi32>
  return
}

func.func private @count(%calls: memref<index>) {
  %c1 = arith.constant 1 : index
  %old = memref.load %calls[] : memref<index>
  %new = arith.addi %old, %c1 : index
  memref.store %new, %calls[] : memref<index>
  return
}

func.func @main() {
  %source = memref.get_global @source : !matrix
  %calls = memref.get_global @calls : memref<index>
  %tall = memref.alloc() : memref<3x2xi32>
  %product = memref.alloca() : memref<2x2xi32>
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  mgpu.launch {
    func.call @views(%source) : (!matrix) -> ()
    func.call @copy_and_multiply(%source, %tall, %product) : (!matrix, memref<3x2xi32>, memref<2x2xi32>) -> ()
    func.call @refs_as_values(%a, %b) : (!row, !row) -> ()
    func.call @count(%calls) : (memref<index>) -> ()
  }
  call @views(%source) : (!matrix) -> ()
  call @copy_and_multiply(%source, %tall, %product) : (!matrix, memref<3x2xi32>, memref<2x2xi32>) -> ()
  call @refs_as_values(%b, %a) : (!row, !row) -> ()
  call @count(%calls) : (memref<index>) -> ()
  memref.dealloc %tall : memref<3x2xi32>

  // A global is one buffer, however often it is named.
  %again = memref.get_global @calls : memref<index>
  %total = memref.load %again[] : memref<index>
  %c2 = arith.constant 2 : index
  mgpu.expect_eq %total, %c2 : index
  return
}
