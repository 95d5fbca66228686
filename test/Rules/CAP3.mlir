// RUN: %check

// CAP3: a cluster has at most 8 blocks, or 16 with an opt-in, and its shape
// divides the grid.

// [nine] A cluster of 9 blocks needs the opt-in.
// [eight] Accepted: one of 8 does not.
// [sixteen] A cluster of 4x2x2 blocks needs it too.
// [seventeen] A cluster has 17 blocks.
// [huge] A cluster has 4x4x8 blocks.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %c17 = arith.constant 17 : index
  [nine] // expected-warning @below {{resource-limit [CAP3]: a cluster of 9 blocks needs the opt-in for more than 8}}
  [nine] mgpu.launch grid(%c9) cluster [9] {
  [eight] mgpu.launch grid(%c8) cluster [8] {
  [sixteen] // expected-warning @below {{resource-limit [CAP3]: a cluster of 16 blocks needs the opt-in for more than 8}}
  [sixteen] mgpu.launch grid(%c4, %c2, %c2) cluster [4, 2, 2] {
  [seventeen] // expected-error @below {{resource-limit [CAP3]: a cluster has 17 blocks, but sm_90a allows 16}}
  [seventeen] mgpu.launch grid(%c17) cluster [17] {
  [huge] // expected-error @below {{resource-limit [CAP3]: a cluster has 128 blocks, but sm_90a allows 16}}
  [huge] mgpu.launch grid(%c4, %c4, %c8) cluster [4, 4, 8] {
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// [uneven-x] The cluster does not divide the grid along x.
// [even-x] Accepted: it does, though it is no power of two.
// [uneven-y] The cluster has a y axis that the grid lacks.
func.func @main() {
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  [uneven-x] // expected-error @below {{resource-limit [CAP3]: a cluster of 3x1x1 blocks does not divide a grid of 4x1x1}}
  [uneven-x] mgpu.launch grid(%c4) cluster [3] {
  [even-x] mgpu.launch grid(%c6) cluster [3] {
  [uneven-y] // expected-error @below {{resource-limit [CAP3]: a cluster of 2x2x1 blocks does not divide a grid of 4x1x1}}
  [uneven-y] mgpu.launch grid(%c4) cluster [2, 2] {
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}

// -----

// Accepted: ranks count along x, then y, then z.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  mgpu.launch grid(%c4, %c4, %c4) cluster [2, 2, 2] {
    %rank = mgpu.cluster.rank
    %x = mgpu.cluster.block_id x
    %y = mgpu.cluster.block_id y
    %z = mgpu.cluster.block_id z
    %plane = arith.muli %z, %c4 : index
    %row = arith.muli %y, %c2 : index
    %start = arith.addi %plane, %row : index
    %expected = arith.addi %start, %x : index
    mgpu.expect_eq %rank, %expected : index
    %grid_z = mgpu.block_id z
    %expected_z = arith.remui %grid_z, %c2 : index
    mgpu.expect_eq %z, %expected_z : index
  }
  return
}
