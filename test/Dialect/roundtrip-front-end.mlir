// The ops and clauses for front ends survive the custom form, the generic form
// and bytecode: each prints as it is written here.
//
// RUN: sed -n 's/^ *\(%%[0-9a-z_, ]* = \)*\(mgpu\..*\)$/CHECK: \2/p' %s \
// RUN:   | sed 's/%%[a-z0-9_]*/%%{{[a-z0-9_]+}}/g' > %t
// RUN: mgpu-opt %s | mgpu-opt | FileCheck %t
// RUN: mgpu-opt %s --mlir-print-op-generic | mgpu-opt | FileCheck %t
// RUN: mgpu-opt %s --emit-bytecode | mgpu-opt | FileCheck %t
// RUN: mgpu-opt %s --emit-bytecode --emit-bytecode-version=5 | mgpu-opt | FileCheck %t

func.func @accesses(%i: index, %p: i1, %g: memref<?xi32>, %s: !mgpu.smem<8xi32>,
                    %v: tensor<8xi32>, %e: i32, %bar: !mgpu.mbarrier) {
  mgpu.unsupported "stops"
  mgpu.unsupported "goes on" resume
  mgpu.red add %v to %g[%i] : tensor<8xi32> to memref<?xi32>
  mgpu.red xor %e to %s : i32 to !mgpu.smem<8xi32>
  mgpu.store_async %v to %s signal %bar[%i] reduce add : tensor<8xi32> to !mgpu.smem<8xi32>
  mgpu.store_async %e to %s[%i] signal %bar reduce max : i32 to !mgpu.smem<8xi32>
  %0 = mgpu.load %g[%i] clipped : memref<?xi32> -> tensor<8xi32>
  %1 = mgpu.load %s mask %p clipped : !mgpu.smem<8xi32> -> i32
  mgpu.bulk.load %g[%i] to %s signal %bar[%i] clipped : memref<?xi32> to !mgpu.smem<8xi32>
  mgpu.bulk.load %g to %s signal %bar multicast %i clipped if %p : memref<?xi32> to !mgpu.smem<8xi32>
  mgpu.bulk.store %s to %g[%i] clipped : !mgpu.smem<8xi32> to memref<?xi32>
  mgpu.bulk.store %s to %g reduce add clipped if %p : !mgpu.smem<8xi32> to memref<?xi32>
  return
}

func.func @hopper(%i: index, %p: i1, %x: memref<2x8x8x64xf16>, %s: !mgpu.smem<64x64xf16>,
                  %bar: !mgpu.mbarrier) {
  mgpu.tma.im2col %x[%i, %i, %i, %i] offsets(%i, %i) lower [-1, 0] upper [-1, -2] to %s signal %bar[%i] if %p : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
  %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x256xf32>
  %0 = mgpu.slice %acc[%i, %i] : !mgpu.regs<64x256xf32> -> !mgpu.regs<64x64xf32>
  return
}

func.func @blackwell(%p: i1, %at: i32, %response: !mgpu.smem<16xi8>, %bar: !mgpu.mbarrier,
                     %staged: !mgpu.smem<1x2x64x16xf8E8M0FNU>, %a: !mgpu.smem<128x32xf16>,
                     %b: !mgpu.smem<64x64xf16>, %d: !mgpu.tmem<128x64xf32>,
                     %e: !mgpu.tmem<128x16xui4>) {
  mgpu.clc.try_cancel %response signal %bar : !mgpu.smem<16xi8>
  %s = mgpu.tmem.view "s" at %at layout split_scales : !mgpu.tmem<256x8xf8E8M0FNU>
  mgpu.tcgen05.cp %staged to %s paired : !mgpu.smem<1x2x64x16xf8E8M0FNU> to !mgpu.tmem<256x8xf8E8M0FNU>
  mgpu.tcgen05.mma %a, %b into %d sparse(%e : !mgpu.tmem<128x16xui4>) interleaved if %p : !mgpu.smem<128x32xf16>, !mgpu.smem<64x64xf16> into !mgpu.tmem<128x64xf32>
  return
}
