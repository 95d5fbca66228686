//===- Origin.h - What a front end says about its ops -----------*- C++ -*-===//
//
// In a module from Pallas, the ops of a call that matters to advice have a
// location such as
//
//   fused<{call = "plgpu.commit_smem", editable, joins}>["kernel.py":12:5]
//
// `markOrigins` gives the same to thread code that the user wrote.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_ADVICE_ORIGIN_H
#define MGPU_LIB_ADVICE_ORIGIN_H

#include "mlir/IR/BuiltinOps.h"

namespace mgpu {

struct Origin {
  explicit Origin(mlir::Operation *op);

  llvm::StringRef call;
  /// The user wrote the call, and not a library on their behalf.
  bool isEditable = false;
  /// On a GPU, the call ends in a barrier of its warpgroup.
  bool joinsLanes = false;
  bool isByOneLane = false;
  /// Its stores may lack the barriers that Pallas puts around others.
  bool isBare = false;
  /// It launches a lowered kernel that leaves `unsafe_no_auto_barriers` unset.
  bool hasAutoBarriers = false;
};

} // namespace mgpu

#endif // MGPU_LIB_ADVICE_ORIGIN_H
