// Under --sync-only, an input whose values are not needed is neither made nor read.
//
// RUN: mgpu-opt %s --interpret --sync-only --input=68719476736xf32=random --input=1xindex=68719476732
// RUN: %exits 2 mgpu-opt %s --interpret --sync-only --input=8xf32=0 --input=1xindex=5 | FileCheck %s --check-prefix=NEEDED
// NEEDED: error: out-of-bounds

// A file that holds only its header will do.
// RUN: %python %S/Inputs/npy_header.py %t.npy 68719476736
// RUN: mgpu-opt %s --interpret --sync-only --input=%t.npy --input=1xindex=68719476732

// RUN: %exits 1 mgpu-opt %s --interpret --sync-only --input=8xf32=1,2 --input=1xindex=0 | FileCheck %s --check-prefix=BAD
// BAD: error: --input=8xf32=1,2: 8xf32 takes one value or 8, found 2

func.func @main(%big: memref<?xf32>, %at: memref<1xindex>) {
  mgpu.launch {
    %c0 = arith.constant 0 : index
    %index = memref.load %at[%c0] : memref<1xindex>
    %tile = mgpu.load %big[%index] : memref<?xf32> -> tensor<4xf32>
  }
  return
}
