//===- LaunchOps.td - Grids, agents and scopes -------------*- tablegen -*-===//

#ifndef MGPU_DIALECT_LAUNCHOPS_TD
#define MGPU_DIALECT_LAUNCHOPS_TD

include "mgpu/Dialect/Base.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

defvar MGPU_EndsInYield = SingleBlockImplicitTerminator<"YieldOp">;

def MGPU_LaunchOp : MGPU_SyncOp<"launch", [MGPU_EndsInYield]> {
  let summary = "Runs a kernel over a grid";
  let description = [{
    Runs the body once in each warpgroup (128 threads) of each block, and
    returns when all have finished (HB5). The grid has up to three sizes; with
    none there is one block. The body may use any value from outside.
    `registers` is each thread's register count at launch; it defaults to the
    most that the block size allows. `cluster` groups the blocks of the grid
    into clusters of that shape, which must divide it (CAP3).

    `devices` runs the grid on each device of a mesh of that shape. The devices
    start together, unless they are `staggered`: another device's memory then
    takes only signals until that device is known to have started (GL8).

    A `dependent` launch may start as soon as the launch before it has run
    `mgpu.grid.launch_dependents` (HB5).

    ```mlir
    mgpu.launch grid(%columns, %rows) cluster [2] warpgroups(3) { ... }
    mgpu.launch grid(%blocks) devices [2, 4] { ... }
    ```
  }];
  let arguments = (ins Variadic<Index>:$grid,
      DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$warpgroups,
      OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$registers,
      OptionalAttr<DenseI64ArrayAttr>:$cluster,
      MGPU_Versioned<DefaultValuedProp<IntArrayProp<I64Prop>,
          "::llvm::ArrayRef<int64_t>{}", "::llvm::SmallVector<int64_t>{}">>:$devices,
      MGPU_Versioned<UnitProp>:$staggered, MGPU_Versioned<UnitProp>:$dependent);
  let regions = (region SizedRegion<1>:$kernel);
  let assemblyFormat = [{
    (`grid` `(` $grid^ `)`)? (`cluster` $cluster^)?
    (`warpgroups` `(` $warpgroups^ `)`)? (`registers` `(` $registers^ `)`)?
    (`devices` $devices^)? (`staggered` $staggered^)? (`dependent` $dependent^)?
    $kernel attr-dict
  }];
  let hasVerifier = 1;
}

def MGPU_LaunchDependentsOp : MGPU_PlainSyncOp<"grid.launch_dependents"> {
  let summary = "Lets the next launch start, if it is `dependent`";
  let description = [{
    It publishes nothing. All of this launch, before the op and after it, may
    overlap with the next one up to that one's `mgpu.grid.wait` (HB5).
  }];
}

def MGPU_GridWaitOp : MGPU_PlainSyncOp<"grid.wait"> {
  let summary = "Waits for the end of the earlier launches";
  let description = [{
    Has an effect only in a `dependent` launch (HB5).
  }];
}

def MGPU_WarpsOp : MGPU_SyncOp<"warps", [MGPU_EndsInYield]> {
  let summary = "Runs a region in each warp of the warpgroup";
  let description = [{
    Forks the warpgroup into four warps that run the body concurrently, then
    joins them. The fork and the join are warpgroup barriers. Copies that a warp
    leaves in flight stay in that warp's groups.

    ```mlir
    mgpu.warps {
      %warp = mgpu.warp_id
      ...
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$perWarp);
  let assemblyFormat = "$perWarp attr-dict";
  let hasVerifier = 1;
}

def MGPU_ScopeOp : MGPU_SyncOp<"scope", [MGPU_EndsInYield]> {
  let summary = "Bounds the life of shared memory allocations";
  let description = [{
    Allocations in the body end with it, and later scopes reuse their bytes. A
    scope does not synchronise. Places are fixed when the kernel is compiled, so
    scopes in the two branches of an `scf.if` share bytes too, even when
    different warpgroups take the branches.

    ```mlir
    %sum = mgpu.scope -> f32 {
      %partial = mgpu.smem.alloc "partial" : !mgpu.smem<128xf32>
      ...
      mgpu.yield %total : f32
    }
    ```
  }];
  let results = (outs Variadic<MGPU_Tile>:$results);
  let regions = (region SizedRegion<1>:$scoped);
  let assemblyFormat = "(`->` type($results)^)? $scoped attr-dict";
  let hasVerifier = 1;
}

def MGPU_YieldOp : MGPU_Op<"yield", [
    Pure, Terminator,
    ParentOneOf<["LaunchOp", "LaunchLanesOp", "WarpsOp", "ScopeOp"]>]> {
  let summary = "Ends a region";
  let description = [{
    Gives a scope its results. Without operands it can be left out.
  }];
  let arguments = (ins Variadic<MGPU_Tile>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

class MGPU_IndexOp<string mnemonic> : MGPU_Op<mnemonic, [NoMemoryEffect]> {
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

class MGPU_AxisOp<string mnemonic> : MGPU_IndexOp<mnemonic> {
  let arguments = (ins MGPU_Axis:$axis);
  let assemblyFormat = "$axis attr-dict";
}

def MGPU_BlockIdOp : MGPU_AxisOp<"block_id"> {
  let summary = "The block's position along a grid axis";
  let description = [{
    ```mlir
    %row = mgpu.block_id y
    ```
  }];
}

def MGPU_GridSizeOp : MGPU_AxisOp<"grid_size"> {
  let summary = "The number of blocks along a grid axis";
  let description = [{
    ```mlir
    %rows = mgpu.grid_size y
    ```
  }];
}

def MGPU_WarpgroupIdOp : MGPU_IndexOp<"warpgroup_id"> {
  let summary = "The warpgroup's position in its block";
}

def MGPU_WarpIdOp : MGPU_IndexOp<"warp_id"> {
  let summary = "The warp's position in its warpgroup, from 0 to 3";
  let description = [{
    Has a value only under `mgpu.warps`.
  }];
}

def MGPU_SetMaxNRegOp : MGPU_SyncOp<"setmaxnreg"> {
  let summary = "Changes the warpgroup's register budget";
  let description = [{
    `dec` returns registers to the block's pool. `inc` takes them from it, and
    blocks until they are there (CAP4).

    ```mlir
    mgpu.setmaxnreg inc 232
    ```
  }];
  let arguments = (ins MGPU_RegisterAction:$action, I64Attr:$count);
  let assemblyFormat = "$action $count attr-dict";
}

#endif // MGPU_DIALECT_LAUNCHOPS_TD
