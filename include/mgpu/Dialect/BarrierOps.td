//===- BarrierOps.td - Barriers and fences -----------------*- tablegen -*-===//

#ifndef MGPU_DIALECT_BARRIEROPS_TD
#define MGPU_DIALECT_BARRIEROPS_TD

include "mgpu/Dialect/Base.td"

def MGPU_MBarrierInitOp : MGPU_SyncOp<"mbarrier.init"> {
  let summary = "Initialises a raw mbarrier";
  let description = [{
    Starts phase 0, which like every later phase takes `arrivals` arrivals
    (MB1). Other agents must synchronise with this one before they use the
    barrier (MB12).

    ```mlir
    mgpu.mbarrier.init %full[%slot] arrivals %c1
    ```
  }];
  let arguments = !con(MGPU_BarrierOperands, (ins Index:$arrivals));
  let assemblyFormat = MGPU_BarrierSyntax # "`arrivals` $arrivals attr-dict";
}

def MGPU_MBarrierInvalOp : MGPU_SyncOp<"mbarrier.inval"> {
  let summary = "Ends the life of a raw mbarrier";
  let description = [{
    Frees the barrier's bytes for another use. Every use of the barrier must
    come before it (MB13).
  }];
  let arguments = MGPU_BarrierOperands;
  let assemblyFormat = MGPU_BarrierSyntax # "attr-dict";
}

def MGPU_MBarrierArriveOp
    : MGPU_SyncOp<"mbarrier.arrive", [AttrSizedOperandSegments]> {
  let summary = "Arrives on an mbarrier";
  let description = [{
    Counts as `count` arrivals (default 1) whatever the agent's size, and
    releases the agent's earlier accesses to those who wait for this phase
    (MB3, MB8).

    - `expect_tx` first announces that many bytes of copies.
    - `drop` also lowers the arrival count of all later phases.
    - `no_complete` promises that the arrival does not end the phase.
    - `relaxed` releases nothing.
    - `scope cluster` releases to other blocks too, as an arrival on a peer's
      barrier must (MB11).

    ```mlir
    mgpu.mbarrier.arrive %full[%slot] expect_tx %bytes
    ```
  }];
  let arguments = !con(MGPU_BarrierOperands,
      (ins Optional<Index>:$count, Optional<Index>:$bytes,
           Optional<I1>:$predicate, UnitAttr:$drop, UnitAttr:$noComplete,
           UnitAttr:$relaxed, OptionalAttr<MGPU_Scope>:$scope));
  let assemblyFormat = MGPU_BarrierSyntax # [{
    oilist(`count` $count | `expect_tx` $bytes | `drop` $drop
           | `no_complete` $noComplete | `relaxed` $relaxed | `scope` $scope
           | `if` $predicate)
    attr-dict
  }];
}

def MGPU_MBarrierExpectTxOp
    : MGPU_SyncOp<"mbarrier.expect_tx", [AttrSizedOperandSegments]> {
  let summary = "Announces bytes to an mbarrier";
  let description = [{
    Keeps the phase open until copies have delivered `bytes` more bytes. It is
    no arrival and releases nothing (MB3, MB4).

    ```mlir
    mgpu.mbarrier.expect_tx %full[%slot], %bytes
    ```
  }];
  let arguments = !con(MGPU_BarrierOperands,
                       (ins Index:$bytes, Optional<I1>:$predicate));
  let assemblyFormat =
      MGPU_BarrierSyntax # "`,` $bytes (`if` $predicate^)? attr-dict";
}

class MGPU_PhaseOp<string mnemonic>
    : MGPU_SyncOp<mnemonic, [AttrSizedOperandSegments]> {
  let arguments = !con(MGPU_BarrierOperands,
      (ins Optional<Index>:$parity, Optional<Index>:$phase, UnitAttr:$relaxed,
           OptionalAttr<MGPU_Scope>:$scope));
  let assemblyFormat = MGPU_BarrierSyntax # [{
    oilist(`parity` $parity | `phase` $phase | `relaxed` $relaxed
           | `scope` $scope) attr-dict
  }];
  let hasVerifier = 1;
}

def MGPU_MBarrierWaitOp : MGPU_PhaseOp<"mbarrier.wait"> {
  let summary = "Waits for a phase of an mbarrier";
  let description = [{
    Blocks until a phase has completed, then acquires its arrivals and copies
    (MB8), or nothing if `relaxed`. Acquiring a peer's arrival takes
    `scope cluster` (MB11). The phase is named in one of three ways:

    - `parity` (0 or 1) is PTX's way. Parity 1 passes on a fresh barrier (MB6).
    - `phase` counts from 0, and -1 passes on a fresh barrier. The checker then
      knows which phase was meant.
    - With neither, it is the phase after the last one that this agent waited
      for, which is Mosaic GPU's way (MB15).

    ```mlir
    mgpu.mbarrier.wait %full[%slot] parity %parity
    ```
  }];
}

def MGPU_MBarrierTestOp : MGPU_PhaseOp<"mbarrier.test"> {
  let summary = "Polls a phase of an mbarrier";
  let description = [{
    Like `mgpu.mbarrier.wait`, but returns false instead of blocking, and then
    acquires nothing. An agent's first test of a phase fails whenever it could
    on hardware, so code that ignores the answer is caught.

    ```mlir
    %done = mgpu.mbarrier.test %full[%slot] parity %parity
    ```
  }];
  let results = (outs I1:$result);
}

def MGPU_BarrierSyncOp
    : MGPU_SyncOp<"barrier.sync", [AttrSizedOperandSegments]> {
  let summary = "Arrives on a named barrier and waits";
  let description = [{
    Blocks until `threads` threads have arrived on barrier `id`, and acquires
    what they did before (NB1, NB2). A warpgroup counts as 128 threads and a
    warp as 32. The defaults, barrier 0 and all threads, make a block barrier.

    ```mlir
    mgpu.barrier.sync
    mgpu.barrier.sync id %c1 threads %c256
    ```
  }];
  let arguments = (ins Optional<Index>:$id, Optional<Index>:$threads);
  let assemblyFormat = "(`id` $id^)? (`threads` $threads^)? attr-dict";
}

def MGPU_BarrierArriveOp : MGPU_SyncOp<"barrier.arrive"> {
  let summary = "Arrives on a named barrier and goes on";
  let description = [{
    Releases the agent's earlier accesses, and acquires nothing (NB2).

    ```mlir
    mgpu.barrier.arrive id %c1 threads %c256
    ```
  }];
  let arguments = (ins Index:$id, Index:$threads);
  let assemblyFormat = "`id` $id `threads` $threads attr-dict";
}

def MGPU_FenceProxyAsyncOp : MGPU_SyncOp<"fence.proxy_async"> {
  let summary = "Orders plain accesses before TMA and wgmma accesses";
  let description = [{
    Must lie between a plain access and a later bulk copy or wgmma of the same
    bytes, when either of them writes (PX2, PX3, PX4). `smem` limits it to the
    block's own shared memory, `cluster_smem` to the cluster's, and `gmem` to
    global memory (PX5).

    ```mlir
    mgpu.fence.proxy_async smem
    ```
  }];
  let arguments = (ins OptionalAttr<MGPU_FenceSpace>:$space);
  let assemblyFormat = "($space^)? attr-dict";
}

#endif // MGPU_DIALECT_BARRIEROPS_TD
