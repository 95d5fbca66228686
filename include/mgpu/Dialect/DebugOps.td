//===- DebugOps.td - Printing and checking values ----------*- tablegen -*-===//

#ifndef MGPU_DIALECT_DEBUGOPS_TD
#define MGPU_DIALECT_DEBUGOPS_TD

include "mgpu/Dialect/Base.td"

class MGPU_DebugOp<string mnemonic, list<Trait> traits = []>
    : MGPU_Op<mnemonic, traits # [MemoryEffects<[MemWrite]>]>;

def MGPU_PrintOp : MGPU_DebugOp<"print"> {
  let summary = "Prints a line";
  let description = [{
    Replaces each `{}` with the next value. Each agent prints once. Lines come
    out block by block in grid order, whatever the number of host threads.

    ```mlir
    mgpu.print "step {}: {}", %k, %tile : index, tensor<2x2xf32>
    ```
  }];
  let arguments = (ins StrAttr:$format, Variadic<MGPU_Tile>:$values);
  let assemblyFormat = "$format attr-dict (`,` $values^ `:` type($values))?";
  let hasVerifier = 1;
}

def MGPU_AssertOp : MGPU_DebugOp<"assert"> {
  let summary = "Stops the run unless a condition holds";
  let description = [{
    ```mlir
    mgpu.assert %fits, "K must be a multiple of 8"
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def MGPU_UnsupportedOp : MGPU_DebugOp<"unsupported"> {
  let summary = "Marks what a front end could not translate";
  let description = [{
    When it runs, in an agent or in host code, it reports `message` as an
    `unsupported` finding (RUN3) and stops the run, whose verdict is then
    `incomplete`. With `resume` the run goes on, and ends `passed` at best.

    A message that starts with a rule or an assumption in brackets is reported
    under that instead. A front end uses this for what it has found itself.

    ```mlir
    mgpu.unsupported "semaphores are not modelled"
    mgpu.unsupported "the cache hint is ignored" resume
    ```
  }];
  let arguments = (ins StrAttr:$message, UnitAttr:$resume);
  let assemblyFormat = "$message (`resume` $resume^)? attr-dict";
}

def MGPU_ExpectEqOp : MGPU_DebugOp<"expect_eq", [SameTypeOperands]> {
  let summary = "Checks that two tiles hold the same bits";
  let description = [{
    Any NaN equals any other. A difference is an `assertion` finding that gives
    the first differing element; the run goes on.

    ```mlir
    mgpu.expect_eq %actual, %expected : tensor<64xi32>
    ```
  }];
  let arguments = (ins MGPU_Tile:$actual, MGPU_Tile:$expected);
  let assemblyFormat = "$actual `,` $expected attr-dict `:` type($actual)";
}

def MGPU_ExpectNearOp : MGPU_DebugOp<"expect_near", [SameTypeOperands]> {
  let summary = "Checks that two floating-point tiles are close";
  let description = [{
    Like `mgpu.expect_eq`, but elements may differ by
    `atol + rtol * abs(expected)`. An infinity is near only itself.

    ```mlir
    mgpu.expect_near %actual, %expected atol 1.0e-3 rtol 1.0e-2 : tensor<64xf32>
    ```
  }];
  let arguments = (ins MGPU_Tile:$actual, MGPU_Tile:$expected,
                       OptionalAttr<F64Attr>:$atol,
                       OptionalAttr<F64Attr>:$rtol);
  let assemblyFormat = [{
    $actual `,` $expected (`atol` $atol^)? (`rtol` $rtol^)? attr-dict
    `:` type($actual)
  }];
  let hasVerifier = 1;
}

#endif // MGPU_DIALECT_DEBUGOPS_TD
