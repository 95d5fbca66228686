//===- Tcgen05Ops.td - Blackwell's tensor core and memory --*- tablegen -*-===//

#ifndef MGPU_DIALECT_TCGEN05OPS_TD
#define MGPU_DIALECT_TCGEN05OPS_TD

include "mgpu/Dialect/Base.td"

def MGPU_TmemLayout : MGPU_Enum<"TmemLayout", "lanes of a matrix", [
  I32EnumAttrCase<"Split", 1, "split">,
  I32EnumAttrCase<"Scales", 2, "scales">,
  I32EnumAttrCase<"SplitScales", 3, "split_scales">
]>;

def MGPU_FenceSide : MGPU_Enum<"FenceSide", "side of a synchronisation", [
  I32EnumAttrCase<"Before", 0, "before">,
  I32EnumAttrCase<"After", 1, "after">
]>;

def MGPU_TmemAllocOp : MGPU_SyncOp<"tmem.alloc"> {
  let summary = "Allocates columns of tensor memory";
  let description = [{
    The agent's first warp waits until `columns` columns are free, and stores
    their address to `slot` (TC2, TC3). With `paired`, a warp of each block of
    the pair does so together (TC13).

    ```mlir
    mgpu.tmem.alloc %slot columns %c512 paired : !mgpu.smem<i32>
    ```
  }];
  let arguments = (ins MGPU_Shared:$slot, Index:$columns, UnitAttr:$paired);
  let assemblyFormat = [{
    $slot `columns` $columns (`paired` $paired^)? attr-dict `:` type($slot)
  }];
  let hasVerifier = 1;
}

def MGPU_TmemDeallocOp : MGPU_SyncOp<"tmem.dealloc"> {
  let summary = "Frees an allocation of tensor memory";
  let description = [{
    All work on its columns must be over (TC4); with `paired`, in both blocks.

    ```mlir
    mgpu.tmem.dealloc %address columns %c512 paired
    ```
  }];
  let arguments = (ins I32:$address, Index:$columns, UnitAttr:$paired);
  let assemblyFormat =
      "$address `columns` $columns (`paired` $paired^)? attr-dict";
}

def MGPU_TmemRelinquishOp : MGPU_SyncOp<"tmem.relinquish"> {
  let summary = "Gives up the block's right to allocate tensor memory";
  let arguments = (ins UnitAttr:$paired);
  let assemblyFormat = "(`paired` $paired^)? attr-dict";
}

def MGPU_TmemViewOp : MGPU_Op<"tmem.view", [NoMemoryEffect]> {
  let summary = "Views tensor memory as a named matrix";
  let description = [{
    `address` is `lane << 16 | column` (TC1). The layout follows from the shape:

    | Rows | Keyword | Row r, column c lies in |
    |---|---|---|
    | 128 | | lane r |
    | 64 | | lane `32 * (r / 16) + r % 16`, after a start at lane 0 or 16 |
    | 64 | `split` | lane r in the left half of the columns, and 64 + r in the right |
    | 32n | `scales` | byte `c % 4` of column `n * (c / 4) + r / 32`, in lane `r % 32` of every quarter |
    | 256 | `split_scales` | byte `c % 4` of column `4 * (c / 4) + r / 32 % 4`, in lane `r % 32` of quarters 0 and 1 if r < 128, and else of quarters 2 and 3 |

    Narrow elements are packed into the 32-bit cells. With `unpacked` each takes
    a whole cell, and with `padded` 4-bit floats take a byte, as 6-bit ones
    always do.

    Views that agree in name, address, type and layout are the same matrix. Any
    others that overlap form a union: reading through another one than the last
    written is an error (MEM2). `mgpu.slice` takes parts of a matrix.

    ```mlir
    %acc = mgpu.tmem.view "acc" at %address : !mgpu.tmem<128x512xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, I32:$address,
                       OptionalAttr<MGPU_TmemLayout>:$layout,
                       UnitAttr:$unpacked, UnitAttr:$padded);
  let results = (outs MGPU_Tensor:$result);
  let assemblyFormat = [{
    $name `at` $address (`unpacked` $unpacked^)? (`padded` $padded^)?
    (`layout` $layout^)? attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def MGPU_TmemLoadOp : MGPU_Op<"tmem.load", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Starts a load from tensor memory";
  let description = [{
    The tile may be used at once, but the memory is in use until
    `mgpu.tmem.wait_load` (TC7). A warp reaches only its own 32 lanes (TC5).

    ```mlir
    %tile = mgpu.tmem.load %acc[%c0, %column] : !mgpu.tmem<128x512xf32> -> tensor<128x32xf32>
    ```
  }];
  let arguments = (ins MGPU_Tensor:$source, Variadic<Index>:$indices);
  let results = (outs MGPU_Tile:$result);
  let assemblyFormat = [{
    $source (`[` $indices^ `]`)? attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def MGPU_TmemLoadReduceOp
    : MGPU_Op<"tmem.load_reduce", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Starts a load from tensor memory that also reduces each row";
  let description = [{
    Like `mgpu.tmem.load`, on sm_103a. The reduction is `min` or `max`, over
    32-bit elements. For floats, `abs` reduces magnitudes, and a NaN is passed
    over unless `nan` is given.

    ```mlir
    %tile, %peaks = mgpu.tmem.load_reduce max %scores
        : !mgpu.tmem<128x64xf32> -> tensor<128x64xf32>, tensor<128xf32>
    ```
  }];
  let arguments = (ins MGPU_Reduction:$reduction, MGPU_Tensor:$source,
                       Variadic<Index>:$indices, UnitAttr:$absolute,
                       UnitAttr:$keepsNaN);
  let results = (outs MGPU_Tile:$tile, MGPU_Tile:$reduced);
  let assemblyFormat = [{
    $reduction $source (`[` $indices^ `]`)? (`abs` $absolute^)? (`nan` $keepsNaN^)?
    attr-dict `:` type($source) `->` type($tile) `,` type($reduced)
  }];
  let hasVerifier = 1;
}

def MGPU_TmemStoreOp : MGPU_Op<"tmem.store"> {
  let summary = "Starts a store to tensor memory";
  let description = [{
    It is over after `mgpu.tmem.wait_store` (TC7).

    ```mlir
    mgpu.tmem.store %tile to %p : tensor<128x64xf16> to !mgpu.tmem<128x64xf16>
    ```
  }];
  let arguments = (ins MGPU_Tile:$value,
                       Arg<MGPU_Tensor, "what is written", [MemWrite]>:$target,
                       Variadic<Index>:$indices);
  let assemblyFormat = [{
    $value `to` $target (`[` $indices^ `]`)? attr-dict
    `:` type($value) `to` type($target)
  }];
  let hasVerifier = 1;
}

def MGPU_TmemWaitLoadOp : MGPU_PlainSyncOp<"tmem.wait_load"> {
  let summary = "Waits for the agent's loads from tensor memory";
}

def MGPU_TmemWaitStoreOp : MGPU_PlainSyncOp<"tmem.wait_store"> {
  let summary = "Waits for the agent's stores to tensor memory";
}

def MGPU_Tcgen05CpOp : MGPU_Op<"tcgen05.cp"> {
  let summary = "Starts a copy from shared memory to tensor memory";
  let description = [{
    With `paired`, each block of the pair copies its own memory. The source is
    one of these:

    - Data of the target's shape, laid out as a K-major MMA operand (SW4).
    - Sparse metadata of the target's shape, in `ui4`.
    - For an RxC target with the `scales` layout, `(R/128)x(C/4)x32x16` bytes,
      where scale (r, c) is at `[r / 128, c / 4, r % 32, 4 * (r / 32 % 4) + c % 4]`.
    - For a 256xC target with the `split_scales` layout, `1x(C/4)x64x16` bytes,
      where scale (r, c) is at
      `[0, c / 4, 32 * (r / 128) + r % 32, 4 * (r / 32 % 4) + c % 4]`.

    ```mlir
    mgpu.tcgen05.cp %staged to %scales
        : !mgpu.smem<1x2x32x16xf8E8M0FNU> to !mgpu.tmem<128x8xf8E8M0FNU>
    ```
  }];
  let arguments = (ins Arg<MGPU_Shared, "what is read", [MemRead]>:$source,
                       Arg<MGPU_Tensor, "what is written", [MemWrite]>:$target,
                       Optional<I1>:$predicate, UnitAttr:$paired);
  let assemblyFormat = [{
    $source `to` $target (`paired` $paired^)? (`if` $predicate^)? attr-dict
    `:` type($source) `to` type($target)
  }];
  let hasVerifier = 1;
}

def MGPU_Tcgen05A : AnyTypeOf<[MGPU_SmemType, MGPU_TmemType],
                              "shared or tensor memory ref", "::mlir::ShapedType">;

def MGPU_Tcgen05MmaOp : MGPU_Op<"tcgen05.mma", [AttrSizedOperandSegments]> {
  let summary = "Starts a matrix multiply into tensor memory";
  let description = [{
    Adds the product of A (MxK) and B (KxN) to the accumulator (MxN), or
    overwrites it when `accumulate` is false. It stands for as many instructions
    as K needs, issued by the agent's first lane (TC14). Everything stays in use
    until a `mgpu.tcgen05.commit` is observed (TC6). Operands in shared memory
    are laid out as for `mgpu.wgmma`.

    - `paired` multiplies across the pair (TC12). Each block has its own rows of
      A and of the accumulator, and half of B's columns, so `b` is Kx(N/2).
    - `scales` multiplies A and B by a factor for each run of elements along K.
      They are Mx(K/run) and Nx(K/run), in the `scales` layout (TC15).
    - A pair with 64 rows in each block may take B's scales from a matrix with
      the `split_scales` layout. The operand is a slice of its first N rows, but
      gives only the address: the left half of B uses the N/2 rows from row 0,
      and the right half the N/2 rows from row 128.
    - `sparse` gives metadata for an A that stores only half of K: one `ui4` for
      each four elements of a full row; for each two in tf32, and each eight in
      packed fp4 (TC16).
    - `interleaved` says that the metadata is in the hardware's order, not
      row-major. For 16-bit and tf32 operands, bit 3 of a nibble's row and bit 2
      of its column then change places. For narrower ones the orders are equal.

    4-bit floats must be packed if both operands are, and `padded` otherwise.

    ```mlir
    mgpu.tcgen05.mma %a, %b into %acc accumulate %later paired
        : !mgpu.smem<128x64xf16>, !mgpu.smem<64x128xf16> into !mgpu.tmem<128x256xf32>
    ```
  }];
  let arguments = (ins Arg<MGPU_Tcgen05A, "A", [MemRead]>:$a,
      Arg<MGPU_Shared, "B", [MemRead]>:$b,
      Arg<MGPU_Tensor, "the accumulator", [MemRead, MemWrite]>:$acc,
      Optional<I1>:$accumulate,
      Arg<Optional<MGPU_Tensor>, "A's scales", [MemRead]>:$aScales,
      Arg<Optional<MGPU_Tensor>, "B's scales", [MemRead]>:$bScales,
      Arg<Optional<MGPU_Tensor>, "A's metadata", [MemRead]>:$metadata,
      Optional<I1>:$predicate, UnitAttr:$paired, UnitAttr:$satfinite,
      MGPU_Versioned<UnitProp>:$interleaved);
  let assemblyFormat = [{
    $a `,` $b `into` $acc (`accumulate` $accumulate^)? (`paired` $paired^)?
    (`satfinite` $satfinite^)?
    (`scales` `(` $aScales^ `,` $bScales `:` type($aScales) `,` type($bScales) `)`)?
    (`sparse` `(` $metadata^ `:` type($metadata) `)`)?
    (`interleaved` $interleaved^)? (`if` $predicate^)?
    attr-dict `:` type($a) `,` type($b) `into` type($acc)
  }];
  let hasVerifier = 1;
}

def MGPU_Tcgen05CommitOp
    : MGPU_SyncOp<"tcgen05.commit", [AttrSizedOperandSegments]> {
  let summary = "Arrives on an mbarrier when earlier MMAs and copies are done";
  let description = [{
    Covers the `mgpu.tcgen05.mma` and `mgpu.tcgen05.cp` of the agent's first
    lane, and nothing else (TC6). With `multicast` it arrives in each block whose
    bit is set in the mask.

    ```mlir
    mgpu.tcgen05.commit %empty[%slot] multicast %c3 paired
    ```
  }];
  let arguments = !con(MGPU_BarrierOperands,
      (ins Optional<Index>:$multicast, Optional<I1>:$predicate, UnitAttr:$paired));
  let assemblyFormat = MGPU_BarrierSyntax # [{
    (`multicast` $multicast^)? (`paired` $paired^)? (`if` $predicate^)? attr-dict
  }];
}

def MGPU_Tcgen05FenceOp : MGPU_SyncOp<"tcgen05.fence"> {
  let summary = "Ties tensor memory accesses to a synchronisation";
  let description = [{
    `before` goes between finishing an access and telling another agent; a
    commit includes it. `after` goes between being told and the next access
    (TC8).

    ```mlir
    mgpu.tcgen05.fence after
    ```
  }];
  let arguments = (ins MGPU_FenceSide:$side);
  let assemblyFormat = "$side attr-dict";
}

#endif // MGPU_DIALECT_TCGEN05OPS_TD
