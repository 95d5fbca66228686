// C = A x B on Hopper, for any M, and any K and N that are multiples of 8.
//
// As in hopper_matmul.mlir, each block computes a 128x256 tile of C. Here two
// blocks, one above the other, form a cluster. They need the same slabs of B, so
// each loads half of a slab and multicasts it to both. A stage is therefore free
// only when the consumers of both blocks have released it.
//
//   mgpu-opt hopper_multicast_matmul.mlir --interpret \
//       --input=a.npy --input=b.npy --output=c.npy

!a_ring = !mgpu.smem<4x128x64xf16>
!b_ring = !mgpu.smem<4x64x256xf16>
!c_slots = !mgpu.smem<2x2x64x32xf32>
!acc = !mgpu.regs<64x256xf32>

// Tells the producers of both blocks that this warpgroup is done with the last
// of the first `steps` steps, if there is one.
func.func private @release(%empty: !mgpu.mbarrier, %steps: index, %stages: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %has_last = arith.cmpi ugt, %steps, %c0 : index
  %last = arith.subi %steps, %c1 : index
  %slot = arith.remui %last, %stages : index
  scf.for %rank = %c0 to %c2 step %c1 {
    %their_empty = mgpu.cluster.peer %empty, %rank : !mgpu.mbarrier
    mgpu.mbarrier.arrive %their_empty[%slot] scope cluster if %has_last
  }
  return
}

func.func @matmul(%a: memref<?x?xf16> {mgpu.name = "A"},
                  %b: memref<?x?xf16> {mgpu.name = "B"}) -> memref<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %stages = arith.constant 4 : index
  %both_blocks = arith.constant 3 : index
  %cluster_consumers = arith.constant 4 : index
  %stage_bytes = arith.constant 49152 : index

  %m = memref.dim %a, %c0 : memref<?x?xf16>
  %k = memref.dim %a, %c1 : memref<?x?xf16>
  %b_rows = memref.dim %b, %c0 : memref<?x?xf16>
  %n = memref.dim %b, %c1 : memref<?x?xf16>
  %shapes_agree = arith.cmpi eq, %k, %b_rows : index
  mgpu.assert %shapes_agree, "A must have as many columns as B has rows"

  %c = memref.alloc(%m, %n) {mgpu.name = "C"} : memref<?x?xf32>
  // A block that lies below C still loads its half of B.
  %clusters_m = arith.ceildivui %m, %c256 : index
  %tiles_m = arith.muli %clusters_m, %c2 : index
  %tiles_n = arith.ceildivui %n, %c256 : index
  %steps = arith.ceildivui %k, %c64 : index

  mgpu.launch grid(%tiles_m, %tiles_n) cluster [2] warpgroups(3) registers(168) {
    %a_ring = mgpu.smem.alloc "a_ring" swizzle 128 : !a_ring
    %b_ring = mgpu.smem.alloc "b_ring" tiling [64, 64] swizzle 128 : !b_ring
    %c_slots = mgpu.smem.alloc "c_slots" swizzle 128 : !c_slots
    %full = mgpu.mbarrier.alloc "full" count 4
    %empty = mgpu.mbarrier.alloc "empty" count 4

    %tile_m = mgpu.block_id x
    %tile_n = mgpu.block_id y
    %row = arith.muli %tile_m, %c128 : index
    %column = arith.muli %tile_n, %c256 : index
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index

    scf.if %is_producer {
      scf.for %slot = %c0 to %stages step %c1 {
        mgpu.mbarrier.init %full[%slot] arrivals %c1
        mgpu.mbarrier.init %empty[%slot] arrivals %cluster_consumers
      }
      mgpu.fence.mbarrier_init
    }
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait

    scf.if %is_producer {
      mgpu.setmaxnreg dec 40
      %rank = mgpu.cluster.rank
      %own_start = arith.muli %rank, %c128 : index
      %own_end = arith.addi %own_start, %c128 : index
      // The last four iterations load nothing. They keep the block alive until
      // the other one has made its last arrival here.
      %iterations = arith.addi %steps, %stages : index
      scf.for %step = %c0 to %iterations step %c1 {
        %slot = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        // In the first lap this is parity 1, which a fresh barrier lets pass.
        %next_lap = arith.addi %lap, %c1 : index
        %parity = arith.remui %next_lap, %c2 : index
        mgpu.mbarrier.wait %empty[%slot] parity %parity scope cluster

        %loads = arith.cmpi ult, %step, %steps : index
        scf.if %loads {
          %depth = arith.muli %step, %c64 : index
          // This counts the half of B that the other block sends.
          mgpu.mbarrier.arrive %full[%slot] expect_tx %stage_bytes
          %a_slab = mgpu.slice %a_ring[%slot] : !a_ring -> !mgpu.smem<128x64xf16>
          mgpu.tma.load %a[%row, %depth] to %a_slab signal %full[%slot]
              : memref<?x?xf16> to !mgpu.smem<128x64xf16>
          // A row of a box cannot be wider than the swizzle.
          scf.for %offset = %own_start to %own_end step %c64 {
            %b_column = arith.addi %column, %offset : index
            %b_box = mgpu.slice %b_ring[%slot, %c0, %offset]
                : !b_ring -> !mgpu.smem<64x64xf16>
            mgpu.tma.load %b[%depth, %b_column] to %b_box signal %full[%slot] multicast %both_blocks
                : memref<?x?xf16> to !mgpu.smem<64x64xf16>
          }
        }
      }
    } else {
      mgpu.setmaxnreg inc 232
      %half = arith.subi %warpgroup, %c1 : index
      %half_row = arith.muli %half, %c64 : index
      %acc = mgpu.regs.alloc "acc" : !acc
      mgpu.wgmma.fence

      scf.for %step = %c0 to %steps step %c1 {
        %slot = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        %parity = arith.remui %lap, %c2 : index
        mgpu.mbarrier.wait %full[%slot] parity %parity

        %a_half = mgpu.slice %a_ring[%slot, %half_row] : !a_ring -> !mgpu.smem<64x64xf16>
        %b_slab = mgpu.slice %b_ring[%slot] : !b_ring -> !mgpu.smem<64x256xf16>
        mgpu.wgmma %a_half, %b_slab into %acc
            : !mgpu.smem<64x64xf16>, !mgpu.smem<64x256xf16> into !acc
        mgpu.wgmma.commit

        // Keep this step's wgmma in flight, and free the stage of the one before.
        mgpu.wgmma.wait 1
        func.call @release(%empty, %step, %stages) : (!mgpu.mbarrier, index, index) -> ()
      }
      mgpu.wgmma.wait 0
      func.call @release(%empty, %steps, %stages) : (!mgpu.mbarrier, index, index) -> ()

      // Store 32 columns at a time, through two slots in turn.
      %c_row = arith.addi %row, %half_row : index
      scf.for %offset = %c0 to %c256 step %c32 {
        %chunk = arith.divui %offset, %c32 : index
        %slot = arith.remui %chunk, %c2 : index
        %c_box = mgpu.slice %c_slots[%half, %slot] : !c_slots -> !mgpu.smem<64x32xf32>
        %values = mgpu.load %acc[%c0, %offset] : !acc -> tensor<64x32xf32>
        mgpu.bulk.wait 1 read
        mgpu.store %values to %c_box : tensor<64x32xf32> to !mgpu.smem<64x32xf32>
        mgpu.fence.proxy_async smem
        %c_column = arith.addi %column, %offset : index
        mgpu.tma.store %c_box to %c[%c_row, %c_column]
            : !mgpu.smem<64x32xf32> to memref<?x?xf32>
        mgpu.bulk.commit
      }
      mgpu.bulk.wait 0 read
    }
  }
  return %c : memref<?x?xf32>
}
