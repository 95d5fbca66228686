//===- Mutation.h - Small changes to synchronisation ------------*- C++ -*-===//

#ifndef MGPU_TRANSFORMS_MUTATION_H
#define MGPU_TRANSFORMS_MUTATION_H

#include "mlir/IR/Operation.h"

#include <vector>

namespace mgpu {

/// One change to one synchronisation op. docs/mutation.md describes the kinds.
struct Mutation {
  enum class Kind : uint8_t {
    Delete,
    MoveEarlier,
    MoveLater,
    PendingUp,
    ReadOnly,
    NoAcquire,
    NoRelease,
    NoSc,
    NarrowScope,
    OnlySmem,
    OnlyGmem,
    FlipParity,
    BytesUp,
    BytesDown,
    CountUp,
    CountDown,
    Keep,
  };

  Kind kind;
  mlir::Operation *op;
  /// The op that a move passes. Null for the other kinds.
  mlir::Operation *passed = nullptr;

  /// Leaves the IR valid, and every other Mutation of it stale. The `arith`
  /// dialect must be loaded.
  void apply() const;
};

/// Returns a name such as "move-later".
llvm::StringRef getName(Mutation::Kind kind);

/// Returns the mutations of `root` and the ops inside it, ordered by op and
/// then by kind. So a clone has the same ones at the same positions.
std::vector<Mutation> findMutations(mlir::Operation *root);

} // namespace mgpu

#endif // MGPU_TRANSFORMS_MUTATION_H
