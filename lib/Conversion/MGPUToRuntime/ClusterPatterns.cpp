//===- ClusterPatterns.cpp - Ops of clusters ------------------------------===//

#include "MGPUToRuntime/CallPatterns.h"

using namespace mlir;
using namespace mgpu;

static void addPeerOps(CallPatterns &patterns) {
  patterns.add<ClusterRankOp>([](auto op, auto, CallBuilder &emit) {
    return emit.fromWord(emit.call(MGPUI(cluster_rank)), op.getType());
  });
  patterns.add<ClusterBlockIdOp>([](auto op, auto, CallBuilder &emit) {
    return emit.fromWord(emit.call(MGPUI(cluster_block_id), {op.getAxis()}),
                         op.getType());
  });
  patterns.add<PeerOp>([](auto, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(cluster_peer), {in.getSource(), in.getRank()});
  });
  patterns.add<ClusterArriveOp>([](auto op, auto, CallBuilder &emit) {
    return emit.call(MGPUI(cluster_arrive), {op.getRelaxed()});
  });
  patterns.add<ClusterWaitOp>([](auto, auto, CallBuilder &emit) {
    return emit.call(MGPUI(cluster_wait));
  });
  patterns.add<FenceMBarrierInitOp>([](auto, auto, CallBuilder &emit) {
    return emit.call(MGPUI(fence_mbarrier_init));
  });
  patterns.add<StoreAsyncOp>([](auto op, auto in, CallBuilder &emit) {
    ShapedType type = op.getTarget().getType();
    Arguments arguments = {
        in.getTarget(),
        getStarts(emit, type, in.getIndices()),
        padWithOnes(emit, type, getTileShape(op.getValue().getType())),
        emit.readTile(in.getValue()),
        in.getBarrier(),
        getSlot(in)};
    if (!op.getReduction())
      return emit.call(MGPUI(store_async), arguments);
    arguments.push_back(toRuntime(op.getReduction()));
    return emit.call(MGPUI(red_async), arguments);
  });
  patterns.add<BulkCopyOp>([](auto, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(bulk_copy), {in.getSource(), in.getTarget(),
                                        in.getBarrier(), getSlot(in)});
  });
}

static void addLaunchControlOps(CallPatterns &patterns) {
  patterns.add<TryCancelOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(clc_try_cancel), {in.getResponse(), in.getBarrier(),
                                             getSlot(in), op.getMulticast()});
  });
  patterns.add<IsCanceledOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.fromWord(
        emit.call(MGPUI(clc_is_canceled), {emit.readTile(in.getResponse())}),
        op.getType());
  });
  patterns.add<FirstBlockIdOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.fromWord(
        emit.call(MGPUI(clc_first_block_id),
                  {emit.readTile(in.getResponse()), op.getAxis()}),
        op.getType());
  });
}

void mgpu::populateClusterPatterns(const TypeConverter &types,
                                   ModuleCalls &calls,
                                   RewritePatternSet &patterns) {
  CallPatterns adder{types, calls, patterns};
  addPeerOps(adder);
  addLaunchControlOps(adder);
}
