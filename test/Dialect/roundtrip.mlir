// Every op and clause survives the custom form, the generic form and bytecode.
//
// RUN: mgpu-opt %s | mgpu-opt | FileCheck %s
// RUN: mgpu-opt %s --mlir-print-op-generic | mgpu-opt | FileCheck %s
// RUN: mgpu-opt %s --emit-bytecode | mgpu-opt | FileCheck %s

// CHECK-LABEL: @types(
// CHECK-SAME: !mgpu.gmem<?x0x64xui4>, !mgpu.gmem<index>, !mgpu.smem<i1>, !mgpu.smem<4x8xf8E4M3FN>,
// CHECK-SAME: !mgpu.regs<64x8xbf16>, !mgpu.mbarrier, !mgpu.union, memref<4xf32> {mgpu.name = "A"})
func.func private @types(!mgpu.gmem<?x0x64xui4>, !mgpu.gmem<index>, !mgpu.smem<i1>, !mgpu.smem<4x8xf8E4M3FN>,
    !mgpu.regs<64x8xbf16>, !mgpu.mbarrier, !mgpu.union, memref<4xf32> {mgpu.name = "A"})

// CHECK-LABEL: @launches(
// CHECK-SAME: %[[X:[^:]+]]: index
// CHECK-SAME: %[[Y:[^:]+]]: index
// CHECK-SAME: %[[Z:[^:]+]]: index
func.func @launches(%x: index, %y: index, %z: index) {
  // CHECK-NEXT: mgpu.launch {
  mgpu.launch {
  // CHECK-NEXT: }
  }
  // CHECK-NEXT: mgpu.launch grid(%[[X]]) {
  mgpu.launch grid(%x) {
  // CHECK-NEXT: } {note}{{$}}
  } {note}
  // CHECK-NEXT: mgpu.launch grid(%[[X]], %[[Y]], %[[Z]]) warpgroups(3) registers(168) {
  mgpu.launch grid(%x, %y, %z) warpgroups(3) registers(168) {
    // CHECK-NEXT: mgpu.block_id x{{$}}
    %0 = mgpu.block_id x
    // CHECK-NEXT: mgpu.block_id y{{$}}
    %1 = mgpu.block_id y
    // CHECK-NEXT: mgpu.grid_size z{{$}}
    %2 = mgpu.grid_size z
    // CHECK-NEXT: mgpu.warpgroup_id{{$}}
    %3 = mgpu.warpgroup_id
    // CHECK-NEXT: mgpu.setmaxnreg inc 232{{$}}
    mgpu.setmaxnreg inc 232
    // CHECK-NEXT: mgpu.setmaxnreg dec 40{{$}}
    mgpu.setmaxnreg dec 40
    // CHECK-NEXT: mgpu.warps {
    mgpu.warps {
      // CHECK-NEXT: mgpu.warp_id{{$}}
      %4 = mgpu.warp_id
    // CHECK-NEXT: }
    }
    // CHECK-NEXT: mgpu.scope {
    mgpu.scope {
    // CHECK-NEXT: }
    }
    // CHECK-NEXT: mgpu.scope -> index {
    %5 = mgpu.scope -> index {
      // CHECK-NEXT: mgpu.yield %[[Y]] : index
      mgpu.yield %y : index
    // CHECK-NEXT: }
    }
  // CHECK-NEXT: }
  }
  return
}

// CHECK-LABEL: @allocations(
func.func @allocations() {
  // CHECK-NEXT: mgpu.launch {
  mgpu.launch {
    // CHECK-NEXT: mgpu.smem.alloc "plain" : !mgpu.smem<4xf32>
    %0 = mgpu.smem.alloc "plain" : !mgpu.smem<4xf32>
    // CHECK-NEXT: mgpu.smem.alloc "laid_out" tiling [8, 64] swizzle 128 at 1024 : !mgpu.smem<2x16x128xf16>
    %1 = mgpu.smem.alloc "laid_out" tiling [8, 64] swizzle 128 at 1024 : !mgpu.smem<2x16x128xf16>
    // CHECK-NEXT: mgpu.smem.union{{$}}
    %2 = mgpu.smem.union
    // CHECK-NEXT: mgpu.smem.alloc "member" in %{{.+}} group 1 : !mgpu.smem<4xi32>
    %3 = mgpu.smem.alloc "member" in %2 group 1 : !mgpu.smem<4xi32>
    // CHECK-NEXT: mgpu.mbarrier.alloc "one"{{$}}
    %4 = mgpu.mbarrier.alloc "one"
    // CHECK-NEXT: mgpu.mbarrier.alloc "raw" count 4 at 64{{$}}
    %5 = mgpu.mbarrier.alloc "raw" count 4 at 64
    // CHECK-NEXT: mgpu.mbarrier.alloc "managed" count 2 arrivals 3{{$}}
    %6 = mgpu.mbarrier.alloc "managed" count 2 arrivals 3
    // CHECK-NEXT: mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
    %7 = mgpu.regs.alloc "acc" : !mgpu.regs<64x8xf32>
  // CHECK-NEXT: }
  }
  return
}

// CHECK-LABEL: @views_and_accesses(
// CHECK-SAME: %[[G:[^:]+]]: memref<8x8xf32>
// CHECK-SAME: %[[S:[^:]+]]: !mgpu.smem<4x8xf32>
// CHECK-SAME: %[[I:[^:]+]]: index
// CHECK-SAME: %[[J:[^:]+]]: index
// CHECK-SAME: %[[T:[^:]+]]: tensor<4xf32>
// CHECK-SAME: %[[M:[^:]+]]: tensor<4xi1>
func.func @views_and_accesses(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %i: index, %j: index, %t: tensor<4xf32>, %m: tensor<4xi1>) {
  // CHECK-NEXT: mgpu.slice %[[S]] : !mgpu.smem<4x8xf32> -> !mgpu.smem<8xf32>
  %0 = mgpu.slice %s : !mgpu.smem<4x8xf32> -> !mgpu.smem<8xf32>
  // CHECK-NEXT: mgpu.slice %[[G]][%[[I]], %[[J]]] sizes(%[[J]]) steps [2, 1] : memref<8x8xf32> -> !mgpu.gmem<?x4xf32>
  %1 = mgpu.slice %g[%i, %j] sizes(%j) steps [2, 1] : memref<8x8xf32> -> !mgpu.gmem<?x4xf32>
  // CHECK-NEXT: mgpu.transpose %[[S]] [1, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<8x4xf32>
  %2 = mgpu.transpose %s [1, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<8x4xf32>
  // CHECK-NEXT: mgpu.reshape %[[S]] : !mgpu.smem<4x8xf32> -> !mgpu.smem<32xf32>
  %3 = mgpu.reshape %s : !mgpu.smem<4x8xf32> -> !mgpu.smem<32xf32>
  // CHECK-NEXT: mgpu.reshape %[[G]] sizes(%[[I]]) : memref<8x8xf32> -> !mgpu.gmem<?x2xf32>
  %4 = mgpu.reshape %g sizes(%i) : memref<8x8xf32> -> !mgpu.gmem<?x2xf32>
  // CHECK-NEXT: mgpu.load %[[S]] : !mgpu.smem<4x8xf32> -> f32
  %5 = mgpu.load %s : !mgpu.smem<4x8xf32> -> f32
  // CHECK-NEXT: mgpu.load %[[G]][%[[I]], %[[J]]] mask %[[M]] : memref<8x8xf32> -> tensor<4xf32>
  %6 = mgpu.load %g[%i, %j] mask %m : memref<8x8xf32> -> tensor<4xf32>
  // CHECK-NEXT: mgpu.store %[[T]] to %[[S]] : tensor<4xf32> to !mgpu.smem<4x8xf32>
  mgpu.store %t to %s : tensor<4xf32> to !mgpu.smem<4x8xf32>
  // CHECK-NEXT: mgpu.store %[[T]] to %[[G]][%[[I]], %[[J]]] mask %[[M]] : tensor<4xf32> to memref<8x8xf32>
  mgpu.store %t to %g[%i, %j] mask %m : tensor<4xf32> to memref<8x8xf32>
  return
}

// CHECK-LABEL: @barriers(
// CHECK-SAME: %[[B:[^:]+]]: !mgpu.mbarrier
// CHECK-SAME: %[[I:[^:]+]]: index
// CHECK-SAME: %[[N:[^:]+]]: index
// CHECK-SAME: %[[K:[^:]+]]: index
// CHECK-SAME: %[[P:[^:]+]]: i1
func.func @barriers(%b: !mgpu.mbarrier, %i: index, %n: index, %k: index, %p: i1) {
  // CHECK-NEXT: mgpu.mbarrier.init %[[B]] arrivals %[[N]]{{$}}
  mgpu.mbarrier.init %b arrivals %n
  // CHECK-NEXT: mgpu.mbarrier.init %[[B]][%[[I]]] arrivals %[[N]]{{$}}
  mgpu.mbarrier.init %b[%i] arrivals %n
  // CHECK-NEXT: mgpu.mbarrier.inval %[[B]]{{$}}
  mgpu.mbarrier.inval %b
  // CHECK-NEXT: mgpu.mbarrier.inval %[[B]][%[[I]]]{{$}}
  mgpu.mbarrier.inval %b[%i]
  // CHECK-NEXT: mgpu.mbarrier.arrive %[[B]]{{$}}
  mgpu.mbarrier.arrive %b
  // CHECK-NEXT: mgpu.mbarrier.arrive %[[B]] expect_tx %[[K]]{{$}}
  mgpu.mbarrier.arrive %b expect_tx %k
  // CHECK-NEXT: mgpu.mbarrier.arrive %[[B]][%[[I]]] count %[[N]] expect_tx %[[K]] drop no_complete relaxed if %[[P]]{{$}}
  mgpu.mbarrier.arrive %b[%i] count %n expect_tx %k drop no_complete relaxed if %p
  // CHECK-NEXT: mgpu.mbarrier.expect_tx %[[B]], %[[K]]{{$}}
  mgpu.mbarrier.expect_tx %b, %k
  // CHECK-NEXT: mgpu.mbarrier.expect_tx %[[B]][%[[I]]], %[[K]] if %[[P]]{{$}}
  mgpu.mbarrier.expect_tx %b[%i], %k if %p
  // CHECK-NEXT: mgpu.mbarrier.wait %[[B]]{{$}}
  mgpu.mbarrier.wait %b
  // CHECK-NEXT: mgpu.mbarrier.wait %[[B]][%[[I]]] parity %[[N]]{{$}}
  mgpu.mbarrier.wait %b[%i] parity %n
  // CHECK-NEXT: mgpu.mbarrier.wait %[[B]] phase %[[N]] relaxed{{$}}
  mgpu.mbarrier.wait %b phase %n relaxed
  // CHECK-NEXT: mgpu.mbarrier.test %[[B]]{{$}}
  %0 = mgpu.mbarrier.test %b
  // CHECK-NEXT: mgpu.mbarrier.test %[[B]][%[[I]]] parity %[[N]] relaxed{{$}}
  %1 = mgpu.mbarrier.test %b[%i] parity %n relaxed
  // CHECK-NEXT: mgpu.mbarrier.test %[[B]] phase %[[N]]{{$}}
  %2 = mgpu.mbarrier.test %b phase %n
  // CHECK-NEXT: mgpu.barrier.sync{{$}}
  mgpu.barrier.sync
  // CHECK-NEXT: mgpu.barrier.sync id %[[I]]{{$}}
  mgpu.barrier.sync id %i
  // CHECK-NEXT: mgpu.barrier.sync threads %[[N]]{{$}}
  mgpu.barrier.sync threads %n
  // CHECK-NEXT: mgpu.barrier.sync id %[[I]] threads %[[N]]{{$}}
  mgpu.barrier.sync id %i threads %n
  // CHECK-NEXT: mgpu.barrier.arrive id %[[I]] threads %[[N]]{{$}}
  mgpu.barrier.arrive id %i threads %n
  // CHECK-NEXT: mgpu.fence.proxy_async{{$}}
  mgpu.fence.proxy_async
  // CHECK-NEXT: mgpu.fence.proxy_async smem{{$}}
  mgpu.fence.proxy_async smem
  // CHECK-NEXT: mgpu.fence.proxy_async gmem{{$}}
  mgpu.fence.proxy_async gmem
  return
}

// CHECK-LABEL: @copies(
// CHECK-SAME: %[[G:[^:]+]]: memref<8x8xf32>
// CHECK-SAME: %[[S:[^:]+]]: !mgpu.smem<4x8xf32>
// CHECK-SAME: %[[B:[^:]+]]: !mgpu.mbarrier
// CHECK-SAME: %[[I:[^:]+]]: index
// CHECK-SAME: %[[J:[^:]+]]: index
// CHECK-SAME: %[[P:[^:]+]]: i1
func.func @copies(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %b: !mgpu.mbarrier, %i: index, %j: index, %p: i1) {
  // CHECK-NEXT: mgpu.tma.load %[[G]] to %[[S]] signal %[[B]] : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  mgpu.tma.load %g to %s signal %b : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK-NEXT: mgpu.tma.load %[[G]][%[[I]], %[[J]]] to %[[S]] signal %[[B]][%[[J]]] nan_fill if %[[P]] : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  mgpu.tma.load %g[%i, %j] to %s signal %b[%j] nan_fill if %p : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]] : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]][%[[I]], %[[J]]] reduce add if %[[P]] : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g[%i, %j] reduce add if %p : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]] reduce min : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g reduce min : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]] reduce max : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g reduce max : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]] reduce inc : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g reduce inc : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]] reduce dec : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g reduce dec : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]] reduce and : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g reduce and : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.store %[[S]] to %[[G]] reduce or : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.tma.store %s to %g reduce or : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.prefetch %[[G]] box [8] : memref<8x8xf32>
  mgpu.tma.prefetch %g box [8] : memref<8x8xf32>
  // CHECK-NEXT: mgpu.tma.prefetch %[[G]][%[[I]], %[[J]]] box [4, 8] if %[[P]] : memref<8x8xf32>
  mgpu.tma.prefetch %g[%i, %j] box [4, 8] if %p : memref<8x8xf32>
  // CHECK-NEXT: mgpu.bulk.load %[[G]] to %[[S]] signal %[[B]] : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  mgpu.bulk.load %g to %s signal %b : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK-NEXT: mgpu.bulk.load %[[G]][%[[I]]] to %[[S]] signal %[[B]][%[[J]]] if %[[P]] : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  mgpu.bulk.load %g[%i] to %s signal %b[%j] if %p : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK-NEXT: mgpu.bulk.store %[[S]] to %[[G]] : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.bulk.store %s to %g : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.bulk.store %[[S]] to %[[G]][%[[I]]] reduce xor if %[[P]] : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  mgpu.bulk.store %s to %g[%i] reduce xor if %p : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  // CHECK-NEXT: mgpu.bulk.commit{{$}}
  mgpu.bulk.commit
  // CHECK-NEXT: mgpu.bulk.wait 0{{$}}
  mgpu.bulk.wait 0
  // CHECK-NEXT: mgpu.bulk.wait 1 read{{$}}
  mgpu.bulk.wait 1 read
  // CHECK-NEXT: mgpu.cp_async %[[G]] to %[[S]] : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  mgpu.cp_async %g to %s : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK-NEXT: mgpu.cp_async %[[G]][%[[I]], %[[J]]] to %[[S]] chunk 4 zero_fill if %[[P]] : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  mgpu.cp_async %g[%i, %j] to %s chunk 4 zero_fill if %p : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  // CHECK-NEXT: mgpu.cp_async.commit{{$}}
  mgpu.cp_async.commit
  // CHECK-NEXT: mgpu.cp_async.wait 2{{$}}
  mgpu.cp_async.wait 2
  // CHECK-NEXT: mgpu.cp_async.arrive %[[B]]{{$}}
  mgpu.cp_async.arrive %b
  // CHECK-NEXT: mgpu.cp_async.arrive %[[B]][%[[I]]] noinc{{$}}
  mgpu.cp_async.arrive %b[%i] noinc
  return
}

// CHECK-LABEL: @wgmma(
// CHECK-SAME: %[[A:[^:]+]]: !mgpu.smem<64x32xi8>
// CHECK-SAME: %[[R:[^:]+]]: !mgpu.regs<64x32xi8>
// CHECK-SAME: %[[B:[^:]+]]: !mgpu.smem<32x8xi8>
// CHECK-SAME: %[[C:[^:]+]]: !mgpu.regs<64x8xi32>
// CHECK-SAME: %[[P:[^:]+]]: i1
func.func @wgmma(%a: !mgpu.smem<64x32xi8>, %r: !mgpu.regs<64x32xi8>, %b: !mgpu.smem<32x8xi8>, %c: !mgpu.regs<64x8xi32>, %p: i1) {
  // CHECK-NEXT: mgpu.wgmma.fence{{$}}
  mgpu.wgmma.fence
  // CHECK-NEXT: mgpu.wgmma %[[A]], %[[B]] into %[[C]] : !mgpu.smem<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
  mgpu.wgmma %a, %b into %c : !mgpu.smem<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
  // CHECK-NEXT: mgpu.wgmma %[[R]], %[[B]] into %[[C]] accumulate %[[P]] satfinite : !mgpu.regs<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
  mgpu.wgmma %r, %b into %c accumulate %p satfinite : !mgpu.regs<64x32xi8>, !mgpu.smem<32x8xi8> into !mgpu.regs<64x8xi32>
  // CHECK-NEXT: mgpu.wgmma.commit{{$}}
  mgpu.wgmma.commit
  // CHECK-NEXT: mgpu.wgmma.wait 1{{$}}
  mgpu.wgmma.wait 1
  return
}

// CHECK-LABEL: @debugging(
// CHECK-SAME: %[[P:[^:]+]]: i1
// CHECK-SAME: %[[T:[^:]+]]: tensor<4xf32>
// CHECK-SAME: %[[U:[^:]+]]: tensor<4xf32>
func.func @debugging(%p: i1, %t: tensor<4xf32>, %u: tensor<4xf32>) {
  // CHECK-NEXT: mgpu.print "plain"{{$}}
  mgpu.print "plain"
  // CHECK-NEXT: mgpu.print "{} and {}", %[[P]], %[[T]] : i1, tensor<4xf32>
  mgpu.print "{} and {}", %p, %t : i1, tensor<4xf32>
  // CHECK-NEXT: mgpu.assert %[[P]], "must hold"{{$}}
  mgpu.assert %p, "must hold"
  // CHECK-NEXT: mgpu.expect_eq %[[T]], %[[U]] : tensor<4xf32>
  mgpu.expect_eq %t, %u : tensor<4xf32>
  // CHECK-NEXT: mgpu.expect_near %[[T]], %[[U]] : tensor<4xf32>
  mgpu.expect_near %t, %u : tensor<4xf32>
  // CHECK-NEXT: mgpu.expect_near %[[T]], %[[U]] atol 5.000000e-01 rtol 2.500000e-01 : tensor<4xf32>
  mgpu.expect_near %t, %u atol 5.000000e-01 rtol 2.500000e-01 : tensor<4xf32>
  return
}

// CHECK-LABEL: @clauses_in_any_order(
func.func @clauses_in_any_order(%b: !mgpu.mbarrier, %n: index, %k: index) {
  // CHECK-NEXT: mgpu.mbarrier.arrive %arg0 count %arg1 expect_tx %arg2 relaxed{{$}}
  mgpu.mbarrier.arrive %b relaxed expect_tx %k count %n
  return
}

// CHECK-LABEL: @mma(
func.func @mma(%a: tensor<16x32xf8E5M2>, %b: tensor<32x8xf8E4M3FN>, %c: tensor<16x8xf16>) {
  // CHECK-NEXT: mgpu.mma %arg0, %arg1, %arg2 : tensor<16x32xf8E5M2>, tensor<32x8xf8E4M3FN>, tensor<16x8xf16>
  %d = mgpu.mma %a, %b, %c : tensor<16x32xf8E5M2>, tensor<32x8xf8E4M3FN>, tensor<16x8xf16>
  return
}
