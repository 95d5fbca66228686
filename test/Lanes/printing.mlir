// Output is that of mlir-runner's libraries, space for space.
//
// RUN: not mgpu-opt %s --interpret 2>%t | FileCheck %s --strict-whitespace --match-full-lines
// RUN: FileCheck %s --check-prefix=FINDING < %t

func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefI32(memref<*xi32>)
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.mlir.global internal constant @format("%-4s|%.2s|%*d\0A\00")
llvm.mlir.global internal constant @word("abc\00")
memref.global "private" @cube : memref<2x2x2xf32> = dense<[[[0.5, 1.0], [2.0, 1.0e10]], [[4.0, 5.0], [6.0, -7.25]]]>
memref.global "private" @scalar : memref<i32> = dense<-3>

func.func @main() {
  //      CHECK:Unranked Memref base@ = 0x{{[0-9a-f]+}} rank = 3 offset = 0 sizes = [2, 2, 2] strides = [4, 2, 1] data = {{$}}
  // CHECK-NEXT:{{\[\[}}[0.5,    1], {{$}}
  // CHECK-NEXT:  [2,    1e+10]], {{$}}
  // CHECK-NEXT: {{\[\[}}4,    5], {{$}}
  // CHECK-NEXT:  [6,    -7.25]]]
  %cube = memref.get_global @cube : memref<2x2x2xf32>
  %any = memref.cast %cube : memref<2x2x2xf32> to memref<*xf32>
  call @printMemrefF32(%any) : (memref<*xf32>) -> ()

  // CHECK-NEXT:{{.*}} rank = 0 offset = 0 sizes = [] strides = [] data = {{$}}
  // CHECK-NEXT:[-3]
  %scalar = memref.get_global @scalar : memref<i32>
  %unranked = memref.cast %scalar : memref<i32> to memref<*xi32>
  call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()

  // CHECK-NEXT:100% ( ( 1, -2 ), ( 3, 4 ) )
  %matrix = arith.constant dense<[[1, -2], [3, 4]]> : vector<2x2xi8>
  vector.print str "100% "
  vector.print %matrix : vector<2x2xi8>

  // CHECK-NEXT:abc |ab|    5
  %format = llvm.mlir.addressof @format : !llvm.ptr
  %word = llvm.mlir.addressof @word : !llvm.ptr
  %five = arith.constant 5 : i32
  %length = llvm.call @printf(%format, %word, %word, %five, %five) vararg(!llvm.func<i32 (ptr, ...)>)
      : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i32, i32) -> i32
  // CHECK-NEXT:14
  vector.print %length : i32

  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c1, %ny = %c2, %nz = %c1) {
    %small = arith.constant -2 : i8
    %half = arith.constant 1.5 : f16
    // CHECK-NEXT:0: -2 0xfe 1.50
    // CHECK-NEXT:1: -2 0xfe 1.50
    // CHECK-NEXT:k.cu:7: f: block: [0,0,0], thread: [0,0,0] Assertion `too low` failed.
    // CHECK-NEXT:k.cu:7: f: block: [0,0,0], thread: [0,1,0] Assertion `too low` failed.
    gpu.printf "%lld: %d %#hhx %.2f\n", %ty, %small, %small, %half : index, i8, i8, f16
    %holds = arith.cmpi ugt, %ty, %c2 : index
    // FINDING: k.cu:7:9: error: assertion [RUN1]: too low
    cf.assert %holds, "too low" loc("f"("k.cu":7:9))
    // CHECK-NOT:{{.+}}
    gpu.printf "after\n"
    gpu.terminator
  }
  return
}
