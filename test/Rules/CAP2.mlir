// RUN: %check

// CAP2: the limits of a launch.

// 1,152 threads are too many.
func.func @main() {
  // expected-error @below {{resource-limit [CAP2]: the launch needs 1152 threads in a block}}
  mgpu.launch warpgroups(9) {
    mgpu.barrier.sync
  }
  return
}

// -----

// Accepted: 1,024 are not.
func.func @main() {
  mgpu.launch warpgroups(8) {
    mgpu.barrier.sync
  }
  return
}

// -----

// 256 registers in a thread are too many.
func.func @main() {
  // expected-error @below {{resource-limit [CAP2]: the launch needs 256 registers in a thread}}
  mgpu.launch registers(256) {
    mgpu.barrier.sync
  }
  return
}

// -----

// Accepted: 255 are not.
func.func @main() {
  mgpu.launch registers(255) {
    mgpu.barrier.sync
  }
  return
}

// -----

// Three warpgroups cannot have 176 registers a thread.
func.func @main() {
  // expected-error @below {{resource-limit [CAP2]: the launch needs 67584 registers in a block}}
  mgpu.launch warpgroups(3) registers(176) {
    mgpu.barrier.sync
  }
  return
}

// -----

// Accepted: they can have 168.
func.func @main() {
  mgpu.launch warpgroups(3) registers(168) {
    mgpu.barrier.sync
  }
  return
}

// -----

// Registers come in eights, so 170 count as 176.
func.func @main() {
  // expected-error @below {{resource-limit [CAP2]: the launch needs 67584 registers in a block}}
  mgpu.launch warpgroups(3) registers(170) {
    mgpu.barrier.sync
  }
  return
}

// -----

// The grid is too tall.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c65536 = arith.constant 65536 : index
  // expected-error @below {{resource-limit [CAP2]: the launch needs 65536 blocks along y}}
  mgpu.launch grid(%c0, %c65536) {
    mgpu.barrier.sync
  }
  return
}
