// RUN: mgpu-opt %s --convert-gpu-to-mgpu | FileCheck %s

// The instructions and the order of their operands are those that LLVM's backend writes.

!g = !llvm.ptr<1>
!s = !llvm.ptr<3>
!t = !llvm.ptr<6>
!c = !llvm.ptr<7>
!h2 = vector<2xf16>
!f4 = !llvm.struct<(f32, f32, f32, f32)>
!f8 = !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)>
!h4 = !llvm.struct<(!h2, !h2, !h2, !h2)>

func.func @main() {
%one = arith.constant 1 : index
gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
           threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
  %at_p = arith.constant 100 : i64
  %p = llvm.inttoptr %at_p : i64 to !llvm.ptr
  %at_g = arith.constant 200 : i64
  %g = llvm.inttoptr %at_g : i64 to !g
  %at_s = arith.constant 300 : i64
  %s = llvm.inttoptr %at_s : i64 to !s
  %at_bar = arith.constant 400 : i64
  %bar = llvm.inttoptr %at_bar : i64 to !s
  %at_t = arith.constant 500 : i64
  %t = llvm.inttoptr %at_t : i64 to !t
  %at_t2 = arith.constant 600 : i64
  %t2 = llvm.inttoptr %at_t2 : i64 to !t
  %at_t3 = arith.constant 700 : i64
  %t3 = llvm.inttoptr %at_t3 : i64 to !t
  %at_c = arith.constant 800 : i64
  %c = llvm.inttoptr %at_c : i64 to !c
  %a = arith.constant 11 : i32
  %b = arith.constant 12 : i32
  %d = arith.constant 13 : i32
  %e = arith.constant 14 : i32
  %l = arith.constant 21 : i64
  %m = arith.constant 22 : i64
  %h = arith.constant 31 : i16
  %k = arith.constant 32 : i16
  %x = arith.constant 1.0 : f32
  %y = arith.constant 2.0 : f32
  %v = arith.constant dense<1.0> : !h2
  %w = arith.constant dense<2.0> : !h2
  %bytes = arith.constant dense<1> : vector<4xi8>
  %two = arith.constant dense<2> : vector<2xi8>
  %quad = arith.constant dense<[41, 42, 43, 44]> : vector<4xi32>
  %big = arith.constant 5 : i128
  %halves = arith.constant dense<3> : vector<2xi16>
  // CHECK: "elect.sync"(%c-1_i32)
  %q = nvvm.elect.sync -> i1
  %acc = llvm.mlir.zero : !f4
  %zero = llvm.mlir.constant(0 : i32) : i32
  %offset = llvm.mlir.constant(4 : i64) : i64
  // CHECK: "%tid.x"()
  %r0 = nvvm.read.ptx.sreg.tid.x : i32
  // CHECK: "%cluster_nctaid.y"()
  %r1 = nvvm.read.ptx.sreg.cluster.nctaid.y : i32
  // CHECK: "%lanemask_lt"()
  %r2 = nvvm.read.ptx.sreg.lanemask.lt : i32
  // CHECK: "%clock64"()
  %r3 = nvvm.read.ptx.sreg.clock64 : i64
  // CHECK: "%globaltimer_lo"()
  %r4 = nvvm.read.ptx.sreg.globaltimer.lo : i32
  // CHECK: "%dynamic_smem_size"()
  %r5 = nvvm.read.ptx.sreg.dynamic.smem.size : i32
  // CHECK: "mbarrier.init.shared::cta.b64"(%c400_i32, %c11_i32)
  nvvm.mbarrier.init %bar, %a : !s, i32
  // CHECK: "mbarrier.inval.b64"(%c100_i64)
  nvvm.mbarrier.inval %p : !llvm.ptr
  // CHECK: "mbarrier.expect_tx.relaxed.cluster.shared::cluster.b64"(%c800_i32, %c11_i32)
  nvvm.mbarrier.expect_tx %c, %a {scope = #nvvm.mem_scope<cluster>} : !c, i32
  // CHECK: "mbarrier.complete_tx.relaxed.cta.shared::cta.b64"(%c400_i32, %c11_i32)
  nvvm.mbarrier.complete_tx %bar, %a : !s, i32
  // CHECK: "mbarrier.arrive.release.cta.shared::cta.b64"(%c400_i32)
  %s0 = nvvm.mbarrier.arrive %bar : !s -> i64
  // CHECK: "mbarrier.arrive.relaxed.cluster.shared::cluster.b64"(%c800_i32, %c11_i32)
  nvvm.mbarrier.arrive %c, %a {scope = #nvvm.mem_scope<cluster>, relaxed = true} : !c
  // CHECK: "mbarrier.arrive_drop.release.cta.shared::cta.b64"(%c400_i32, %c11_i32)
  %s1 = nvvm.mbarrier.arrive_drop %bar, %a : !s -> i64
  // CHECK: "mbarrier.arrive.noComplete.shared::cta.b64"(%c400_i32, %c11_i32)
  %s2 = nvvm.mbarrier.arrive.nocomplete %bar, %a : !s, i32 -> i64
  // CHECK: scf.if
  // CHECK: "mbarrier.arrive.expect_tx.release.cta.shared::cta.b64"(%c400_i32, %c11_i32)
  nvvm.mbarrier.arrive.expect_tx %bar, %a, predicate = %q : !s, i32, i1
  // CHECK: "mbarrier.try_wait.parity.shared::cta.b64"(%c400_i32, %c11_i32, %c12_i32) retried
  nvvm.mbarrier.try_wait.parity %bar, %a, %b : !s, i32, i32
  // CHECK: "mbarrier.test_wait.acquire.cta.shared::cta.b64"(%c400_i32, %c21_i64)
  %t0 = nvvm.mbarrier.test.wait %bar, %l : !s, i64 -> i1
  // CHECK: "mbarrier.try_wait.parity.acquire.cta.shared::cta.b64"(%c400_i32, %c11_i32, %c12_i32)
  %t1 = nvvm.mbarrier.try_wait %bar, %a, %b : !s, i32, i32 -> i1
  // CHECK: "bar.sync"(%c0_i32)
  nvvm.barrier0
  // CHECK: "bar.sync"(%c11_i32, %c12_i32)
  nvvm.barrier id = %a number_of_threads = %b
  // CHECK: "bar.red.popc.u32"(%c0_i32, %{{[^,]+}})
  %b0 = nvvm.barrier #nvvm.reduction<popc> %a -> i32
  // CHECK: "bar.red.or.pred"(%c0_i32, %{{[^,]+}})
  %b1 = nvvm.barrier #nvvm.reduction<or> %a -> i32
  // CHECK: "bar.arrive"(%c0_i32, %c12_i32)
  nvvm.barrier.arrive number_of_threads = %b
  // CHECK: "bar.warp.sync"(%c11_i32)
  nvvm.bar.warp.sync %a : i32
  // CHECK: "barrier.cluster.arrive.aligned"()
  nvvm.cluster.arrive {aligned}
  // CHECK: "barrier.cluster.arrive.relaxed"()
  nvvm.cluster.arrive.relaxed
  // CHECK: "barrier.cluster.wait"()
  nvvm.cluster.wait
  // CHECK: "fence.sc.gpu"()
  nvvm.memory.barrier #nvvm.mem_scope<gpu>
  // CHECK: "fence.mbarrier_init.release.cluster"()
  nvvm.fence.mbarrier.init
  // CHECK: "fence.acquire.sync_restrict::shared::cluster.cluster"()
  nvvm.fence.sync_restrict {order = #nvvm.mem_order<acquire>}
  // CHECK: "fence.proxy.async.shared::cluster"()
  nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cluster>}
  // CHECK: "fence.proxy.async.global"()
  nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.global>}
  %size = llvm.mlir.constant(128 : i32) : i32
  // CHECK: "fence.proxy.tensormap::generic.acquire.sys"(%c100_i64, %c128_i32)
  nvvm.fence.proxy.acquire #nvvm.mem_scope<sys> %p, %size
  // CHECK: "fence.proxy.tensormap::generic.release.gpu"()
  nvvm.fence.proxy.release #nvvm.mem_scope<gpu>
  // CHECK: "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster"()
  nvvm.fence.proxy.sync_restrict {order = #nvvm.mem_order<release>}
  // CHECK: "shfl.sync.up.b32"(%{{[^,]+}}, %c12_i32, %c13_i32, %c11_i32)
  %x0 = nvvm.shfl.sync up %a, %x, %b, %d {return_value_and_is_valid} : f32 -> !llvm.struct<(f32, i1)>
  // CHECK: "vote.sync.ballot.b32"(%{{[^,]+}}, %c11_i32)
  %x1 = nvvm.vote.sync ballot %a, %q -> i32
  // CHECK: "elect.sync"(%c-1_i32)
  %x2 = nvvm.elect.sync -> i1
  // CHECK: "redux.sync.max.u32"(%c11_i32, %c12_i32)
  %x3 = nvvm.redux.sync umax %a, %b : i32 -> i32
  // CHECK: "redux.sync.min.abs.NaN.f32"(%{{[^,]+}}, %c12_i32)
  %x4 = nvvm.redux.sync fmin %x, %b {abs = true, nan = true} : f32 -> f32
  // CHECK: "match.all.sync.b64"(%c21_i64, %c11_i32)
  %x5 = nvvm.match.sync all %a, %l : i64 -> !llvm.struct<(i32, i1)>
  // CHECK: "setmaxnreg.dec.sync.aligned.u32"(%c40_i32)
  nvvm.setmaxregister decrease 40
  // CHECK: "griddepcontrol.launch_dependents"()
  nvvm.griddepcontrol launch_dependents
  // CHECK: "nanosleep.u32"(%c11_i32)
  nvvm.nanosleep %a
  // CHECK: "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128"(%c300_i32, %c400_i32)
  nvvm.clusterlaunchcontrol.try.cancel multicast, %s, %bar
  // CHECK: "clusterlaunchcontrol.query_cancel.get_first_ctaid::y.b32.b128"(%c5_i64, %c0_i64)
  %x6 = nvvm.clusterlaunchcontrol.query.cancel query = get_first_cta_id_y, %big : i32
  // CHECK: "cp.async.cg.shared.global"(%c300_i32, %c200_i64, %c16_i32, %c11_i32)
  nvvm.cp.async.shared.global %s, %g, 16, cache = cg, %a : !s, !g, i32
  // CHECK: "cp.async.commit_group"()
  nvvm.cp.async.commit.group
  // CHECK: "cp.async.wait_group"(%c2_i32)
  nvvm.cp.async.wait.group 2
  // CHECK: "cp.async.mbarrier.arrive.noinc.shared::cta.b64"(%c400_i32)
  nvvm.cp.async.mbarrier.arrive %bar {noinc = true} : !s
  // CHECK: "cp.async.bulk.commit_group"()
  nvvm.cp.async.bulk.commit.group
  // CHECK: "cp.async.bulk.wait_group.read"(%c1_i32)
  nvvm.cp.async.bulk.wait_group 1 {read}
  // CHECK: "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint"(%c800_i32, %c200_i64, %c11_i32, %c400_i32, %c31_i16, %c21_i64)
  nvvm.cp.async.bulk.shared.cluster.global %c, %g, %bar, %a multicast_mask = %h l2_cache_hint = %l : !c, !g
  // CHECK: "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes"(%c800_i32, %c300_i32, %c11_i32, %c400_i32)
  nvvm.cp.async.bulk.shared.cluster.shared.cta %c, %s, %bar, %a : !c, !s
  // CHECK: "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint.cp_mask"(%c200_i64, %c300_i32, %c11_i32, %c21_i64, %c31_i16)
  nvvm.cp.async.bulk.global.shared.cta %g, %s, %a l2_cache_hint = %l byte_mask = %h : !g, !s
  // CHECK: "cp.async.bulk.prefetch.L2.global"(%c200_i64, %c11_i32)
  nvvm.cp.async.bulk.prefetch %g, %a : !g
  // CHECK: "cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes.multicast::cluster.cta_group::2.L2::cache_hint"(%c800_i32, %c100_i64, %c11_i32, %c12_i32, %c13_i32, %c400_i32, %c32_i16, %c31_i16, %c21_i64)
  nvvm.cp.async.bulk.tensor.shared.cluster.global %c, %p, %bar, box[%a, %b, %d] im2col[%k] multicast_mask = %h l2_cache_hint = %l {mode = #nvvm.tma_load_mode<im2col>, group = #nvvm.cta_group<cta_2>} : !c, !llvm.ptr
  // CHECK: "cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes"(%c300_i32, %c100_i64, %c11_i32, %c12_i32, %c13_i32, %c14_i32, %c14_i32, %c400_i32)
  nvvm.cp.async.bulk.tensor.shared.cluster.global %s, %p, %bar, box[%a, %b, %d, %e, %e] {mode = #nvvm.tma_load_mode<tile_gather4>, isCTAOnly = true} : !s, !llvm.ptr
  // CHECK: "cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group"(%c100_i64, %c11_i32, %c12_i32, %c300_i32)
  nvvm.cp.async.bulk.tensor.global.shared.cta %p, %s, box[%a, %b] : !llvm.ptr, !s
  // CHECK: "cp.reduce.async.bulk.tensor.3d.global.shared::cta.max.im2col_no_offs.bulk_group"(%c100_i64, %c11_i32, %c12_i32, %c13_i32, %c300_i32)
  nvvm.cp.async.bulk.tensor.reduce %p, %s, box[%a, %b, %d] {redKind = #nvvm.tma_redux_kind<max>, mode = #nvvm.tma_store_mode<im2col>} : !llvm.ptr, !s
  // CHECK: "cp.async.bulk.prefetch.tensor.3d.L2.global.im2col::w::128"(%c100_i64, %c11_i32, %c12_i32, %c13_i32, %c31_i16, %c32_i16)
  nvvm.cp.async.bulk.tensor.prefetch %p, box[%a, %b, %d] im2col[%h, %k] {mode = #nvvm.tma_load_mode<im2col_w_128>} : !llvm.ptr
  // CHECK: "prefetch.tensormap"(%c100_i64)
  nvvm.prefetch tensormap, %p : !llvm.ptr
  // CHECK: "prefetch.global.L2::evict_last"(%c200_i64)
  nvvm.prefetch level = L2, evict_priority = evict_last, %g : !g
  // CHECK: "st.bulk.shared::cta"(%c300_i32, %c21_i64, %c0_i32)
  nvvm.st.bulk %s, size = %l : !s
  // CHECK: "mapa.shared::cluster.u32"(%c300_i32, %c11_i32)
  %m0 = nvvm.mapa %s, %a : !s -> !c
  // CHECK: "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16"(%c300_i32)
  %m1 = nvvm.ldmatrix %s {num = 2 : i32, layout = #nvvm.mma_layout<col>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : (!s) -> !llvm.struct<(i32, i32)>
  // CHECK: "stmatrix.sync.aligned.m8n8.x2.shared.b16"(%c300_i32, %c11_i32, %c12_i32)
  nvvm.stmatrix %s, %a, %b {layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : !s, i32, i32
  // CHECK: "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"({{.*}})
  %m2 = nvvm.mma.sync A[%v, %v] B[%w] C[%x, %x, %y, %y] {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 8>} : (!h2, !h2, f32) -> !f4
  // CHECK: "mma.sync.aligned.m8n8k16.row.col.satfinite.s32.s8.u8.s32"(%c11_i32, %c12_i32, %c13_i32, %c14_i32)
  %m3 = nvvm.mma.sync A[%a] B[%b] C[%d, %e] {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, multiplicandAPtxType = #nvvm.mma_type<s8>, multiplicandBPtxType = #nvvm.mma_type<u8>, intOverflowBehavior = #nvvm.mma_int_overflow<satfinite>, shape = #nvvm.shape<m = 8, n = 8, k = 16>} : (i32, i32, i32) -> !llvm.struct<(i32, i32)>
  // CHECK: "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16"({{.*}}, %c11_i32, %c0_i32)
  %m4 = nvvm.mma.sp.sync A[%v, %v] B[%w, %w] C[%v, %w] sparseMetadata[%a] selector[%zero] {shape = #nvvm.shape<m = 16, n = 8, k = 16>} : (!h2, !h2, !h2) -> !llvm.struct<(!h2, !h2)>
  // CHECK: "wmma.load.c.sync.aligned.col.m16n16k16.global.f16"(%c200_i64, %c11_i32)
  %m5 = nvvm.wmma.load %g, %a {eltype = #nvvm.mma_type<f16>, frag = #nvvm.mma_frag<c>, layout = #nvvm.mma_layout<col>, m = 16 : i32, n = 16 : i32, k = 16 : i32} : (!g) -> !h4
  // CHECK: "wmma.store.d.sync.aligned.row.m16n16k16.shared::cta.f16"(%c300_i32, {{.*}}, %c11_i32)
  nvvm.wmma.store %s, %a, %v, %v, %w, %w {eltype = #nvvm.mma_type<f16>, layout = #nvvm.mma_layout<row>, m = 16 : i32, n = 16 : i32, k = 16 : i32} : !s, !h2, !h2, !h2, !h2
  // CHECK: "wmma.mma.sync.aligned.row.col.m16n16k8.f32.tf32.tf32.f32"(%c11_i32, %c11_i32, %c11_i32, %c11_i32, %c12_i32, %c12_i32, %c12_i32, %c12_i32, {{.*}})
  %m6 = nvvm.wmma.mma %a, %a, %a, %a, %b, %b, %b, %b, %x, %x, %x, %x, %y, %y, %y, %y {eltypeA = #nvvm.mma_type<tf32>, eltypeB = #nvvm.mma_type<f32>, layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, m = 16 : i32, n = 16 : i32, k = 8 : i32} : (i32, i32, i32, i32, i32, i32, i32, i32, f32, f32, f32, f32, f32, f32, f32, f32) -> !f8
  // CHECK: "wgmma.fence.sync.aligned"()
  nvvm.wgmma.fence.aligned
  // CHECK: "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"({{.*}}, %c21_i64, %c22_i64, %false, %c-1_i32, %c1_i32, %c0_i32, %c1_i32)
  %m7 = nvvm.wgmma.mma_async %l, %m, %acc, #nvvm.shape<m = 64, n = 8, k = 16>, D [<f32>, <zero>], A [<f16>, <neg>, <row>], B [<f16>, <one>, <row>] : !f4 -> !f4
  // CHECK: "wgmma.commit_group.sync.aligned"()
  nvvm.wgmma.commit.group.sync.aligned
  // CHECK: "wgmma.wait_group.sync.aligned"(%c1_i32)
  nvvm.wgmma.wait.group.sync.aligned 1
  // CHECK: "tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32"(%c300_i32, %c11_i32)
  nvvm.tcgen05.alloc %s, %a {group = #nvvm.cta_group<cta_2>} : !s, i32
  // CHECK: "tcgen05.dealloc.cta_group::1.sync.aligned.b32"(%c500_i32, %c11_i32)
  nvvm.tcgen05.dealloc %t, %a : !t, i32
  // CHECK: "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned"()
  nvvm.tcgen05.relinquish_alloc_permit
  // CHECK: "tcgen05.fence::after_thread_sync"()
  nvvm.tcgen05.fence #nvvm.tcgen05_fence<after>
  // CHECK: "tcgen05.wait::st.sync.aligned"()
  nvvm.tcgen05.wait #nvvm.tcgen05_wait<store>
  // CHECK: "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64"(%c400_i32, %c31_i16)
  nvvm.tcgen05.commit %bar, multicast_mask = %h : !s, i16
  // CHECK: "tcgen05.shift.cta_group::1.down"(%c500_i32)
  nvvm.tcgen05.shift %t : !t
  // CHECK: "tcgen05.cp.cta_group::1.64x128b.warpx2::02_13.b8x16.b6x16_p32"(%c500_i32, %c21_i64)
  nvvm.tcgen05.cp %t, %l {shape = #nvvm.tcgen05_cp_shape<shape_64x128b>, multicast = #nvvm.tcgen05_cp_multicast<warpx2_02_13>, srcFormat = #nvvm.tcgen05_cp_src_fmt<b6x16_p32>}
  // CHECK: "tcgen05.ld.sync.aligned.16x128b.x2.pack::16b.b32"(%c500_i32)
  %n0 = nvvm.tcgen05.ld %t pack {shape = #nvvm.tcgen05_ldst_shape<shape_16x128b>} : vector<4xi32>
  // CHECK: "tcgen05.st.sync.aligned.16x32bx2.x4.b32"(%c500_i32, %c4_i64, %c41_i32, %c42_i32, %c43_i32, %c44_i32)
  nvvm.tcgen05.st %t, %quad, %offset {shape = #nvvm.tcgen05_ldst_shape<shape_16x32bx2>} : vector<4xi32>
  // CHECK: "tcgen05.mma.cta_group::1.kind::f16.collector::a::fill"(%c500_i32, %c21_i64, %c22_i64, %c11_i32, %c41_i32, %c42_i32, %c43_i32, %c44_i32, %{{[^,]+}}, %c4_i64)
  nvvm.tcgen05.mma %t, %l, %m, %a, %q scale = %offset mask = %quad {kind = #nvvm.tcgen05_mma_kind<f16>, ctaGroup = #nvvm.cta_group<cta_1>, collectorOp = #nvvm.tcgen05_mma_collectorop<fill>} : (!t, i64, i64, i32, i1, i64, vector<4xi32>)
  // CHECK: "tcgen05.mma.sp.cta_group::2.kind::mxf4nvf4.block_scale.block16"(%c500_i32, %c21_i64, %c22_i64, %c600_i32, %c11_i32, %c700_i32, %c500_i32, %{{[^,]+}})
  nvvm.tcgen05.mma.sp.block_scale %t, %l, %m, %a, %q, %t2, %t3, %t {kind = #nvvm.block_scale_kind<mxf4nvf4>, ctaGroup = #nvvm.cta_group<cta_2>, blockScale = #nvvm.tcgen05_mma_block_scale<block16>} : (!t, i64, i64, i32, i1, !t, !t, !t)
  // CHECK: "tcgen05.mma.ws.cta_group::1.kind::tf32.collector::b2::use"(%c500_i32, %c600_i32, %c22_i64, %c11_i32, %{{[^,]+}}, %c21_i64)
  nvvm.tcgen05.mma.ws %t, %t2, %m, %a, %q, %l {kind = #nvvm.tcgen05_mma_kind<tf32>, collectorBBuffer = #nvvm.tcgen05_mma_collectorb<b2>, collectorOp = #nvvm.tcgen05_mma_collectorop<use>} : (!t, !t, i64, i32, i1, i64)
  // CHECK: "rcp.approx.ftz.f32"(%{{[^,]+}})
  %v0 = nvvm.rcp.approx.ftz.f %x : f32
  // CHECK: "prmt.b32.f4e"(%c11_i32, %c12_i32, %c13_i32)
  %v1 = nvvm.prmt #nvvm.permute_mode<f4e> %d, %a, %b : i32
  // CHECK: "cvt.rna.tf32.f32"(%{{[^,]+}})
  %v2 = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rna>}
  // CHECK: "cvt.rn.satfinite.relu.e2m1x2.f32"({{.*}})
  %v3 = nvvm.convert.f32x2.to.f4x2 %x, %y {relu = true} : i8 (f4E2M1FN)
  // CHECK: "cvt.rp.ue8m0x2.f32"({{.*}})
  %v4 = nvvm.convert.f32x2.to.f8x2 %x, %y {rnd = #nvvm.fp_rnd_mode<rp>} : vector<2xi8> (f8E8M0FNU)
  // CHECK: "cvt.rn.satfinite.e5m2x2.f16x2"(%{{[^,]+}})
  %v5 = nvvm.convert.f16x2.to.f8x2 %v : !h2 -> i16 (f8E5M2)
  // CHECK: "cvt.rn.f16x2.e2m3x2"(%c514_i16)
  %v6 = nvvm.convert.f6x2.to.f16x2 %two : vector<2xi8> (f6E2M3FN) -> !h2
  // CHECK: "cvt.rs.bf16x2.f32"({{.*}}, %c11_i32)
  %v7 = nvvm.convert.f32x2.to.bf16x2 %x, %y, %a {rnd = #nvvm.fp_rnd_mode<rs>} : vector<2xbf16>
  // CHECK: "dp2a.hi.s32.u32"({{.*}}, %c11_i32)
  %v8 = nvvm.dot.accumulate.2way %halves <signed>, %bytes <unsigned>, %a {b_hi = true} : vector<2xi16>, vector<4xi8>
  // CHECK: "lg2.approx.ftz.f32"(%{{[^,]+}})
  %v9 = llvm.call_intrinsic "llvm.nvvm.lg2.approx.ftz.f"(%x) : (f32) -> f32
  // CHECK: "exit"()
  nvvm.exit
  gpu.terminator
}
return
}
