//===- LaneHazards.h - What an edit does within a warpgroup -----*- C++ -*-===//

#ifndef MGPU_LIB_ADVICE_LANEHAZARDS_H
#define MGPU_LIB_ADVICE_LANEHAZARDS_H

#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Runtime/Vocabulary.h"

namespace mgpu {

/// The synchronisation that edits take away.
struct Losses {
  llvm::DenseSet<mlir::Operation *> removed, loosened;
  /// Those that Pallas adds unless `unsafe_no_auto_barriers` is set.
  bool autoBarriers = false;
};

/// Two ops of one agent, whose lanes might overtake each other between them.
struct LaneHazard {
  mlir::Operation *earlier, *later;
};

/// A run cannot see these, since it takes an agent's lanes as one. This looks
/// at every path, and takes two accesses to one buffer to overlap.
std::optional<LaneHazard> findLaneHazard(LaunchOp launch, rt::Language frontEnd,
                                         const Losses &losses);

/// Returns the allocation or argument that `ref` is a view of.
mlir::Value getRoot(mlir::Value ref);

} // namespace mgpu

#endif // MGPU_LIB_ADVICE_LANEHAZARDS_H
