// RUN: %check

// ST2: CUDA does not promise that kernels on two streams run at the same time.

// [waiter-first] The first kernel polls a flag that a later one sets.
//   WITH token=other first=wait second=signal
// [waiter-second] A GPU may start the two in the other order.
//   WITH token=other first=signal second=wait
// [accepted] On one stream, the flag is set by the time of the poll.
//   WITH token=a first=signal second=wait
// [deadlock] On one stream, the later kernel cannot start.
//   WITH token=a first=wait second=signal
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @signal(%flag: !llvm.ptr) kernel {
      %one = arith.constant 1 : i32
      llvm.store %one, %flag atomic release {alignment = 4} : i32, !llvm.ptr
      gpu.return
    }
    gpu.func @wait(%flag: !llvm.ptr) kernel {
      %zero = arith.constant 0 : i32
      [deadlock] // expected-error @below {{deadlock [GL7]}}
      scf.while : () -> () {
        [waiter-first, waiter-second] // expected-warning-re @below {{deadlock [ST2]: {{.*}} waits for a kernel on another stream}}
        [waiter-first, waiter-second] // expected-note @below {{fix: make the two one kernel}}
        %value = llvm.load %flag atomic acquire {alignment = 4} : !llvm.ptr -> i32
        %again = arith.cmpi eq, %value, %zero : i32
        scf.condition(%again)
      } do {
        scf.yield
      }
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %memory = gpu.alloc host_shared () : memref<i32>
    memref.store %zero, %memory[] : memref<i32>
    %index = memref.extract_aligned_pointer_as_index %memory : memref<i32> -> index
    %word = arith.index_cast %index : index to i64
    %flag = llvm.inttoptr %word : i64 to !llvm.ptr
    %stream = gpu.wait async
    %other = gpu.wait async
    %a = gpu.launch_func async [%stream] @kernels::@${first}
        blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%flag : !llvm.ptr)
    %b = gpu.launch_func async [%${token}] @kernels::@${second}
        blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%flag : !llvm.ptr)
    gpu.wait [%a, %b]
    return
  }
}
