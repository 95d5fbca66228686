//===- Passes.td - Passes within the mgpu dialect ----------*- tablegen -*-===//

#ifndef MGPU_TRANSFORMS_PASSES_TD
#define MGPU_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def MutateSync : Pass<"mgpu-mutate-sync", "::mlir::ModuleOp"> {
  let summary = "Delete, move or weaken one synchronisation op";
  let description = [{
    Applies the mutation with the given number, and emits a remark at its op.

    Without a number it changes nothing, and writes a line for each mutation to
    standard output. Tabs separate the number, the kind, the op, the op that a
    move passes (or `-`), and each `file:line:column` of the op's location.
  }];
  let options = [
    Option<"mutant", "mutant", "unsigned", "0",
           "The mutation to apply, counted from 1; without it, list them all">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

#endif // MGPU_TRANSFORMS_PASSES_TD
