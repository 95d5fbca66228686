//===- SyncInstructions.cpp - Barriers, fences and exchanges --------------===//

#include "NVVMToMGPU/Patterns.h"

using namespace mlir;
using namespace mgpu;

/// PTX gives an arrival a destination even where nothing can use the state.
template <typename Op>
static Words emitArrival(Op op, OpEmitter &emit, const char *name,
                         Value count) {
  emit.results = {emit.getI64Type()};
  return emit({name, op.getRelaxed() ? "relaxed" : "release", op.getScope(),
               getStateSpace(op.getAddr()), "b64"},
              {op.getAddr(), count});
}

template <typename Op>
static Words emitTest(Op op, OpEmitter &emit, const char *name) {
  return emit({name,
               when(op.getStateOrPhase().getType().isInteger(32), "parity"),
               op.getRelaxed() ? "relaxed" : "acquire", op.getScope(),
               getStateSpace(op.getAddr()), "b64"},
              {op->getOperands()});
}

static void addMBarriers(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<NVVM::MBarrierInitOp>([](auto op, OpEmitter &emit) {
    return emit({"mbarrier.init", getStateSpace(op.getAddr()), "b64"},
                {op.getAddr(), op.getCount()});
  });
  auto spell = [](const char *name) {
    return [name](auto op, OpEmitter &emit) {
      return emit({name, getStateSpace(op.getAddr()), "b64"},
                  {op->getOperands()});
    };
  };
  patterns.add<NVVM::MBarrierInvalOp>(spell("mbarrier.inval"));
  patterns.add<MBarrierArriveNocompleteOp>(spell("mbarrier.arrive.noComplete"));
  patterns.add<MBarrierArriveDropNocompleteOp>(
      spell("mbarrier.arrive_drop.noComplete"));
  patterns.add<NVVM::MBarrierExpectTxOp, MBarrierCompleteTxOp>(
      [](auto op, OpEmitter &emit) {
        return emit({op->getName().stripDialect(), "relaxed", op.getScope(),
                     getStateSpace(op.getAddr()), "b64"},
                    {op->getOperands()});
      });
  patterns.add<NVVM::MBarrierArriveOp>([](auto op, OpEmitter &emit) {
    return emitArrival(op, emit, "mbarrier.arrive", op.getCount());
  });
  patterns.add<MBarrierArriveDropOp>([](auto op, OpEmitter &emit) {
    return emitArrival(op, emit, "mbarrier.arrive_drop", op.getCount());
  });
  patterns.add<MBarrierArriveExpectTxOp>([](auto op, OpEmitter &emit) {
    return emitArrival(op, emit, "mbarrier.arrive.expect_tx", op.getTxcount());
  });
  patterns.add<MBarrierArriveDropExpectTxOp>([](auto op, OpEmitter &emit) {
    return emitArrival(op, emit, "mbarrier.arrive_drop.expect_tx",
                       op.getTxcount());
  });
  patterns.add<MBarrierTestWaitOp>([](auto op, OpEmitter &emit) {
    return emitTest(op, emit, "mbarrier.test_wait");
  });
  patterns.add<MBarrierTryWaitOp>([](auto op, OpEmitter &emit) {
    return emitTest(op, emit, "mbarrier.try_wait");
  });
  // This op is a whole loop.
  patterns.add<MBarrierTryWaitParityOp>([spell](auto op, OpEmitter &emit) {
    emit.results = {emit.getI1Type()};
    Words passed = spell("mbarrier.try_wait.parity")(op, emit);
    passed.front().getDefiningOp<PtxOp>().setRetried(true);
    return passed;
  });
}

static Words emitNamedBarrier(NVVM::BarrierOp op, OpEmitter &emit) {
  Value id = op.getBarrierId() ? op.getBarrierId() : emit.getInteger(0);
  if (!op.getReductionOp() || !op.getReductionPredicate())
    return emit({"bar.sync"}, {id, op.getNumberOfThreads()});
  bool counts = *op.getReductionOp() == NVVM::BarrierReduction::POPC;
  Value vote =
      arith::CmpIOp::create(emit, arith::CmpIPredicate::ne,
                            op.getReductionPredicate(), emit.getInteger(0));
  emit.results = {emit.getIntegerType(counts ? 32 : 1)};
  return emit({"bar.red", *op.getReductionOp(), counts ? "u32" : "pred"},
              {id, op.getNumberOfThreads(), vote});
}

static void addNamedBarriers(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<Barrier0Op>(
      [](auto, OpEmitter &emit) { return emit({"bar.sync"}, {0}); });
  patterns.add<NVVM::BarrierOp>(emitNamedBarrier);
  patterns.add<NVVM::BarrierArriveOp>([](auto op, OpEmitter &emit) {
    Value id = op.getBarrierId() ? op.getBarrierId() : emit.getInteger(0);
    return emit({"bar.arrive"}, {id, op.getNumberOfThreads()});
  });
  patterns.addPlain<SyncWarpOp>("bar.warp.sync");
  patterns
      .add<NVVM::ClusterArriveOp, ClusterArriveRelaxedOp, NVVM::ClusterWaitOp>(
          [](auto op, OpEmitter &emit) {
            return emit({"barrier", op->getName().stripDialect(),
                         when(op.getAlignedAttr() != nullptr, "aligned")});
          });
}

static const char *spellRestriction(NVVM::MemOrderKind order) {
  return order == NVVM::MemOrderKind::ACQUIRE
             ? "acquire.sync_restrict::shared::cluster.cluster"
             : "release.sync_restrict::shared::cta.cluster";
}

static void addFences(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<MembarOp>([](auto op, OpEmitter &emit) {
    return emit({"fence.sc", op.getScope()});
  });
  patterns.addPlain<FenceScClusterOp>("fence.sc.cluster");
  patterns.addPlain<FenceMbarrierInitOp>("fence.mbarrier_init.release.cluster");
  patterns.add<FenceSyncRestrictOp>([](auto op, OpEmitter &emit) {
    return emit({"fence", spellRestriction(op.getOrder())});
  });
  patterns.add<FenceProxySyncRestrictOp>([](auto op, OpEmitter &emit) {
    return emit(
        {"fence.proxy.async::generic", spellRestriction(op.getOrder())});
  });
  patterns.add<NVVM::FenceProxyOp>([](auto op, OpEmitter &emit) {
    std::string kind = stringifyEnum(op.getKind()).str();
    if (op.getSpace())
      kind += "::" + stringifyEnum(*op.getSpace()).str();
    return emit({"fence.proxy", kind});
  });
  patterns.add<FenceProxyAcquireOp, FenceProxyReleaseOp>(
      [](auto op, OpEmitter &emit) {
        return emit({"fence.proxy.tensormap::generic",
                     op->getName().getStringRef().rsplit('.').second,
                     op.getScope()},
                    {op->getOperands()});
      });
}

static const char *spellRedux(NVVM::ReduxKind kind) {
  static constexpr const char *names[] = {
      "none",    "add.s32", "and.b32", "max.s32", "min.s32", "or.b32",
      "max.u32", "min.u32", "xor.b32", "min.f32", "max.f32"};
  static_assert(std::size(names) == NVVM::getMaxEnumValForReduxKind() + 1);
  return names[static_cast<size_t>(kind)];
}

static void addExchanges(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<ShflOp>([](auto op, OpEmitter &emit) {
    return emit({"shfl.sync", op.getKind(), "b32"},
                {op.getVal(), op.getOffset(), op.getMaskAndClamp(),
                 op.getThreadMask()});
  });
  patterns.add<VoteSyncOp>([](auto op, OpEmitter &emit) {
    return emit({"vote.sync", op.getKind(),
                 op.getKind() == VoteSyncKind::ballot ? "b32" : "pred"},
                {op.getPred(), op.getMask()});
  });
  patterns.add<ElectSyncOp>([](auto op, OpEmitter &emit) {
    emit.results = {emit.getI32Type(), emit.getI1Type()};
    Value mask = op.getMembermask() ? op.getMembermask() : emit.getInteger(-1);
    return emit({"elect.sync"}, {mask});
  });
  patterns.add<ReduxOp>([](auto op, OpEmitter &emit) {
    auto [reduction, type] = StringRef(spellRedux(op.getKind())).split('.');
    return emit({"redux.sync", reduction, when(op.getAbs(), "abs"),
                 when(op.getNan(), "NaN"), type},
                {op->getOperands()});
  });
  patterns.add<MatchSyncOp>([](auto op, OpEmitter &emit) {
    return emit({"match", op.getKind(), "sync",
                 op.getVal().getType().isInteger(64) ? "b64" : "b32"},
                {op.getVal(), op.getThreadMask()});
  });
}

static void addControl(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.addPlain<Exit>("exit");
  patterns.addPlain<Breakpoint>("brkpt");
  patterns.addPlain<NanosleepOp>("nanosleep.u32");
  patterns.add<PMEventOp>([](auto op, OpEmitter &emit) {
    if (op.getEventId())
      return emit({"pmevent"}, {*op.getEventId()});
    return emit({"pmevent.mask"}, {op.getMaskedEventId().value_or(0)});
  });
  patterns.add<SetMaxRegisterOp>([](auto op, OpEmitter &emit) {
    return emit({"setmaxnreg", stringifyEnum(op.getAction()).take_front(3),
                 "sync.aligned.u32"},
                {op.getRegCount()});
  });
  patterns.add<GriddepcontrolOp>([](auto op, OpEmitter &emit) {
    return emit({"griddepcontrol", op.getKind()});
  });
  patterns.add<ClusterLaunchControlTryCancelOp>([](auto op, OpEmitter &emit) {
    return emit({"clusterlaunchcontrol.try_cancel.async.shared::cta",
                 "mbarrier::complete_tx::bytes",
                 when(op.getMulticast(), "multicast::cluster::all"), "b128"},
                {op->getOperands()});
  });
  patterns.add<ClusterLaunchControlQueryCancelOp>([](auto op, OpEmitter &emit) {
    std::string query = "is_canceled.pred";
    if (op.getQueryType() != ClusterLaunchControlQueryType::IS_CANCELED)
      query = "get_first_ctaid::" +
              stringifyEnum(op.getQueryType()).take_back().str() + ".b32";
    return emit({"clusterlaunchcontrol.query_cancel", query, "b128"},
                {op->getOperands()});
  });
}

void mgpu::addSyncInstructions(PtxPatterns &patterns) {
  addMBarriers(patterns);
  addNamedBarriers(patterns);
  addFences(patterns);
  addExchanges(patterns);
  addControl(patterns);
}
