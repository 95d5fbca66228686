// RUN: %check

// MB2: arrival counts and byte counts have 20 bits.

// [zero] A barrier cannot expect no arrivals.
//   WITH arrivals=0
// [one] Accepted: it can expect one.
//   WITH arrivals=1
// [too-many] 2^20 arrivals are too many.
//   WITH arrivals=1048576
// [most] Accepted: 2^20 - 1 are not.
//   WITH arrivals=1048575
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1048575 = arith.constant 1048575 : index
  %c1048576 = arith.constant 1048576 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready"
    [zero] // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}found 0}}
    [too-many] // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}found 1048576}}
    mgpu.mbarrier.init %ready arrivals %c${arrivals}
    [most] mgpu.mbarrier.arrive %ready count %c1048575
    [most] mgpu.mbarrier.wait %ready parity %c0
  }
  return
}

// -----

// [managed] A managed barrier has the same range.
// [over-pending] An arrival counts for more than is pending.
// [exact] Accepted: it counts for exactly that.
func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  mgpu.launch {
    [managed] // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}found 0}}
    [managed] %ready = mgpu.mbarrier.alloc "ready" arrivals 0
    [over-pending, exact] %ready = mgpu.mbarrier.alloc "ready" arrivals 2
    [over-pending] // expected-error-re @below {{barrier-misuse [MB2]: {{.*}}with a count of 3, but phase 0 is owed 2 arrivals and 0 bytes}}
    [over-pending] mgpu.mbarrier.arrive %ready count %c3
    [exact] mgpu.mbarrier.arrive %ready count %c2
    [over-pending, exact] mgpu.mbarrier.wait %ready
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
