//===- TileSync.cpp - The ops of warpgroups that advice edits -------------===//

#include "LaneHazards.h"
#include "Sync.h"
#include "mgpu/Transforms/Mutators.h"

using namespace mlir;
using namespace mgpu;

static Channel getChannelOfRef(Operation *op) {
  return {getRoot(op->getOperand(0)).getAsOpaquePointer()};
}

template <typename OpT>
static Channel getChannelOfKind() {
  return {TypeID::get<OpT>().getAsOpaquePointer()};
}

/// `grid.wait` is left out: it is for a launch that the program may not have.
std::optional<Sync> mgpu::findTileSync(Operation *op) {
  if (auto arrive = dyn_cast<MBarrierArriveOp>(op); arrive && arrive.getBytes())
    return std::nullopt;
  if (isa<MBarrierArriveOp, SemaphoreSignalOp, Tcgen05CommitOp>(op))
    return Sync{op, Sync::Arrival, getChannelOfRef(op)};
  if (isa<MBarrierWaitOp, SemaphoreWaitOp>(op))
    return Sync{op, Sync::Wait, getChannelOfRef(op)};
  if (isa<ClusterArriveOp, ClusterWaitOp>(op))
    return Sync{op, isa<ClusterWaitOp>(op) ? Sync::Wait : Sync::Arrival,
                getChannelOfKind<ClusterWaitOp>()};
  if (getRole(op) == Role::JoinsLanes)
    return Sync{.op = op, .kind = Sync::Solitary, .joinsLanes = true};
  if (isa<BarrierArriveOp, BarrierSyncOp>(op))
    return Sync{op, isa<BarrierSyncOp>(op) ? Sync::Barrier : Sync::Arrival,
                getChannelOfKind<BarrierSyncOp>()};
  if (isa<BulkWaitOp, CpAsyncWaitOp, WgmmaWaitOp>(op))
    return Sync{.op = op,
                .kind = Sync::Solitary,
                .pending = op->getAttrOfType<IntegerAttr>("pending").getInt(),
                .mayBeReadOnly =
                    isa<BulkWaitOp>(op) && !cast<BulkWaitOp>(op).getReadOnly()};
  if (isa<TmemWaitLoadOp, TmemWaitStoreOp>(op) ||
      (getRole(op) == Role::Separates && op->use_empty() &&
       op->getNumOperands() == 0))
    return Sync{op, Sync::Solitary};
  return std::nullopt;
}

/// Only a semaphore that is an argument outlasts the program.
bool mgpu::meetsOtherPrograms(Operation *op) {
  return isa<SemaphoreWaitOp, SemaphoreSignalOp>(op) &&
         isa<BlockArgument>(getRoot(op->getOperand(0)));
}

bool mgpu::reachesOtherDevices(Operation *op) {
  return isa<SemaphoreWaitOp, SemaphoreSignalOp, FenceOp, FenceProxyAliasOp>(
      op);
}
