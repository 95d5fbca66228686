//===- Relaxation.cpp - Finds synchronisation that can go -----------------===//

#include "Relaxation.h"

#include "LaneHazards.h"
#include "Origin.h"
#include "Sync.h"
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
  bool has(Sync::Kind kind) const {
    return llvm::is_contained(llvm::map_range(syncs, std::mem_fn(&Sync::kind)),
                              kind);
  }
  bool waits() const { return has(Sync::Wait) || has(Sync::Barrier); }
  bool meets(const Call &other) const {
    return llvm::any_of(syncs, [&](const Sync &own) {
      return llvm::any_of(other.syncs, [&](const Sync &sync) {
        return own.channel.meets(sync.channel);
      });
    });
  }

  std::string name;
  /// All that go if it is removed.
  SmallVector<Operation *> ops;
  SmallVector<Sync, 1> syncs = {};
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
  void keepOnlyWhatRuns(std::vector<Call> &list) const;
  OwningOpRef<ModuleOp> apply(const Plan &edits,
                              ArrayRef<Operation *> alsoRemoved = {}) const;
  Losses getLosses(const Plan &edits) const;
  bool tryPlan(Plan edits);
  bool tryRemoving(ArrayRef<size_t> group);
  void removeWithPartners(size_t wait);
  void removeArrival(size_t arrival);
  void loosen(size_t wait);
  std::string describe(size_t call) const;
  std::optional<std::string> findNeedForAutoBarriers(Operation *launch) const;
  AdviceStep judgeAutoBarriers(const Call &kernel);

  ModuleOp module;
  Trials trials;
  rt::Language frontEnd;
  /// An op through which another program may rely on this one, if there is one.
  Operation *outsideLink = nullptr;
  std::vector<Call> calls;
  Plan plan;
  SmallVector<Operation *> droppedAutoBarriers;
  DenseSet<ArrayRef<size_t>> tried;
  llvm::BumpPtrAllocator triedStorage;
};
} // namespace

static bool isLaunch(Operation *op) { return isa<LaunchOp, LaunchLanesOp>(op); }

/// Whether deleting its piece of source takes away only synchronisation that a
/// rerun can judge.
static bool canBeJudged(const Call &call, bool spansDevices) {
  auto isSeen = [](const Sync &sync) {
    if (auto instruction = dyn_cast<PtxOp>(sync.op))
      return !hasSilentStandIn(instruction);
    // No run of warpgroups can show that a barrier among lanes is needless.
    return !sync.joinsLanes;
  };
  return llvm::any_of(call.syncs, isSeen) &&
         llvm::all_of(call.ops, [&](Operation *op) {
           auto instruction = dyn_cast<PtxOp>(op);
           if (!instruction)
             return !spansDevices || !reachesOtherDevices(op);
           return Origin(op).isEditable &&
                  (findSync(op) || isIncidental(instruction));
         });
}

void Search::findCalls() {
  bool isPlain = frontEnd == rt::Language::Mgpu, spansDevices = false;
  module.walk([&](Operation *op) {
    if (auto launch = dyn_cast<LaunchOp>(op))
      spansDevices |= !launch.getDevices().empty();
    // Only a front end hands over one launch of a larger program.
    auto instruction = dyn_cast<PtxOp>(op);
    if (instruction ? !isPlain && meetsOtherLaunches(instruction)
                    : meetsOtherPrograms(op))
      outsideLink = op;
  });
  auto isPartOfCall = [&](Operation *op, const Origin &origin) {
    if (isLaunch(op))
      return frontEnd == rt::Language::Pallas &&
             (isa<LaunchOp>(op) || origin.hasAutoBarriers);
    if (isa<PtxOp>(op))
      return !outsideLink && (isPlain || origin.isEditable);
    return !outsideLink && findSync(op) && (isPlain || origin.isEditable);
  };
  llvm::MapVector<std::pair<Location, StringRef>, Call> found;
  module.walk([&](Operation *op) {
    Origin origin(op);
    if (!isPartOfCall(op, origin))
      return;
    bool isOwnName = isPlain && !isa<PtxOp>(op);
    StringRef name = isOwnName ? op->getName().getStringRef() : origin.call;
    Call &call = found[{getPosition(op), name}];
    call.name = isOwnName ? ("'" + name + "'").str() : name.str();
    call.ops.push_back(op);
    if (std::optional<Sync> sync = findSync(op))
      call.syncs.push_back(*sync);
  });
  for (Call &call : llvm::make_second_range(found))
    if (isLaunch(call.ops[0]) || canBeJudged(call, spansDevices))
      calls.push_back(std::move(call));
}

/// A call that these inputs never reach is there for other inputs.
void Search::keepOnlyWhatRuns(std::vector<Call> &list) const {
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
    if (auto instruction = dyn_cast<PtxOp>(op))
      weakenInstruction(instruction, kind);
    else if (Edit edit = findWeakening(op, kind))
      edit();
  };
  for (auto [call, change] : llvm::zip(calls, edits)) {
    for (const Sync &sync : call.syncs) {
      Operation *copy = copies.lookup(sync.op);
      for (int step = 0; sync.pending && step < change.morePending; ++step)
        weaken(copy, Mutation::Kind::PendingUp);
      if (sync.mayBeReadOnly && change.isReadOnly)
        weaken(copy, Mutation::Kind::ReadOnly);
    }
    // What only gives a value may be shared with other calls.
    for (Operation *op : llvm::reverse(call.ops))
      if (change.isRemoved && copies.lookup(op)->use_empty())
        copies.lookup(op)->erase();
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
    if ((call.has(Sync::Arrival) || call.has(Sync::Barrier)) &&
        tryRemoving({wait, other}))
      return;
  }
  if (llvm::any_of(all,
                   [&](size_t call) { return calls[call].has(Sync::Arrival); }))
    tryRemoving(all);
}

void Search::removeArrival(size_t arrival) {
  if (!tryRemoving(arrival))
    return;
  // Nobody should remove it and leave a wait that it ends.
  for (auto [wait, call] : llvm::enumerate(calls))
    if (wait != arrival && plan[wait].isRemoved && call.waits() &&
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
  if (llvm::any_of(calls[wait].syncs, std::mem_fn(&Sync::mayBeReadOnly)))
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
    for (const Sync &sync : call.syncs)
      if (sync.pending)
        counts.insert(*sync.pending);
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

/// Returns a reason to keep them that a rerun would not find.
std::optional<std::string>
Search::findNeedForAutoBarriers(Operation *launch) const {
  if (outsideLink)
    return "another kernel may rely on those barriers, through the " +
           std::string(isa<PtxOp>(outsideLink) ? "synchronisation"
                                               : "semaphore") +
           " at " + formatPosition(outsideLink);
  auto ofWarpgroups = dyn_cast<LaunchOp>(launch);
  if (!ofWarpgroups)
    return std::nullopt;
  Operation *perWarp = nullptr;
  launch->walk([&](WarpsOp op) { perWarp = op; });
  if (perWarp)
    return "mgpu cannot tell whether the warps at " + formatPosition(perWarp) +
           " can do without the barriers before and after them";
  Losses losses = getLosses(plan);
  losses.autoBarriers = true;
  if (auto hazard = findLaneHazard(ofWarpgroups, frontEnd, losses))
    return "only those barriers keep a warp from reaching " +
           nameInPallas(hazard->later) + " before another is past " +
           nameInPallas(hazard->earlier) +
           ", and mgpu cannot rule out that this matters";
  return std::nullopt;
}

/// Drops each barrier that is not known to stay, which may be more than the
/// flag does.
AdviceStep Search::judgeAutoBarriers(const Call &kernel) {
  Location location = kernel.ops[0]->getLoc();
  auto keep = [&](const std::string &reason) {
    return AdviceStep{rt::Advice::KeepAutoBarriers, location,
                      "do not set unsafe_no_auto_barriers: " + reason};
  };
  SmallVector<Operation *> dropped = droppedAutoBarriers;
  llvm::MapVector<Location, Call> places;
  for (Operation *launch : kernel.ops) {
    if (std::optional<std::string> need = findNeedForAutoBarriers(launch))
      return keep(*need);
    launch->walk([&](Operation *op) {
      std::optional<Sync> sync = findSync(op);
      if (!sync || !sync->joinsLanes || Origin(op).joinsLanes)
        return;
      dropped.push_back(op);
      places[getPosition(op)].ops.push_back(op);
    });
  }
  if (!places.empty() && !trials.isAsGood(*apply(plan, dropped)))
    return keep("the kernel is not verified without those barriers");
  bool isOfLanes = isa<LaunchLanesOp>(kernel.ops[0]);
  if (isOfLanes && !places.empty()) {
    // No static check has looked at the paths that did not run.
    auto all = llvm::make_second_range(places);
    std::vector<Call> reached(all.begin(), all.end());
    keepOnlyWhatRuns(reached);
    for (const Call &place : reached)
      places.erase(getPosition(place.ops[0]));
    if (!places.empty())
      return keep("these inputs do not reach the one at " +
                  formatPosition(places.front().second.ops[0]));
  }
  droppedAutoBarriers = std::move(dropped);
  return {rt::Advice::DropAutoBarriers, location,
          std::string("unsafe_no_auto_barriers=True is safe: ") +
              (isOfLanes ? "on these inputs, the kernel is verified without "
                           "those barriers"
                         : "on no path do those barriers alone order two ops "
                           "that could conflict")};
}

Relaxation Search::run() {
  findCalls();
  if (calls.empty())
    return {};
  keepOnlyWhatRuns(calls);
  auto isKernel = [](const Call &call) { return isLaunch(call.ops[0]); };
  SmallVector<Call> kernels(llvm::make_filter_range(calls, isKernel));
  llvm::erase_if(calls, isKernel);
  plan.resize(calls.size());

  for (auto [index, call] : llvm::enumerate(calls))
    if (!plan[index].isRemoved && (call.waits() || !call.has(Sync::Arrival)) &&
        !tryRemoving(index) && call.waits())
      removeWithPartners(index);
  for (auto [index, call] : llvm::enumerate(calls))
    if (!plan[index].isRemoved && call.has(Sync::Arrival))
      removeArrival(index);
  for (auto [index, call] : llvm::enumerate(calls))
    if (!plan[index].isRemoved &&
        llvm::any_of(call.syncs,
                     [](const Sync &sync) { return sync.pending.has_value(); }))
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
