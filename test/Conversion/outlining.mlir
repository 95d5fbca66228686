// Regions become functions that get their captures as an array of words.
//
// RUN: %calls | FileCheck %s

// Constants are rebuilt inside, and take no word.
// CHECK-LABEL: func.func private @mgpui_kernel_0(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
// CHECK: %[[G:.+]] = llvm.load %arg1 :
// CHECK: %[[WORD:.+]] = llvm.load %arg1[1]
// CHECK: %[[BITS:.+]] = arith.trunci %[[WORD]] : i64 to i16
// CHECK: %[[X:.+]] = arith.bitcast %[[BITS]] : i16 to f16
// CHECK-NOT: llvm.load %arg1[2]
// CHECK: mgpui_load(%[[G]], [7], [1],
// CHECK: arith.addf %{{.+}}, %[[X]]
// CHECK-LABEL: func.func @captures(%arg0: !llvm.ptr, %arg1: i64, %arg2: f16, %arg3: index)
// CHECK: constant @mgpui_kernel_0
// CHECK: %[[KERNEL:.+]] = builtin.unrealized_conversion_cast
// CHECK: mgpui_launch(%[[KERNEL]], [%arg1, %{{[0-9]+}}], 2, [%arg3, 7, 1], 3, 168, 0, null, 0, [1, 1, 1], 0, null, 0)
func.func @captures(%g: memref<8xf16>, %x: f16, %n: index) {
  %c7 = arith.constant 7 : index
  mgpu.launch grid(%n, %c7) warpgroups(3) registers(168) {
    %value = mgpu.load %g[%c7] : memref<8xf16> -> f16
    %sum = arith.addf %value, %x : f16
  }
  return
}

// -----

// Each agent gets its own copy of a captured tile.
// CHECK-LABEL: func.func private @mgpui_kernel_0(
// CHECK: %[[COPY:.+]] = memref.alloc() : memref<3xf32>
// CHECK: "llvm.intr.memcpy"(%{{.+}}, %{{.+}}, 12)
// CHECK: %[[TILE:.+]] = bufferization.to_tensor %[[COPY]]
// CHECK: arith.negf %[[TILE]]
// CHECK-LABEL: func.func @captured_tile(
// CHECK: bufferization.to_buffer %arg1 read_only
// CHECK: mgpui_launch(%{{.+}}, [%{{.+}}], 1, [1, 1, 1], 1, 0, 0, null, 0, [1, 1, 1], 0, null, 0)
func.func @captured_tile(%tile: tensor<3xf32>) {
  mgpu.launch {
    %negated = arith.negf %tile : tensor<3xf32>
  }
  return
}

// -----

// CHECK-LABEL: func.func private @callee(%arg0: !llvm.ptr, %arg1: i64)
func.func private @callee(%b: !mgpu.mbarrier) {
  return
}

// A call passes on the context of the agent that makes it.
// CHECK-LABEL: func.func private @mgpui_warp_1(
// CHECK: %[[CAPTURED:.+]] = llvm.load %arg1
// CHECK: call @callee(%arg0, %[[CAPTURED]])
// CHECK-LABEL: func.func private @mgpui_kernel_0(
// CHECK: %[[B:.+]] = mgpui_mbarrier_alloc(
// CHECK: constant @mgpui_warp_1
// CHECK: mgpui_warps(%{{.+}}, [%[[B]]])
// CHECK-LABEL: func.func @warps(
// CHECK: mgpui_launch(%{{.+}}, null,
func.func @warps() {
  mgpu.launch {
    %b = mgpu.mbarrier.alloc "b"
    mgpu.warps {
      func.call @callee(%b) : (!mgpu.mbarrier) -> ()
    }
  }
  return
}

// -----

// Only a scope that allocates needs the runtime.
// CHECK-LABEL: func.func private @mgpui_kernel_0(
// CHECK-NEXT: mgpui_step()
// CHECK-NEXT: mgpui_scope_enter()
// CHECK-NEXT: mgpui_smem_alloc(
// CHECK-NEXT: mgpui_scope_exit()
// CHECK-NEXT: mgpui_print_tile([5],
func.func @scopes() {
  mgpu.launch {
    %outer = mgpu.scope -> index {
      %inner = mgpu.scope -> index {
        %s = mgpu.smem.alloc "s" : !mgpu.smem<4xf32>
        %c5 = arith.constant 5 : index
        mgpu.yield %c5 : index
      }
      mgpu.yield %inner : index
    }
    mgpu.print "{}", %outer : index
  }
  return
}
