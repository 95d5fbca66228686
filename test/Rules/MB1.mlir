// RUN: %check

// MB1: an mbarrier is 8 aligned bytes of shared memory, and init starts its
// phase 0.

// [byte-4] The barrier is at byte 4.
//   WITH offset=4
// [byte-8] Accepted: it is at byte 8.
//   WITH offset=8
// [overlap] Data overlaps the last byte of a barrier.
//   WITH offset=0
// [adjacent] Accepted: it starts right after the eighth byte.
//   WITH offset=0
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1> : tensor<8xi8>
  mgpu.launch {
    [byte-4] // expected-error-re @below {{misaligned [MB1]: {{.*}}but an mbarrier must be aligned to 8 bytes}}
    %ready = mgpu.mbarrier.alloc "ready" at ${offset}
    [overlap] %s = mgpu.smem.alloc "s" at 7 : !mgpu.smem<8xi8>
    [adjacent] %s = mgpu.smem.alloc "s" at 8 : !mgpu.smem<8xi8>
    [overlap] // expected-note @below {{mbarrier init of 'ready'[0]}}
    [overlap] // expected-note @below {{fix: run mgpu.mbarrier.inval on it first}}
    mgpu.mbarrier.init %ready arrivals %c1
    [byte-4, byte-8] mgpu.mbarrier.arrive %ready
    [byte-4, byte-8] mgpu.mbarrier.wait %ready parity %c0
    [overlap] // expected-error-re @below {{barrier-misuse [MB13]: {{.*}}touches the bytes of a live mbarrier}}
    [overlap, adjacent] mgpu.store %ones to %s : tensor<8xi8> to !mgpu.smem<8xi8>
  }
  return
}

// -----

// The barriers of an array are independent.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" count 2
    mgpu.mbarrier.init %ready[%c0] arrivals %c1
    mgpu.mbarrier.init %ready[%c1] arrivals %c2
    mgpu.mbarrier.arrive %ready[%c1]
    mgpu.mbarrier.arrive %ready[%c0]
    mgpu.mbarrier.wait %ready[%c0] parity %c0
    mgpu.mbarrier.arrive %ready[%c1]
    mgpu.mbarrier.wait %ready[%c1] parity %c0
  }
  return
}
