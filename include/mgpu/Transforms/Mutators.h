//===- Mutators.h - The parts of finding and applying mutations -*- C++ -*-===//

#ifndef MGPU_TRANSFORMS_MUTATORS_H
#define MGPU_TRANSFORMS_MUTATORS_H

#include "mgpu/Transforms/Mutation.h"

#include <functional>

namespace mgpu {

inline constexpr int64_t warpgroupThreads = 128;

/// What an op does for synchronisation.
enum class Role : uint8_t {
  None,
  /// Later ops rely on it, as on a wait or an init.
  Guards,
  /// It vouches for earlier ops, as an arrival or a commit does.
  Vouches,
  /// It stands between earlier and later ops, as a fence or a barrier does.
  Separates,
  /// A barrier among the lanes of one warpgroup, which act as one anyway.
  JoinsLanes,
  /// It only sets a count or a scope, so its place does not matter.
  Configures,
};

Role getRole(mlir::Operation *op);

/// A change that has been found possible but not yet made; null if it is not.
using Edit = std::function<void()>;

/// Returns the op that `op` can move past in the direction of `kind`, or null.
mlir::Operation *findOpToPass(mlir::Operation *op, Mutation::Kind kind);

void movePast(mlir::Operation *op, mlir::Operation *passed);

/// Returns the change of `kind` to the operands or attributes of `op`.
Edit findWeakening(mlir::Operation *op, Mutation::Kind kind);

} // namespace mgpu

#endif // MGPU_TRANSFORMS_MUTATORS_H
