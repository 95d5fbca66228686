//===- TensorOrder.cpp - When tensor memory accesses are ordered ----------===//
//
// Pipelining is judged pair by pair and operand by operand, outside the clocks:
// it orders two instructions without either having finished.
//
//===----------------------------------------------------------------------===//

#include "Check/TensorOrder.h"

#include "Support/Text.h"

using namespace mgpu::rt;

namespace {
enum class Role : uint8_t {
  Load,
  Store,
  CopyTarget,
  Shift,
  MmaOperand,
  MmaAccumulator
};

/// What an edition of PTX says of a pair.
enum class Promise : uint8_t { None, IfSameShape, IfRefill, Always };

struct Pipeline {
  Role earlier, later;
  /// Since 9.4: within one warp (TC9, TC10).
  Promise current;
  /// Before: also across threads, through the fences (TC11).
  Promise older;
};
} // namespace

static constexpr std::array<Pipeline, 14> pipelines = {{
    {Role::MmaAccumulator, Role::MmaAccumulator, Promise::IfSameShape,
     Promise::IfSameShape},
    {Role::MmaAccumulator, Role::MmaOperand, Promise::None,
     Promise::IfSameShape},
    {Role::MmaOperand, Role::MmaAccumulator, Promise::Always,
     Promise::IfSameShape},
    {Role::MmaOperand, Role::CopyTarget, Promise::Always, Promise::None},
    {Role::CopyTarget, Role::MmaOperand, Promise::Always, Promise::Always},
    {Role::CopyTarget, Role::MmaAccumulator, Promise::None, Promise::Always},
    {Role::Store, Role::Load, Promise::Always, Promise::None},
    {Role::Store, Role::Store, Promise::Always, Promise::None},
    {Role::Load, Role::Store, Promise::Always, Promise::None},
    // These are from PTX 9.1 alone, so a run with a shift is never verified.
    {Role::Shift, Role::MmaOperand, Promise::Always, Promise::Always},
    {Role::Shift, Role::MmaAccumulator, Promise::Always, Promise::Always},
    {Role::Shift, Role::CopyTarget, Promise::IfRefill, Promise::IfRefill},
    {Role::MmaOperand, Role::Shift, Promise::Always, Promise::Always},
    {Role::MmaAccumulator, Role::Shift, Promise::Always, Promise::Always},
}};

static Role getRole(const Access &access) {
  bool reads = access.effect == Effect::Read;
  if (access.engine == Engine::TmemMove)
    return reads ? Role::Load : Role::Store;
  if (access.engine == Engine::Tcgen05Cp)
    return Role::CopyTarget;
  if (access.engine == Engine::Tcgen05Shift)
    return Role::Shift;
  return reads ? Role::MmaOperand : Role::MmaAccumulator;
}

/// A warpgroup's loads and stores of some lanes are those of the lanes' own
/// warp. Its other ops are its first warp's.
static bool isSameWarp(const Access &earlier, const Access &later) {
  const AgentId &first = earlier.event.agent;
  const AgentId &second = later.event.agent;
  return first.sharesWarpWith(second) &&
         (earlier.engine == Engine::TmemMove ||
          later.engine == Engine::TmemMove ||
          first.firstWarp() == second.firstWarp());
}

namespace {
/// What orders an access after one that may still be running.
struct Pipelining {
  /// Whether PTX 9.4 promises it, and whether 9.1 does given the fences.
  bool current = false, older = false;
  bool lacksFences = false;
  /// Whether nothing but a shuffle or a shared wait orders two lanes.
  bool isLoose = false;
};
} // namespace

static Pipelining findPipeline(const Access &earlier, const Access &later,
                               const Timeline &timeline) {
  bool sameWarp = isSameWarp(earlier, later);
  bool sameThread =
      sameWarp && earlier.event.agent.lane == later.event.agent.lane;
  // Two threads have an order of issue only if they synchronise, and the parts
  // of one op have none.
  if (sameThread ? earlier.event.op == later.event.op
                 : !timeline.isAfter(earlier.start, Executed))
    return {};
  for (const Pipeline &pair : pipelines) {
    if (pair.earlier != getRole(earlier) || pair.later != getRole(later))
      continue;
    auto holds = [&](Promise promise) {
      return promise == Promise::Always ||
             (promise == Promise::IfRefill && later.use.refills) ||
             (promise == Promise::IfSameShape &&
              earlier.use.shape == later.use.shape);
    };
    return {sameWarp && holds(pair.current), holds(pair.older),
            !sameThread && !timeline.isHandedHere(earlier.start),
            sameWarp && !sameThread &&
                !timeline.isAfter(earlier.start, Visible)};
  }
  return {};
}

/// Returns the rule that an access breaks if nothing orders it after `earlier`.
static Check diagnoseOverlap(const Access &earlier, const Access &later) {
  if (later.engine == Engine::TmemDealloc)
    return later.isRemote ? Check::FreedUnderPeer : Check::FreedInUse;
  if (earlier.engine == Engine::TmemMove)
    return Check::UnawaitedTmemAccess;
  if (later.engine == Engine::TmemMove)
    return Check::UncommittedWork;
  return isSameWarp(earlier, later) ? Check::NotPipelined
                                    : Check::NotPipelinedAcrossWarps;
}

Stamp mgpu::rt::getEnd(const Access &work, const Timeline &timeline,
                       const Components &components) {
  auto isOver = [&](const Stamp &stamp) {
    return timeline.isAfter(stamp, Executed);
  };
  return !isTensorCoreWork(work.engine) || isOver(work.event.stamp)
             ? work.event.stamp
             : components.standInFor(work.event.stamp, isOver);
}

void mgpu::rt::judgeTensorAccess(const Access &earlier, const Access &later,
                                 const Timeline &timeline,
                                 Components &components,
                                 const std::function<void(Check)> &report) {
  // An alloc waits for a dealloc by itself, and a pair allocates together.
  if (!isAsync(earlier.engine)) {
    if (!isAsync(later.engine) ||
        timeline.isAfter(earlier.event.stamp, Executed))
      return;
    if (!later.isRemote)
      report(Check::FreedInUse);
    else if (earlier.engine == Engine::TmemAlloc)
      report(Check::AllocatedByPeer);
    return;
  }
  Stamp end = getEnd(earlier, timeline, components);
  bool isOver = timeline.isAfter(end, Executed);
  bool isOwnMove =
      earlier.engine == Engine::TmemMove && isSameWarp(earlier, later);
  if (isOver && (isOwnMove || timeline.isHandedHere(end)))
    return;
  // A pipeline orders the two whether or not the first is known to be over.
  Pipelining pipeline = isAsync(later.engine)
                            ? findPipeline(earlier, later, timeline)
                            : Pipelining();
  if (!isOver && !pipeline.current && !pipeline.older) {
    // A load whose value has been used is handed on without being over.
    if (getRole(earlier) != Role::Load || !timeline.isAfter(end, Handed))
      return report(diagnoseOverlap(earlier, later));
    if (!isOwnMove && !timeline.isHandedHere(end))
      report(Check::UnfencedHandOver);
    return report(Check::UsedLoad);
  }
  bool isAgreed = pipeline.current && pipeline.older;
  if (isOver ? !isAgreed || pipeline.lacksFences
             : pipeline.older && pipeline.lacksFences)
    report(Check::UnfencedHandOver);
  if (isOver)
    return;
  if (!isAgreed)
    report(Check::DisputedPipeline);
  if (pipeline.isLoose)
    report(Check::RelaxedOrder);
  if (isTensorCoreWork(earlier.engine))
    components.notePipelined(earlier.event.stamp, later.event.stamp);
}

Explanation mgpu::rt::explainTensorClash(Check check, const Access &earlier,
                                         const Access &later,
                                         const Timeline &timeline,
                                         const Components &components) {
  const Stamp &stamp = earlier.event.stamp;
  std::string other =
      concat("the ", describeAction(earlier), " by ", earlier.event.agent);
  if (getInfo(check).kind == Kind::MissingFence)
    return {
        concat("follows ", other, " without both tcgen05 fences between"),
        concat(term(
            Term::AddTcgen05Fences,
            timeline.isAfter(stamp, Handed)
                ? concat("add ", Term::Tcgen05FenceAfter,
                         " between this agent's wait and this op")
                : concat("the earlier agent needs ", Term::Tcgen05FenceBefore,
                         " between "
                         "its own wait and its arrival; this one needs ",
                         Term::Tcgen05FenceAfter, " once it has waited")))};
  if (!isAsync(earlier.engine))
    return {
        concat("races with ", other),
        earlier.engine == Engine::TmemAlloc
            ? "an access must lie between the allocation of its columns and "
              "their dealloc: order it with barriers"
            : "the columns may be freed only after this access is over: put a "
              "barrier between them"};
  if (earlier.event.op == later.event.op &&
      earlier.event.agent == later.event.agent)
    return {"overlaps another operand of the same op",
            "give each operand columns of its own"};
  std::string fix = components.getOwner(stamp)->diagnose(earlier.event).fix;
  if (!timeline.isAfter(earlier.start, Executed))
    fix += "; no barrier orders the two agents here at all";
  if (check == Check::DisputedPipeline)
    return {concat("counts on a pipeline with ", other,
                   ", which only some editions of PTX promise"),
            fix};
  return {concat("races with ", other), fix};
}
