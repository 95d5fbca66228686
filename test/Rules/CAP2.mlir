// RUN: %check

// CAP2: the limits of a launch.

// [threads-1152] 1,152 threads are too many.
// [threads-1024] Accepted: 1,024 are not.
// [regs-256] 256 registers in a thread are too many.
func.func @main() {
  [threads-1152] // expected-error @below {{resource-limit [CAP2]: the launch needs 1152 threads in a block}}
  [threads-1152] mgpu.launch warpgroups(9) {
  [threads-1024] mgpu.launch warpgroups(8) {
  [regs-256] // expected-error @below {{resource-limit [CAP2]: the launch needs 256 registers in a thread}}
  [regs-256] mgpu.launch registers(256) {
    mgpu.barrier.sync
  }
  return
}

// -----

// [regs-255] Accepted: 255 are not.
// [regs-176] Three warpgroups cannot have 176 registers a thread.
// [regs-168] Accepted: they can have 168.
// [regs-170] Registers come in eights, so 170 count as 176.
// [tall-grid] The grid is too tall.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c65536 = arith.constant 65536 : index
  [regs-176, regs-170] // expected-error @below {{resource-limit [CAP2]: the launch needs 67584 registers in a block}}
  [tall-grid] // expected-error @below {{resource-limit [CAP2]: the launch needs 65536 blocks along y}}
  [regs-255] mgpu.launch registers(255) {
  [regs-176] mgpu.launch warpgroups(3) registers(176) {
  [regs-168] mgpu.launch warpgroups(3) registers(168) {
  [regs-170] mgpu.launch warpgroups(3) registers(170) {
  [tall-grid] mgpu.launch grid(%c0, %c65536) {
    mgpu.barrier.sync
  }
  return
}
