// C = A x B on Hopper by stream-K, for any M, a positive K that is a multiple
// of 8, and any N that is a multiple of 8.
//
// A step multiplies 64 columns of A into a 128x128 tile of C. The steps of all
// tiles are split evenly among at most 132 blocks, so several blocks may share a
// tile. The block with its first step owns it. The others store their sums in
// global memory and signal the tile's semaphore, and the owner adds them up.
// Owners wait for later blocks, so all blocks must be resident at once.
//
//   mgpu-opt stream_k_matmul.mlir --interpret \
//       --input=a.npy --input=b.npy --output=c.npy

!a_ring = !mgpu.smem<4x128x64xf16>
!b_ring = !mgpu.smem<4x64x128xf16>
!staging = !mgpu.smem<128x128xf32>
!acc = !mgpu.regs<128x128xf32>
!sums = tensor<128x128xf32>
!partials = memref<?x128x128xf32>

func.func @matmul(%a: memref<?x?xf16> {mgpu.name = "A"},
                  %b: memref<?x?xf16> {mgpu.name = "B"}) -> memref<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sms = arith.constant 132 : index
  %stages = arith.constant 4 : index
  %stage_bytes = arith.constant 32768 : index

  %m = memref.dim %a, %c0 : memref<?x?xf16>
  %k = memref.dim %a, %c1 : memref<?x?xf16>
  %b_rows = memref.dim %b, %c0 : memref<?x?xf16>
  %n = memref.dim %b, %c1 : memref<?x?xf16>
  %shapes_agree = arith.cmpi eq, %k, %b_rows : index
  mgpu.assert %shapes_agree, "A must have as many columns as B has rows"
  %has_steps = arith.cmpi ugt, %k, %c0 : index
  mgpu.assert %has_steps, "K must be positive"

  %tiles_m = arith.ceildivui %m, %c128 : index
  %tiles_n = arith.ceildivui %n, %c128 : index
  %tiles = arith.muli %tiles_m, %tiles_n : index
  %tile_steps = arith.ceildivui %k, %c64 : index
  %steps = arith.muli %tiles, %tile_steps : index
  // A block is worth starting for about six steps.
  %c6 = arith.constant 6 : index
  %wanted = arith.ceildivui %steps, %c6 : index
  %blocks = arith.minui %wanted, %sms : index

  %c = memref.alloc(%m, %n) {mgpu.name = "C"} : memref<?x?xf32>
  %partials = memref.alloc(%blocks) {mgpu.name = "partials"} : !partials
  %ready = memref.alloc(%tiles) {mgpu.name = "ready"} : memref<?xi32>
  linalg.fill ins(%zero : i32) outs(%ready : memref<?xi32>)

  mgpu.launch grid(%blocks) warpgroups(2) {
    %a_ring = mgpu.smem.alloc "a_ring" swizzle 128 : !a_ring
    %b_ring = mgpu.smem.alloc "b_ring" tiling [64, 64] swizzle 128 : !b_ring
    %staging = mgpu.smem.alloc "staging" : !staging
    %full = mgpu.mbarrier.alloc "full" count 4 arrivals 1
    %empty = mgpu.mbarrier.alloc "empty" count 4 arrivals 1

    // Block i takes the steps from i * steps / blocks on.
    %block = mgpu.block_id x
    %next_block = arith.addi %block, %c1 : index
    %scaled_begin = arith.muli %block, %steps : index
    %scaled_end = arith.muli %next_block, %steps : index
    %begin = arith.divui %scaled_begin, %blocks : index
    %end = arith.divui %scaled_end, %blocks : index
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index

    scf.if %is_producer {
      // The last four iterations load nothing: they wait for the ring to drain.
      %drained = arith.addi %end, %stages : index
      scf.for %step = %begin to %drained step %c1 {
        %count = arith.subi %step, %begin : index
        %slot = arith.remui %count, %stages : index
        %lap = arith.divui %count, %stages : index
        // In the first lap this is parity 1, which a fresh barrier lets pass.
        %next_lap = arith.addi %lap, %c1 : index
        %parity = arith.remui %next_lap, %c2 : index
        mgpu.mbarrier.wait %empty[%slot] parity %parity

        %loads = arith.cmpi ult, %step, %end : index
        scf.if %loads {
          %tile = arith.divui %step, %tile_steps : index
          %tile_m = arith.divui %tile, %tiles_n : index
          %tile_n = arith.remui %tile, %tiles_n : index
          %tile_k = arith.remui %step, %tile_steps : index
          %row = arith.muli %tile_m, %c128 : index
          %column = arith.muli %tile_n, %c128 : index
          %depth = arith.muli %tile_k, %c64 : index
          mgpu.mbarrier.arrive %full[%slot] expect_tx %stage_bytes
          %a_slab = mgpu.slice %a_ring[%slot] : !a_ring -> !mgpu.smem<128x64xf16>
          mgpu.tma.load %a[%row, %depth] to %a_slab signal %full[%slot]
              : memref<?x?xf16> to !mgpu.smem<128x64xf16>
          // A row of a box cannot be wider than the swizzle.
          scf.for %offset = %c0 to %c128 step %c64 {
            %b_column = arith.addi %column, %offset : index
            %b_box = mgpu.slice %b_ring[%slot, %c0, %offset]
                : !b_ring -> !mgpu.smem<64x64xf16>
            mgpu.tma.load %b[%depth, %b_column] to %b_box signal %full[%slot]
                : memref<?x?xf16> to !mgpu.smem<64x64xf16>
          }
        }
      }
    } else {
      %first_tile = arith.divui %begin, %tile_steps : index
      %end_tile = arith.ceildivui %end, %tile_steps : index
      scf.for %tile = %first_tile to %end_tile step %c1 {
        %tile_begin = arith.muli %tile, %tile_steps : index
        %tile_end = arith.addi %tile_begin, %tile_steps : index
        %from = arith.maxui %begin, %tile_begin : index
        %to = arith.minui %end, %tile_end : index
        %acc = mgpu.regs.alloc "acc" : !acc
        mgpu.wgmma.fence

        scf.for %step = %from to %to step %c1 {
          %count = arith.subi %step, %begin : index
          %slot = arith.remui %count, %stages : index
          %lap = arith.divui %count, %stages : index
          %parity = arith.remui %lap, %c2 : index
          mgpu.mbarrier.wait %full[%slot] parity %parity
          %a_slab = mgpu.slice %a_ring[%slot] : !a_ring -> !mgpu.smem<128x64xf16>
          %b_slab = mgpu.slice %b_ring[%slot] : !b_ring -> !mgpu.smem<64x128xf16>
          mgpu.wgmma %a_slab, %b_slab into %acc
              : !mgpu.smem<128x64xf16>, !mgpu.smem<64x128xf16> into !acc
          mgpu.wgmma.commit
          mgpu.wgmma.wait 0
          mgpu.mbarrier.arrive %empty[%slot]
        }
        %own = mgpu.load %acc : !acc -> !sums

        %is_owner = arith.cmpi eq, %from, %tile_begin : index
        scf.if %is_owner {
          // The blocks that begin inside the tile hold the rest of it.
          %scaled_tile_end = arith.muli %tile_end, %blocks : index
          %end_block = arith.ceildivui %scaled_tile_end, %steps : index
          %others = arith.subi %end_block, %next_block : index
          %signals = arith.index_cast %others : index to i32
          mgpu.semaphore.wait %ready[%tile], %signals scope device : memref<?xi32>
          %total = scf.for %other = %next_block to %end_block step %c1
              iter_args(%so_far = %own) -> !sums {
            %partial = mgpu.load %partials[%other, %c0, %c0] : !partials -> !sums
            %sum = arith.addf %so_far, %partial : !sums
            scf.yield %sum : !sums
          }

          %tile_m = arith.divui %tile, %tiles_n : index
          %tile_n = arith.remui %tile, %tiles_n : index
          %row = arith.muli %tile_m, %c128 : index
          %column = arith.muli %tile_n, %c128 : index
          mgpu.store %total to %staging : !sums to !staging
          mgpu.fence.proxy_async smem
          mgpu.tma.store %staging to %c[%row, %column] : !staging to memref<?x?xf32>
          mgpu.bulk.commit
          mgpu.bulk.wait 0 read
        } else {
          // Only a block's first tile can be another's, so one place is enough.
          mgpu.store %own to %staging : !sums to !staging
          mgpu.fence.proxy_async smem
          mgpu.tma.store %staging to %partials[%block, %c0, %c0] : !staging to !partials
          mgpu.bulk.commit
          // The signal covers the store only once it is complete.
          mgpu.bulk.wait 0
          mgpu.semaphore.signal %ready[%tile], %one scope device : memref<?xi32>
        }
      }
    }
  }
  memref.dealloc %partials : !partials
  memref.dealloc %ready : memref<?xi32>
  return %c : memref<?x?xf32>
}
