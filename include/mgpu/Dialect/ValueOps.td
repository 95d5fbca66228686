//===- ValueOps.td - Arithmetic with a GPU's own bits ------*- tablegen -*-===//

#ifndef MGPU_DIALECT_VALUEOPS_TD
#define MGPU_DIALECT_VALUEOPS_TD

include "mgpu/Dialect/Base.td"

def MGPU_TileMmaOp : MGPU_Op<"mma", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "Multiplies tiles as `mma.sync` does";
  let description = [{
    Returns the accumulator (MxN) plus the product of A (MxK) and B (KxN). It
    stands for as many instructions as the shapes need, each of which takes 32
    bytes of a row of A. `f32` operands are read as tf32 (WG7).

    ```mlir
    %sum = mgpu.mma %a, %b, %acc
        : tensor<64x32xf16>, tensor<32x8xf16>, tensor<64x8xf32>
    ```
  }];
  let arguments = (ins
      StaticShapeTensorOf<[F8E4M3FN, F8E5M2, F16, BF16, F32]>:$a,
      StaticShapeTensorOf<[F8E4M3FN, F8E5M2, F16, BF16, F32]>:$b,
      StaticShapeTensorOf<[F16, F32]>:$acc);
  let results = (outs StaticShapeTensorOf<[F16, F32]>:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $acc attr-dict `:` type($a) `,` type($b) `,` type($acc)
  }];
  let hasVerifier = 1;
}

#endif // MGPU_DIALECT_VALUEOPS_TD
