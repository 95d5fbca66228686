//===- MeshOps.td - Several devices ------------------------*- tablegen -*-===//

#ifndef MGPU_DIALECT_MESHOPS_TD
#define MGPU_DIALECT_MESHOPS_TD

include "mgpu/Dialect/Base.td"

def MGPU_GlobalView
    : AnyTypeOf<[MGPU_GmemType], "view of global memory", "::mlir::ShapedType">;

def MGPU_DeviceIdOp : MGPU_Op<"device_id", [NoMemoryEffect]> {
  let summary = "The device's position in the mesh of the launch";
  let description = [{
    Without `axis` it is the logical index, which counts along the last axis
    first.

    ```mlir
    %me = mgpu.device_id
    %column = mgpu.device_id axis 1
    ```
  }];
  let arguments = (ins OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "(`axis` $axis^)? attr-dict";
}

def MGPU_ShardOp : MGPU_AliasOp<"shard"> {
  let summary = "Views the part of a buffer that lives on one device";
  let description = [{
    The leading dimensions of the buffer, which the result lacks, have one place
    for each device. So the indices are a logical index or mesh coordinates, as
    the buffer's shape has it. Without indices it is the agent's own part.

    Any op on global memory takes another device's part, but must be over before
    that device's kernel ends (GL8). A buffer that is used without this op
    belongs to no device.

    ```mlir
    %mine = mgpu.shard %y : memref<4x8x128xf32> -> !mgpu.gmem<8x128xf32>
    %theirs = mgpu.shard %y[%right] : memref<4x8x128xf32> -> !mgpu.gmem<8x128xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$source, Variadic<Index>:$indices);
  let results = (outs MGPU_GlobalView:$result);
  let assemblyFormat =
      "$source (`[` $indices^ `]`)? attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def MGPU_MultimemOp : MGPU_AliasOp<"multimem"> {
  let summary = "Views the parts of a buffer on all devices as one";
  let description = [{
    The buffer is as for `mgpu.shard`. A store, a copy out of shared memory, a
    `red` or a signal through the view reaches every part. Only
    `mgpu.multimem.load_reduce` reads it (GL5).

    ```mlir
    %everywhere = mgpu.multimem %y : memref<4x8x128xf32> -> !mgpu.gmem<8x128xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$source);
  let results = (outs MGPU_GlobalView:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def MGPU_LoadReduceOp : MGPU_Op<"multimem.load_reduce"> {
  let summary = "Reads a tile from every device, and combines them";
  let description = [{
    A plain read of each part of a `mgpu.multimem` view (GL5). Floats narrower
    than f32 are added in f32, and rounded once.

    ```mlir
    %sum = mgpu.multimem.load_reduce add %everywhere[%i, %j]
        : !mgpu.gmem<64x128xf16> -> tensor<8x128xf16>
    ```
  }];
  let arguments = (ins MGPU_Reduction:$reduction,
      Arg<MGPU_GlobalView, "what is read", [MemRead]>:$source,
      Variadic<Index>:$indices);
  let results = (outs MGPU_Tile:$result);
  let assemblyFormat = [{
    $reduction $source (`[` $indices^ `]`)? attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def MGPU_FenceProxyAliasOp : MGPU_PlainSyncOp<"fence.proxy_alias"> {
  let summary = "Orders accesses through multimem and through ordinary views";
  let description = [{
    Must lie between an access through `mgpu.multimem` and one of the same bytes
    without it, in either order, when either of them writes (PX8).
  }];
}

#endif // MGPU_DIALECT_MESHOPS_TD
