//===- Relaxation.cpp - Finds synchronisation that can go -----------------===//

#include "Relaxation.h"

#include "LaneHazards.h"
#include "Origin.h"
#include "mgpu/Transforms/Mutators.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mgpu;

/// A wait that can leave more groups in flight than this waits for nothing.
static constexpr int maxLoosening = 16;

static bool isWait(Operation *op) {
  return isa<MBarrierWaitOp, SemaphoreWaitOp, ClusterWaitOp, BarrierSyncOp>(op);
}

static bool isArrival(Operation *op) {
  if (auto arrive = dyn_cast<MBarrierArriveOp>(op))
    return !arrive.getBytes();
  return isa<SemaphoreSignalOp, ClusterArriveOp, BarrierArriveOp,
             Tcgen05CommitOp>(op);
}

static bool isGroupWait(Operation *op) {
  return isa<BulkWaitOp, CpAsyncWaitOp, WgmmaWaitOp>(op);
}

/// `grid.wait` is left out: it is for a launch that the program may not have.
static bool isRemovable(Operation *op) {
  return isWait(op) || isArrival(op) || isGroupWait(op) ||
         isa<TmemWaitLoadOp, TmemWaitStoreOp>(op) ||
         (getRole(op) == Role::Separates && op->use_empty() &&
          op->getNumOperands() == 0);
}

/// Whether what comes before or after the program may rely on `op`.
static bool reachesOutside(Operation *op, bool spansDevices) {
  return spansDevices &&
         isa<SemaphoreWaitOp, SemaphoreSignalOp, FenceOp, FenceProxyAliasOp>(
             op);
}

/// A semaphore that is an argument may order accesses of another program. Any
/// op on the way to or from it may be part of that, and no rerun would show it.
static bool meetsOtherPrograms(Operation *op) {
  return isa<SemaphoreWaitOp, SemaphoreSignalOp>(op) &&
         isa<BlockArgument>(getRoot(op->getOperand(0)));
}

/// Waits and arrivals can meet only if this is the same, and not null.
static const void *getChannel(Operation *op) {
  if (isa<MBarrierWaitOp, MBarrierArriveOp, Tcgen05CommitOp, SemaphoreWaitOp,
          SemaphoreSignalOp>(op))
    return getRoot(op->getOperand(0)).getAsOpaquePointer();
  if (isa<ClusterArriveOp, ClusterWaitOp>(op))
    return TypeID::get<ClusterWaitOp>().getAsOpaquePointer();
  if (isa<BarrierArriveOp, BarrierSyncOp>(op) &&
      getRole(op) != Role::JoinsLanes)
    return TypeID::get<BarrierSyncOp>().getAsOpaquePointer();
  return nullptr;
}

static Location getPosition(Operation *op) {
  auto position = op->getLoc()->findInstanceOf<FileLineColRange>();
  return position ? position : op->getLoc();
}

static std::string formatPosition(Operation *op) {
  auto position = dyn_cast<FileLineColRange>(getPosition(op));
  return position ? llvm::formatv("{0}:{1}",
                                  llvm::sys::path::filename(
                                      position.getFilename().getValue()),
                                  position.getStartLine())
                        .str()
                  : "an unknown place";
}

namespace {
/// The ops that stand for one piece of source, and so change together.
struct Call {
  bool has(bool (*isSought)(Operation *)) const {
    return llvm::any_of(ops, isSought);
  }
  bool meets(const Call &other) const {
    return llvm::any_of(ops, [&](Operation *own) {
      return getChannel(own) && llvm::any_of(other.ops, [&](Operation *op) {
               return getChannel(op) == getChannel(own);
             });
    });
  }

  std::string name;
  SmallVector<Operation *> ops;
};

struct Change {
  bool isRemoved = false;
  /// The calls that had to be removed with it.
  SmallVector<size_t> partners = {};
  int morePending = 0;
  bool isReadOnly = false;
};

/// A change for each call.
using Plan = std::vector<Change>;

class Search {
public:
  Search(ModuleOp module, rt::Language frontEnd, Trials trials)
      : module(module), trials(trials), frontEnd(frontEnd) {}

  Relaxation run();

private:
  void findCalls();
  void keepOnlyWhatRuns(std::vector<Call> &list);
  OwningOpRef<ModuleOp> apply(const Plan &edits,
                              ArrayRef<Operation *> alsoRemoved = {}) const;
  Losses getLosses(const Plan &edits) const;
  bool tryPlan(Plan edits);
  bool tryRemoving(ArrayRef<size_t> group);
  void removeWithPartners(size_t wait);
  void removeArrival(size_t arrival);
  void loosen(size_t wait);
  std::string describe(size_t call) const;
  AdviceStep judgeAutoBarriers(const Call &kernel);

  ModuleOp module;
  Trials trials;
  rt::Language frontEnd;
  /// An op that `meetsOtherPrograms`, if there is one.
  Operation *outsideLink = nullptr;
  std::vector<Call> calls;
  Plan plan;
  SmallVector<Operation *> droppedAutoBarriers;
  DenseSet<ArrayRef<size_t>> tried;
  llvm::BumpPtrAllocator triedStorage;
};
} // namespace

void Search::findCalls() {
  bool spansDevices = false;
  module.walk([&](Operation *op) {
    if (auto launch = dyn_cast<LaunchOp>(op))
      spansDevices |= !launch.getDevices().empty();
    if (meetsOtherPrograms(op))
      outsideLink = op;
  });
  llvm::MapVector<std::pair<Location, StringRef>, Call> found;
  module.walk([&](Operation *op) {
    Origin origin(op);
    bool isPlain = frontEnd == rt::Language::Mgpu;
    if (isa<LaunchOp>(op) ? frontEnd != rt::Language::Pallas
                          : outsideLink || !isRemovable(op) ||
                                !(isPlain || origin.isEditable))
      return;
    StringRef name = isPlain ? op->getName().getStringRef() : origin.call;
    Call &call = found[{getPosition(op), name}];
    call.name = isPlain ? ("'" + name + "'").str() : name.str();
    call.ops.push_back(op);
  });
  for (Call &call : llvm::make_second_range(found)) {
    // No run can show that a barrier among lanes is needless.
    bool isForLanes = llvm::all_of(call.ops, [](Operation *op) {
      return getRole(op) == Role::JoinsLanes;
    });
    if (!isForLanes && llvm::none_of(call.ops, [&](Operation *op) {
          return reachesOutside(op, spansDevices);
        }))
      calls.push_back(std::move(call));
  }
}

/// A call that these inputs never reach is there for other inputs.
void Search::keepOnlyWhatRuns(std::vector<Call> &list) {
  IRMapping copies;
  OwningOpRef<ModuleOp> probe = cast<ModuleOp>(module->clone(copies));
  for (auto [index, call] : llvm::enumerate(list)) {
    for (Operation *op : call.ops) {
      OpBuilder builder(copies.lookup(op));
      UnsupportedOp::create(builder, op->getLoc(), std::to_string(index),
                            /*resume=*/true);
    }
  }
  std::vector<std::string> reached = trials.listReached(*probe);
  for (auto [index, call] : llvm::enumerate(list))
    if (!llvm::is_contained(reached, std::to_string(index)))
      call.ops.clear();
  llvm::erase_if(list, [](const Call &call) { return call.ops.empty(); });
}

OwningOpRef<ModuleOp> Search::apply(const Plan &edits,
                                    ArrayRef<Operation *> alsoRemoved) const {
  IRMapping copies;
  OwningOpRef<ModuleOp> edited = cast<ModuleOp>(module->clone(copies));
  auto weaken = [](Operation *op, Mutation::Kind kind) {
    if (Edit edit = findWeakening(op, kind))
      edit();
  };
  for (auto [call, change] : llvm::zip(calls, edits)) {
    for (Operation *op : call.ops) {
      Operation *copy = copies.lookup(op);
      for (int step = 0; step < change.morePending; ++step)
        weaken(copy, Mutation::Kind::PendingUp);
      if (change.isReadOnly)
        weaken(copy, Mutation::Kind::ReadOnly);
      if (change.isRemoved)
        copy->erase();
    }
  }
  for (Operation *op : alsoRemoved)
    copies.lookup(op)->erase();
  return edited;
}

Losses Search::getLosses(const Plan &edits) const {
  Losses losses;
  for (auto [call, change] : llvm::zip(calls, edits)) {
    if (change.isRemoved)
      losses.removed.insert_range(call.ops);
    else if (change.morePending > 0 || change.isReadOnly)
      losses.loosened.insert_range(call.ops);
  }
  return losses;
}

/// Adopts `edits` if they hold.
bool Search::tryPlan(Plan edits) {
  Losses losses = getLosses(edits);
  auto check = [&](LaunchOp launch) {
    return findLaneHazard(launch, frontEnd, losses) ? WalkResult::interrupt()
                                                    : WalkResult::advance();
  };
  // A TPU core has no lanes that run apart.
  if (frontEnd != rt::Language::PallasTpu &&
      module.walk(check).wasInterrupted())
    return false;
  if (!trials.isAsGood(*apply(edits)))
    return false;
  plan = std::move(edits);
  return true;
}

bool Search::tryRemoving(ArrayRef<size_t> group) {
  SmallVector<size_t> sorted(group);
  llvm::sort(sorted);
  if (!tried.insert(ArrayRef(sorted).copy(triedStorage)).second)
    return false;
  Plan edits = plan;
  for (size_t call : sorted) {
    edits[call] = {.isRemoved = true, .partners = sorted};
    llvm::erase(edits[call].partners, call);
  }
  return tryPlan(std::move(edits));
}

/// Tries each arrival that the wait can meet, and then its whole barrier.
void Search::removeWithPartners(size_t wait) {
  SmallVector<size_t> all = {wait};
  for (auto [other, call] : llvm::enumerate(calls)) {
    if (other == wait || plan[other].isRemoved || !call.meets(calls[wait]))
      continue;
    all.push_back(other);
    if ((call.has(isArrival) || isa<BarrierSyncOp>(call.ops[0])) &&
        tryRemoving({wait, other}))
      return;
  }
  if (llvm::any_of(all,
                   [&](size_t call) { return calls[call].has(isArrival); }))
    tryRemoving(all);
}

void Search::removeArrival(size_t arrival) {
  if (!tryRemoving(arrival))
    return;
  // Nobody should remove it and leave a wait that it ends.
  for (auto [wait, call] : llvm::enumerate(calls))
    if (wait != arrival && plan[wait].isRemoved && call.has(isWait) &&
        call.meets(calls[arrival]))
      plan[arrival].partners.push_back(wait);
}

void Search::loosen(size_t wait) {
  auto tryChange = [&](function_ref<void(Change &)> change) {
    Plan edits = plan;
    change(edits[wait]);
    return tryPlan(std::move(edits));
  };
  Plan before = plan;
  while (plan[wait].morePending <= maxLoosening &&
         tryChange([](Change &change) { ++change.morePending; })) {
  }
  if (plan[wait].morePending > maxLoosening)
    plan = std::move(before);
  if (calls[wait].has([](Operation *op) {
        return isa<BulkWaitOp>(op) && !cast<BulkWaitOp>(op).getReadOnly();
      }))
    tryChange([](Change &change) { change.isReadOnly = true; });
}

std::string Search::describe(size_t index) const {
  const Call &call = calls[index];
  const Change &change = plan[index];
  SmallVector<std::string> parts;
  if (change.isRemoved) {
    for (size_t partner : change.partners)
      parts.push_back("the " + calls[partner].name + " at " +
                      formatPosition(calls[partner].ops[0]));
    return "remove this " + call.name +
           (parts.empty() ? ""
                          : ", together with " + llvm::join(parts, " and "));
  }
  if (change.morePending > 0) {
    SetVector<int64_t> counts;
    for (Operation *op : call.ops)
      if (isGroupWait(op))
        counts.insert(
            cast<IntegerAttr>(*op->getInherentAttr("pending")).getInt());
    parts.push_back(
        counts.size() == 1
            ? llvm::formatv("raise its count from {0} to {1}", counts[0],
                            counts[0] + change.morePending)
                  .str()
            : "raise its count by " + std::to_string(change.morePending));
  }
  if (change.isReadOnly)
    parts.push_back(rt::spell(rt::Term::AddReadClause, frontEnd));
  return "loosen this " + call.name + ": " + llvm::join(parts, ", and ");
}

/// Names an op as a Pallas user knows it.
static std::string nameInPallas(Operation *op) {
  StringRef name = Origin(op).call;
  if (name.empty())
    name = isa<LoadOp, TmemLoadOp, TmemLoadReduceOp>(op) ? "read"
           : isa<StoreOp, TmemStoreOp, RedOp>(op)        ? "write"
           : isa<WgmmaOp, Tcgen05MmaOp>(op)              ? "MMA"
           : isa<TryCancelOp>(op)                        ? "request"
                                                         : "copy";
  return ("the " + name + " at " + formatPosition(op)).str();
}

AdviceStep Search::judgeAutoBarriers(const Call &kernel) {
  Location location = kernel.ops[0]->getLoc();
  auto keep = [&](const std::string &reason) {
    return AdviceStep{rt::Advice::KeepAutoBarriers, location,
                      "do not set unsafe_no_auto_barriers: " + reason};
  };
  if (outsideLink)
    return keep("another kernel may rely on those barriers, through the "
                "semaphore at " +
                formatPosition(outsideLink));
  Losses losses = getLosses(plan);
  losses.autoBarriers = true;
  SmallVector<Operation *> dropped = droppedAutoBarriers;
  for (Operation *launch : kernel.ops) {
    Operation *perWarp = nullptr;
    launch->walk([&](Operation *op) {
      perWarp = isa<WarpsOp>(op) ? op : perWarp;
      if (getRole(op) == Role::JoinsLanes && !Origin(op).joinsLanes)
        dropped.push_back(op);
    });
    if (perWarp)
      return keep("mgpu cannot tell whether the warps at " +
                  formatPosition(perWarp) +
                  " can do without the barriers before and after them");
    if (auto hazard = findLaneHazard(cast<LaunchOp>(launch), frontEnd, losses))
      return keep("only those barriers keep a warp from reaching " +
                  nameInPallas(hazard->later) + " before another is past " +
                  nameInPallas(hazard->earlier) +
                  ", and mgpu cannot rule out that this matters");
  }
  if (dropped.size() > droppedAutoBarriers.size() &&
      !trials.isAsGood(*apply(plan, dropped)))
    return keep("the kernel is not verified without those barriers");
  droppedAutoBarriers = std::move(dropped);
  return {rt::Advice::DropAutoBarriers, location,
          "unsafe_no_auto_barriers=True is safe: on no path do those barriers "
          "alone order two ops that could conflict"};
}

Relaxation Search::run() {
  findCalls();
  if (calls.empty())
    return {};
  keepOnlyWhatRuns(calls);
  auto isKernel = [](const Call &call) { return isa<LaunchOp>(call.ops[0]); };
  SmallVector<Call> kernels(llvm::make_filter_range(calls, isKernel));
  llvm::erase_if(calls, isKernel);
  plan.resize(calls.size());

  for (auto [index, call] : llvm::enumerate(calls))
    if (!plan[index].isRemoved && (call.has(isWait) || !call.has(isArrival)) &&
        !tryRemoving(index) && call.has(isWait))
      removeWithPartners(index);
  for (auto [index, call] : llvm::enumerate(calls))
    if (!plan[index].isRemoved && call.has(isArrival))
      removeArrival(index);
  for (auto [index, call] : llvm::enumerate(calls))
    if (!plan[index].isRemoved && call.has(isGroupWait))
      loosen(index);

  Relaxation relaxation;
  for (auto [index, change] : llvm::enumerate(plan))
    if (change.isRemoved || change.morePending > 0 || change.isReadOnly)
      relaxation.steps.push_back(
          {change.isRemoved ? rt::Advice::Remove : rt::Advice::Loosen,
           calls[index].ops[0]->getLoc(), describe(index)});
  bool isEdited = !relaxation.steps.empty();
  for (const Call &kernel : kernels)
    relaxation.steps.push_back(judgeAutoBarriers(kernel));
  if (isEdited || !droppedAutoBarriers.empty())
    relaxation.result = apply(plan, droppedAutoBarriers);
  return relaxation;
}

Relaxation mgpu::relaxSync(ModuleOp module, rt::Language frontEnd,
                           Trials trials) {
  return Search(module, frontEnd, trials).run();
}
