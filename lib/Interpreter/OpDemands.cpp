//===- OpDemands.cpp - What each op asks of its target --------------------===//

#include "OpDemands.h"

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;
using rt::RefForm;

namespace {
class DemandsOfOp {
public:
  DemandsOfOp(Frame &frame, rt::Demands &demands)
      : frame(frame), demands(demands) {}

  void addFeatures(Operation *op);
  void addNumbers(Operation *op);
  void addProducts(Operation *op);
  void addAtomics(Operation *op);
  void addCopies(Operation *op);
  void addInstruction(PtxOp op);

private:
  RefForm describe(Value ref);
  std::optional<RefForm> describeIfAny(Value ref) {
    return ref ? std::optional(describe(ref)) : std::nullopt;
  }
  void addReduction(rt::Demands::Via via, std::optional<Reduction> reduction,
                    Value ref);
  void needBlackwell(const char *what) {
    demands.addFeature(rt::Demands::Feature::Blackwell, what);
  }
  void needTcgen05(const char *what) {
    demands.addFeature(rt::Demands::Feature::Tcgen05, what);
  }

  Frame &frame;
  rt::Demands &demands;
};
} // namespace

/// A program with any other type is reported as not modelled.
static rt::ElementType getElementTypeOfRef(Value ref) {
  return rt::parseElementType(debugString(getElementTypeOrSelf(ref)))
      .value_or(rt::ElementType::I64);
}

static rt::Shape getShapeOfRef(Value ref) {
  auto type = cast<ShapedType>(ref.getType());
  return type.hasRank() ? type.getShape().vec() : rt::Shape();
}

static rt::Shape toShape(std::optional<ArrayRef<int64_t>> numbers) {
  return numbers.value_or(ArrayRef<int64_t>()).vec();
}

static std::optional<RefForm::Step> describeStep(Operation *op) {
  if (auto slice = dyn_cast<SliceOp>(op))
    return {{RefForm::Step::Slice, getShapeOfRef(slice),
             toShape(slice.getSteps())}};
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return {{RefForm::Step::Transpose, transpose.getPermutation().vec()}};
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return {{RefForm::Step::Reshape, getShapeOfRef(reshape)}};
  // One device's part has the strides of a slice.
  if (isa<ShardOp, MultimemOp>(op))
    return {{RefForm::Step::Slice, getShapeOfRef(op->getResult(0))}};
  return std::nullopt;
}

/// Fills in the allocation of `form`. Returns false if `root` is none.
static bool describeRoot(Value root, RefForm &form) {
  auto memref = dyn_cast<MemRefType>(root.getType());
  if (auto shared = root.getDefiningOp<SmemAllocOp>()) {
    form.name = shared.getName();
    form.tiling = toShape(shared.getTiling());
    form.swizzle = static_cast<int64_t>(shared.getSwizzle().value_or(0));
    form.isPadded = shared.getPadded();
  } else if (auto matrix = root.getDefiningOp<TmemViewOp>()) {
    form.name = matrix.getName();
    form.isPadded = matrix.getPadded();
    form.isUnpacked = matrix.getUnpacked();
  } else if (!memref || !memref.getLayout().isIdentity()) {
    return false;
  }
  form.isPadded |= !memref && rt::getInfo(form.type).bits == 6;
  form.shape = getShapeOfRef(root);
  return true;
}

/// Returns what findings call an argument of the entry function.
static std::string nameGlobal(Value root) {
  auto argument = dyn_cast<BlockArgument>(root);
  auto function =
      dyn_cast<FunctionOpInterface>(root.getParentBlock()->getParentOp());
  if (!argument || !function)
    return "the tensor";
  auto given = function.getArgAttrOfType<StringAttr>(
      argument.getArgNumber(), MGPUDialect::bufferNameAttr);
  return given ? given.str() : "arg" + std::to_string(argument.getArgNumber());
}

RefForm DemandsOfOp::describe(Value ref) {
  RefForm form{RefForm::Other, getElementTypeOfRef(ref), getShapeOfRef(ref)};
  if (isa<SmemType>(ref.getType()))
    form.place = RefForm::Shared;
  else if (isa<MemRefType, GmemType>(ref.getType()))
    form.place = RefForm::Global;
  std::vector<RefForm::Step> steps;
  auto [root, owner] = frame.resolve(ref);
  while (Operation *op = root.getDefiningOp()) {
    if (std::optional<RefForm::Step> step = describeStep(op))
      steps.push_back(std::move(*step));
    else if (!isa<PeerOp>(op))
      break;
    if (isa<MultimemOp>(op))
      form.place = RefForm::Multimem;
    std::tie(root, owner) = owner->resolve(op->getOperand(0));
  }
  form.name = nameGlobal(root);
  form.hasLayout = describeRoot(root, form);
  if (form.hasLayout)
    form.steps.assign(steps.rbegin(), steps.rend());
  return form;
}

void DemandsOfOp::addFeatures(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case<WgmmaFenceOp, WgmmaCommitOp, WgmmaWaitOp>(
          [&](auto) { demands.addFeature(rt::Demands::Feature::Wgmma); })
      .Case<TmemAllocOp, TmemDeallocOp, TmemRelinquishOp, Tcgen05CpOp,
            Tcgen05MmaOp, Tcgen05CommitOp>([&](auto op) {
        needTcgen05("tcgen05");
        demands.addPairing(op.getPaired());
      })
      .Case([&](Tcgen05FenceOp) { needTcgen05("tcgen05"); })
      .Case<TmemLoadOp, TmemStoreOp, TmemWaitLoadOp, TmemWaitStoreOp>(
          [&](auto) { needTcgen05("tensor memory"); })
      .Case([&](TmemLoadReduceOp) {
        demands.addFeature(rt::Demands::Feature::LoadReduce,
                           "a load with a reduction");
      })
      .Case([&](TmaGatherOp) { needBlackwell("a gather or a scatter"); })
      .Case([&](TmaScatterOp) { needTcgen05("a gather or a scatter"); })
      .Case([&](TmaLoadOp op) {
        if (op.getPaired())
          needTcgen05("a paired copy");
      })
      .Case<TryCancelOp, IsCanceledOp, FirstBlockIdOp>(
          [&](auto) { needBlackwell("cluster launch control"); });
}

/// Returns what `op` needs that came with sm_90, or null.
static const char *findClusterFeature(Operation *op) {
  Attribute scope = op->getAttr("scope");
  if (scope == ScopeAttr::get(op->getContext(), Scope::Cluster) ||
      scope == MemoryScopeAttr::get(op->getContext(), MemoryScope::Cluster))
    return "the scope of a cluster";
  return TypeSwitch<Operation *, const char *>(op)
      .Case<ClusterRankOp, ClusterBlockIdOp, ClusterArriveOp, ClusterWaitOp,
            FenceMBarrierInitOp, PeerOp, StoreAsyncOp>(
          [](auto) { return "an op on a cluster"; })
      .Case<TmaLoadOp, TmaStoreOp, TmaIm2colOp, TmaPrefetchOp, BulkLoadOp,
            BulkStoreOp, BulkCopyOp, BulkCommitOp, BulkWaitOp>(
          [](auto) { return "a bulk or tensor copy"; })
      .Case([](FenceProxyAsyncOp) { return "the async proxy"; })
      .Case([](MBarrierExpectTxOp) { return "a barrier that counts bytes"; })
      .Case([](MBarrierArriveOp arrive) -> const char * {
        if (arrive.getBytes())
          return "a barrier that counts bytes";
        if (arrive.getCount() && !arrive.getNoComplete())
          return "an arrival with a count that may complete the phase";
        return arrive.getRelaxed() ? "a relaxed arrival" : nullptr;
      })
      .Case<MBarrierWaitOp, MBarrierTestOp>([](auto wait) -> const char * {
        return wait.getRelaxed() ? "a relaxed wait" : nullptr;
      })
      .Case<MultimemOp, LoadReduceOp>([](auto) { return "multimem"; })
      .Case<LaunchDependentsOp, GridWaitOp>(
          [](auto) { return "a dependent launch"; })
      .Case([](SetMaxNRegOp) { return "setmaxnreg"; })
      .Default([](auto) { return nullptr; });
}

void DemandsOfOp::addNumbers(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](SetMaxNRegOp op) {
        demands.addRegisterCount(static_cast<int64_t>(op.getCount()));
      })
      .Case<BarrierSyncOp, BarrierArriveOp>([&](auto op) {
        demands.addNamedBarrier(frame.getConstant(op.getId()),
                                frame.getConstant(op.getThreads()));
      })
      .Case<MBarrierWaitOp, MBarrierTestOp>([&](auto op) {
        if (std::optional<int64_t> parity = frame.getConstant(op.getParity()))
          demands.addParity(*parity);
      })
      .Case<TmemAllocOp, TmemDeallocOp>([&](auto op) {
        if (std::optional<int64_t> count = frame.getConstant(op.getColumns()))
          demands.addTmemColumns(*count, isa<TmemDeallocOp>(*op));
      });
}

void DemandsOfOp::addProducts(Operation *op) {
  if (auto mma = dyn_cast<WgmmaOp>(op)) {
    demands.addFeature(rt::Demands::Feature::Wgmma);
    demands.addWgmma(describe(mma.getA()), describe(mma.getB()),
                     describe(mma.getAcc()));
  } else if (auto mma = dyn_cast<Tcgen05MmaOp>(op)) {
    demands.addTcgen05Mma(describe(mma.getA()), describe(mma.getB()),
                          describe(mma.getAcc()),
                          describeIfAny(mma.getAScales()),
                          describeIfAny(mma.getMetadata()), mma.getPaired());
  }
}

void DemandsOfOp::addReduction(rt::Demands::Via via,
                               std::optional<Reduction> reduction, Value ref) {
  static_assert(MgpuiReduceXor - MgpuiReduceAdd ==
                static_cast<int>(Reduction::Xor));
  if (reduction)
    demands.addReduction(via,
                         static_cast<MgpuiReduction>(
                             static_cast<int>(*reduction) + MgpuiReduceAdd),
                         describe(ref));
}

void DemandsOfOp::addAtomics(Operation *op) {
  using enum rt::AtomicVerb;
  using Via = rt::Demands::Via;
  TypeSwitch<Operation *>(op)
      .Case([&](AtomicLoadOp op) {
        demands.addAtomic(Load, getElementTypeOfRef(op.getTarget()));
      })
      .Case([&](AtomicStoreOp op) {
        demands.addAtomic(Store, getElementTypeOfRef(op.getTarget()));
      })
      .Case([&](AtomicExchangeOp op) {
        demands.addAtomic(op.getExpected() ? CompareAndSwap : Exchange,
                          getElementTypeOfRef(op.getTarget()));
      })
      .Case<AtomicRmwOp, RedOp>([&](auto op) {
        addReduction(Via::Atomic, op.getReduction(), op.getTarget());
      })
      .Case([&](StoreAsyncOp op) {
        addReduction(Via::AsyncStore, op.getReduction(), op.getTarget());
      })
      .Case([&](LoadReduceOp op) {
        addReduction(Via::MultimemLoad, op.getReduction(), op.getSource());
      });
}

void DemandsOfOp::addCopies(Operation *op) {
  using Via = rt::Demands::Via;
  TypeSwitch<Operation *>(op)
      .Case([&](TmaLoadOp op) {
        demands.addTensorCopy(describe(op.getSource()),
                              describe(op.getTarget()));
      })
      .Case([&](TmaStoreOp op) {
        demands.addTensorCopy(describe(op.getTarget()),
                              describe(op.getSource()));
        addReduction(Via::TensorCopy, op.getReduction(), op.getTarget());
      })
      .Case([&](TmaGatherOp op) {
        demands.addChosenRows(describe(op.getSource()),
                              describe(op.getTarget()));
      })
      .Case([&](TmaScatterOp op) {
        demands.addChosenRows(describe(op.getTarget()),
                              describe(op.getSource()));
      })
      .Case([&](TmaIm2colOp op) {
        demands.addIm2col(describe(op.getSource()), describe(op.getTarget()),
                          op.getLower().vec(), op.getUpper().vec());
      })
      .Case([&](TmaPrefetchOp op) {
        demands.addPrefetch(describe(op.getSource()), op.getBox().vec());
      })
      .Case<BulkLoadOp, BulkCopyOp>(
          [&](auto op) { demands.addBulkCopy(describe(op.getTarget())); })
      .Case([&](BulkStoreOp op) {
        demands.addBulkCopy(describe(op.getSource()));
        addReduction(Via::BulkCopy, op.getReduction(), op.getTarget());
      });
}

void DemandsOfOp::addInstruction(PtxOp op) {
  demands.addInstruction(op.getOpcode(), op.getNumOperands(), [&](size_t at) {
    Value input = op.getOperand(at);
    return rt::Immediate{frame.getConstant(input), frame.varies(input)};
  });
}

void mgpu::addDemands(Operation *op, Frame &frame, rt::Demands &demands) {
  if (!isa_and_present<MGPUDialect>(op->getDialect()))
    return;
  DemandsOfOp adder(frame, demands);
  if (auto instruction = dyn_cast<PtxOp>(op))
    return adder.addInstruction(instruction);
  // A paired copy is reported for what it needs beyond sm_90.
  auto load = dyn_cast<TmaLoadOp>(op);
  if (const char *what = findClusterFeature(op);
      what && !(load && load.getPaired()))
    demands.addFeature(rt::Demands::Feature::Clusters, what);
  adder.addFeatures(op);
  adder.addNumbers(op);
  adder.addProducts(op);
  adder.addAtomics(op);
  adder.addCopies(op);
}

void mgpu::addLaunchDemands(Operation *op, rt::Demands &demands) {
  if (auto launch = dyn_cast<LaunchOp>(op))
    demands.addLaunch(static_cast<int64_t>(launch.getWarpgroups()),
                      static_cast<int64_t>(launch.getRegisters().value_or(0)),
                      countSharedMemory(op), toShape(launch.getCluster()));
  else if (isa<LaunchLanesOp>(op))
    demands.addLaunch(1, 0, countSharedMemory(op), {});
}
