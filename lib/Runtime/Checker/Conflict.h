//===- Conflict.h - Two accesses that break a rule --------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_CONFLICT_H
#define MGPU_LIB_RUNTIME_CHECKER_CONFLICT_H

#include "Checker/Access.h"
#include "Checker/Components.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

enum class Clash : uint8_t {
  Unordered,
  Unfenced,
  Unaliased,
  LiveBarrier,
  ForeignAlias,
  /// In tensor memory, where `Conflict::check` says more.
  Tensor,
};

/// An earlier access that a new one must not follow, and their common bytes.
struct Conflict {
  Clash clash;
  Access earlier;
  Footprint bytes;
  Check check;
};

/// Returns the order in which a generic access must precede an async one.
Order getNeededFence(const Access &earlier, const Access &later,
                     const Components &components);

/// Judges two accesses that conflict. `follows(order)` says whether the later
/// one follows the earlier in that order, and `fence` is `getNeededFence`.
template <typename Follows>
std::optional<Clash> judgeOrder(const Access &earlier, const Access &later,
                                Order fence, const Follows &follows) {
  // An asynchronous read that is over has nothing to publish.
  bool isAsyncRead =
      usesAsyncProxy(earlier.engine) && earlier.effect == Effect::Read;
  if (!follows(isAsyncRead ? Executed : Visible))
    return Clash::Unordered;
  // The other direction needs no fence: completion includes one (PX6).
  if (usesAsyncProxy(later.engine) && !usesAsyncProxy(earlier.engine) &&
      !follows(fence))
    return Clash::Unfenced;
  if (earlier.isMultimem != later.isMultimem && !follows(FencedAlias))
    return Clash::Unaliased;
  return std::nullopt;
}

/// Gathers the conflicts of one access by the op that they are with.
class Conflicts {
public:
  void add(Clash clash, const Access &earlier, const Span &bytes,
           Check check = Check::Race);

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

#endif // MGPU_LIB_RUNTIME_CHECKER_CONFLICT_H
