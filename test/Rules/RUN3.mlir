// RUN: %check

// RUN3: what is not modelled is reported, never skipped.

// The kernel asks for the warp id outside mgpu.warps.
func.func @main() {
  mgpu.launch {
    // expected-warning @below {{unsupported [RUN3]: mgpu.warp_id has no single value outside mgpu.warps}}
    %id = mgpu.warp_id
    mgpu.print "{}", %id : index
  }
  return
}

// -----

// Accepted: it asks inside.
func.func @main() {
  mgpu.launch {
    mgpu.warps {
      %id = mgpu.warp_id
      mgpu.print "{}", %id : index
    }
  }
  return
}

// -----

// A single warp reads the accumulator.
func.func @main() {
  mgpu.launch {
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    mgpu.warps {
      // expected-warning @below {{unsupported [RUN3]: this op is modelled only for a whole warpgroup, outside mgpu.warps}}
      %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<16x64xf32>
    }
  }
  return
}

// -----

// Accepted: the warpgroup reads it.
func.func @main() {
  mgpu.launch {
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x64xf32>
    %read = mgpu.load %acc : !mgpu.regs<64x64xf32> -> tensor<16x64xf32>
  }
  return
}

// -----

// Host code runs a barrier.
func.func @main() {
  // expected-warning @below {{unsupported [RUN3]: host code runs an op that belongs inside mgpu.launch}}
  mgpu.barrier.sync
  return
}

// -----

// A front end marks what it could not translate. Only the last mark stops.
func.func @main() {
  // expected-warning @below {{unsupported [RUN3]: in host code}}
  mgpu.unsupported "in host code" resume
  mgpu.launch {
    // expected-warning @below {{unsupported [RUN3]: in a kernel}}
    mgpu.unsupported "in a kernel"
    mgpu.unsupported "never reached"
  }
  return
}

// -----

// Accepted: the mark does not run.
func.func @main() {
  %false = arith.constant false
  scf.if %false {
    mgpu.unsupported "never reached"
  }
  return
}
