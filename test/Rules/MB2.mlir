// RUN: %check

// MB2: arrival counts and byte counts have 20 bits.

// A barrier cannot expect no arrivals.
func.func @main() {
  %c0 = arith.constant 0 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}found 0}}
    mgpu.mbarrier.init %ready arrivals %c0
  }
  return
}

// -----

// Accepted: it can expect one.
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.mbarrier.init %ready arrivals %c1
  }
  return
}

// -----

// 2^20 arrivals are too many.
func.func @main() {
  %c1048576 = arith.constant 1048576 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}found 1048576}}
    mgpu.mbarrier.init %ready arrivals %c1048576
  }
  return
}

// -----

// Accepted: 2^20 - 1 are not.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1048575 = arith.constant 1048575 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    mgpu.mbarrier.init %ready arrivals %c1048575
    mgpu.mbarrier.arrive %ready count %c1048575
    mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// A managed barrier has the same range.
func.func @main() {
  mgpu.launch {
    // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}found 0}}
    %ready = mgpu.mbarrier.alloc "ready" arrivals 0
  }
  return
}

// -----

// An arrival counts for more than is pending.
func.func @main() {
  %c3 = arith.constant 3 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}with a count of 3, but phase 0 is owed 2 arrivals and 0 bytes}}
    mgpu.mbarrier.arrive %ready count %c3
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// Accepted: it counts for exactly that.
func.func @main() {
  %c2 = arith.constant 2 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    mgpu.mbarrier.arrive %ready count %c2
    mgpu.mbarrier.wait %ready
  }
  return
}

// -----

// 2^20 bytes are too many.
func.func @main() {
  %c1048576 = arith.constant 1048576 : index
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}but a phase takes 0 to 1048575}}
    mgpu.mbarrier.expect_tx %full, %c1048576
  }
  return
}

// -----

// An arrival comes when only bytes are pending.
func.func @main() {
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc() {mgpu.name = "x"} : memref<128xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<128xf32>)
  mgpu.launch {
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %s = mgpu.smem.alloc "s" : !mgpu.smem<128xf32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}with a count of 1, but phase 0 is owed 0 arrivals and 512 bytes}}
    mgpu.mbarrier.arrive %full
    mgpu.tma.load %x to %s signal %full : memref<128xf32> to !mgpu.smem<128xf32>
    mgpu.mbarrier.wait %full
  }
  return
}
