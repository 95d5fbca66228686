//===- Conflict.h - Two accesses that break a rule --------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CONFLICT_H
#define MGPU_LIB_RUNTIME_CHECK_CONFLICT_H

#include "Check/Access.h"
#include "Check/Components.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// An earlier access that a new one must not follow, and their common bytes.
struct Conflict {
  /// `Race`, `UnfencedWrite` and `ForeignAlias` stand for their whole families.
  Check check;
  Access earlier;
  Footprint bytes;
};

/// Judges two accesses that conflict. `timeline` issues the later one, and
/// `follows(order)` says whether that follows the earlier in that order.
template <typename Follows>
std::optional<Check> judgeOrder(const Access &earlier, const Access &later,
                                const Timeline &timeline,
                                const Follows &follows) {
  Order fence =
      later.buffer->space == Space::Global ? FencedGlobal : FencedShared;
  bool wasAsync = usesAsyncProxy(earlier.engine);
  // The other direction needs no fence: completion includes one (PX6).
  bool needsFence = usesAsyncProxy(later.engine) && !wasAsync;
  // An asynchronous read that is over has nothing to publish, and a pair of
  // one-way fences needs no more than a relaxed barrier.
  if (!follows(wasAsync && earlier.effect == Effect::Read ? Executed
                                                          : Visible) &&
      !(needsFence && follows(fence)))
    return Check::Race;
  if (later.engine == Engine::ReadOnlyLoad)
    return Check::StaleReadOnlyLoad;
  if (later.engine == Engine::TensorMap)
    return timeline.fencedForMap.covers(earlier.cluster, earlier.event.stamp,
                                        Visible)
               ? std::nullopt
               : std::optional(Check::UnfencedTensorMap);
  if (needsFence && !follows(fence))
    return Check::UnfencedWrite;
  if (earlier.isMultimem != later.isMultimem && !follows(FencedAlias))
    return Check::UnfencedAlias;
  if (earlier.engine == Engine::ReadOnlyLoad)
    return Check::OverwrittenReadOnly;
  if (wasAsync && usesAsyncProxy(later.engine) &&
      getCommonScope(earlier, later) != MgpuiScopeBlock && !follows(fence))
    return Check::AsyncAcrossBlocks;
  if (wasAsync && earlier.effect == Effect::Read &&
      !follows(isTensorCoreWork(earlier.engine) && !usesAsyncProxy(later.engine)
                   ? fence
                   : Visible))
    return Check::FinishedRead;
  return std::nullopt;
}

/// Gathers the conflicts of one access by the op that they are with.
class Conflicts {
public:
  void add(Check check, const Access &earlier, const Span &bytes);

  /// Reports conflicts of `later` within a cluster.
  void report(const Access &later, const Timeline &timeline,
              const Components &components, FindingLog &log) const;

  /// Reports conflicts with clusters that nothing can order.
  void reportBetweenBlocks(const Access &later, FindingLog &log) const;

  /// Reports conflicts with clusters that communicate.
  void reportAcross(const Access &later, const Timeline &timeline,
                    const Components &components, ClusterNumber firstOfLaunch,
                    FindingLog &log) const;

private:
  std::vector<Conflict> conflicts;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CONFLICT_H
