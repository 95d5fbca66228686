//===- MemoryOps.td - Allocations, views, loads, stores ----*- tablegen -*-===//

#ifndef MGPU_DIALECT_MEMORYOPS_TD
#define MGPU_DIALECT_MEMORYOPS_TD

include "mgpu/Dialect/Base.td"

class MGPU_AllocOp<string mnemonic,
                   list<string> parents = ["LaunchOp", "ScopeOp"]>
    : MGPU_Op<mnemonic, [ParentOneOf<parents>]> {
  let hasVerifier = 1;
}

def MGPU_Natural : ConfinedAttr<I64Attr, [IntNonNegative]>;

def MGPU_SmemAllocOp : MGPU_AllocOp<"smem.alloc",
                                    ["LaunchOp", "LaunchLanesOp", "ScopeOp"]> {
  let summary = "Allocates shared memory";
  let description = [{
    Names bytes of the block's shared memory until the enclosing scope or launch
    ends. The op is collective: the n-th run of it gives every warpgroup the
    same allocation. Its contents start unwritten (HB6).

    - `tiling` stores the trailing dimensions as a row-major grid of row-major
      tiles.
    - `swizzle` permutes 16-byte chunks within rows of 32, 64 or 128 bytes (SW1).
    - `padded` gives each 4-bit float a byte, as mixed-type MMAs need (TMA3).
    - `in %union group N` places it in a union.
    - `at N` places it at byte N of the block's shared memory. Otherwise it gets
      the next free place that is aligned to 128 bytes and to its swizzle
      pattern.

    ```mlir
    %a = mgpu.smem.alloc "a" tiling [8, 64] swizzle 128 : !mgpu.smem<4x128x128xf16>
    ```
  }];
  let arguments = (ins StrAttr:$name,
                       OptionalAttr<DenseI64ArrayAttr>:$tiling,
                       OptionalAttr<I64Attr>:$swizzle,
                       Optional<MGPU_UnionType>:$parentUnion,
                       OptionalAttr<MGPU_Natural>:$group,
                       OptionalAttr<MGPU_Natural>:$address, UnitAttr:$padded);
  let results = (outs Res<MGPU_Shared, "the allocation", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $name (`tiling` $tiling^)? (`swizzle` $swizzle^)? (`padded` $padded^)?
    (`in` $parentUnion^ `group` $group)? (`at` $address^)?
    attr-dict `:` type($result)
  }];
}

def MGPU_SmemUnionOp : MGPU_AllocOp<"smem.union"> {
  let summary = "Reserves shared memory for alias groups";
  let description = [{
    The members of one group lie one after another, and all groups start at the
    same byte. Reading bytes through another member than the one that last wrote
    them is an error (MEM2).

    ```mlir
    %u = mgpu.smem.union
    %q = mgpu.smem.alloc "q" in %u group 0 : !mgpu.smem<64x64xf16>
    %k = mgpu.smem.alloc "k" in %u group 0 : !mgpu.smem<64x64xf16>
    %o = mgpu.smem.alloc "o" in %u group 1 : !mgpu.smem<64x64xf32>
    ```
  }];
  let results = (outs Res<MGPU_UnionType, "the union", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict";
}

def MGPU_MBarrierAllocOp : MGPU_AllocOp<"mbarrier.alloc"> {
  let summary = "Allocates mbarriers";
  let description = [{
    Allocates `count` barriers of 8 bytes in shared memory, collectively, as
    `mgpu.smem.alloc` does. There are two kinds:

    - Without `arrivals` they are *raw*, as in PTX. They need
      `mgpu.mbarrier.init` before use (MB12), and `mgpu.mbarrier.inval` before
      their bytes are reused (MB13). `at` places them.
    - With `arrivals` they are *managed*, as in Mosaic GPU. They are ready in
      every warpgroup at once, take neither op, share bytes with nothing, and
      must be at rest when their scope ends (MB15).

    Managed barriers can be `collective` over axes of the cluster (0 is x). An
    arrival then also goes to each block that differs from its own along exactly
    one of those axes, and a phase takes `arrivals` from each such block (CL5).

    ```mlir
    %full = mgpu.mbarrier.alloc "full" count 4
    %done = mgpu.mbarrier.alloc "done" arrivals 2
    ```
  }];
  let arguments = (ins StrAttr:$name,
      DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$count,
      OptionalAttr<I64Attr>:$arrivals,
      OptionalAttr<MGPU_Natural>:$address,
      OptionalAttr<DenseI64ArrayAttr>:$collective);
  let results =
      (outs Res<MGPU_MBarrierType, "the barriers", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $name (`count` $count^)? (`arrivals` $arrivals^)?
    (`collective` $collective^)? (`at` $address^)? attr-dict
  }];
}

def MGPU_RegsAllocOp : MGPU_Op<"regs.alloc"> {
  let summary = "Allocates zeroed registers for wgmma";
  let description = [{
    Gives the warpgroup a matrix of registers that `mgpu.load`, `mgpu.store` and
    `mgpu.wgmma` can use. Zeroing them counts as a register access (WG2). The
    ref can be sliced or passed to a function, but not yielded, returned or
    selected. Each run of the op gives fresh registers, even while a wgmma still
    uses those of the run before.

    ```mlir
    %acc = mgpu.regs.alloc "acc" : !mgpu.regs<64x256xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name);
  let results = (outs Res<MGPU_Registers, "the registers", [MemAlloc]>:$result);
  let assemblyFormat = "$name attr-dict `:` type($result)";
  let hasVerifier = 1;
}

class MGPU_ViewOp<string mnemonic, list<Trait> traits = []>
    : MGPU_AliasOp<mnemonic, traits> {
  let results = (outs MGPU_View:$result);
  let hasVerifier = 1;
}

def MGPU_SliceOp : MGPU_ViewOp<"slice", [AttrSizedOperandSegments]> {
  let summary = "Views a box of a ref";
  let description = [{
    The result type gives the box; leading dimensions that it lacks are indexed
    away. `sizes` gives its dynamic sizes and `steps` a stride for each of its
    dimensions. A slice may overhang its source: only an access to the
    overhanging part is an error (MEM1).

    Slices of tensor memory and of registers take no `steps`. A load or a store
    through a slice of registers counts as one of their whole allocation (WG2,
    WG3).

    ```mlir
    %half = mgpu.slice %a[%slot, %row] : !mgpu.smem<4x128x64xf16> -> !mgpu.smem<64x64xf16>
    ```
  }];
  let arguments = (ins MGPU_Sliceable:$source, Variadic<Index>:$indices,
                       Variadic<Index>:$sizes,
                       OptionalAttr<DenseI64ArrayAttr>:$steps);
  let results = (outs MGPU_Slice:$result);
  let assemblyFormat = [{
    $source (`[` $indices^ `]`)? (`sizes` `(` $sizes^ `)`)? (`steps` $steps^)?
    attr-dict `:` type($source) `->` type($result)
  }];
}

def MGPU_TransposeOp : MGPU_ViewOp<"transpose"> {
  let summary = "Views a ref with its dimensions permuted";
  let description = [{
    Dimension i of the result is dimension `permutation[i]` of the source.

    ```mlir
    %kt = mgpu.transpose %k [1, 0] : !mgpu.smem<128x64xf16> -> !mgpu.smem<64x128xf16>
    ```
  }];
  let arguments = (ins MGPU_Viewable:$source, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = [{
    $source $permutation attr-dict `:` type($source) `->` type($result)
  }];
}

def MGPU_ReshapeOp : MGPU_ViewOp<"reshape"> {
  let summary = "Views a ref in another shape";
  let description = [{
    Keeps the row-major order of the elements. `sizes` gives the result's
    dynamic sizes. A reshape that no strides can express, such as flattening three
    dimensions in reversed order, is an error (MEM4).

    ```mlir
    %rows = mgpu.reshape %a : !mgpu.smem<2x64x64xf16> -> !mgpu.smem<128x64xf16>
    ```
  }];
  let arguments = (ins MGPU_Viewable:$source, Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $source (`sizes` `(` $sizes^ `)`)? attr-dict
    `:` type($source) `->` type($result)
  }];
}

class MGPU_MaskFits<string tile> : OptionalTypesMatchWith<
    "the mask has the tile's shape", tile, "mask",
    "::mgpu::getMaskType($_self)">;

def MGPU_LoadOp
    : MGPU_Op<"load", [AttrSizedOperandSegments, MGPU_MaskFits<"result">]> {
  let summary = "Reads a tile";
  let description = [{
    A plain read through the generic proxy. Elements whose `mask` is false are
    not accessed and come back as zero. With `clipped`, elements outside the ref
    are no error, and read as unwritten memory does (HB6). Host code may use it
    on global memory.

    ```mlir
    %tile = mgpu.load %x[%row, %column] : memref<?x?xf32> -> tensor<64x64xf32>
    %flag = mgpu.load %flags[%i] : !mgpu.smem<4xi32> -> i32
    ```
  }];
  let arguments = (ins Arg<MGPU_AnyRef, "what is read", [MemRead]>:$source,
                       Variadic<Index>:$indices, Optional<MGPU_Tile>:$mask,
                       MGPU_Versioned<UnitProp>:$clipped);
  let results = (outs MGPU_Tile:$result);
  let assemblyFormat = [{
    $source (`[` $indices^ `]`)? (`mask` $mask^)? (`clipped` $clipped^)?
    attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def MGPU_StoreOp
    : MGPU_Op<"store", [AttrSizedOperandSegments, MGPU_MaskFits<"value">]> {
  let summary = "Writes a tile";
  let description = [{
    A plain write through the generic proxy. Elements whose `mask` is false are
    not accessed. Host code may use it on global memory.

    ```mlir
    mgpu.store %tile to %s[%slot] : tensor<64x64xf32> to !mgpu.smem<2x64x64xf32>
    ```
  }];
  let arguments = (ins MGPU_Tile:$value,
                       Arg<MGPU_AnyRef, "what is written", [MemWrite]>:$target,
                       Variadic<Index>:$indices, Optional<MGPU_Tile>:$mask);
  let assemblyFormat = [{
    $value `to` $target (`[` $indices^ `]`)? (`mask` $mask^)? attr-dict
    `:` type($value) `to` type($target)
  }];
  let hasVerifier = 1;
}

def MGPU_RedOp : MGPU_Op<"red"> {
  let summary = "Combines a tile with memory, atomically";
  let description = [{
    A relaxed atomic update of each element through the generic proxy, in global
    or shared memory, a peer's included. It races with plain accesses, but not
    with other atomics in its scope (HB2). It never acquires. For one element, it
    can `release` (GL1).

    ```mlir
    mgpu.red add %tile to %sums[%i, %j] : tensor<8x8xf32> to !mgpu.smem<64x64xf32>
    ```
  }];
  let arguments = (ins MGPU_Reduction:$reduction, MGPU_Tile:$value,
      Arg<MGPU_Viewable, "what is updated", [MemRead, MemWrite]>:$target,
      Variadic<Index>:$indices, MGPU_Versioned<UnitProp>:$release,
      MGPU_Versioned<DefaultValuedProp<EnumProp<MGPU_MemoryScope>,
                                      "::mgpu::MemoryScope::Device">>:$scope);
  let assemblyFormat = [{
    $reduction (`release` $release^)? $value `to` $target (`[` $indices^ `]`)?
    (`scope` $scope^)? attr-dict `:` type($value) `to` type($target)
  }];
  let hasVerifier = 1;
}

#endif // MGPU_DIALECT_MEMORYOPS_TD
