// A run goes on past a phase with too many bytes only if that is no error.
//
// RUN: %check --severity=MB2=warning

func.func @main() {
  %c1048576 = arith.constant 1048576 : index
  mgpu.launch {
    // expected-error-re @below {{barrier-misuse [MB15]: {{.*}}1048576 bytes}}
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    // expected-warning-re @below {{barrier-misuse [MB2]: {{.*}}but a phase takes 0 to 1048575}}
    mgpu.mbarrier.expect_tx %full, %c1048576
  }
  return
}
