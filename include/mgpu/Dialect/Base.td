//===- Base.td - The dialect, its types and op bases -------*- tablegen -*-===//

#ifndef MGPU_DIALECT_BASE_TD
#define MGPU_DIALECT_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"

def MGPU_Dialect : Dialect {
  let name = "mgpu";
  let cppNamespace = "::mgpu";
  let summary = "Hopper and Blackwell kernels with their synchronisation spelled out";
  let description = [{
    The ops have the hardware's shape: byte counts, commit groups and fences
    are explicit, so that every real bug can be written down.

    **Agents.** The body of `mgpu.launch` runs once per warpgroup, and the body
    of `mgpu.warps` once per warp. Such a runner is an *agent*. An agent's lanes
    act as one: each op ends in all of them before the next op starts. Where
    hardware wants a single thread (an arrival, a TMA copy), the agent's first
    lane does the work once.

    **Refs and tiles.** A *ref* names memory: a `memref` or `!mgpu.gmem` for
    global memory, `!mgpu.smem` for shared memory, `!mgpu.tmem` for tensor
    memory, `!mgpu.regs` for the registers of a wgmma. A *tile* is a value: a
    statically shaped `tensor`, or a scalar. Tiles are computed on with `arith`,
    `math`, `linalg` and `tensor`.

    **Indexing.** `%ref[%i, %j]` gives the start of a box in the leading
    dimensions of a ref; indices left out are zero. The shape of the box comes
    from the other operand or the result, and lines up with the ref's trailing
    dimensions. So `%stages[%slot]` with a 64x64 tile picks one slot of a
    4x64x64 ref.

    **Element types** are `i1`, signless or unsigned integers of 4 to 64 bits,
    `index`, `f4E2M1FN`, `f6E2M3FN`, `f6E3M2FN`, `f8E4M3FN`, `f8E5M2`,
    `f8E8M0FNU`, `f16`, `bf16`, `f32` and `f64`. Signless integers count as
    signed. Tiles of an unsigned ref are signless, as `arith` needs. Elements
    smaller than a byte are packed, low bits first, except that 6-bit ones take
    a whole byte outside global memory.

    **Scopes.** An atomic, a fence or a semaphore op reaches the agents of its
    `block`, its `cluster`, its `device` or the whole `system`. The default is
    `system` for semaphores, and `device` for the rest.

    **Verifiers check structure only.** A broken hardware limit is a finding of
    the run; see [the rules](rules.md).
  }];
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
    /// Names a function argument or a `memref.alloc` in findings.
    static constexpr ::llvm::StringLiteral bufferNameAttr = "mgpu.name";

  private:
    void registerTypes();
    void registerBytecode();
  }];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

class MGPU_Type<string name, string typeMnemonic, list<Trait> traits = []>
    : TypeDef<MGPU_Dialect, name, traits> {
  let mnemonic = typeMnemonic;
}

class MGPU_RefType<string name, string typeMnemonic>
    : MGPU_Type<name, typeMnemonic, [ShapedTypeInterface]> {
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType);
  let assemblyFormat = "`<` custom<Shape>($shape, $elementType) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    ::mlir::ShapedType cloneWith(std::optional<::llvm::ArrayRef<int64_t>> shape,
                                 ::mlir::Type elementType) const {
      return get(getContext(), shape.value_or(getShape()), elementType);
    }
  }];
}

def MGPU_GmemType : MGPU_RefType<"Gmem", "gmem"> {
  let summary = "view of global memory";
  let description = [{
    What slicing, transposing or reshaping a `memref` gives, such as
    `!mgpu.gmem<?x64xf16>`. It goes wherever an op of this dialect takes a
    `memref`.
  }];
}

def MGPU_SmemType : MGPU_RefType<"Smem", "smem"> {
  let summary = "view of shared memory";
  let description = [{
    A statically shaped ref, such as `!mgpu.smem<4x128x64xf16>`. The shape is
    the logical one. Tiling and swizzle belong to the allocation, and every view
    inherits them.
  }];
}

def MGPU_RegsType : MGPU_RefType<"Regs", "regs"> {
  let summary = "registers of a warpgroup";
  let description = [{
    A matrix in registers that a wgmma uses while its issuer goes on, as the
    accumulator or as A: `!mgpu.regs<64x256xf32>`.
  }];
}

def MGPU_TmemType : MGPU_RefType<"Tmem", "tmem"> {
  let summary = "view of tensor memory";
  let description = [{
    A matrix in Blackwell's 128 lanes by 512 columns: `!mgpu.tmem<128x256xf32>`.
  }];
}

def MGPU_MBarrierType : MGPU_Type<"MBarrier", "mbarrier"> {
  let summary = "array of mbarriers";
  let description = [{
    `%full[%slot]` names one barrier of the array, and `%full` its first.
  }];
}

def MGPU_UnionType : MGPU_Type<"Union", "union"> {
  let summary = "shared memory that several allocations overlay";
}

def MGPU_Global : AnyTypeOf<[AnyMemRef, MGPU_GmemType], "global memory ref",
                            "::mlir::ShapedType">;
def MGPU_Viewable : AnyTypeOf<[AnyMemRef, MGPU_GmemType, MGPU_SmemType],
                              "global or shared memory ref",
                              "::mlir::ShapedType">;
def MGPU_View : AnyTypeOf<[MGPU_GmemType, MGPU_SmemType],
                          "view of global or shared memory",
                          "::mlir::ShapedType">;
def MGPU_Sliceable
    : AnyTypeOf<[AnyMemRef, MGPU_GmemType, MGPU_SmemType, MGPU_TmemType,
                 MGPU_RegsType],
                "global, shared or tensor memory or register ref",
                "::mlir::ShapedType">;
def MGPU_Slice
    : AnyTypeOf<[MGPU_GmemType, MGPU_SmemType, MGPU_TmemType, MGPU_RegsType],
                "view of memory or registers", "::mlir::ShapedType">;
def MGPU_AnyRef
    : AnyTypeOf<[AnyMemRef, MGPU_GmemType, MGPU_SmemType, MGPU_RegsType], "ref",
                "::mlir::ShapedType">;

// These print in full (`!mgpu.smem<...>`), which a bare TypeDef would not.
def MGPU_Shared
    : AnyTypeOf<[MGPU_SmemType], "shared memory ref", "::mlir::ShapedType">;
def MGPU_Tensor
    : AnyTypeOf<[MGPU_TmemType], "tensor memory ref", "::mlir::ShapedType">;
def MGPU_Registers
    : AnyTypeOf<[MGPU_RegsType], "register ref", "::mlir::ShapedType">;

def MGPU_Tile : Type<CPred<"::mgpu::isTileType($_self)">,
                     "scalar or statically shaped tensor">;

//===----------------------------------------------------------------------===//
// Enums
//===----------------------------------------------------------------------===//

class MGPU_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::mgpu";
}

def MGPU_Axis : MGPU_Enum<"Axis", "grid axis", [
  I32EnumAttrCase<"X", 0, "x">,
  I32EnumAttrCase<"Y", 1, "y">,
  I32EnumAttrCase<"Z", 2, "z">
]>;

def MGPU_FenceSpace : MGPU_Enum<"FenceSpace", "memory that a fence covers", [
  I32EnumAttrCase<"Smem", 0, "smem">,
  I32EnumAttrCase<"Gmem", 1, "gmem">,
  I32EnumAttrCase<"ClusterSmem", 2, "cluster_smem">
]>;

def MGPU_Scope : MGPU_Enum<"Scope", "threads that an operation orders", [
  I32EnumAttrCase<"Block", 0, "block">,
  I32EnumAttrCase<"Cluster", 1, "cluster">
]>;

def MGPU_MemoryScope : MGPU_Enum<"MemoryScope", "agents that an atomic reaches", [
  I32EnumAttrCase<"Block", 0, "block">,
  I32EnumAttrCase<"Cluster", 1, "cluster">,
  I32EnumAttrCase<"Device", 2, "device">,
  I32EnumAttrCase<"System", 3, "system">
]>;

def MGPU_MemoryOrder : MGPU_Enum<"MemoryOrder", "what an atomic orders", [
  I32EnumAttrCase<"Relaxed", 0, "relaxed">,
  I32EnumAttrCase<"Acquire", 1, "acquire">,
  I32EnumAttrCase<"Release", 2, "release">,
  I32EnumAttrCase<"AcqRel", 3, "acq_rel">,
  I32EnumAttrCase<"Sc", 4, "sc">
]>;

def MGPU_Reduction : MGPU_Enum<"Reduction", "reduction of a copy", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Min", 1, "min">,
  I32EnumAttrCase<"Max", 2, "max">,
  I32EnumAttrCase<"Inc", 3, "inc">,
  I32EnumAttrCase<"Dec", 4, "dec">,
  I32EnumAttrCase<"And", 5, "and">,
  I32EnumAttrCase<"Or", 6, "or">,
  I32EnumAttrCase<"Xor", 7, "xor">
]>;

def MGPU_RegisterAction : MGPU_Enum<"RegisterAction", "setmaxnreg action", [
  I32EnumAttrCase<"Inc", 0, "inc">,
  I32EnumAttrCase<"Dec", 1, "dec">
]>;

//===----------------------------------------------------------------------===//
// Properties
//===----------------------------------------------------------------------===//

// A property that bytecode without a version of the dialect lacks. MLIR tells
// the dialect nothing of such a file, so it is refused here.
class MGPU_Versioned<Property base>
    : DefaultValuedProp<base, base.defaultValue, base.storageTypeValueOverride> {
  let readFromMlirBytecode =
      "if (::mgpu::getBytecodeVersion($_reader) == 0)\n" #
      "  return ::mgpu::refuseBytecode($_reader, 0);\n" #
      base.readFromMlirBytecode;
}

//===----------------------------------------------------------------------===//
// Op bases
//===----------------------------------------------------------------------===//

class MGPU_Op<string mnemonic, list<Trait> traits = []>
    : Op<MGPU_Dialect, mnemonic, traits>;

// The result names memory of the operand `source`, and analyses follow it there.
class MGPU_AliasOp<string mnemonic, list<Trait> traits = []>
    : MGPU_Op<mnemonic, traits # [NoMemoryEffect, ViewLikeOpInterface]> {
  let extraClassDeclaration = "mlir::Value getViewSource() { return getSource(); }";
}

// Synchronisation changes what any memory holds, as its agent sees it, so no
// access may move across it.
class MGPU_SyncOp<string mnemonic, list<Trait> traits = []>
    : MGPU_Op<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]>;

class MGPU_PlainSyncOp<string mnemonic> : MGPU_SyncOp<mnemonic> {
  let assemblyFormat = "attr-dict";
}

def MGPU_GroupCount : ConfinedAttr<I64Attr, [IntNonNegative]>;

defvar MGPU_BarrierSyntax = "$barrier (`[` $slot^ `]`)?";
defvar MGPU_BarrierOperands =
    (ins Arg<MGPU_MBarrierType, "the barriers", [MemRead, MemWrite]>:$barrier,
         Optional<Index>:$slot);

#endif // MGPU_DIALECT_BASE_TD
