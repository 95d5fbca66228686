// An all-gather on a ring of 4 GPUs: Y[d, i] = X[i] on each device d.
//
// A device's part of X has any number of rows of 128 elements. A block takes 32
// rows at a time. It copies them into its own device's Y, and then three times
// sends the rows that arrived last to the device on its right, with TMA. Each
// block has a semaphore, which only the same block on the left signals.
//
//   mgpu-opt ring_all_gather.mlir --interpret --input=x.npy --output=y.npy

!x = memref<4x?x128xf32>
!y = memref<4x4x?x128xf32>
!x_part = !mgpu.gmem<?x128xf32>
!y_part = !mgpu.gmem<4x?x128xf32>
!rows = !mgpu.smem<32x128xf32>
!semaphores = !mgpu.gmem<8xi32>

func.func @all_gather(%x: !x {mgpu.name = "X"}) -> !y {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %devices = arith.constant 4 : index
  %most_blocks = arith.constant 8 : index
  %bytes = arith.constant 16384 : index

  %m = memref.dim %x, %c1 : !x
  %y = memref.alloc(%m) {mgpu.name = "Y"} : !y
  %arrived = memref.alloc() {mgpu.name = "arrived"} : memref<4x8xi32>
  linalg.fill ins(%zero : i32) outs(%arrived : memref<4x8xi32>)
  // Blocks wait for each other, so there are no more than are sure to be resident.
  %tiles = arith.ceildivui %m, %c32 : index
  %blocks = arith.minui %tiles, %most_blocks : index

  mgpu.launch grid(%blocks) devices [4] {
    %rows = mgpu.smem.alloc "rows" : !rows
    %full = mgpu.mbarrier.alloc "full" arrivals 1

    %me = mgpu.device_id
    %after_me = arith.addi %me, %c1 : index
    %right = arith.remui %after_me, %devices : index
    %my_x = mgpu.shard %x : !x -> !x_part
    %my_y = mgpu.shard %y : !y -> !y_part
    %right_y = mgpu.shard %y[%right] : !y -> !y_part
    %my_arrived = mgpu.shard %arrived : memref<4x8xi32> -> !semaphores
    %right_arrived = mgpu.shard %arrived[%right] : memref<4x8xi32> -> !semaphores

    %block = mgpu.block_id x
    scf.for %tile = %block to %tiles step %blocks {
      %row = arith.muli %tile, %c32 : index
      mgpu.mbarrier.arrive %full expect_tx %bytes
      mgpu.tma.load %my_x[%row, %c0] to %rows signal %full : !x_part to !rows
      mgpu.mbarrier.wait %full parity %c0
      mgpu.tma.store %rows to %my_y[%me, %row, %c0] : !rows to !y_part

      scf.for %step = %c1 to %devices step %c1 {
        // The rows in shared memory come from the device `step` - 1 to the left.
        %ahead = arith.addi %after_me, %devices : index
        %back = arith.subi %ahead, %step : index
        %origin = arith.remui %back, %devices : index
        mgpu.tma.store %rows to %right_y[%origin, %row, %c0] : !rows to !y_part
        mgpu.bulk.commit
        // The signal covers the store only once it is complete.
        mgpu.bulk.wait 0
        mgpu.semaphore.signal %right_arrived[%block], %one scope system : !semaphores
        // The last of these waits keeps this device running while its Y is written.
        mgpu.semaphore.wait %my_arrived[%block], %one scope system : !semaphores

        %further_back = arith.subi %back, %c1 : index
        %next_origin = arith.remui %further_back, %devices : index
        %parity = arith.remui %step, %c2 : index
        mgpu.mbarrier.arrive %full expect_tx %bytes
        mgpu.tma.load %my_y[%next_origin, %row, %c0] to %rows signal %full : !y_part to !rows
        mgpu.mbarrier.wait %full parity %parity
      }
    }
  }
  memref.dealloc %arrived : memref<4x8xi32>
  return %y : !y
}
