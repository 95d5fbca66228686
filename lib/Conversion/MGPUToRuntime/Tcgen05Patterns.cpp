//===- Tcgen05Patterns.cpp - Tensor memory and tcgen05 --------------------===//

#include "MGPUToRuntime/CallPatterns.h"

using namespace mlir;
using namespace mgpu;

static MgpuiTmemLayout getLayout(TmemViewOp op) {
  std::optional<TmemLayout> layout = op.getLayout();
  if (!layout)
    return MgpuiTmemRows;
  switch (*layout) {
  case TmemLayout::Split:
    return MgpuiTmemSplit;
  case TmemLayout::Scales:
    return MgpuiTmemScales;
  case TmemLayout::SplitScales:
    return MgpuiTmemSplitScales;
  }
  llvm_unreachable("unknown layout");
}

static Value emitView(TmemViewOp op, TmemViewOp::Adaptor in,
                      CallBuilder &emit) {
  ShapedType type = op.getType();
  unsigned bits = op.getPadded() ? 8 : getStorageBits(type.getElementType());
  return emit.call(MGPUI(tmem_view),
                   {emit.string(op.getName()), in.getAddress(),
                    CallBuilder::typeCode(type), type.getDimSize(0),
                    type.getDimSize(1), getLayout(op),
                    op.getUnpacked() ? 32 : bits});
}

template <typename OpT>
static Value emitLoad(OpT op, typename OpT::Adaptor in, CallBuilder &emit) {
  ShapedType source = op.getSource().getType();
  Type tile = op->getResult(0).getType();
  return emit.makeTile(tile, [&](Value address) {
    emit.call(MGPUI(tmem_load),
              {in.getSource(), getStarts(emit, source, in.getIndices()),
               padWithOnes(emit, source, getTileShape(tile)), address});
  });
}

namespace {
/// The one op with two results.
class LoadReducePattern : public OpConversionPattern<TmemLoadReduceOp> {
public:
  LoadReducePattern(const TypeConverter &types, ModuleCalls &calls)
      : OpConversionPattern(types, calls.module.getContext()), calls(calls) {}

  LogicalResult
  matchAndRewrite(TmemLoadReduceOp op, OpAdaptor in,
                  ConversionPatternRewriter &rewriter) const override {
    CallBuilder emit(calls, rewriter, op.getLoc());
    Value tile = emitLoad(op, in, emit);
    Value reduced =
        emit.makeTile(op.getReduced().getType(), [&](Value address) {
          emit.call(MGPUI(tmem_reduce_rows),
                    {in.getSource(), emit.readTile(tile),
                     emit.array(getTileShape(tile.getType())),
                     toRuntime(op.getReduction()), op.getAbsolute(),
                     op.getKeepsNaN(), address});
        });
    rewriter.replaceOp(op, {tile, reduced});
    return success();
  }

private:
  ModuleCalls &calls;
};
} // namespace

static void addTensorMemoryOps(CallPatterns &patterns) {
  patterns.add<TmemAllocOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(tmem_alloc),
                     {in.getSlot(), in.getColumns(), op.getPaired()});
  });
  patterns.add<TmemDeallocOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(tmem_dealloc),
                     {in.getAddress(), in.getColumns(), op.getPaired()});
  });
  patterns.add<TmemRelinquishOp>([](auto op, auto, CallBuilder &emit) {
    return emit.call(MGPUI(tmem_relinquish), {op.getPaired()});
  });
  patterns.add<TmemViewOp>(emitView);
  patterns.add<TmemLoadOp>(emitLoad<TmemLoadOp>);
  patterns.add<TmemStoreOp>([](auto op, auto in, CallBuilder &emit) {
    ShapedType type = op.getTarget().getType();
    return emit.call(
        MGPUI(tmem_store),
        {in.getTarget(), getStarts(emit, type, in.getIndices()),
         padWithOnes(emit, type, getTileShape(op.getValue().getType())),
         emit.readTile(in.getValue())});
  });
  patterns.add<TmemWaitLoadOp>([](auto op, auto, CallBuilder &emit) {
    for (StringRef mark : {issuedLoadAttrName, usedLoadAttrName})
      if (auto load = op->template getAttrOfType<IntegerAttr>(mark))
        return emit.call(MGPUI(tmem_track_load),
                         {load.getInt(), int64_t{mark == usedLoadAttrName}});
    return emit.call(MGPUI(tmem_wait_load));
  });
  patterns.add<TmemWaitStoreOp>([](auto, auto, CallBuilder &emit) {
    return emit.call(MGPUI(tmem_wait_store));
  });
}

static void addTensorCoreOps(CallPatterns &patterns) {
  patterns.add<Tcgen05CpOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(tcgen05_cp),
                     {in.getSource(), in.getTarget(), op.getPaired()});
  });
  patterns.add<Tcgen05MmaOp>([](auto op, auto in, CallBuilder &emit) {
    int flags = (op.getPaired() ? MgpuiMmaPaired : 0) |
                (op.getSatfinite() ? MgpuiMmaSaturate : 0) |
                (op.getAScales() ? MgpuiMmaScaled : 0) |
                (op.getMetadata() ? MgpuiMmaSparse : 0) |
                (op.getInterleaved() ? MgpuiMmaInterleaved : 0);
    return emit.call(MGPUI(tcgen05_mma), {in.getA(),
                                          in.getB(),
                                          in.getAcc(),
                                          {in.getAccumulate(), 1},
                                          flags,
                                          {in.getAScales(), 0},
                                          {in.getBScales(), 0},
                                          {in.getMetadata(), 0}});
  });
  patterns.add<Tcgen05CommitOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(tcgen05_commit),
                     {in.getBarrier(),
                      getSlot(in),
                      {in.getMulticast(), 0},
                      getSignalFlags(in.getMulticast(), op.getPaired())});
  });
  patterns.add<Tcgen05FenceOp>([](auto op, auto, CallBuilder &emit) {
    return emit.call(MGPUI(tcgen05_fence), {op.getSide() == FenceSide::After});
  });
}

void mgpu::populateTcgen05Patterns(const TypeConverter &types,
                                   ModuleCalls &calls,
                                   RewritePatternSet &patterns) {
  CallPatterns adder{types, calls, patterns};
  addTensorMemoryOps(adder);
  addTensorCoreOps(adder);
  patterns.add<LoadReducePattern>(types, calls);
}
