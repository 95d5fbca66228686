//===- LaneHazards.cpp - What an edit does within a warpgroup -------------===//
//
// On a GPU, all lanes share the work of a load, a store or a wgmma, but one
// lane issues a copy or a signal. Only a join, a barrier of the warpgroup,
// orders one lane's part before what another does next. This is a forward
// analysis of the ops that have run since the last join. An op becomes exposed
// where an edit takes a join away, and is then compared with what follows.
//
//===----------------------------------------------------------------------===//

#include "LaneHazards.h"

#include "Origin.h"
#include "mgpu/Transforms/Mutators.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mgpu;

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value mgpu::getRoot(Value ref) {
  while (auto view = ref.getDefiningOp<ViewLikeOpInterface>())
    ref = view.getViewSource();
  return ref;
}

/// Whether `root` is memory of its own, and not just any ref of its type.
static bool isKnown(Value root) {
  if (Operation *op = root.getDefiningOp())
    return hasEffect<MemoryEffects::Allocate>(op, root);
  auto function = dyn_cast<func::FuncOp>(root.getParentBlock()->getParentOp());
  return function && root.getParentBlock()->isEntryBlock() &&
         SymbolTable::symbolKnownUseEmpty(function, function->getParentOp());
}

static bool mayOverlap(SmemAllocOp a, SmemAllocOp b) {
  auto getEnd = [](SmemAllocOp alloc) {
    ShapedType type = alloc.getType();
    unsigned bits =
        alloc.getPadded() ? 8 : getStorageBits(type.getElementType());
    return *alloc.getAddress() + (((type.getNumElements() * bits) + 7) / 8);
  };
  if (a.getAddress() && b.getAddress())
    return *a.getAddress() < getEnd(b) && *b.getAddress() < getEnd(a);
  if (a.getParentUnion() && a.getParentUnion() == b.getParentUnion())
    return a.getGroup() != b.getGroup();
  // Scopes that follow each other use the same bytes.
  return a->getParentOp() != b->getParentOp() &&
         (a.getAddress() || b.getAddress() ||
          !(a->getParentOp()->isAncestor(b) ||
            b->getParentOp()->isAncestor(a)));
}

static bool isGlobal(Value ref) {
  return isa<MemRefType, GmemType>(ref.getType());
}

static bool mayOverlap(Value a, Value b) {
  if (a == b)
    return true;
  if (isGlobal(a) != isGlobal(b) ||
      isa<TmemType>(a.getType()) != isa<TmemType>(b.getType()))
    return false;
  if (!isKnown(a) || !isKnown(b))
    return true;
  auto first = a.getDefiningOp<SmemAllocOp>();
  auto second = b.getDefiningOp<SmemAllocOp>();
  return first && second && mayOverlap(first, second);
}

namespace {
struct Access {
  Value root;
  bool writes;
};
} // namespace

/// Registers are left out, since each lane has its own.
static SmallVector<Access> getAccesses(Operation *op) {
  SmallVector<Access> accesses;
  if (op->getNumRegions() > 0 && !isa<MemoryEffectOpInterface>(op))
    return accesses;
  for (Value operand : op->getOperands()) {
    if (!isa<MemRefType, GmemType, SmemType, TmemType>(operand.getType()))
      continue;
    bool writes = isa<TryCancelOp, TmemAllocOp>(op) ||
                  hasEffect<MemoryEffects::Write>(op, operand);
    if (writes || isa<TmemLoadOp, TmemLoadReduceOp>(op) ||
        hasEffect<MemoryEffects::Read>(op, operand))
      accesses.push_back({getRoot(operand), writes});
  }
  return accesses;
}

static bool conflict(ArrayRef<Access> first, ArrayRef<Access> second) {
  for (const Access &a : first)
    for (const Access &b : second)
      if ((a.writes || b.writes) && mayOverlap(a.root, b.root))
        return true;
  return false;
}

//===----------------------------------------------------------------------===//
// Which lanes do what
//===----------------------------------------------------------------------===//

static bool loadsByTma(Operation *op) {
  return isa<TmaLoadOp, TmaGatherOp, TmaIm2colOp, BulkLoadOp>(op);
}

/// One lane runs it, and only that lane knows what it has acquired.
static bool informsOneLane(Operation *op) {
  return isa<BulkWaitOp, SemaphoreWaitOp, AtomicLoadOp, AtomicRmwOp,
             AtomicExchangeOp, MBarrierInitOp, TmemAllocOp>(op);
}

/// One lane runs it, and others take it to speak for the whole warpgroup.
static bool releasesByOneLane(Operation *op) {
  return isa<SemaphoreSignalOp, AtomicStoreOp, AtomicRmwOp, AtomicExchangeOp,
             DmaOp, MBarrierInvalOp, TmemDeallocOp>(op);
}

static bool signalsByOneLane(Operation *op, rt::Language frontEnd) {
  if (isa<MBarrierArriveOp>(op))
    return frontEnd == rt::Language::Mgpu || Origin(op).isByOneLane;
  return loadsByTma(op) || isa<BulkCopyOp, StoreAsyncOp, TryCancelOp,
                               Tcgen05CommitOp, MBarrierExpectTxOp>(op);
}

static bool isAccessByAllLanes(Operation *op) {
  return !getAccesses(op).empty() && !informsOneLane(op) &&
         !releasesByOneLane(op) && !loadsByTma(op) &&
         !isa<TmaStoreOp, TmaScatterOp, BulkStoreOp, BulkCopyOp, TryCancelOp,
              Tcgen05MmaOp, Tcgen05CpOp>(op);
}

/// Whether `wait` is where the lanes learn that their parts of `work` are done.
static bool finishes(Operation *wait, Operation *work) {
  return (isa<WgmmaWaitOp>(wait) && isa<WgmmaOp>(work)) ||
         (isa<CpAsyncWaitOp>(wait) && isa<CpAsyncOp>(work)) ||
         (isa<TmemWaitStoreOp>(wait) && isa<TmemStoreOp>(work)) ||
         (isa<TmemWaitLoadOp>(wait) && isa<TmemLoadOp, TmemLoadReduceOp>(work));
}

static bool awaitsOwnWork(Operation *op) {
  return isa<WgmmaWaitOp, CpAsyncWaitOp, TmemWaitStoreOp, TmemWaitLoadOp,
             BulkWaitOp>(op);
}

//===----------------------------------------------------------------------===//
// The analysis
//===----------------------------------------------------------------------===//

namespace {
enum class Stage : uint8_t {
  Fresh,
  /// An arrival has followed, so any wait may complete a join.
  Released,
  Exposed,
};

struct State {
  void add(Operation *op, Stage stage) {
    pending[op] = std::max(pending[op], stage);
  }
  void merge(const State &other) {
    for (auto [op, stage] : other.pending)
      add(op, stage);
    editedWaits.insert_range(other.editedWaits);
    joinedWaits.insert_range(other.joinedWaits);
  }
  /// It grows with each merge that changes something.
  size_t weigh() const {
    size_t weight = editedWaits.size() + joinedWaits.size();
    for (Stage stage : llvm::make_second_range(pending))
      weight += 1 + llvm::to_underlying(stage);
    return weight;
  }

  llvm::MapVector<Operation *, Stage> pending;
  /// The kinds of the edited waits for own work that have run, and of those
  /// that a join followed. A later wait takes over, perhaps with no join.
  DenseSet<OperationName> editedWaits, joinedWaits;
};

class Analysis {
public:
  Analysis(LaunchOp launch, rt::Language frontEnd, const Losses &losses);

  void visit(Block &block, State &state);

  std::optional<LaneHazard> hazard;

private:
  void visit(Operation *op, State &state);
  void visitRegions(Operation *op, State &state);
  void step(Operation *op, State &state);
  bool isHazard(Operation *earlier, Operation *later) const;
  bool canBeLapped(Operation *wait) const;
  void join(State &state, bool isLost) const;

  LaunchOp launch;
  const Losses &losses;
  rt::Language frontEnd;
  /// No other agent can use its mbarriers.
  bool isAlone;
  /// Those of the launch and of what it calls.
  SetVector<Operation *> ops;
  SmallVector<Access> accesses;
  SmallVector<Operation *> callers;
};
} // namespace

static func::FuncOp getCallee(Operation *op) {
  auto call = dyn_cast<func::CallOp>(op);
  return call ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
                    op, call.getCalleeAttr())
              : nullptr;
}

Analysis::Analysis(LaunchOp launch, rt::Language frontEnd, const Losses &losses)
    : launch(launch), losses(losses), frontEnd(frontEnd) {
  auto add = [&](Operation *op) { ops.insert(op); };
  launch.walk(add);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (size_t next = 0; next < ops.size(); ++next) {
    if (func::FuncOp callee = getCallee(ops[next]))
      callee.walk(add);
    accesses.append(getAccesses(ops[next]));
  }
  isAlone = launch.getWarpgroups() == 1 &&
            llvm::none_of(ops, llvm::IsaPred<WarpsOp>) &&
            llvm::all_of(launch.getCluster().value_or(ArrayRef<int64_t>()),
                         [](int64_t size) { return size == 1; });
}

/// A slow warp misses its phase if another warp lets the next one complete.
bool Analysis::canBeLapped(Operation *wait) const {
  for (Operation *around = wait->getParentOp(); around != launch;
       around = around->getParentOp())
    if (!isa<scf::IfOp, scf::IndexSwitchOp, ScopeOp, WarpsOp>(around))
      return true;
  Value barriers = getRoot(wait->getOperand(0));
  return llvm::any_of(ops, [&](Operation *op) {
    return op != wait && isa<MBarrierWaitOp, MBarrierTestOp>(op) &&
           (getRoot(op->getOperand(0)) == barriers ||
            !isKnown(getRoot(op->getOperand(0))));
  });
}

bool Analysis::isHazard(Operation *earlier, Operation *later) const {
  bool signals = signalsByOneLane(later, frontEnd);
  if (informsOneLane(earlier))
    return isAccessByAllLanes(later) ||
           (isa<MBarrierInitOp>(earlier) &&
            isa<MBarrierWaitOp, MBarrierTestOp, MBarrierArriveOp>(later));
  if (isa<MBarrierWaitOp, MBarrierTestOp>(earlier))
    return isa<MBarrierInvalOp>(later) ||
           ((signals || releasesByOneLane(later)) && canBeLapped(earlier));
  SmallVector<Access> own = getAccesses(earlier);
  return conflict(own, getAccesses(later)) ||
         ((releasesByOneLane(later) || (signals && !isAlone)) &&
          conflict(own, accesses));
}

void Analysis::join(State &state, bool isLost) const {
  if (isLost) {
    for (Stage &stage : llvm::make_second_range(state.pending))
      stage = Stage::Exposed;
    return;
  }
  state.pending.clear();
  state.joinedWaits.insert_range(state.editedWaits);
}

/// Takes in an op that stays.
void Analysis::step(Operation *op, State &state) {
  for (auto [earlier, stage] : state.pending)
    if (!hazard && stage == Stage::Exposed && isHazard(earlier, op))
      hazard = {earlier, op};
  Stage stage =
      state.joinedWaits.contains(op->getName()) ? Stage::Exposed : Stage::Fresh;
  if (awaitsOwnWork(op))
    for (Operation *work : ops)
      if (finishes(op, work))
        state.add(work, stage);
  if (informsOneLane(op) || isAccessByAllLanes(op) ||
      isa<MBarrierWaitOp, MBarrierTestOp>(op))
    state.add(op, stage);
}

void Analysis::visitRegions(Operation *op, State &state) {
  if (isa<ScopeOp, WarpsOp>(op))
    return visit(op->getRegion(0).front(), state);
  if (isa<scf::IfOp, scf::IndexSwitchOp>(op)) {
    State after;
    for (Region &branch : op->getRegions()) {
      State inside = state;
      if (!branch.empty())
        visit(branch.front(), inside);
      after.merge(inside);
    }
    state = std::move(after);
    return;
  }
  if (isa<func::FuncOp>(op) && op->getRegion(0).hasOneBlock())
    return visit(op->getRegion(0).front(), state);
  // The blocks of anything else may run in any order, any number of times.
  for (size_t weight = -1;
       std::exchange(weight, state.weigh()) != state.weigh();) {
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        State inside = state;
        visit(block, inside);
        state.merge(inside);
      }
    }
  }
}

void Analysis::visit(Operation *op, State &state) {
  bool isRemoved = losses.removed.contains(op);
  if (awaitsOwnWork(op) && (isRemoved || losses.loosened.contains(op)))
    state.editedWaits.insert(op->getName());

  // Where Mosaic GPU adds barriers. Of those that it may or may not add, as at
  // an atomic update or a `cp.async`, only the loss counts.
  Origin origin(op);
  bool isPallas = frontEnd == rt::Language::Pallas;
  bool isStore = isPallas && isa<StoreOp>(op) && !getAccesses(op).empty();
  bool isEnclosed = isa<WarpsOp>(op) || (isStore && !origin.isBare) ||
                    (losses.autoBarriers && (isStore || isa<RedOp>(op)));
  bool isPreceded =
      (isPallas && isa<SemaphoreSignalOp>(op)) ||
      (isPallas && loadsByTma(op) && !op->getParentOfType<WarpsOp>()) ||
      (losses.autoBarriers && isa<CpAsyncOp>(op));
  if (isEnclosed || isPreceded)
    join(state, losses.autoBarriers || isRemoved);

  if (func::FuncOp callee = getCallee(op)) {
    // Twice round a recursion puts each of its ops after each other.
    if (llvm::count(callers, op) < 2) {
      callers.push_back(op);
      visitRegions(callee, state);
      callers.pop_back();
    }
  } else if (!isRemoved) {
    step(op, state);
    if (op->getNumRegions() > 0)
      visitRegions(op, state);
  } else if (isa<MBarrierWaitOp, SemaphoreWaitOp, ClusterWaitOp>(op)) {
    for (Stage &stage : llvm::make_second_range(state.pending))
      if (stage == Stage::Released)
        stage = Stage::Exposed;
  }

  if (isa<MBarrierArriveOp, BarrierArriveOp, ClusterArriveOp,
          SemaphoreSignalOp>(op))
    for (auto &[earlier, stage] : state.pending)
      if (isAccessByAllLanes(earlier))
        stage = std::max(stage, Stage::Released);

  bool endsInJoin =
      (origin.joinsLanes && getRole(op) != Role::None) ||
      (isa<ClusterWaitOp>(op) &&
       (isRemoved || isa_and_nonnull<ClusterArriveOp>(op->getPrevNode())));
  if (isEnclosed)
    join(state, losses.autoBarriers);
  else if (endsInJoin)
    join(state, isRemoved);
  else if (auto barrier = dyn_cast<BarrierSyncOp>(op);
           barrier && !(origin.isBare && barrier.getThreads()))
    join(state, isRemoved || (losses.autoBarriers && barrier.getThreads()));
}

void Analysis::visit(Block &block, State &state) {
  for (Operation &op : block)
    if (!hazard)
      visit(&op, state);
}

std::optional<LaneHazard> mgpu::findLaneHazard(LaunchOp launch,
                                               rt::Language frontEnd,
                                               const Losses &losses) {
  Analysis analysis(launch, frontEnd, losses);
  State state;
  analysis.visit(*launch.getBody(), state);
  return analysis.hazard;
}
