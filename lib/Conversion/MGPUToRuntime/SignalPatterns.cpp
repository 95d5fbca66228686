//===- SignalPatterns.cpp - Atomics, semaphores and meshes ----------------===//

#include "MGPUToRuntime/CallPatterns.h"

using namespace mlir;
using namespace mgpu;

static MgpuiScope toRuntime(MemoryScope scope) {
  static constexpr std::array codes = {MgpuiScopeBlock, MgpuiScopeCluster,
                                       MgpuiScopeDevice, MgpuiScopeSystem};
  return codes[static_cast<size_t>(scope)];
}

static int toRuntime(MemoryOrder order) {
  constexpr int both = MgpuiOrderAcquire | MgpuiOrderRelease;
  static constexpr std::array<int, 5> codes = {0, MgpuiOrderAcquire,
                                               MgpuiOrderRelease, both,
                                               both | MgpuiOrderSequential};
  return codes[static_cast<size_t>(order)];
}

/// Passes the op's element, and then `rest`.
template <typename OpT>
static Value callOnElement(OpT op, typename OpT::Adaptor in, CallBuilder &emit,
                           const RuntimeFunction &function,
                           const Arguments &rest) {
  Arguments arguments = {
      in.getTarget(),
      getStarts(emit, op.getTarget().getType(), in.getIndices())};
  arguments.append(rest);
  return emit.call(function, arguments);
}

static void addAtomics(CallPatterns &patterns) {
  patterns.add<AtomicLoadOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.makeTile(op.getType(), [&](Value result) {
      Arguments rest = {toRuntime(op.getOrder()), toRuntime(op.getScope()),
                        result};
      auto until = op->template getAttrOfType<IntegerAttr>(untilAttrName);
      if (until)
        rest.append({until.getInt(), getPollBound(op)});
      callOnElement(op, in, emit,
                    until ? MGPUI(atomic_poll) : MGPUI(atomic_load), rest);
    });
  });
  patterns.add<AtomicStoreOp>([](auto op, auto in, CallBuilder &emit) {
    return callOnElement(op, in, emit, MGPUI(atomic_store),
                         {toRuntime(op.getOrder()), toRuntime(op.getScope()),
                          emit.readTile(in.getValue())});
  });
  patterns.add<AtomicRmwOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.makeTile(op.getType(), [&](Value result) {
      callOnElement(op, in, emit, MGPUI(atomic_rmw),
                    {toRuntime(op.getOrder()), toRuntime(op.getScope()),
                     emit.readTile(in.getValue()), toRuntime(op.getReduction()),
                     isUsed(op) ? result : emit.null()});
    });
  });
  patterns.add<AtomicExchangeOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.makeTile(op.getType(), [&](Value result) {
      callOnElement(op, in, emit, MGPUI(atomic_exchange),
                    {toRuntime(op.getOrder()), toRuntime(op.getScope()),
                     emit.readTile(in.getValue()),
                     emit.readTile(in.getExpected()), result});
    });
  });
  patterns.add<RedOp>([](auto op, auto in, CallBuilder &emit) {
    Arguments rest = {padWithOnes(emit, op.getTarget().getType(),
                                  getTileShape(op.getValue().getType())),
                      emit.readTile(in.getValue()),
                      toRuntime(op.getReduction())};
    if (!op.getRelease() && op.getScope() == MemoryScope::Device)
      return callOnElement(op, in, emit, MGPUI(red), rest);
    rest.append(
        {op.getRelease() ? MgpuiOrderRelease : 0, toRuntime(op.getScope())});
    return callOnElement(op, in, emit, MGPUI(red_ordered), rest);
  });
  patterns.add<FenceOp>([](auto op, auto, CallBuilder &emit) {
    return emit.call(MGPUI(fence),
                     {toRuntime(op.getOrder()), toRuntime(op.getScope())});
  });
}

static void addSemaphores(CallPatterns &patterns) {
  patterns.add<SemaphoreSignalOp>([](auto op, auto in, CallBuilder &emit) {
    return callOnElement(op, in, emit, MGPUI(semaphore_signal),
                         {in.getAmount(), toRuntime(op.getScope())});
  });
  patterns.add<SemaphoreWaitOp>([](auto op, auto in, CallBuilder &emit) {
    return callOnElement(
        op, in, emit, MGPUI(semaphore_wait),
        {in.getAmount(), toRuntime(op.getScope()), op.getKeep()});
  });
  patterns.add<SemaphoreExpectZeroOp>([](auto, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(semaphore_expect_zero), {in.getTarget()});
  });
  patterns.add<DmaOp>([](auto, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(dma), {in.getSource(),
                                  in.getTarget(),
                                  in.getSignal(),
                                  {in.getSent(), 0},
                                  in.getSent() != nullptr});
  });
  patterns.add<LaunchDependentsOp>([](auto, auto, CallBuilder &emit) {
    return emit.call(MGPUI(grid_launch_dependents));
  });
  patterns.add<GridWaitOp>([](auto, auto, CallBuilder &emit) {
    return emit.call(MGPUI(grid_wait));
  });
}

template <typename OpT>
static int64_t getMeshRank(OpT op) {
  return op.getSource().getType().getRank() - op.getType().getRank();
}

static void addMeshOps(CallPatterns &patterns) {
  patterns.add<DeviceIdOp>([](auto op, auto, CallBuilder &emit) {
    return emit.fromWord(
        emit.call(MGPUI(device_id), {op.getAxis().value_or(-1)}), op.getType());
  });
  patterns.add<ShardOp>([](auto op, auto in, CallBuilder &emit) {
    Arguments indices(in.getIndices().begin(), in.getIndices().end());
    return emit.call(MGPUI(shard),
                     {in.getSource(), getMeshRank(op),
                      indices.empty() ? emit.null() : emit.array(indices)});
  });
  patterns.add<MultimemOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(multimem), {in.getSource(), getMeshRank(op)});
  });
  patterns.add<LoadReduceOp>([](auto op, auto in, CallBuilder &emit) {
    ShapedType type = op.getSource().getType();
    return emit.makeTile(op.getType(), [&](Value result) {
      emit.call(MGPUI(multimem_load_reduce),
                {in.getSource(), getStarts(emit, type, in.getIndices()),
                 padWithOnes(emit, type, getTileShape(op.getType())), result,
                 toRuntime(op.getReduction())});
    });
  });
  patterns.add<FenceProxyAliasOp>([](auto, auto, CallBuilder &emit) {
    return emit.call(MGPUI(fence_proxy_alias));
  });
}

void mgpu::populateSignalPatterns(const TypeConverter &types,
                                  ModuleCalls &calls,
                                  RewritePatternSet &patterns) {
  CallPatterns adder{types, calls, patterns};
  addAtomics(adder);
  addSemaphores(adder);
  addMeshOps(adder);
}
