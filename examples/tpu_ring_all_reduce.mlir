// An all-reduce on a ring of 4 TPUs: Y[d] = X[0] + X[1] + X[2] + X[3] on each
// device d.
//
// A device's part has 4 chunks of 8x128. In each of six steps, a device sends one
// chunk to the right by remote DMA and gets one from the left. It adds the first
// three to its own, which completes one chunk, and keeps the last three. Chunks
// arrive in two slots in turn, and a receiver says when a slot is free again.
//
//   mgpu-opt tpu_ring_all_reduce.mlir --interpret --input=x.npy --output=y.npy

!whole = memref<4x4x8x128xf32>
!part = !mgpu.gmem<4x8x128xf32>
!inboxes = memref<4x2x8x128xf32>
!inbox = !mgpu.gmem<2x8x128xf32>
!chunk = !mgpu.gmem<8x128xf32>
!values = tensor<8x128xf32>
!semaphore = !mgpu.gmem<i32>
!pair = !mgpu.gmem<2xi32>

func.func @all_reduce(%x: !whole {mgpu.name = "X"}) -> !whole {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %steps = arith.constant 6 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %chunk_bytes = arith.constant 4096 : i32
  %part_bytes = arith.constant 16384 : i32

  %y = memref.alloc() {mgpu.name = "Y"} : !whole
  %inbox = memref.alloc() {mgpu.name = "inbox"} : !inboxes
  %started = memref.alloc() {mgpu.name = "started"} : memref<4xi32>
  %free = memref.alloc() {mgpu.name = "free"} : memref<4xi32>
  %sent = memref.alloc() {mgpu.name = "sent"} : memref<4xi32>
  %received = memref.alloc() {mgpu.name = "received"} : memref<4x2xi32>
  linalg.fill ins(%zero : i32) outs(%started : memref<4xi32>)
  linalg.fill ins(%zero : i32) outs(%free : memref<4xi32>)
  linalg.fill ins(%zero : i32) outs(%sent : memref<4xi32>)
  linalg.fill ins(%zero : i32) outs(%received : memref<4x2xi32>)

  mgpu.launch devices [4] staggered {
    %me = mgpu.device_id
    %one_on = arith.addi %me, %c1 : index
    %three_on = arith.addi %me, %c3 : index
    %right = arith.remui %one_on, %c4 : index
    %left = arith.remui %three_on, %c4 : index
    %my_x = mgpu.shard %x : !whole -> !part
    %my_y = mgpu.shard %y : !whole -> !part
    %my_inbox = mgpu.shard %inbox : !inboxes -> !inbox
    %right_inbox = mgpu.shard %inbox[%right] : !inboxes -> !inbox
    %my_started = mgpu.shard %started : memref<4xi32> -> !semaphore
    %left_started = mgpu.shard %started[%left] : memref<4xi32> -> !semaphore
    %my_free = mgpu.shard %free : memref<4xi32> -> !semaphore
    %left_free = mgpu.shard %free[%left] : memref<4xi32> -> !semaphore
    %my_sent = mgpu.shard %sent : memref<4xi32> -> !semaphore
    %my_received = mgpu.shard %received : memref<4x2xi32> -> !pair
    %right_received = mgpu.shard %received[%right] : memref<4x2xi32> -> !pair

    mgpu.dma %my_x to %my_y signal %my_sent : !part to !part, !semaphore
    // The start barrier: an inbox takes no DMA until its device runs the kernel.
    mgpu.semaphore.signal %left_started, %one : !semaphore
    mgpu.semaphore.wait %my_started, %one : !semaphore
    mgpu.semaphore.wait %my_sent, %part_bytes : !semaphore

    scf.for %step = %c0 to %steps step %c1 {
      %slot = arith.remui %step, %c2 : index
      %ahead = arith.addi %me, %c8 : index
      %back = arith.subi %ahead, %step : index
      %further_back = arith.subi %back, %c1 : index
      %outgoing = arith.remui %back, %c4 : index
      %incoming = arith.remui %further_back, %c4 : index

      %reuses_slot = arith.cmpi uge, %step, %c2 : index
      scf.if %reuses_slot {
        mgpu.semaphore.wait %my_free, %one : !semaphore
      }
      %source = mgpu.slice %my_y[%outgoing] : !part -> !chunk
      %target = mgpu.slice %right_inbox[%slot] : !inbox -> !chunk
      // Each slot has its own semaphore, since the bytes of two DMAs would mix.
      %landed = mgpu.slice %right_received[%slot] : !pair -> !semaphore
      mgpu.dma %source to %target signal %landed sent %my_sent
          : !chunk to !chunk, !semaphore, !semaphore
      mgpu.semaphore.wait %my_sent, %chunk_bytes : !semaphore
      mgpu.semaphore.wait %my_received[%slot], %chunk_bytes : !pair

      %theirs = mgpu.load %my_inbox[%slot, %c0, %c0] : !inbox -> !values
      %is_reused = arith.cmpi ult, %step, %c4 : index
      scf.if %is_reused {
        mgpu.semaphore.signal %left_free, %one : !semaphore
      }
      %adds = arith.cmpi ult, %step, %c3 : index
      %result = scf.if %adds -> !values {
        %mine = mgpu.load %my_y[%incoming, %c0, %c0] : !part -> !values
        %sum = arith.addf %mine, %theirs : !values
        scf.yield %sum : !values
      } else {
        scf.yield %theirs : !values
      }
      mgpu.store %result to %my_y[%incoming, %c0, %c0] : !values to !part
    }
  }
  mgpu.semaphore.expect_zero %started : memref<4xi32>
  mgpu.semaphore.expect_zero %free : memref<4xi32>
  mgpu.semaphore.expect_zero %sent : memref<4xi32>
  mgpu.semaphore.expect_zero %received : memref<4x2xi32>
  return %y : !whole
}
