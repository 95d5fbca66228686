//===- Origin.h - What a front end says about its ops -----------*- C++ -*-===//
//
// In a module from Pallas, the ops of a call that matters to advice have a
// location such as
//
//   fused<{call = "plgpu.commit_smem", editable, joins}>["kernel.py":12:5]
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_ADVICE_ORIGIN_H
#define MGPU_LIB_ADVICE_ORIGIN_H

#include "mlir/IR/BuiltinOps.h"

namespace mgpu {

struct Origin {
  explicit Origin(mlir::Operation *op) {
    auto fused = llvm::dyn_cast<mlir::FusedLocWith<mlir::DictionaryAttr>>(
        mlir::LocationAttr(op->getLoc()));
    if (!fused)
      return;
    mlir::DictionaryAttr facts = fused.getMetadata();
    if (auto name = facts.getAs<mlir::StringAttr>("call"))
      call = name;
    isEditable = facts.contains("editable");
    joinsLanes = facts.contains("joins");
    isByOneLane = facts.contains("one_lane");
    isBare = facts.contains("bare");
  }

  llvm::StringRef call;
  /// The user wrote the call, and not a library on their behalf.
  bool isEditable = false;
  /// On a GPU, the call ends in a barrier of its warpgroup.
  bool joinsLanes = false;
  bool isByOneLane = false;
  /// Its stores may lack the barriers that Pallas puts around others.
  bool isBare = false;
};

} // namespace mgpu

#endif // MGPU_LIB_ADVICE_ORIGIN_H
