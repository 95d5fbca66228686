//===- Sync.h - An op as the search for advice sees it ----------*- C++ -*-===//
//
// TileSync.cpp knows the ops of warpgroups, and ThreadSync.cpp the instructions
// of lanes. The search knows neither.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_ADVICE_SYNC_H
#define MGPU_LIB_ADVICE_SYNC_H

#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Transforms/Mutation.h"

namespace mgpu {

/// Where waits and arrivals meet. It only says which edits to try together, so
/// a wrong guess costs a rerun or an item of advice.
struct Channel {
  bool meets(const Channel &other) const {
    if (!base || base != other.base ||
        (launch && other.launch && launch != other.launch))
      return false;
    // An index into an array of barriers leads on from its start.
    if (isIndexed != other.isIndexed)
      return isIndexed ? offset <= other.offset : other.offset <= offset;
    return offset == other.offset;
  }

  /// Null if the op meets no other.
  const void *base = nullptr;
  uint64_t offset = 0;
  bool isIndexed = false;
  /// The launch that it belongs to, if that is known.
  mlir::Operation *launch = nullptr;
};

/// An op that advice may remove or loosen.
struct Sync {
  enum Kind : uint8_t {
    Wait,
    Arrival,
    /// It arrives and waits, and may meet another op.
    Barrier,
    /// It waits for the agent's own work, or separates its ops.
    Solitary,
  };

  mlir::Operation *op;
  Kind kind;
  Channel channel = {};
  /// How many groups it leaves in flight, if it counts them.
  std::optional<int64_t> pending = {};
  /// Whether it could wait only until copies have read their sources.
  bool mayBeReadOnly = false;
  /// Whether it is a barrier of one warpgroup or warp.
  bool joinsLanes = false;
};

std::optional<Sync> findTileSync(mlir::Operation *op);
std::optional<Sync> findThreadSync(PtxOp op);

inline std::optional<Sync> findSync(mlir::Operation *op) {
  auto instruction = mlir::dyn_cast<PtxOp>(op);
  return instruction ? findThreadSync(instruction) : findTileSync(op);
}

/// Whether `op` may order accesses of another program. Any op on the way to or
/// from it may be part of that, and no rerun would show it.
bool meetsOtherPrograms(mlir::Operation *op);
bool meetsOtherLaunches(PtxOp op);

/// Whether what comes before or after a program on several devices may rely on
/// `op`.
bool reachesOtherDevices(mlir::Operation *op);

/// Whether `op` can go with the synchronisation that it is a part of, as the
/// choice of a lane or the record of a barrier's parity can.
bool isIncidental(PtxOp op);

/// Whether `op` is a barrier of a warp in a program with other collectives. A
/// run takes those to order lanes too, and does not always list the assumption.
bool hasSilentStandIn(PtxOp op);

/// Takes `PendingUp` or `ReadOnly`, for an op whose `Sync` allows it.
void weakenInstruction(PtxOp op, Mutation::Kind kind);

} // namespace mgpu

#endif // MGPU_LIB_ADVICE_SYNC_H
