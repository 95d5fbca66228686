// C = A x transpose(B) on Blackwell in nvfp4: A (MxK) and B (NxK) are packed
// 4-bit floats, with an f8E4M3FN scale for each 16 elements of a row. M is free,
// N is a multiple of 4, and K is a positive multiple of 64.
//
// The scales of R rows come in the order that tcgen05.cp reads, as an array of
// ceil(R/128) x K/64 x 32 x 16. Scale s of row r is at
// [r / 128, s / 4, r % 32, 4 * (r / 32 % 4) + s % 4].
//
// Each block computes a 128x128 tile of C. Warpgroup 0 streams slabs and their
// scales through a ring of 4 stages with TMA. Warpgroup 1 moves the scales on to
// tensor memory, multiplies, and at the end stores the tile.
//
//   mgpu-opt blackwell_fp4_matmul.mlir --interpret --input=a.npy --input=b.npy \
//       --input=a_scales.npy --input=b_scales.npy --output=c.npy

!matrix = memref<?x?xf4E2M1FN>
!ring = !mgpu.smem<4x128x256xf4E2M1FN>
!slab = !mgpu.smem<128x256xf4E2M1FN>
!scale_blocks = memref<?x?x32x16xf8E4M3FN>
!staged_ring = !mgpu.smem<4x1x4x32x16xf8E4M3FN>
!staged = !mgpu.smem<1x4x32x16xf8E4M3FN>
!scale_ring = !mgpu.tmem<128x64xf8E4M3FN>
!scales = !mgpu.tmem<128x16xf8E4M3FN>
!c_slots = !mgpu.smem<2x128x32xf32>
!acc = !mgpu.tmem<128x128xf32>

// Checks that there is a block of scales for each 128x64 elements of a matrix.
func.func private @check_scales(%matrix: !matrix, %scales: !scale_blocks) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %rows = memref.dim %matrix, %c0 : !matrix
  %k = memref.dim %matrix, %c1 : !matrix
  %needed_down = arith.ceildivui %rows, %c128 : index
  %needed_across = arith.divui %k, %c64 : index
  %down = memref.dim %scales, %c0 : !scale_blocks
  %across = memref.dim %scales, %c1 : !scale_blocks
  %fits_down = arith.cmpi eq, %down, %needed_down : index
  %fits_across = arith.cmpi eq, %across, %needed_across : index
  %fits = arith.andi %fits_down, %fits_across : i1
  mgpu.assert %fits, "the scales must have a block for each 128x64 elements"
  return
}

func.func @matmul(%a: !matrix {mgpu.name = "A"},
                  %b: !matrix {mgpu.name = "B"},
                  %a_blocks: !scale_blocks {mgpu.name = "A_scales"},
                  %b_blocks: !scale_blocks {mgpu.name = "B_scales"}) -> memref<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %stages = arith.constant 4 : index
  %stage_bytes = arith.constant 36864 : index

  %m = memref.dim %a, %c0 : !matrix
  %k = memref.dim %a, %c1 : !matrix
  %n = memref.dim %b, %c0 : !matrix
  %b_columns = memref.dim %b, %c1 : !matrix
  %shapes_agree = arith.cmpi eq, %k, %b_columns : index
  mgpu.assert %shapes_agree, "A must have as many columns as B"
  %k_rest = arith.remui %k, %c64 : index
  %k_is_whole = arith.cmpi eq, %k_rest, %c0 : index
  %k_is_positive = arith.cmpi ugt, %k, %c0 : index
  %k_fits = arith.andi %k_is_whole, %k_is_positive : i1
  mgpu.assert %k_fits, "K must be a positive multiple of 64"
  %n_rest = arith.remui %n, %c4 : index
  %n_fits = arith.cmpi eq, %n_rest, %c0 : index
  mgpu.assert %n_fits, "N must be a multiple of 4"
  func.call @check_scales(%a, %a_blocks) : (!matrix, !scale_blocks) -> ()
  func.call @check_scales(%b, %b_blocks) : (!matrix, !scale_blocks) -> ()

  %c = memref.alloc(%m, %n) {mgpu.name = "C"} : memref<?x?xf32>
  %tiles_m = arith.ceildivui %m, %c128 : index
  %tiles_n = arith.ceildivui %n, %c128 : index
  %steps = arith.ceildivui %k, %c256 : index

  mgpu.launch grid(%tiles_m, %tiles_n) warpgroups(2) {
    %a_ring = mgpu.smem.alloc "a_ring" swizzle 128 : !ring
    %b_ring = mgpu.smem.alloc "b_ring" swizzle 128 : !ring
    %c_slots = mgpu.smem.alloc "c_slots" swizzle 128 : !c_slots
    %a_staged_ring = mgpu.smem.alloc "a_staged_ring" : !staged_ring
    %b_staged_ring = mgpu.smem.alloc "b_staged_ring" : !staged_ring
    %tmem_slot = mgpu.smem.alloc "tmem_address" : !mgpu.smem<i32>
    %full = mgpu.mbarrier.alloc "full" count 4
    %empty = mgpu.mbarrier.alloc "empty" count 4
    %acc_full = mgpu.mbarrier.alloc "acc_full"

    %tile_m = mgpu.block_id x
    %tile_n = mgpu.block_id y
    %row = arith.muli %tile_m, %c128 : index
    %column = arith.muli %tile_n, %c128 : index
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index

    scf.if %is_producer {
      scf.for %slot = %c0 to %stages step %c1 {
        mgpu.mbarrier.init %full[%slot] arrivals %c1
        mgpu.mbarrier.init %empty[%slot] arrivals %c1
      }
      mgpu.mbarrier.init %acc_full arrivals %c1
    } else {
      mgpu.tmem.alloc %tmem_slot columns %c256 : !mgpu.smem<i32>
    }
    mgpu.barrier.sync

    scf.if %is_producer {
      scf.for %step = %c0 to %steps step %c1 {
        %slot = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        // In the first lap this is parity 1, which a fresh barrier lets pass.
        %next_lap = arith.addi %lap, %c1 : index
        %parity = arith.remui %next_lap, %c2 : index
        mgpu.mbarrier.wait %empty[%slot] parity %parity
        mgpu.mbarrier.arrive %full[%slot] expect_tx %stage_bytes

        // Beyond K, TMA fills both the slabs and the scales with zeros.
        %depth = arith.muli %step, %c256 : index
        %a_slab = mgpu.slice %a_ring[%slot] : !ring -> !slab
        %b_slab = mgpu.slice %b_ring[%slot] : !ring -> !slab
        mgpu.tma.load %a[%row, %depth] to %a_slab signal %full[%slot] : !matrix to !slab
        mgpu.tma.load %b[%column, %depth] to %b_slab signal %full[%slot] : !matrix to !slab
        %block = arith.muli %step, %c4 : index
        %a_staged = mgpu.slice %a_staged_ring[%slot] : !staged_ring -> !staged
        %b_staged = mgpu.slice %b_staged_ring[%slot] : !staged_ring -> !staged
        mgpu.tma.load %a_blocks[%tile_m, %block, %c0, %c0] to %a_staged signal %full[%slot]
            : !scale_blocks to !staged
        mgpu.tma.load %b_blocks[%tile_n, %block, %c0, %c0] to %b_staged signal %full[%slot]
            : !scale_blocks to !staged
      }
    } else {
      // Each stage has scale columns of its own, so that no copy overwrites the
      // scales of a running MMA.
      %tmem = mgpu.load %tmem_slot : !mgpu.smem<i32> -> i32
      %acc_columns = arith.constant 128 : i32
      %scale_columns = arith.constant 64 : i32
      %a_address = arith.addi %tmem, %acc_columns : i32
      %b_address = arith.addi %a_address, %scale_columns : i32
      %acc = mgpu.tmem.view "acc" at %tmem : !acc
      %a_scale_ring = mgpu.tmem.view "a_scale_ring" at %a_address layout scales : !scale_ring
      %b_scale_ring = mgpu.tmem.view "b_scale_ring" at %b_address layout scales : !scale_ring

      scf.for %step = %c0 to %steps step %c1 {
        %slot = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        %parity = arith.remui %lap, %c2 : index
        mgpu.mbarrier.wait %full[%slot] parity %parity
        // The producer has seen the end of the MMA that last read these columns.
        mgpu.tcgen05.fence after

        %first_scale = arith.muli %slot, %c16 : index
        %a_staged = mgpu.slice %a_staged_ring[%slot] : !staged_ring -> !staged
        %b_staged = mgpu.slice %b_staged_ring[%slot] : !staged_ring -> !staged
        %a_scales = mgpu.slice %a_scale_ring[%c0, %first_scale] : !scale_ring -> !scales
        %b_scales = mgpu.slice %b_scale_ring[%c0, %first_scale] : !scale_ring -> !scales
        mgpu.tcgen05.cp %a_staged to %a_scales : !staged to !scales
        mgpu.tcgen05.cp %b_staged to %b_scales : !staged to !scales

        // An MMA follows its own warp's copies without a wait.
        %a_slab = mgpu.slice %a_ring[%slot] : !ring -> !slab
        %b_slab = mgpu.slice %b_ring[%slot] : !ring -> !slab
        %b_transposed = mgpu.transpose %b_slab [1, 0] : !slab -> !mgpu.smem<256x128xf4E2M1FN>
        %is_later = arith.cmpi ugt, %step, %c0 : index
        mgpu.tcgen05.mma %a_slab, %b_transposed into %acc accumulate %is_later
            scales(%a_scales, %b_scales : !scales, !scales)
            : !slab, !mgpu.smem<256x128xf4E2M1FN> into !acc
        mgpu.tcgen05.commit %empty[%slot]
      }
      mgpu.tcgen05.commit %acc_full
      mgpu.mbarrier.wait %acc_full parity %c0
      mgpu.tcgen05.fence after

      // Store 32 columns at a time, through two slots in turn.
      scf.for %offset = %c0 to %c128 step %c32 {
        %chunk = arith.divui %offset, %c32 : index
        %slot = arith.remui %chunk, %c2 : index
        %c_box = mgpu.slice %c_slots[%slot] : !c_slots -> !mgpu.smem<128x32xf32>
        %values = mgpu.tmem.load %acc[%c0, %offset] : !acc -> tensor<128x32xf32>
        mgpu.bulk.wait 1 read
        mgpu.store %values to %c_box : tensor<128x32xf32> to !mgpu.smem<128x32xf32>
        mgpu.fence.proxy_async smem
        %c_column = arith.addi %column, %offset : index
        mgpu.tma.store %c_box to %c[%row, %c_column]
            : !mgpu.smem<128x32xf32> to memref<?x?xf32>
        mgpu.bulk.commit
      }
      mgpu.tmem.wait_load
      mgpu.tmem.dealloc %tmem columns %c256
      mgpu.bulk.wait 0 read
    }
  }
  return %c : memref<?x?xf32>
}
