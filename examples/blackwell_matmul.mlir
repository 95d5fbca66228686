// C = A x B on Blackwell, for any M, and any K and N that are multiples of 8.
//
// A pair of blocks computes a 256x256 tile of C with paired MMAs: each block
// holds 128 rows of A and of C, and 128 columns of B. The pair is persistent.
// When it has finished a tile, it steals the tile of a cluster that has not yet
// started. Warpgroup 0 splits into warps that load, multiply and steal.
// Warpgroup 1 stores one half of tensor memory while the MMAs fill the other.
//
//   mgpu-opt blackwell_matmul.mlir --interpret \
//       --input=a.npy --input=b.npy --output=c.npy

!matrix = memref<?x?xf16>
!a_ring = !mgpu.smem<4x128x64xf16>
!b_ring = !mgpu.smem<4x64x128xf16>
!c_slots = !mgpu.smem<2x128x32xf32>
!response = !mgpu.smem<4xi32>
!accs = !mgpu.tmem<128x512xf32>
!acc = !mgpu.tmem<128x256xf32>

// Returns the slot and the parity of the n-th use of a ring of barriers.
func.func private @ring(%n: index, %slots: index) -> (index, index) {
  %c2 = arith.constant 2 : index
  %slot = arith.remui %n, %slots : index
  %lap = arith.divui %n, %slots : index
  %parity = arith.remui %lap, %c2 : index
  return %slot, %parity : index, index
}

// Waits until the slot of the n-th use is free, and returns it. In the first
// lap the parity is 1, which a fresh barrier lets pass.
func.func private @acquire(%empty: !mgpu.mbarrier, %n: index, %slots: index) -> index {
  %next_lap = arith.addi %n, %slots : index
  %slot, %parity = func.call @ring(%next_lap, %slots) : (index, index) -> (index, index)
  mgpu.mbarrier.wait %empty[%slot] parity %parity scope cluster
  return %slot : index
}

// Waits for the last use of each slot, given how many there were.
func.func private @drain(%empty: !mgpu.mbarrier, %uses: index, %slots: index) {
  %c1 = arith.constant 1 : index
  %end = arith.addi %uses, %slots : index
  scf.for %n = %uses to %end step %c1 {
    func.call @acquire(%empty, %n, %slots) : (!mgpu.mbarrier, index, index) -> index
  }
  return
}

// Takes the answer to the n-th attempt to steal: whether there is another tile,
// and this block's first row and the pair's first column in it.
func.func private @next_tile(%response: !response, %answered: !mgpu.mbarrier,
                             %taken: !mgpu.mbarrier, %n: index) -> (i1, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %slot, %parity = func.call @ring(%n, %c1) : (index, index) -> (index, index)
  mgpu.mbarrier.wait %answered parity %parity
  %bits = mgpu.load %response : !response -> tensor<4xi32>
  mgpu.fence.proxy_async smem
  %leader_taken = mgpu.cluster.peer %taken, %c0 : !mgpu.mbarrier
  mgpu.mbarrier.arrive %leader_taken scope cluster

  %stole = mgpu.clc.is_canceled %bits
  %row, %column = scf.if %stole -> (index, index) {
    %first_x = mgpu.clc.first_block_id x, %bits
    %y = mgpu.clc.first_block_id y, %bits
    %rank = mgpu.cluster.rank
    %x = arith.addi %first_x, %rank : index
    %row = arith.muli %x, %c128 : index
    %column = arith.muli %y, %c256 : index
    scf.yield %row, %column : index, index
  } else {
    scf.yield %c0, %c0 : index, index
  }
  return %stole, %row, %column : i1, index, index
}

func.func @matmul(%a: !matrix {mgpu.name = "A"},
                  %b: !matrix {mgpu.name = "B"}) -> memref<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %c512 = arith.constant 512 : index
  %stages = arith.constant 4 : index
  %both_blocks = arith.constant 3 : index
  %pair_stage_bytes = arith.constant 65536 : index
  // Each block's loader, stealer and storer, and the leader's multiplier.
  %response_readers = arith.constant 7 : index

  %m = memref.dim %a, %c0 : !matrix
  %k = memref.dim %a, %c1 : !matrix
  %b_rows = memref.dim %b, %c0 : !matrix
  %n = memref.dim %b, %c1 : !matrix
  %shapes_agree = arith.cmpi eq, %k, %b_rows : index
  mgpu.assert %shapes_agree, "A must have as many columns as B has rows"

  %c = memref.alloc(%m, %n) {mgpu.name = "C"} : memref<?x?xf32>
  %steps = arith.ceildivui %k, %c64 : index
  %tiles_m = arith.ceildivui %m, %c256 : index
  %tiles_n = arith.ceildivui %n, %c256 : index
  // With no step there would be no MMA to clear the accumulator.
  %is_empty_sum = arith.cmpi eq, %steps, %c0 : index
  %blocks_m = scf.if %is_empty_sum -> index {
    %zero = arith.constant 0.0 : f32
    linalg.fill ins(%zero : f32) outs(%c : memref<?x?xf32>)
    scf.yield %c0 : index
  } else {
    %blocks = arith.muli %tiles_m, %c2 : index
    scf.yield %blocks : index
  }

  mgpu.launch grid(%blocks_m, %tiles_n) cluster [2] warpgroups(2) {
    %a_ring = mgpu.smem.alloc "a_ring" swizzle 128 : !a_ring
    %b_ring = mgpu.smem.alloc "b_ring" tiling [64, 64] swizzle 128 : !b_ring
    %c_slots = mgpu.smem.alloc "c_slots" swizzle 128 : !c_slots
    %response = mgpu.smem.alloc "response" : !response
    %tmem_slot = mgpu.smem.alloc "tmem_address" : !mgpu.smem<i32>
    // Of these, "full", "acc_empty" and "taken" are used only in the leader.
    %full = mgpu.mbarrier.alloc "full" count 4
    %empty = mgpu.mbarrier.alloc "empty" count 4
    %acc_full = mgpu.mbarrier.alloc "acc_full" count 2
    %acc_empty = mgpu.mbarrier.alloc "acc_empty" count 2
    %answered = mgpu.mbarrier.alloc "answered"
    %taken = mgpu.mbarrier.alloc "taken"

    %rank = mgpu.cluster.rank
    %is_leader = arith.cmpi eq, %rank, %c0 : index
    %warpgroup = mgpu.warpgroup_id
    %is_control = arith.cmpi eq, %warpgroup, %c0 : index
    %x = mgpu.block_id x
    %y = mgpu.block_id y
    %first_row = arith.muli %x, %c128 : index
    %first_column = arith.muli %y, %c256 : index

    scf.if %is_control {
      scf.for %slot = %c0 to %stages step %c1 {
        mgpu.mbarrier.init %full[%slot] arrivals %c1
        mgpu.mbarrier.init %empty[%slot] arrivals %c1
      }
      scf.for %slot = %c0 to %c2 step %c1 {
        mgpu.mbarrier.init %acc_full[%slot] arrivals %c1
        mgpu.mbarrier.init %acc_empty[%slot] arrivals %c2
      }
      mgpu.mbarrier.init %answered arrivals %c1
      mgpu.mbarrier.init %taken arrivals %response_readers
      mgpu.fence.mbarrier_init
    }
    mgpu.cluster.arrive relaxed
    mgpu.cluster.wait
    scf.if %is_control {
      mgpu.tmem.alloc %tmem_slot columns %c512 paired : !mgpu.smem<i32>
      mgpu.tmem.relinquish paired
    }
    mgpu.barrier.sync
    %tmem = mgpu.load %tmem_slot : !mgpu.smem<i32> -> i32
    %accs = mgpu.tmem.view "acc" at %tmem : !accs

    scf.if %is_control {
      mgpu.warps {
        %warp = mgpu.warp_id
        scf.index_switch %warp
        // Load. Both blocks' bytes go to the leader's barrier.
        case 0 {
          %leader_full = mgpu.cluster.peer %full, %c0 : !mgpu.mbarrier
          %own_columns = arith.muli %rank, %c128 : index
          %last:3 = scf.while (%tile = %c0, %row = %first_row, %column = %first_column)
              : (index, index, index) -> (index, index, index) {
            %steps_before = arith.muli %tile, %steps : index
            %b_column = arith.addi %column, %own_columns : index
            scf.for %step = %c0 to %steps step %c1 {
              %use = arith.addi %steps_before, %step : index
              %slot = func.call @acquire(%empty, %use, %stages)
                  : (!mgpu.mbarrier, index, index) -> index
              mgpu.mbarrier.arrive %full[%slot] expect_tx %pair_stage_bytes if %is_leader
              %depth = arith.muli %step, %c64 : index
              %a_slab = mgpu.slice %a_ring[%slot] : !a_ring -> !mgpu.smem<128x64xf16>
              mgpu.tma.load %a[%row, %depth] to %a_slab signal %leader_full[%slot] paired
                  : !matrix to !mgpu.smem<128x64xf16>
              scf.for %offset = %c0 to %c128 step %c64 {
                %box_column = arith.addi %b_column, %offset : index
                %b_box = mgpu.slice %b_ring[%slot, %c0, %offset]
                    : !b_ring -> !mgpu.smem<64x64xf16>
                mgpu.tma.load %b[%depth, %box_column] to %b_box signal %leader_full[%slot] paired
                    : !matrix to !mgpu.smem<64x64xf16>
              }
            }
            %more, %next:2 = func.call @next_tile(%response, %answered, %taken, %tile)
                : (!response, !mgpu.mbarrier, !mgpu.mbarrier, index) -> (i1, index, index)
            %tiles = arith.addi %tile, %c1 : index
            scf.condition(%more) %tiles, %next#0, %next#1 : index, index, index
          } do {
          ^bb0(%tile: index, %row: index, %column: index):
            scf.yield %tile, %row, %column : index, index, index
          }
          scf.yield
        }
        // Multiply, for both blocks.
        case 1 {
          scf.if %is_leader {
            %tiles = scf.while (%tile = %c0) : (index) -> index {
              %half = func.call @acquire(%acc_empty, %tile, %c2)
                  : (!mgpu.mbarrier, index, index) -> index
              mgpu.tcgen05.fence after
              %acc_column = arith.muli %half, %c256 : index
              %acc = mgpu.slice %accs[%c0, %acc_column] : !accs -> !acc
              %steps_before = arith.muli %tile, %steps : index
              scf.for %step = %c0 to %steps step %c1 {
                %use = arith.addi %steps_before, %step : index
                %slot, %parity = func.call @ring(%use, %stages) : (index, index) -> (index, index)
                mgpu.mbarrier.wait %full[%slot] parity %parity
                %a_slab = mgpu.slice %a_ring[%slot] : !a_ring -> !mgpu.smem<128x64xf16>
                %b_slab = mgpu.slice %b_ring[%slot] : !b_ring -> !mgpu.smem<64x128xf16>
                %is_later = arith.cmpi ugt, %step, %c0 : index
                mgpu.tcgen05.mma %a_slab, %b_slab into %acc accumulate %is_later paired
                    : !mgpu.smem<128x64xf16>, !mgpu.smem<64x128xf16> into !acc
                mgpu.tcgen05.commit %empty[%slot] multicast %both_blocks paired
              }
              mgpu.tcgen05.commit %acc_full[%half] multicast %both_blocks paired
              %more, %next:2 = func.call @next_tile(%response, %answered, %taken, %tile)
                  : (!response, !mgpu.mbarrier, !mgpu.mbarrier, index) -> (i1, index, index)
              %tiles = arith.addi %tile, %c1 : index
              scf.condition(%more) %tiles : index
            } do {
            ^bb0(%tile: index):
              scf.yield %tile : index
            }
            func.call @drain(%acc_empty, %tiles, %c2) : (!mgpu.mbarrier, index, index) -> ()
          }
          scf.yield
        }
        // Steal. The leader asks, once everyone has taken the last answer.
        case 2 {
          %requests = scf.while (%request = %c0) : (index) -> index {
            mgpu.mbarrier.arrive %answered expect_tx %c16
            scf.if %is_leader {
              func.call @acquire(%taken, %request, %c1) : (!mgpu.mbarrier, index, index) -> index
              mgpu.clc.try_cancel %response signal %answered multicast : !response
            }
            %more, %next:2 = func.call @next_tile(%response, %answered, %taken, %request)
                : (!response, !mgpu.mbarrier, !mgpu.mbarrier, index) -> (i1, index, index)
            %requests = arith.addi %request, %c1 : index
            scf.condition(%more) %requests : index
          } do {
          ^bb0(%request: index):
            scf.yield %request : index
          }
          scf.if %is_leader {
            func.call @drain(%taken, %requests, %c1) : (!mgpu.mbarrier, index, index) -> ()
          }
          scf.yield
        }
        default {
        }
      }
    } else {
      // Store 32 columns at a time, through two slots in turn.
      %leader_acc_empty = mgpu.cluster.peer %acc_empty, %c0 : !mgpu.mbarrier
      %last:3 = scf.while (%tile = %c0, %row = %first_row, %column = %first_column)
          : (index, index, index) -> (index, index, index) {
        %half, %parity = func.call @ring(%tile, %c2) : (index, index) -> (index, index)
        mgpu.mbarrier.wait %acc_full[%half] parity %parity
        mgpu.tcgen05.fence after
        %acc_column = arith.muli %half, %c256 : index
        %acc = mgpu.slice %accs[%c0, %acc_column] : !accs -> !acc
        scf.for %offset = %c0 to %c256 step %c32 {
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
        mgpu.tcgen05.fence before
        mgpu.mbarrier.arrive %leader_acc_empty[%half] scope cluster
        %more, %next:2 = func.call @next_tile(%response, %answered, %taken, %tile)
            : (!response, !mgpu.mbarrier, !mgpu.mbarrier, index) -> (i1, index, index)
        %tiles = arith.addi %tile, %c1 : index
        scf.condition(%more) %tiles, %next#0, %next#1 : index, index, index
      } do {
      ^bb0(%tile: index, %row: index, %column: index):
        scf.yield %tile, %row, %column : index, index, index
      }
      mgpu.bulk.wait 0 read
    }

    // Neither block may free its columns, or exit, while the other is at work.
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_control {
      mgpu.tcgen05.fence after
      mgpu.tmem.dealloc %tmem columns %c512 paired
    }
  }
  return %c : memref<?x?xf32>
}
