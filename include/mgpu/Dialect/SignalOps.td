//===- SignalOps.td - Atomics, fences and semaphores -------*- tablegen -*-===//

#ifndef MGPU_DIALECT_SIGNALOPS_TD
#define MGPU_DIALECT_SIGNALOPS_TD

include "mgpu/Dialect/Base.td"

def MGPU_Scalar : Type<CPred<"$_self.isIntOrIndexOrFloat()">, "scalar">;

def MGPU_Semaphores : Type<
    And<[MGPU_Global.predicate,
         CPred<"::mlir::getElementTypeOrSelf($_self).isSignlessInteger(32)">]>,
    "global memory ref of i32", "::mlir::ShapedType">;

class MGPU_ScopeOr<string default>
    : DefaultValuedAttr<MGPU_MemoryScope, "::mgpu::MemoryScope::" # default>;

defvar MGPU_ScopeSyntax = "(`scope` $scope^)? attr-dict";

//===----------------------------------------------------------------------===//
// Atomics and fences
//===----------------------------------------------------------------------===//

def MGPU_AtomicLoadOp : MGPU_SyncOp<"atomic.load"> {
  let summary = "Reads one element, with an order and a scope";
  let description = [{
    The order is `relaxed` or `acquire`. An acquire takes in what the writers of
    the value have released, if each scope contains the other agent (GL1, GL2).
    A loop that polls an unchanged element counts as blocked (GL7).

    ```mlir
    %seen = mgpu.atomic.load acquire %flags[%i] scope system : memref<4xi32> -> i32
    ```
  }];
  let arguments = (ins MGPU_MemoryOrder:$order,
      Arg<MGPU_Viewable, "what is read", [MemRead]>:$target,
      Variadic<Index>:$indices, MGPU_ScopeOr<"Device">:$scope);
  let results = (outs MGPU_Scalar:$result);
  let assemblyFormat = !strconcat("$order $target (`[` $indices^ `]`)? ", MGPU_ScopeSyntax,
                                  " `:` type($target) `->` type($result)");
  let hasVerifier = 1;
}

class MGPU_AtomicWriteOp<string mnemonic, list<Trait> traits = []>
    : MGPU_SyncOp<mnemonic, traits> {
  dag operands = (ins MGPU_MemoryOrder:$order, MGPU_Scalar:$value,
      Arg<MGPU_Viewable, "what is written", [MemRead, MemWrite]>:$target,
      Variadic<Index>:$indices, MGPU_ScopeOr<"Device">:$scope);
  string head = "$order $value `to` $target (`[` $indices^ `]`)? ";
  string tail = MGPU_ScopeSyntax # " `:` type($value) `to` type($target)";
  let arguments = operands;
  let assemblyFormat = head # tail;
  let hasVerifier = 1;
}

def MGPU_AtomicStoreOp : MGPU_AtomicWriteOp<"atomic.store"> {
  let summary = "Writes one element, with an order and a scope";
  let description = [{
    The order is `relaxed` or `release`. What earlier writers of the element
    released is no longer passed on (GL2).

    ```mlir
    mgpu.atomic.store release %one to %flags[%i] : i32 to memref<4xi32>
    ```
  }];
}

def MGPU_AtomicRmwOp
    : MGPU_AtomicWriteOp<"atomic.rmw", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines a value with one element, and returns the old one";
  let description = [{
    The order is `relaxed`, `acquire`, `release` or `acq_rel`. It passes on what
    earlier writers released, so a counter gathers all who add to it (GL2).

    ```mlir
    %ticket = mgpu.atomic.rmw add acq_rel %one to %counter : i32 to memref<i32>
    ```
  }];
  let arguments = !con((ins MGPU_Reduction:$reduction), operands);
  let results = (outs MGPU_Scalar:$result);
  let assemblyFormat = "$reduction " # head # tail;
}

def MGPU_AtomicExchangeOp : MGPU_AtomicWriteOp<"atomic.exchange", [
    AttrSizedOperandSegments, AllTypesMatch<["value", "result"]>,
    OptionalTypesMatchWith<"expected matches value", "value", "expected", "$_self">]> {
  let summary = "Replaces one element, and returns the old one";
  let description = [{
    With `if_equal` it is a compare-and-swap. One that finds other bits only
    reads, and releases nothing. Otherwise it orders as `mgpu.atomic.rmw` does.

    ```mlir
    %old = mgpu.atomic.exchange acquire %one to %lock if_equal %zero : i32 to memref<i32>
    ```
  }];
  let arguments = !con(operands, (ins Optional<MGPU_Scalar>:$expected));
  let results = (outs MGPU_Scalar:$result);
  let assemblyFormat = head # "(`if_equal` $expected^)? " # tail;
}

def MGPU_FenceOp : MGPU_SyncOp<"fence"> {
  let summary = "Gives relaxed atomics an order";
  let description = [{
    A `release` fence acts on the agent's later atomic writes, and an `acquire`
    fence on its earlier atomic reads (GL1). `acq_rel` is both. `sc` is both, and
    also follows the `sc` fences that must have come before it (GL2).

    ```mlir
    mgpu.fence acq_rel scope system
    ```
  }];
  let arguments = (ins MGPU_MemoryOrder:$order, MGPU_ScopeOr<"Device">:$scope);
  let assemblyFormat = !strconcat("$order ", MGPU_ScopeSyntax);
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Semaphores
//===----------------------------------------------------------------------===//

class MGPU_SemaphoreOp<string mnemonic, list<MemoryEffect> effects>
    : MGPU_SyncOp<mnemonic> {
  dag operands = (ins Arg<MGPU_Semaphores, "the semaphores", effects>:$target,
                      Variadic<Index>:$indices, MGPU_ScopeOr<"System">:$scope);
  string head = "$target (`[` $indices^ `]`)? ";
  string tail = MGPU_ScopeSyntax # " `:` type($target)";
  let hasVerifier = 1;
}

def MGPU_SemaphoreSignalOp
    : MGPU_SemaphoreOp<"semaphore.signal", [MemRead, MemWrite]> {
  let summary = "Adds to a semaphore";
  let description = [{
    A semaphore is an `i32` in global memory, which the host code sets first. A
    signal releases the agent's accesses, but no copy that it has not waited for
    (GL3). Through `mgpu.multimem` it reaches every device.

    ```mlir
    mgpu.semaphore.signal %ready[%tile], %one scope device : memref<16xi32>
    ```
  }];
  let arguments = !con(operands, (ins I32:$amount));
  let assemblyFormat = head # "`,` $amount " # tail;
}

def MGPU_SemaphoreWaitOp
    : MGPU_SemaphoreOp<"semaphore.wait", [MemRead, MemWrite]> {
  let summary = "Blocks until a semaphore has reached a value";
  let description = [{
    Then subtracts that value, unless it has `keep`. It acquires only as many
    signals as it needs, and not always the first that were sent (GL4).

    ```mlir
    mgpu.semaphore.wait %ready[%tile], %two keep : memref<16xi32>
    ```
  }];
  let arguments = !con(operands, (ins I32:$amount, UnitAttr:$keep));
  let assemblyFormat = head # "`,` $amount (`keep` $keep^)? " # tail;
}

def MGPU_SemaphoreExpectZeroOp : MGPU_Op<"semaphore.expect_zero"> {
  let summary = "Reports semaphores that a launch has left non-zero";
  let description = [{
    Host code runs it after a launch whose semaphores the next one reuses, as on
    a TPU (DMA2).

    ```mlir
    mgpu.semaphore.expect_zero %received : memref<4x2xi32>
    ```
  }];
  let arguments =
      (ins Arg<MGPU_Semaphores, "the semaphores", [MemRead, MemWrite]>:$target);
  let assemblyFormat = "$target attr-dict `:` type($target)";
}

def MGPU_DmaOp : MGPU_Op<"dma", [AllShapesMatch<["source", "target"]>,
                                 AllElementTypesMatch<["source", "target"]>]> {
  let summary = "Starts a TPU's copy, which completes on semaphores";
  let description = [{
    Adds its number of bytes to the first element of `signal` as they are
    written, and to that of `sent` as they are read. The bytes of several copies
    may mix, so only a wait that needs all that are in flight on its semaphore
    completes any (DMA1). There is no proxy, and no limit on layout.

    ```mlir
    mgpu.dma %mine to %theirs signal %their_recv sent %my_send
        : !mgpu.gmem<8x128xf32> to !mgpu.gmem<8x128xf32>, !mgpu.gmem<i32>, !mgpu.gmem<i32>
    ```
  }];
  let arguments = (ins Arg<MGPU_Global, "what is read", [MemRead]>:$source,
      Arg<MGPU_Global, "what is written", [MemWrite]>:$target,
      Arg<MGPU_Semaphores, "counts bytes written", [MemRead, MemWrite]>:$signal,
      Arg<Optional<MGPU_Semaphores>, "counts bytes read", [MemRead, MemWrite]>:$sent);
  let assemblyFormat = [{
    $source `to` $target `signal` $signal (`sent` $sent^)? attr-dict
    `:` type($source) `to` type($target) `,` type($signal) (`,` type($sent)^)?
  }];
}

#endif // MGPU_DIALECT_SIGNALOPS_TD
