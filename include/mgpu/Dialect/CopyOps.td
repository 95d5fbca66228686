//===- CopyOps.td - Asynchronous copies --------------------*- tablegen -*-===//

#ifndef MGPU_DIALECT_COPYOPS_TD
#define MGPU_DIALECT_COPYOPS_TD

include "mgpu/Dialect/Base.td"

defvar MGPU_InboundOperands =
    (ins Arg<MGPU_Global, "what is read", [MemRead]>:$source,
         Variadic<Index>:$indices,
         Arg<MGPU_Shared, "what is written", [MemWrite]>:$target,
         Optional<I1>:$predicate);
defvar MGPU_InboundSyntax = "$source (`[` $indices^ `]`)? `to` $target ";
defvar MGPU_CopyTail =
    " (`if` $predicate^)? attr-dict `:` type($source) `to` type($target)";

class MGPU_CopyOp<string mnemonic>
    : MGPU_Op<mnemonic, [AttrSizedOperandSegments]> {
  let hasVerifier = 1;
}

class MGPU_OutboundOp<string mnemonic, dag flags = (ins), string flagSyntax = "">
    : MGPU_CopyOp<mnemonic> {
  let arguments = !con((ins Arg<MGPU_Shared, "what is read", [MemRead]>:$source,
      Arg<MGPU_Global, "what is written", [MemRead, MemWrite]>:$target,
      Variadic<Index>:$indices, Optional<I1>:$predicate,
      OptionalAttr<MGPU_Reduction>:$reduction), flags);
  let assemblyFormat = !strconcat(
      "$source `to` $target (`[` $indices^ `]`)? (`reduce` $reduction^)?",
      flagSyntax, MGPU_CopyTail);
}

def MGPU_TmaLoadOp : MGPU_CopyOp<"tma.load"> {
  let summary = "Starts a tensor copy into shared memory";
  let description = [{
    Copies the box of the target's shape that starts at the indices. Elements
    outside the source become zero, or NaN with `nan_fill` (TMA6). The whole box
    counts as bytes delivered to the barrier; the copy is no arrival (TMA8).

    The tensor map follows from the two refs: extents and strides from the
    source, box and swizzle from the target. A dimension in which the box spans
    several tiles counts as two (TMA1, TMA2, SW4).

    With `multicast`, each block whose rank has its bit set in the mask gets the
    data and the bytes, at the same addresses (TMA12). The barrier must be in
    the target's block; with `paired`, in either block of that one's pair, so
    that a leader can track both (TMA13).

    ```mlir
    mgpu.tma.load %a[%row, %k] to %tile signal %full[%slot]
        : memref<?x?xf16> to !mgpu.smem<128x64xf16>
    ```
  }];
  let arguments = !con(MGPU_InboundOperands, MGPU_BarrierOperands,
      (ins Optional<Index>:$multicast, UnitAttr:$nanFill, UnitAttr:$paired));
  let assemblyFormat = !strconcat(MGPU_InboundSyntax, "`signal` ",
      MGPU_BarrierSyntax, "(`multicast` $multicast^)? (`paired` $paired^)?",
      "(`nan_fill` $nanFill^)?", MGPU_CopyTail);
}

def MGPU_TmaStoreOp : MGPU_OutboundOp<"tma.store"> {
  let summary = "Starts a tensor copy out of shared memory";
  let description = [{
    Drops the elements that fall outside the target (TMA7). With `reduce` it
    combines each element with the target's, atomically (TMA14). The copy joins
    the next bulk group of the agent's first warp (TMA9).

    ```mlir
    mgpu.tma.store %tile to %c[%row, %column] reduce add
        : !mgpu.smem<64x32xf32> to memref<?x?xf32>
    ```
  }];
}

def MGPU_TmaGatherOp : MGPU_CopyOp<"tma.gather"> {
  let summary = "Starts a tensor copy of chosen rows into shared memory";
  let description = [{
    Row i of the target comes from row `rows[i]` of a matrix, starting at
    `column`. `rows` is a tensor of `i32`, taken four at a time (TMA15). In all
    else it is a `mgpu.tma.load`.

    ```mlir
    mgpu.tma.gather %x[%rows, %column] to %tile signal %full
        : memref<?x?xf16> to !mgpu.smem<8x64xf16>
    ```
  }];
  let arguments = !con((ins Arg<MGPU_Global, "what is read", [MemRead]>:$source,
                            MGPU_Tile:$rows, Index:$column,
                            Arg<MGPU_Shared, "what is written", [MemWrite]>:$target,
                            Optional<I1>:$predicate),
      MGPU_BarrierOperands, (ins Optional<Index>:$multicast, UnitAttr:$paired));
  let assemblyFormat = !strconcat(
      "$source `[` $rows `,` $column `]` `to` $target `signal` ",
      MGPU_BarrierSyntax, "(`multicast` $multicast^)? (`paired` $paired^)?",
      MGPU_CopyTail, " `` custom<RowsType>(ref(type($target)), type($rows))");
}

def MGPU_TmaIm2colOp : MGPU_CopyOp<"tma.im2col"> {
  let summary = "Starts a tensor copy of one pixel from each of many windows";
  let description = [{
    The source is a batch of images with the channels last: NWC, NHWC or NDHWC.
    Along a spatial dimension of size S, windows start at `lower` and up to, but
    not at, S + `upper`. The indices give the image and the start of the first
    window, and then the first channel.

    Each row of the target takes the next window in row-major order, on into the
    next image. It gets the channels of the pixel that lies `offsets` from the
    window's start. Elements outside the source become zero. The copy completes
    as `mgpu.tma.load` does, and has limits of its own (TMA17).

    ```mlir
    mgpu.tma.im2col %x[%n, %h, %w, %c] offsets(%r, %s) lower [-1, -1] upper [-1, -1]
        to %tile signal %full : memref<2x8x8x64xf16> to !mgpu.smem<64x64xf16>
    ```
  }];
  let arguments = !con(MGPU_InboundOperands, MGPU_BarrierOperands,
      (ins Variadic<Index>:$offsets, DenseI64ArrayAttr:$lower,
           DenseI64ArrayAttr:$upper));
  let assemblyFormat = !strconcat(
      "$source `[` $indices `]` `offsets` `(` $offsets `)` `lower` $lower ",
      "`upper` $upper `to` $target `signal` ", MGPU_BarrierSyntax, MGPU_CopyTail);
}

def MGPU_TmaScatterOp : MGPU_Op<"tma.scatter"> {
  let summary = "Starts a tensor copy out of shared memory to chosen rows";
  let description = [{
    The reverse of `mgpu.tma.gather`. It clips and completes as `mgpu.tma.store`
    does. A row that is chosen twice races with itself (TMA15).

    ```mlir
    mgpu.tma.scatter %tile to %y[%rows, %column]
        : !mgpu.smem<8x64xf16> to memref<?x?xf16>
    ```
  }];
  let arguments = (ins Arg<MGPU_Shared, "what is read", [MemRead]>:$source,
                       Arg<MGPU_Global, "what is written", [MemWrite]>:$target,
                       MGPU_Tile:$rows, Index:$column, Optional<I1>:$predicate);
  let assemblyFormat = !strconcat(
      "$source `to` $target `[` $rows `,` $column `]`", MGPU_CopyTail,
      " `` custom<RowsType>(ref(type($source)), type($rows))");
  let hasVerifier = 1;
}

def MGPU_TmaPrefetchOp
    : MGPU_SyncOp<"tma.prefetch", [AttrSizedOperandSegments]> {
  let summary = "Prefetches a box into the L2 cache";
  let description = [{
    A hint. It accesses nothing, but its tensor map must be valid.

    ```mlir
    mgpu.tma.prefetch %a[%row, %k] box [128, 64] : memref<?x?xf16>
    ```
  }];
  let arguments = (ins MGPU_Global:$source, Variadic<Index>:$indices,
                       Optional<I1>:$predicate, DenseI64ArrayAttr:$box);
  let assemblyFormat = [{
    $source (`[` $indices^ `]`)? `box` $box (`if` $predicate^)? attr-dict
    `:` type($source)
  }];
  let hasVerifier = 1;
}

def MGPU_BulkLoadOp : MGPU_CopyOp<"bulk.load"> {
  let summary = "Starts a plain bulk copy into shared memory";
  let description = [{
    Copies one contiguous run of bytes as it is, so it applies neither the
    target's tiling nor its swizzle. It completes and multicasts as
    `mgpu.tma.load` does.

    The box lies inside the source (TMA5). With `clipped` it may run past the end
    of the source's buffer, in row-major order. The copy then stops there, and
    leaves the rest of the target unwritten. The barrier still gets the bytes of
    the whole box.

    ```mlir
    mgpu.bulk.load %x[%start] to %row signal %full
        : memref<?xf32> to !mgpu.smem<256xf32>
    ```
  }];
  let arguments = !con(MGPU_InboundOperands, MGPU_BarrierOperands,
                       (ins Optional<Index>:$multicast,
                            MGPU_Versioned<UnitProp>:$clipped));
  let assemblyFormat = !strconcat(MGPU_InboundSyntax, "`signal` ",
      MGPU_BarrierSyntax, "(`multicast` $multicast^)? (`clipped` $clipped^)?",
      MGPU_CopyTail);
}

def MGPU_BulkStoreOp : MGPU_OutboundOp<"bulk.store",
    (ins MGPU_Versioned<UnitProp>:$clipped), "(`clipped` $clipped^)?"> {
  let summary = "Starts a plain bulk copy out of shared memory";
  let description = [{
    The reverse of `mgpu.bulk.load`. It reduces and completes as
    `mgpu.tma.store` does. With `clipped` it stops at the end of the target's
    buffer, and does not read the rest of the source.

    ```mlir
    mgpu.bulk.store %row to %y[%start] : !mgpu.smem<256xf32> to memref<?xf32>
    ```
  }];
}

def MGPU_BulkCommitOp : MGPU_PlainSyncOp<"bulk.commit"> {
  let summary = "Closes a bulk group";
  let description = [{
    Each warp of the agent gathers its uncommitted `mgpu.tma.store` and
    `mgpu.bulk.store` copies into a group, which may be empty (TMA9).
  }];
}

def MGPU_BulkWaitOp : MGPU_SyncOp<"bulk.wait"> {
  let summary = "Waits for bulk groups";
  let description = [{
    Each warp of the agent waits for all but its newest `pending` groups (TMA9).
    With `read` it waits only until their sources have been read (TMA10).

    ```mlir
    mgpu.bulk.wait 1 read
    ```
  }];
  let arguments = (ins MGPU_GroupCount:$pending, UnitAttr:$readOnly);
  let assemblyFormat = "$pending (`read` $readOnly^)? attr-dict";
}

def MGPU_CpAsyncOp : MGPU_CopyOp<"cp_async"> {
  let summary = "Starts a non-bulk copy into shared memory";
  let description = [{
    All lanes of the agent copy the box in pieces of `chunk` bytes: 4, 8 or 16,
    the default (MEM3). The copy uses the generic proxy (PX1). With `zero_fill`,
    elements outside the source become zero instead of being an error.

    ```mlir
    mgpu.cp_async %x[%row, %column] to %tile zero_fill
        : memref<?x?xf16> to !mgpu.smem<64x64xf16>
    ```
  }];
  let arguments = !con(MGPU_InboundOperands,
      (ins DefaultValuedAttr<I64Attr, "16">:$chunk, UnitAttr:$zeroFill));
  let assemblyFormat = !strconcat(MGPU_InboundSyntax,
      "(`chunk` $chunk^)? (`zero_fill` $zeroFill^)?", MGPU_CopyTail);
}

def MGPU_CpAsyncCommitOp : MGPU_PlainSyncOp<"cp_async.commit"> {
  let summary = "Closes a cp.async group";
  let description = [{
    These groups are separate from bulk groups (TMA9).
  }];
}

def MGPU_CpAsyncWaitOp : MGPU_SyncOp<"cp_async.wait"> {
  let summary = "Waits for all but the newest `pending` cp.async groups";
  let description = [{
    ```mlir
    mgpu.cp_async.wait 0
    ```
  }];
  let arguments = (ins MGPU_GroupCount:$pending);
  let assemblyFormat = "$pending attr-dict";
}

def MGPU_CpAsyncArriveOp : MGPU_SyncOp<"cp_async.arrive"> {
  let summary = "Ties the agent's cp.async copies to an mbarrier";
  let description = [{
    Keeps the current phase open until the agent's earlier `mgpu.cp_async`
    copies have finished, and releases those copies alone. It counts as one
    arrival with `noinc`, and as none without (MB14).

    ```mlir
    mgpu.cp_async.arrive %full[%slot] noinc
    ```
  }];
  let arguments = !con(MGPU_BarrierOperands, (ins UnitAttr:$noinc));
  let assemblyFormat = MGPU_BarrierSyntax # "(`noinc` $noinc^)? attr-dict";
}

#endif // MGPU_DIALECT_COPYOPS_TD
