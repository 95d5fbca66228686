//===- ClusterOps.td - Blocks that work together -----------*- tablegen -*-===//

#ifndef MGPU_DIALECT_CLUSTEROPS_TD
#define MGPU_DIALECT_CLUSTEROPS_TD

include "mgpu/Dialect/LaunchOps.td"

def MGPU_ClusterRankOp : MGPU_IndexOp<"cluster.rank"> {
  let summary = "The block's number in its cluster";
  let description = [{
    Ranks count along x first. Two ranks that differ only in bit 0 are a *pair*.
  }];
}

def MGPU_ClusterBlockIdOp : MGPU_AxisOp<"cluster.block_id"> {
  let summary = "The block's position in its cluster along an axis";
}

def MGPU_ClusterArriveOp : MGPU_SyncOp<"cluster.arrive"> {
  let summary = "Arrives on the cluster barrier";
  let description = [{
    Every warp of the cluster that has not exited arrives once in a round, and
    then waits (CL1). A `relaxed` arrival releases nothing.
  }];
  let arguments = (ins UnitAttr:$relaxed);
  let assemblyFormat = "(`relaxed` $relaxed^)? attr-dict";
}

def MGPU_ClusterWaitOp : MGPU_PlainSyncOp<"cluster.wait"> {
  let summary = "Waits for the round of the cluster barrier that it arrived in";
}

def MGPU_FenceMBarrierInitOp : MGPU_PlainSyncOp<"fence.mbarrier_init"> {
  let summary = "Lets a relaxed arrival publish earlier mbarrier inits";
  let description = [{
    It publishes nothing else (MB12).
  }];
}

def MGPU_Mappable : AnyTypeOf<[MGPU_SmemType, MGPU_MBarrierType],
                              "shared memory ref or mbarriers">;

def MGPU_PeerOp : MGPU_AliasOp<"cluster.peer", [AllTypesMatch<["source", "result"]>]> {
  let summary = "Views the same shared memory in another block";
  let description = [{
    A peer's memory takes loads, stores and inbound copies, and its barriers
    take arrivals and bytes (MB10). The peer must be known to have started, and
    must not exit before the access is over (CL2).

    ```mlir
    %theirs = mgpu.cluster.peer %empty, %rank : !mgpu.mbarrier
    ```
  }];
  let arguments = (ins MGPU_Mappable:$source, Index:$rank);
  let results = (outs MGPU_Mappable:$result);
  let assemblyFormat = "$source `,` $rank attr-dict `:` type($source)";
}

def MGPU_StoreAsyncOp : MGPU_Op<"store_async", [AttrSizedOperandSegments]> {
  let summary = "Starts a store to a peer's shared memory";
  let description = [{
    A write through the generic proxy, in aligned 4-byte words, that delivers
    its bytes to a barrier of the same block (CL3). With `reduce` it combines
    each integer with the target's, atomically (HB2).

    ```mlir
    mgpu.store_async %tile to %their_sums[%rank] signal %their_full
        : tensor<128xf32> to !mgpu.smem<2x128xf32>
    ```
  }];
  let arguments = !con((ins MGPU_Tile:$value,
                            Arg<MGPU_Shared, "what is written", [MemRead, MemWrite]>:$target,
                            Variadic<Index>:$indices),
      MGPU_BarrierOperands,
      (ins MGPU_Versioned<OptionalProp<EnumProp<MGPU_Reduction>>>:$reduction));
  let assemblyFormat = !strconcat(
      "$value `to` $target (`[` $indices^ `]`)? `signal` ", MGPU_BarrierSyntax,
      "(`reduce` $reduction^)? attr-dict `:` type($value) `to` type($target)");
  let hasVerifier = 1;
}

def MGPU_BulkCopyOp : MGPU_Op<"bulk.copy", [AttrSizedOperandSegments,
                                            AllTypesMatch<["source", "target"]>]> {
  let summary = "Starts a bulk copy from the block's shared memory to a peer's";
  let description = [{
    Copies one run of bytes as it is (TMA5). The source too stays in use until
    the phase of the peer's barrier has been observed.

    ```mlir
    mgpu.bulk.copy %mine to %theirs signal %their_full : !mgpu.smem<256xf32>
    ```
  }];
  let arguments = !con((ins Arg<MGPU_Shared, "what is read", [MemRead]>:$source,
                            Arg<MGPU_Shared, "what is written", [MemWrite]>:$target,
                            Optional<I1>:$predicate),
                       MGPU_BarrierOperands);
  let assemblyFormat = !strconcat("$source `to` $target `signal` ",
      MGPU_BarrierSyntax, "(`if` $predicate^)? attr-dict `:` type($source)");
}

def MGPU_Response : Type<CPred<"::mgpu::isCancelResponse($_self)">, "tensor<4xi32>">,
    BuildableType<"::mlir::RankedTensorType::get({4}, $_builder.getI32Type())">;

def MGPU_TryCancelOp : MGPU_SyncOp<"clc.try_cancel", [AttrSizedOperandSegments]> {
  let summary = "Asks to take over a cluster that has not started";
  let description = [{
    Writes an opaque response of 16 bytes through the async proxy, and delivers
    them to the barrier; with `multicast`, in every block of the cluster (CLC1).
    A cluster that is cancelled never runs (CLC2). The response is a
    `!mgpu.smem<4xi32>` or a `!mgpu.smem<16xi8>`.

    ```mlir
    mgpu.clc.try_cancel %response signal %ready multicast : !mgpu.smem<4xi32>
    ```
  }];
  let arguments = !con((ins MGPU_Shared:$response, Optional<I1>:$predicate),
                       MGPU_BarrierOperands, (ins UnitAttr:$multicast));
  let assemblyFormat = !strconcat("$response `signal` ", MGPU_BarrierSyntax,
      "(`multicast` $multicast^)? (`if` $predicate^)? attr-dict `:` type($response)");
  let hasVerifier = 1;
}

def MGPU_IsCanceledOp : MGPU_SyncOp<"clc.is_canceled"> {
  let summary = "Tells whether a loaded response is a success";
  let description = [{
    A block that has seen a failure may not ask again (CLC3).

    ```mlir
    %bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
    %stole = mgpu.clc.is_canceled %bits
    ```
  }];
  let arguments = (ins MGPU_Response:$response);
  let results = (outs I1:$result);
  let assemblyFormat = "$response attr-dict";
}

def MGPU_FirstBlockIdOp : MGPU_Op<"clc.first_block_id", [NoMemoryEffect]> {
  let summary = "The first block of the cancelled cluster, along an axis";
  let description = [{
    The response must be a success (CLC3).

    ```mlir
    %x = mgpu.clc.first_block_id x, %bits
    ```
  }];
  let arguments = (ins MGPU_Axis:$axis, MGPU_Response:$response);
  let results = (outs Index:$result);
  let assemblyFormat = "$axis `,` $response attr-dict";
}

#endif // MGPU_DIALECT_CLUSTEROPS_TD
