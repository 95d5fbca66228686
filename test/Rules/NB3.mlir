// RUN: %check

// NB3: each round of a named barrier is over before any arrival of the next.

// [faulty] A producer arrives again with no back-pressure.
// [accepted] A second barrier holds it back.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_producer = arith.cmpi eq, %warpgroup, %c0 : index
    %is_consumer = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_producer {
      scf.for %i = %c0 to %c2 step %c1 {
        [faulty] [except reversed] // expected-error-re @below {{barrier-phase [NB3]: {{.*}}arrives on barrier 1 twice in one round}}
        [faulty] [except reversed] // expected-note @below {{that round's arrival}}
        [faulty] [except reversed] // expected-note @below {{fix: use another barrier id}}
        [faulty] [reversed] // expected-error-re @below {{barrier-phase [NB3]: {{.*}}while its previous round may still be open}}
        mgpu.barrier.arrive id %c1 threads %c256
        [accepted] mgpu.barrier.sync id %c2 threads %c256
      }
    }
    scf.if %is_consumer {
      scf.for %i = %c0 to %c2 step %c1 {
        [faulty] [reversed] // expected-note @below {{that round's arrival}}
        [faulty] [reversed] // expected-note @below {{fix: use another barrier id}}
        mgpu.barrier.sync id %c1 threads %c256
        [accepted] mgpu.barrier.arrive id %c2 threads %c256
      }
    }
  }
  return
}

// -----

// [faulty] Two warpgroups use one id for their own barriers.
// [accepted] Each has its own id.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  mgpu.launch warpgroups(2) {
    [accepted] %warpgroup = mgpu.warpgroup_id
    [accepted] %own = arith.addi %warpgroup, %c1 : index
    [faulty] // expected-error-re @below {{barrier-phase [NB3]: {{.*}}while its previous round may still be open}}
    [faulty] // expected-note @below {{that round's arrival}}
    [faulty] // expected-note @below {{fix: use another barrier id}}
    [faulty] mgpu.barrier.sync id %c1 threads %c128
    [accepted] mgpu.barrier.sync id %own threads %c128
  }
  return
}

// -----

// [faulty] Two pairs of warps share an id.
// [accepted] Each pair has its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  mgpu.launch {
    mgpu.warps {
      [accepted] %warp = mgpu.warp_id
      [accepted] %pair = arith.divui %warp, %c2 : index
      [faulty] // expected-error-re @below {{barrier-phase [NB3]: {{.*}}while its previous round may still be open}}
      [faulty] // expected-note @below {{that round's arrival}}
      [faulty] // expected-note @below {{fix: use another barrier id}}
      [faulty] mgpu.barrier.sync id %c0 threads %c64
      [accepted] mgpu.barrier.sync id %pair threads %c64
    }
  }
  return
}

// -----

// Two warpgroups take turns through two barriers.
// ALSO-REVERSED
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<128xf32>
  %twos = arith.constant dense<2.0> : tensor<128xf32>
  mgpu.launch warpgroups(2) {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    %warpgroup = mgpu.warpgroup_id
    %is_ping = arith.cmpi eq, %warpgroup, %c0 : index
    %is_pong = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_ping {
      scf.for %i = %c0 to %c3 step %c1 {
        mgpu.store %ones to %s : tensor<128xf32> to !mgpu.smem<128xf32>
        mgpu.barrier.arrive id %c1 threads %c256
        mgpu.barrier.sync id %c2 threads %c256
        %read = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read, %twos : tensor<128xf32>
      }
    }
    scf.if %is_pong {
      scf.for %i = %c0 to %c3 step %c1 {
        mgpu.barrier.sync id %c1 threads %c256
        %read_2 = mgpu.load %s : !mgpu.smem<128xf32> -> tensor<128xf32>
        mgpu.expect_eq %read_2, %ones : tensor<128xf32>
        mgpu.store %twos to %s : tensor<128xf32> to !mgpu.smem<128xf32>
        mgpu.barrier.arrive id %c2 threads %c256
      }
    }
  }
  return
}

// -----

// Three warpgroups use a barrier that counts two.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(3) {
    // expected-error-re @below {{barrier-phase [NB3]: {{.*}}while its previous round may still be open}}
    // expected-note @below {{that round's arrival}}
    // expected-note @below {{fix: use another barrier id}}
    mgpu.barrier.sync id %c1 threads %c256
  }
  return
}
