// An access is as few instructions as its alignment allows, with its space and
// its order.
//
// RUN: mgpu-opt %s --convert-gpu-to-mgpu | FileCheck %s --implicit-check-not=mgpu.ptx

memref.global "private" @flag : memref<i64, 3>
memref.global "private" @tile : memref<8x64xf16, 3>

// CHECK-LABEL: func.func @main(
//  CHECK-SAME:     %[[X:.*]]: memref<64xf16> {mgpu.name = "x"},
func.func @main(%x: memref<64xf16> {mgpu.name = "x", mgpu.read_only}, %address: i64) {
  %c1 = arith.constant 1 : index
  // CHECK: mgpu.address_of %[[X]] read_only
  // CHECK: mgpu.launch_lanes
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c1, %ny = %c1, %nz = %c1) {
    // The tile is never used, and so takes no room.
    // CHECK-NOT: "tile"
    // CHECK: mgpu.smem.alloc "flag" at 0 : !mgpu.smem<i64>
    // CHECK-NOT: "tile"
    %flag = memref.get_global @flag : memref<i64, 3>
    %tile = memref.get_global @tile : memref<8x64xf16, 3>

    // CHECK: %[[WORDS:.*]]:4 = mgpu.ptx "ld.global.v4.b32"
    // CHECK: mgpu.ptx "st.shared::cluster.v2.b32"(%{{.*}}, %[[WORDS]]#0, %[[WORDS]]#1)
    // CHECK: mgpu.ptx "st.shared::cluster.v2.b32"(%{{.*}}, %[[WORDS]]#2, %[[WORDS]]#3)
    %global = llvm.inttoptr %address : i64 to !llvm.ptr<1>
    %peer = llvm.inttoptr %address : i64 to !llvm.ptr<7>
    %halves = llvm.load %global : !llvm.ptr<1> -> vector<8xf16>
    llvm.store %halves, %peer {alignment = 8} : vector<8xf16>, !llvm.ptr<7>

    // CHECK-COUNT-2: mgpu.ptx "ld.b16"
    %pair = vector.load %x[%c1] : memref<64xf16>, vector<2xf16>

    // CHECK: mgpu.ptx "ld.acquire.gpu.global.b32"
    %seen = llvm.load %global atomic syncscope("device") acquire {alignment = 4} : !llvm.ptr<1> -> i32
    // CHECK: mgpu.ptx "fence.sc.cta"
    // CHECK: mgpu.ptx "st.release.cta.global.b32"
    llvm.store %seen, %global atomic syncscope("block") seq_cst {alignment = 4} : i32, !llvm.ptr<1>
    // CHECK: mgpu.ptx "st.volatile.global.b32"
    llvm.store volatile %seen, %global : i32, !llvm.ptr<1>
    // CHECK: mgpu.ptx "atom.relaxed.gpu.global.min.u32"
    %old = llvm.atomicrmw umin %global, %seen monotonic : !llvm.ptr<1>, i32
    // LLVM 22 drops the order and the scope of an update.
    // CHECK: mgpu.ptx "atom.relaxed.gpu.shared.exch.b64"
    %last = memref.atomic_rmw assign %address, %flag[] : (i64, memref<i64, 3>) -> i64
    gpu.terminator
  }
  return
}
