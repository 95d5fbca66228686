// Two warpgroups hand a counter back and forth through a pair of mbarriers.
func.func @main(%rounds: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  mgpu.launch warpgroups(2) {
    %ball = mgpu.smem.alloc "ball" : !mgpu.smem<index>
    %ping = mgpu.mbarrier.alloc "ping" arrivals 1
    %pong = mgpu.mbarrier.alloc "pong" arrivals 1
    %warpgroup = mgpu.warpgroup_id
    %serves = arith.cmpi eq, %warpgroup, %c0 : index
    scf.for %round = %c0 to %rounds step %c1 {
      scf.if %serves {
        mgpu.store %round to %ball : index to !mgpu.smem<index>
        mgpu.mbarrier.arrive %ping
        mgpu.mbarrier.wait %pong
      } else {
        mgpu.mbarrier.wait %ping
        %seen = mgpu.load %ball : !mgpu.smem<index> -> index
        mgpu.expect_eq %seen, %round : index
        mgpu.mbarrier.arrive %pong
      }
    }
  }
  return
}
