// RUN: mgpu-opt %s --convert-gpu-to-mgpu | FileCheck %s --implicit-check-not=retried

func.func @main(%barrier: i32, %parity: i32, %flag: i64, %x: f32, %p: i1) {
%one = arith.constant 1 : index
gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
           threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
  // CHECK: mgpu.launch_lanes
  %true = arith.constant true
  %zero = arith.constant 0 : i32

  // Three ways to write a wait.
  // CHECK-NOT: scf.while
  // CHECK-COUNT-3: "mbarrier.try_wait.parity.shared.b64"(%arg0, %arg1) retried
  llvm.inline_asm has_side_effects "{ .reg .pred P; WAIT: mbarrier.try_wait.parity.shared.b64 P, [$0], $1; @P bra.uni DONE; bra.uni WAIT; DONE: }", "r,r" %barrier, %parity : (i32, i32) -> ()
  scf.while : () -> () {
    %passed = llvm.inline_asm has_side_effects "mbarrier.try_wait.parity.shared.b64 $0, [$1], $2;", "=b,r,r" %barrier, %parity : (i32, i32) -> i1
    %failed = arith.xori %passed, %true : i1
    scf.condition(%failed)
  } do {
    scf.yield
  }
  scf.while : () -> () {
    %passed = llvm.inline_asm has_side_effects "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [$1], $2; selp.b32 $0, 1, 0, p; }", "=r,r,r" %barrier, %parity : (i32, i32) -> i32
    %failed = arith.cmpi eq, %passed, %zero : i32
    scf.condition(%failed)
  } do {
    nvvm.nanosleep %parity
    scf.yield
  }

  // None of these is a wait: one goes on while the test passes, one has another way out,
  // one counts its rounds, and one stores.
  // CHECK-COUNT-4: scf.while
  llvm.inline_asm has_side_effects "{ .reg .pred p; L: mbarrier.test_wait.parity.shared.b64 p, [$0], $1; @p bra L; }", "r,r" %barrier, %parity : (i32, i32) -> ()
  llvm.inline_asm has_side_effects "{ .reg .pred p; L: mbarrier.test_wait.parity.shared.b64 p, [$0], $1; or.pred p, p, $2; @!p bra L; }", "r,r,b" %barrier, %parity, %p : (i32, i32, i1) -> ()
  %rounds = llvm.inline_asm has_side_effects "{ .reg .pred p; L: add.u32 $0, $0, 1; mbarrier.test_wait.parity.shared.b64 p, [$1], $2; @!p bra L; }", "=r,r,r,0" %barrier, %parity, %zero : (i32, i32, i32) -> i32
  llvm.inline_asm has_side_effects "{ .reg .pred p; L: mbarrier.test_wait.parity.shared.b64 p, [$0], $1; st.u32 [$2], $3; @!p bra L; }", "r,r,l,r" %barrier, %parity, %flag, %rounds : (i32, i32, i64, i32) -> ()

  // A poll carries nothing round its loop.
  // CHECK: scf.while : () -> ()
  // CHECK: %[[ADDRESS:.*]] = arith.addi %arg2, %c-4_i64
  // CHECK: "ld.acquire.gpu.u32"(%[[ADDRESS]])
  llvm.inline_asm has_side_effects "{ .reg .pred p; .reg .b32 v; L: ld.acquire.gpu.u32 v, [$0+-4]; setp.ne.u32 p, v, 1; @p bra L; }", "l" %flag : (i64) -> ()

  // An accumulator passes through without casts.
  // CHECK: "wgmma.mma_async.x"(%arg3, %arg2, %c-1_i32) : (f32, i64, i32) -> f32
  %minus = arith.constant -1 : i32
  %same = llvm.inline_asm has_side_effects "", "=f,0" %x : (f32) -> f32
  %sum = llvm.inline_asm has_side_effects "wgmma.mma_async.x {$0}, ${1}, $2;", "+f,l,n,~{memory}" %same, %flag, %minus : (f32, i64, i32) -> f32

  // CHECK: %[[BYTE:.*]] = mgpu.ptx "ld.s8"(%arg2) : (i64) -> i8
  // CHECK: %[[WORD:.*]] = arith.extsi %[[BYTE]] : i8 to i32
  // CHECK: %[[CHANGED:.*]] = scf.if %arg4
  // CHECK:   arith.subi %[[WORD]], %arg0
  // CHECK: "nanosleep.u32"(%[[CHANGED]])
  %loaded = nvvm.inline_ptx "ld.s8 {$w0}, [{$r0}];" ro(%flag : i64) -> i32
  nvvm.inline_ptx "sub.s32 {$rw0}, %0, $1;" ro(%barrier : i32) rw(%loaded : i32), predicate = %p
  nvvm.nanosleep %loaded

  // 0x4000_4002_0001_3FFF: the start is cut to 14 bits.
  // CHECK: "st.b64"(%arg2, %c4611756395761582079_i64)
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %false = arith.constant false
  %swizzle = arith.constant 2 : i8
  %descriptor = nvvm.tcgen05.mma_smem_desc(%minus, %c1, %c2, %c0, %false, %swizzle) : (i32, i32, i32, i8, i1, i8) -> i64
  nvvm.inline_ptx "st.b64 [{$r0}], {$r1};" ro(%flag, %descriptor : i64, i64)

  // CHECK: mgpu.unsupported "`llvm.nvvm.swap.ends` is not modelled: LLVM cannot compile it: it has no such intrinsic"
  %swapped = llvm.call_intrinsic "llvm.nvvm.swap.ends"(%flag) : (i64) -> i64
  // CHECK: mgpu.unsupported "`mov.b32 $0, 0;` is not modelled: no register holds vector<3xi8>"
  %odd = llvm.inline_asm "mov.b32 $0, 0;", "=r" : () -> vector<3xi8>
  gpu.terminator
}
return
}
