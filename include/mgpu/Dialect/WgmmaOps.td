//===- WgmmaOps.td - Hopper's tensor core ------------------*- tablegen -*-===//

#ifndef MGPU_DIALECT_WGMMAOPS_TD
#define MGPU_DIALECT_WGMMAOPS_TD

include "mgpu/Dialect/Base.td"

def MGPU_WgmmaA : AnyTypeOf<[MGPU_SmemType, MGPU_RegsType],
                            "shared memory or register ref",
                            "::mlir::ShapedType">;

def MGPU_WgmmaOp : MGPU_Op<"wgmma"> {
  let summary = "Starts a warpgroup matrix multiply";
  let description = [{
    Adds the product of A (MxK) and B (KxN) to the accumulator (MxN), or
    overwrites it when `accumulate` is false. It stands for as many instructions
    as M and K need (WG5). The operands and the accumulator stay in use until a
    wait covers the op (WG3, WG4).

    An operand in shared memory may be contiguous along either dimension; pass
    an NxK allocation through `mgpu.transpose` to get a K-major B. Its rows must
    be one swizzle wide (SW4). `f32` operands are read as tf32 (WG7).
    `satfinite` clamps integer sums instead of wrapping them (WG6).

    Registers may be a `mgpu.slice` that starts at a multiple of 64 rows and of 8
    columns (WG5).

    Under `mgpu.warps` all four warps must run it (WG1), and each computes its
    own 16 rows of every 64.

    ```mlir
    mgpu.wgmma %a, %b into %acc
        : !mgpu.smem<64x64xf16>, !mgpu.smem<64x256xf16> into !mgpu.regs<64x256xf32>
    ```
  }];
  let arguments = (ins Arg<MGPU_WgmmaA, "A", [MemRead]>:$a,
      Arg<MGPU_Shared, "B", [MemRead]>:$b,
      Arg<MGPU_Registers, "the accumulator", [MemRead, MemWrite]>:$acc,
      Optional<I1>:$accumulate, UnitAttr:$satfinite);
  let assemblyFormat = [{
    $a `,` $b `into` $acc (`accumulate` $accumulate^)? (`satfinite` $satfinite^)?
    attr-dict `:` type($a) `,` type($b) `into` type($acc)
  }];
  let hasVerifier = 1;
}

def MGPU_WgmmaFenceOp : MGPU_PlainSyncOp<"wgmma.fence"> {
  let summary = "Orders register accesses before wgmma";
  let description = [{
    Must lie between any other access to a `!mgpu.regs` and a wgmma that uses it
    (WG2). It is not a proxy fence.
  }];
}

def MGPU_WgmmaCommitOp : MGPU_PlainSyncOp<"wgmma.commit"> {
  let summary = "Closes a wgmma group";
  let description = [{
    Gathers the uncommitted wgmmas into a group, which may be empty (WG3).
  }];
}

def MGPU_WgmmaWaitOp : MGPU_SyncOp<"wgmma.wait"> {
  let summary = "Waits for all but the newest `pending` wgmma groups";
  let description = [{
    Under `mgpu.warps`, a warp's wait covers that warp's share only (WG4).

    ```mlir
    mgpu.wgmma.wait 1
    ```
  }];
  let arguments = (ins MGPU_GroupCount:$pending);
  let assemblyFormat = "$pending attr-dict";
}

#endif // MGPU_DIALECT_WGMMAOPS_TD
