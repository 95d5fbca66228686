// O = softmax(Q K^T / sqrt(128)) V on Hopper: the forward pass of flash
// attention. Arrays are heads x tokens x 128, for any number of queries and keys.
//
// Each block takes 128 queries of one head. Warpgroup 0 streams tiles of 128 keys
// and values through two rings of 2 stages with TMA. Warpgroups 1 and 2 each keep
// a running softmax of 64 queries, and store their rows with TMA.
//
//   mgpu-opt hopper_attention.mlir --interpret \
//       --input=q.npy --input=k.npy --input=v.npy --output=o.npy

!array = memref<?x?x128xf16>
!q_halves = !mgpu.smem<2x64x128xf16>
!q_half = !mgpu.smem<64x128xf16>
!ring = !mgpu.smem<2x128x128xf16>
!stage = !mgpu.smem<128x128xf16>
!acc = !mgpu.regs<64x128xf32>
!operand = !mgpu.regs<64x128xf16>
!tile = tensor<64x128xf32>
!rows = tensor<64xf32>

// Repeats each row's value along the row.
func.func private @spread(%values: !rows) -> !tile {
  %empty = tensor.empty() : !tile
  %tile = linalg.broadcast ins(%values : !rows) outs(%empty : !tile) dimensions = [1]
  return %tile : !tile
}

// Scales the scores for exp2, and hides all but the first `keys` columns. TMA
// fills missing keys with zeros, whose scores would otherwise get a weight.
func.func private @scale_and_mask(%scores: !tile, %keys: index) -> !tile {
  // log2(e) / sqrt(128)
  %scale = arith.constant 0.12751743 : f32
  %minus_infinity = arith.constant 0xFF800000 : f32
  %empty = tensor.empty() : !tile
  %logits = linalg.map ins(%scores : !tile) outs(%empty : !tile)
    (%score: f32, %unused: f32) {
      %key = linalg.index 1 : index
      %exists = arith.cmpi ult, %key, %keys : index
      %scaled = arith.mulf %score, %scale : f32
      %logit = arith.select %exists, %scaled, %minus_infinity : f32
      linalg.yield %logit : f32
    }
  return %logits : !tile
}

// One step of the online softmax. Returns the tile's weights, the factor by
// which all earlier weights shrink, and each row's new maximum and sum.
func.func private @softmax_step(%logits: !tile, %old_max: !rows, %old_sum: !rows)
    -> (!tile, !rows, !rows, !rows) {
  %max = linalg.reduce { arith.maximumf }
      ins(%logits : !tile) outs(%old_max : !rows) dimensions = [1]
  %max_tile = func.call @spread(%max) : (!rows) -> !tile
  %shifted = arith.subf %logits, %max_tile : !tile
  %weights = math.exp2 %shifted : !tile
  %drop = arith.subf %old_max, %max : !rows
  %shrink = math.exp2 %drop : !rows
  %shrunk_sum = arith.mulf %old_sum, %shrink : !rows
  %sum = linalg.reduce { arith.addf }
      ins(%weights : !tile) outs(%shrunk_sum : !rows) dimensions = [1]
  return %weights, %shrink, %max, %sum : !tile, !rows, !rows, !rows
}

func.func @attention(%q: !array {mgpu.name = "Q"}, %k: !array {mgpu.name = "K"},
                     %v: !array {mgpu.name = "V"}) -> !array {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %stages = arith.constant 2 : index
  %tile_bytes = arith.constant 32768 : index

  %heads = memref.dim %q, %c0 : !array
  %queries = memref.dim %q, %c1 : !array
  %k_heads = memref.dim %k, %c0 : !array
  %keys = memref.dim %k, %c1 : !array
  %v_heads = memref.dim %v, %c0 : !array
  %values = memref.dim %v, %c1 : !array
  %k_heads_agree = arith.cmpi eq, %heads, %k_heads : index
  %v_heads_agree = arith.cmpi eq, %heads, %v_heads : index
  %heads_agree = arith.andi %k_heads_agree, %v_heads_agree : i1
  mgpu.assert %heads_agree, "Q, K and V must have the same number of heads"
  %tokens_agree = arith.cmpi eq, %keys, %values : index
  mgpu.assert %tokens_agree, "K and V must have the same number of tokens"

  %o = memref.alloc(%heads, %queries) {mgpu.name = "O"} : !array
  %tiles = arith.ceildivui %queries, %c128 : index
  %steps = arith.ceildivui %keys, %c128 : index

  mgpu.launch grid(%tiles, %heads) warpgroups(3) registers(168) {
    // A row of 128 halves is two swizzles wide, so each tile is stored as two.
    %q_halves = mgpu.smem.alloc "q_halves" tiling [64, 64] swizzle 128 : !q_halves
    %k_ring = mgpu.smem.alloc "k_ring" tiling [128, 64] swizzle 128 : !ring
    %v_ring = mgpu.smem.alloc "v_ring" tiling [128, 64] swizzle 128 : !ring
    %q_full = mgpu.mbarrier.alloc "q_full"
    %k_full = mgpu.mbarrier.alloc "k_full" count 2
    %v_full = mgpu.mbarrier.alloc "v_full" count 2
    %k_empty = mgpu.mbarrier.alloc "k_empty" count 2
    %v_empty = mgpu.mbarrier.alloc "v_empty" count 2

    %tile = mgpu.block_id x
    %head = mgpu.block_id y
    %row = arith.muli %tile, %c128 : index
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index

    scf.if %is_producer {
      mgpu.mbarrier.init %q_full arrivals %c1
      scf.for %slot = %c0 to %stages step %c1 {
        mgpu.mbarrier.init %k_full[%slot] arrivals %c1
        mgpu.mbarrier.init %v_full[%slot] arrivals %c1
        mgpu.mbarrier.init %k_empty[%slot] arrivals %c2
        mgpu.mbarrier.init %v_empty[%slot] arrivals %c2
      }
    }
    mgpu.barrier.sync

    scf.if %is_producer {
      mgpu.setmaxnreg dec 24
      mgpu.mbarrier.arrive %q_full expect_tx %tile_bytes
      scf.for %half = %c0 to %c2 step %c1 {
        %offset = arith.muli %half, %c64 : index
        %half_row = arith.addi %row, %offset : index
        %q_half = mgpu.slice %q_halves[%half] : !q_halves -> !q_half
        mgpu.tma.load %q[%head, %half_row] to %q_half signal %q_full : !array to !q_half
      }

      scf.for %step = %c0 to %steps step %c1 {
        %slot = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        // In the first lap this is parity 1, which a fresh barrier lets pass.
        %next_lap = arith.addi %lap, %c1 : index
        %parity = arith.remui %next_lap, %c2 : index
        %key = arith.muli %step, %c128 : index

        mgpu.mbarrier.wait %k_empty[%slot] parity %parity
        mgpu.mbarrier.arrive %k_full[%slot] expect_tx %tile_bytes
        %k_stage = mgpu.slice %k_ring[%slot] : !ring -> !stage
        mgpu.tma.load %k[%head, %key] to %k_stage signal %k_full[%slot] : !array to !stage

        mgpu.mbarrier.wait %v_empty[%slot] parity %parity
        mgpu.mbarrier.arrive %v_full[%slot] expect_tx %tile_bytes
        %v_stage = mgpu.slice %v_ring[%slot] : !ring -> !stage
        mgpu.tma.load %v[%head, %key] to %v_stage signal %v_full[%slot] : !array to !stage
      }
    } else {
      mgpu.setmaxnreg inc 240
      %half = arith.subi %warpgroup, %c1 : index
      %q_half = mgpu.slice %q_halves[%half] : !q_halves -> !q_half
      %s = mgpu.regs.alloc "s" : !acc
      %p = mgpu.regs.alloc "p" : !operand
      %acc = mgpu.regs.alloc "acc" : !acc
      %false = arith.constant false
      %no_max = arith.constant dense<0xFF800000> : !rows
      %no_sum = arith.constant dense<0.0> : !rows
      mgpu.mbarrier.wait %q_full parity %c0

      %final_max, %final_sum = scf.for %step = %c0 to %steps step %c1
          iter_args(%old_max = %no_max, %old_sum = %no_sum) -> (!rows, !rows) {
        %slot = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        %parity = arith.remui %lap, %c2 : index
        // The producer waits only for the stages that it will fill again.
        %next_use = arith.addi %step, %stages : index
        %is_refilled = arith.cmpi ult, %next_use, %steps : index

        // S = Q K^T
        %k_stage = mgpu.slice %k_ring[%slot] : !ring -> !stage
        %k_transposed = mgpu.transpose %k_stage [1, 0] : !stage -> !stage
        mgpu.mbarrier.wait %k_full[%slot] parity %parity
        mgpu.wgmma.fence
        mgpu.wgmma %q_half, %k_transposed into %s accumulate %false
            : !q_half, !stage into !acc
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %k_empty[%slot] if %is_refilled

        // P = exp(S - max), and the rows so far shrink to the new maximum.
        %key = arith.muli %step, %c128 : index
        %keys_left = arith.subi %keys, %key : index
        %scores = mgpu.load %s : !acc -> !tile
        %logits = func.call @scale_and_mask(%scores, %keys_left) : (!tile, index) -> !tile
        %weights, %shrink, %max, %sum = func.call @softmax_step(%logits, %old_max, %old_sum)
            : (!tile, !rows, !rows) -> (!tile, !rows, !rows, !rows)
        %narrow = arith.truncf %weights : !tile to tensor<64x128xf16>
        mgpu.store %narrow to %p : tensor<64x128xf16> to !operand
        %partial = mgpu.load %acc : !acc -> !tile
        %shrink_tile = func.call @spread(%shrink) : (!rows) -> !tile
        %shrunk = arith.mulf %partial, %shrink_tile : !tile
        mgpu.store %shrunk to %acc : !tile to !acc

        // O += P V
        %v_stage = mgpu.slice %v_ring[%slot] : !ring -> !stage
        mgpu.mbarrier.wait %v_full[%slot] parity %parity
        mgpu.wgmma.fence
        mgpu.wgmma %p, %v_stage into %acc : !operand, !stage into !acc
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0
        mgpu.mbarrier.arrive %v_empty[%slot] if %is_refilled
        scf.yield %max, %sum : !rows, !rows
      }

      // A row's largest weight is 1, so this matters only without keys: O is then 0.
      %ones = arith.constant dense<1.0> : !rows
      %divisor = arith.maximumf %final_sum, %ones : !rows
      %divisor_tile = func.call @spread(%divisor) : (!rows) -> !tile
      %total = mgpu.load %acc : !acc -> !tile
      %mean = arith.divf %total, %divisor_tile : !tile
      %result = arith.truncf %mean : !tile to tensor<64x128xf16>

      // These queries are no longer needed, so O leaves through their bytes.
      mgpu.store %result to %q_half : tensor<64x128xf16> to !q_half
      mgpu.fence.proxy_async smem
      %offset = arith.muli %half, %c64 : index
      %half_row = arith.addi %row, %offset : index
      mgpu.tma.store %q_half to %o[%head, %half_row] : !q_half to !array
      mgpu.bulk.commit
      mgpu.bulk.wait 0 read
    }
  }
  return %o : !array
}
