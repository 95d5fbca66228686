//===- TensorOrder.cpp - When tensor memory accesses are ordered ----------===//
//
// Pipelining is judged pair by pair and operand by operand, outside the clocks:
// it orders two instructions without either having finished.
//
//===----------------------------------------------------------------------===//

#include "Checker/TensorOrder.h"

#include "Support/Text.h"

using namespace mgpu::rt;

namespace {
enum class Role : uint8_t {
  Load,
  Store,
  CopyTarget,
  MmaOperand,
  MmaAccumulator
};

/// What an edition of PTX says of a pair.
enum class Promise : uint8_t { None, IfSameShape, Always };

struct Pipeline {
  Role earlier, later;
  /// Since 9.4: within one warp (TC9, TC10).
  Promise current;
  /// Before: also across threads, through the fences (TC11).
  Promise older;
};
} // namespace

static constexpr std::array<Pipeline, 9> pipelines = {{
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
}};

static Role getRole(const Access &access) {
  bool reads = access.effect == Effect::Read;
  if (access.engine == Engine::TmemMove)
    return reads ? Role::Load : Role::Store;
  if (access.engine == Engine::Tcgen05Cp)
    return Role::CopyTarget;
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

static bool isSameWarpgroup(const AgentId &first, const AgentId &second) {
  return first.block == second.block && first.warpgroup == second.warpgroup;
}

/// Judges an access that follows one which may still be running.
static std::optional<Check> judgeUnfinished(const Access &earlier,
                                            const Access &later,
                                            const Timeline &timeline) {
  bool sameWarp = isSameWarp(earlier, later);
  bool sameThread =
      sameWarp && earlier.event.agent.lane == later.event.agent.lane;
  // Two lanes of a warp have an order of issue only if they synchronise.
  bool isIssuedAfter =
      sameThread || (sameWarp && timeline.isAfter(earlier.start, Executed));
  for (const Pipeline &pair : pipelines) {
    if (pair.earlier != getRole(earlier) || pair.later != getRole(later))
      continue;
    auto holds = [&](Promise promise) {
      return promise == Promise::Always ||
             (promise == Promise::IfSameShape &&
              earlier.use.shape == later.use.shape);
    };
    bool current = isIssuedAfter && holds(pair.current);
    bool older = holds(pair.older) &&
                 (sameThread || timeline.isHandedHere(earlier.start));
    if (current || older)
      return current && older ? std::nullopt
                              : std::optional(Check::DisputedPipeline);
  }
  if (earlier.engine == Engine::TmemMove)
    return Check::UnawaitedTmemAccess;
  if (later.engine == Engine::TmemMove)
    return Check::UncommittedWork;
  return sameWarp ? Check::NotPipelined : Check::NotPipelinedAcrossWarps;
}

std::optional<Check> mgpu::rt::judgeTensorAccess(const Access &earlier,
                                                 const Access &later,
                                                 const Timeline &timeline) {
  bool frees = later.engine == Engine::TmemDealloc;
  // An alloc waits for a dealloc by itself, and a pair allocates together.
  if (!isAsync(earlier.engine))
    return !isAsync(later.engine) || later.isRemote ||
                   timeline.isAfter(earlier.event.stamp, Executed)
               ? std::nullopt
               : std::optional(Check::FreedInUse);
  if (timeline.isAfter(earlier.event.stamp, Executed)) {
    bool isOwnMove =
        earlier.engine == Engine::TmemMove && isSameWarp(earlier, later);
    if (isOwnMove || timeline.isHandedHere(earlier.event.stamp))
      return std::nullopt;
    if (frees)
      return Check::UnfencedFree;
    // Mosaic GPU gives its warpgroup's loads and stores to the lane that issues
    // MMAs by a barrier alone.
    if (earlier.engine == Engine::TmemMove && later.event.agent.isLane() &&
        isSameWarpgroup(earlier.event.agent, later.event.agent))
      return Check::UnfencedInWarpgroup;
    // A pipeline orders the two whether or not the first is known to be over.
    std::optional<Check> unfinished = judgeUnfinished(earlier, later, timeline);
    return !unfinished || unfinished == Check::DisputedPipeline
               ? unfinished
               : Check::UnfencedHandOver;
  }
  if (!frees)
    return judgeUnfinished(earlier, later, timeline);
  // In practice a load is over once its value has arrived.
  if (getRole(earlier) == Role::Load && earlier.use.dependsOnContents &&
      timeline.isAfter(earlier.start, Executed))
    return Check::UnawaitedLoadAtFree;
  return later.isRemote ? Check::FreedUnderPeer : Check::FreedInUse;
}

Explanation mgpu::rt::explainTensorClash(Check check, const Access &earlier,
                                         const Access &later,
                                         const Timeline &timeline,
                                         const Components &components) {
  const Stamp &stamp = earlier.event.stamp;
  std::string other =
      concat("the ", describeAction(earlier), " by ", earlier.event.agent);
  if (getInfo(check).kind == Kind::MissingFence)
    return {concat("follows ", other, " without both tcgen05 fences between"),
            timeline.isAfter(stamp, Handed)
                ? "add 'mgpu.tcgen05.fence after' between this agent's wait "
                  "and this op"
                : "the earlier agent needs 'mgpu.tcgen05.fence before' between "
                  "its own wait and its arrival; this one needs "
                  "'mgpu.tcgen05.fence after' once it has waited"};
  if (!isAsync(earlier.engine))
    return {
        concat("races with ", other),
        earlier.engine == Engine::TmemAlloc
            ? "an access must lie between the allocation of its columns and "
              "their dealloc: order it with barriers"
            : "the columns may be freed only after this access is over: put a "
              "barrier between them"};
  std::string fix = components.getOwner(stamp)->diagnose(earlier.event).fix;
  if (!timeline.isAfter(earlier.start, Executed))
    fix += "; no barrier orders the two agents here at all";
  if (check == Check::DisputedPipeline)
    return {concat("counts on a pipeline with ", other,
                   ", which only some editions of PTX promise"),
            fix};
  return {concat("races with ", other), fix};
}
