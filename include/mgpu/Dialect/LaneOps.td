//===- LaneOps.td - Kernels that run lane by lane ----------*- tablegen -*-===//

#ifndef MGPU_DIALECT_LANEOPS_TD
#define MGPU_DIALECT_LANEOPS_TD

include "mgpu/Dialect/LaunchOps.td"

def MGPU_Word : Type<CPred<"::mgpu::isWordType($_self)">,
                     "integer or float of at most 64 bits">;

def MGPU_LaunchLanesOp : MGPU_SyncOp<"launch_lanes", [MGPU_EndsInYield]> {
  let summary = "Runs a kernel once in each thread";
  let description = [{
    Like `mgpu.launch`, but each lane is an agent, and the body may use only
    scalars from outside. It reaches memory by [addresses](lanes.md), through
    `mgpu.ptx`. Of the dialect's other ops it may hold those that give an
    address, `mgpu.smem.alloc`, `mgpu.extern_call` and the debugging ops.
    `smem` gives the bytes of dynamic shared memory.

    The attributes `mgpu.devices`, `mgpu.staggered` and `mgpu.dependent` stand
    for those clauses of `mgpu.launch`. The first is a
    [number of devices](lanes.md#several-devices).

    ```mlir
    mgpu.launch_lanes grid(%n, %c1, %c1) block(%c128, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) { ... }
    ```
  }];
  let arguments = (ins Index:$gridX, Index:$gridY, Index:$gridZ,
                       Index:$blockX, Index:$blockY, Index:$blockZ,
                       Index:$clusterX, Index:$clusterY, Index:$clusterZ,
                       Index:$dynamicSmem);
  let regions = (region SizedRegion<1>:$kernel);
  let assemblyFormat = [{
    `grid` `(` $gridX `,` $gridY `,` $gridZ `)`
    `block` `(` $blockX `,` $blockY `,` $blockZ `)`
    `cluster` `(` $clusterX `,` $clusterY `,` $clusterZ `)`
    `smem` `(` $dynamicSmem `)` $kernel attr-dict
  }];
  let hasVerifier = 1;
}

def MGPU_PtxOp : MGPU_SyncOp<"ptx"> {
  let summary = "Runs one PTX instruction in a lane";
  let description = [{
    The results are the instruction's destinations, sinks included, and the
    operands its sources, both in PTX's order with braces and brackets left out.
    A register that is read and written, as a wgmma's accumulator is, comes
    first among the operands too. An address is one integer, and a `.b128`
    register two `i64`, low half first. The name of a special register reads it.

    A test of an mbarrier that is `retried` stands for a loop that does nothing
    but run it until it passes.

    Host code may run `ld`, `st` and arithmetic. [Lanes](lanes.md) lists the
    instructions; any other is `unsupported`.

    ```mlir
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %pair:2 = mgpu.ptx "ld.global.v2.f32"(%address) : (i64) -> (f32, f32)
    mgpu.ptx "bar.sync"(%id, %threads) : (i32, i32) -> ()
    ```
  }];
  let arguments = (ins StrAttr:$opcode, Variadic<MGPU_Word>:$inputs,
                       UnitAttr:$retried);
  let results = (outs Variadic<MGPU_Word>:$outputs);
  let assemblyFormat = [{
    $opcode `(` $inputs `)` (`retried` $retried^)? attr-dict
    `:` functional-type($inputs, $outputs)
  }];
}

def MGPU_ExternCallOp : MGPU_SyncOp<"extern_call"> {
  let summary = "Calls a library function that the runtime stands in for";
  let description = [{
    Pointers are addresses. `text` is a format or a label, for the functions
    that take one. [Lanes](lanes.md) lists the functions; any other is
    `unsupported`.

    ```mlir
    mgpu.extern_call "printf" text "%d\n"(%i) : (i32) -> ()
    ```
  }];
  let arguments = (ins StrAttr:$callee, OptionalAttr<StrAttr>:$text,
                       Variadic<MGPU_Word>:$inputs);
  let results = (outs Variadic<MGPU_Word>:$outputs);
  let assemblyFormat = [{
    $callee (`text` $text^)? `(` $inputs `)` attr-dict
    `:` functional-type($inputs, $outputs)
  }];
}

def MGPU_AddressOfOp : MGPU_SyncOp<"address_of"> {
  let summary = "The generic address of a ref's first element";
  let description = [{
    Host code takes that of global memory, and a lane that of shared memory. An
    address reaches all of its allocation. Every later
    `mgpu.launch_lanes` may write the buffer, unless it is `read_only`, which
    saves checking its reads.

    ```mlir
    %address = mgpu.address_of %x read_only : memref<128xf32>
    ```
  }];
  let arguments = (ins MGPU_Viewable:$ref, UnitAttr:$readOnly);
  let results = (outs I64:$address);
  let assemblyFormat = "$ref (`read_only` $readOnly^)? attr-dict `:` type($ref)";
}

def MGPU_DynamicSmemOp : MGPU_Op<"dynamic_smem", [NoMemoryEffect]> {
  let summary = "The generic address of the block's dynamic shared memory";
  let description = [{
    It follows the launch's other allocations, at a multiple of 1024 bytes.
  }];
  let results = (outs I64:$address);
  let assemblyFormat = "attr-dict";
}

def MGPU_LocalAllocOp : MGPU_Op<"local.alloc"> {
  let summary = "Allocates memory that only its lane can reach";
  let description = [{
    Returns a generic address. Every run of the op in one lane gives the same
    bytes, which start unwritten.

    ```mlir
    %address = mgpu.local.alloc "phases" bytes 4
    ```
  }];
  let arguments = (ins StrAttr:$name,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$bytes);
  let results = (outs Res<I64, "the address", [MemAlloc]>:$address);
  let assemblyFormat = "$name `bytes` $bytes attr-dict";
}

#endif // MGPU_DIALECT_LANEOPS_TD
