//===- Roles.cpp - Which ops synchronise, and how -------------------------===//

#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Transforms/Mutators.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

static Role getRoleOfOrder(MemoryOrder order) {
  switch (order) {
  case MemoryOrder::Relaxed:
    return Role::Configures;
  case MemoryOrder::Acquire:
    return Role::Guards;
  case MemoryOrder::Release:
    return Role::Vouches;
  case MemoryOrder::AcqRel:
  case MemoryOrder::Sc:
    return Role::Separates;
  }
  llvm_unreachable("unknown order");
}

static bool joinsLanes(BarrierSyncOp op) {
  // A function may be called under `mgpu.warps`.
  return op.getThreads() &&
         getConstantIntValue(op.getThreads()) == warpgroupThreads &&
         op->getParentOfType<LaunchOp>() && !op->getParentOfType<WarpsOp>();
}

Role mgpu::getRole(Operation *op) {
  return llvm::TypeSwitch<Operation *, Role>(op)
      .Case<MBarrierInitOp, MBarrierExpectTxOp, MBarrierWaitOp, MBarrierTestOp,
            ClusterWaitOp, BulkWaitOp, CpAsyncWaitOp, WgmmaWaitOp,
            TmemWaitLoadOp, TmemWaitStoreOp, SemaphoreWaitOp, GridWaitOp>(
          [](auto) { return Role::Guards; })
      .Case<MBarrierInvalOp, MBarrierArriveOp, BarrierArriveOp, ClusterArriveOp,
            BulkCommitOp, CpAsyncCommitOp, CpAsyncArriveOp, WgmmaCommitOp,
            Tcgen05CommitOp, TmemDeallocOp, SemaphoreSignalOp>(
          [](auto) { return Role::Vouches; })
      .Case<FenceOp, FenceProxyAsyncOp, FenceProxyAliasOp, FenceMBarrierInitOp,
            WgmmaFenceOp, Tcgen05FenceOp>([](auto) { return Role::Separates; })
      .Case<AtomicLoadOp, AtomicStoreOp, AtomicRmwOp, AtomicExchangeOp>(
          [](auto atomic) { return getRoleOfOrder(atomic.getOrder()); })
      .Case([](BarrierSyncOp barrier) {
        return joinsLanes(barrier) ? Role::JoinsLanes : Role::Separates;
      })
      .Case([](MBarrierAllocOp) { return Role::Configures; })
      .Default(Role::None);
}
