//===- CopyInstructions.cpp - Asynchronous copies and prefetches ----------===//

#include "NVVMToMGPU/Patterns.h"

using namespace mlir;
using namespace mgpu;

static constexpr const char *completesBytes = "mbarrier::complete_tx::bytes";

template <typename Op>
static OpcodePart spellHint(Op op) {
  return when(op.getL2CacheHint(), "L2::cache_hint");
}

/// PTX has `::` where the name of a mode has `_`.
template <typename Op>
static std::string spellMode(Op op) {
  SmallVector<StringRef> words;
  stringifyEnum(op.getMode()).split(words, '_');
  return llvm::join(words, "::");
}

/// Four rows and a column name a box of a matrix.
template <typename Op>
static std::string spellRank(Op op) {
  bool picksRows = stringifyEnum(op.getMode()).starts_with("tile_");
  return std::to_string(picksRows ? 2 : op.getCoordinates().size()) + "d";
}

static void addTensorCopies(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<CpAsyncBulkTensorGlobalToSharedClusterOp>([](auto op,
                                                            OpEmitter &emit) {
    // With a predicate, offsets alone choose the mode.
    bool isIm2col =
        op.getMode() == TMALoadMode::TILE && !op.getIm2colOffsets().empty();
    return emit({"cp.async.bulk.tensor", spellRank(op),
                 op.getIsCTAOnly() ? "shared::cta" : "shared::cluster",
                 "global", isIm2col ? "im2col" : spellMode(op), completesBytes,
                 when(op.getMulticastMask(), "multicast::cluster"),
                 op.getGroup() ? spellGroup(*op.getGroup()) : "",
                 spellHint(op)},
                {op.getDstMem(), op.getTmaDescriptor(), op.getCoordinates(),
                 op.getMbar(), op.getIm2colOffsets(), op.getMulticastMask(),
                 op.getL2CacheHint()});
  });
  patterns.add<CpAsyncBulkTensorSharedCTAToGlobalOp>([](auto op,
                                                        OpEmitter &emit) {
    bool isIm2col = op.getMode() == TMAStoreMode::IM2COL;
    return emit({"cp.async.bulk.tensor", spellRank(op), "global.shared::cta",
                 isIm2col ? "im2col_no_offs" : spellMode(op), "bulk_group",
                 spellHint(op)},
                {op.getTmaDescriptor(), op.getCoordinates(), op.getSrcMem(),
                 op.getL2CacheHint()});
  });
  patterns.add<CpAsyncBulkTensorReduceOp>([](auto op, OpEmitter &emit) {
    bool isIm2col = op.getMode() == TMAStoreMode::IM2COL;
    return emit({"cp.reduce.async.bulk.tensor", spellRank(op),
                 "global.shared::cta", op.getRedKind(),
                 isIm2col ? "im2col_no_offs" : spellMode(op), "bulk_group",
                 spellHint(op)},
                {op.getTmaDescriptor(), op.getCoordinates(), op.getSrcMem(),
                 op.getL2CacheHint()});
  });
  patterns.add<CpAsyncBulkTensorPrefetchOp>([](auto op, OpEmitter &emit) {
    return emit({"cp.async.bulk.prefetch.tensor", spellRank(op), "L2.global",
                 spellMode(op), spellHint(op)},
                {op->getOperands()});
  });
}

static void addBulkCopies(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<CpAsyncBulkGlobalToSharedClusterOp>(
      [](auto op, OpEmitter &emit) {
        return emit({"cp.async.bulk", getStateSpace(op.getDstMem()), "global",
                     completesBytes,
                     when(op.getMulticastMask(), "multicast::cluster"),
                     spellHint(op)},
                    {op.getDstMem(), op.getSrcMem(), op.getSize(), op.getMbar(),
                     op.getMulticastMask(), op.getL2CacheHint()});
      });
  patterns.add<CpAsyncBulkSharedCTAToSharedClusterOp>([](auto op,
                                                         OpEmitter &emit) {
    return emit({"cp.async.bulk.shared::cluster.shared::cta", completesBytes},
                {op.getDstMem(), op.getSrcMem(), op.getSize(), op.getMbar()});
  });
  patterns.add<CpAsyncBulkSharedCTAToGlobalOp>([](auto op, OpEmitter &emit) {
    return emit({"cp.async.bulk.global.shared::cta.bulk_group", spellHint(op),
                 when(op.getByteMask(), "cp_mask")},
                {op->getOperands()});
  });
  patterns.add<CpAsyncBulkPrefetchOp>([](auto op, OpEmitter &emit) {
    return emit({"cp.async.bulk.prefetch.L2.global", spellHint(op)},
                {op->getOperands()});
  });
  patterns.addPlain<CpAsyncBulkCommitGroupOp>("cp.async.bulk.commit_group");
  patterns.add<CpAsyncBulkWaitGroupOp>([](auto op, OpEmitter &emit) {
    return emit(
        {"cp.async.bulk.wait_group", when(op.getReadAttr() != nullptr, "read")},
        {op.getGroup()});
  });
}

static Words emitPrefetch(NVVM::PrefetchOp op, OpEmitter &emit) {
  StringRef space =
      op.getInParamSpace() ? "param" : getStateSpace(op.getAddr());
  std::string level = "tensormap";
  if (op.getCacheLevel())
    level = stringifyEnum(*op.getCacheLevel());
  if (op.getEvictPriority())
    level += "::" + stringifyEnum(*op.getEvictPriority()).str();
  return emit({op.getUniform() ? "prefetchu" : "prefetch", space, level},
              {op.getAddr()});
}

void mgpu::addCopyInstructions(PtxPatterns &patterns) {
  using namespace NVVM;
  addTensorCopies(patterns);
  addBulkCopies(patterns);
  patterns.add<NVVM::CpAsyncOp>([](auto op, OpEmitter &emit) {
    return emit({"cp.async", op.getModifier(), "shared.global"},
                {op.getDst(), op.getSrc(), op.getSize(), op.getCpSize()});
  });
  patterns.addPlain<CpAsyncCommitGroupOp>("cp.async.commit_group");
  patterns.add<CpAsyncWaitGroupOp>([](auto op, OpEmitter &emit) {
    return emit({"cp.async.wait_group"}, {op.getN()});
  });
  patterns.add<CpAsyncMBarrierArriveOp>([](auto op, OpEmitter &emit) {
    return emit({"cp.async.mbarrier.arrive", when(op.getNoinc(), "noinc"),
                 getStateSpace(op.getAddr()), "b64"},
                {op.getAddr()});
  });
  patterns.add<NVVM::PrefetchOp>(emitPrefetch);
  patterns.add<NVVM::BulkStoreOp>([](auto op, OpEmitter &emit) {
    return emit({"st.bulk", getStateSpace(op.getAddr())},
                {op->getOperands(), op.getInitVal()});
  });
  patterns.add<MapaOp>([](auto op, OpEmitter &emit) {
    bool isGeneric = getStateSpace(op.getA()).empty();
    return emit({isGeneric ? "mapa.u64" : "mapa.shared::cluster.u32"},
                {op->getOperands()});
  });
}
