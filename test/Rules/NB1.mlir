// RUN: %check

// NB1: a block has barriers 0 to 15, and all who meet in a round give the same
// multiple of 32.

// [id-16] There is no barrier 16.
// [id-15] Accepted: there is a barrier 15.
// [too-few] The count is below the size of the warpgroup that arrives.
// [too-many] The count exceeds the block.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c15 = arith.constant 15 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  mgpu.launch {
    [id-16] // expected-error-re @below {{barrier-misuse [NB1]: {{.*}}found 16}}
    [id-16] mgpu.barrier.sync id %c16 threads %c128
    [id-15] mgpu.barrier.sync id %c15 threads %c128
    [too-few] // expected-error-re @below {{barrier-misuse [NB1]: {{.*}}but its count is 64}}
    [too-few] mgpu.barrier.sync id %c1 threads %c64
    [too-many] // expected-error-re @below {{barrier-misuse [NB1]: {{.*}}found 256}}
    [too-many] mgpu.barrier.sync id %c1 threads %c256
  }
  return
}

// -----

// [faulty] The count is 48.
// [accepted] Two warps meet with a count of 64.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c48 = arith.constant 48 : index
  %c64 = arith.constant 64 : index
  mgpu.launch {
    mgpu.warps {
      %warp = mgpu.warp_id
      %meets = arith.cmpi ult, %warp, %c2 : index
      scf.if %meets {
        [faulty] // expected-error-re @below {{barrier-misuse [NB1]: {{.*}}found 48}}
        [faulty] mgpu.barrier.sync id %c1 threads %c48
        [accepted] mgpu.barrier.sync id %c1 threads %c64
      }
    }
  }
  return
}

// -----

// [faulty] Two warpgroups give different counts.
// [accepted] They agree.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %c384 = arith.constant 384 : index
  mgpu.launch warpgroups(3) {
    %warpgroup = mgpu.warpgroup_id
    %is_left = arith.cmpi eq, %warpgroup, %c0 : index
    %is_right = arith.cmpi eq, %warpgroup, %c1 : index
    scf.if %is_left {
      mgpu.barrier.sync id %c1 threads %c256
    }
    scf.if %is_right {
      [faulty] // expected-error-re @below {{barrier-misuse [NB1]: {{.*}}with a count of 384 threads, in a round that began with 256}}
      [faulty] mgpu.barrier.sync id %c1 threads %c384
      [accepted] mgpu.barrier.sync id %c1 threads %c256
    }
  }
  return
}

// -----

// The next round may have another count.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  mgpu.launch warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %is_alone = arith.cmpi eq, %warpgroup, %c0 : index
    mgpu.barrier.sync id %c1 threads %c256
    scf.if %is_alone {
      mgpu.barrier.sync id %c1 threads %c128
    }
  }
  return
}
