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

/// Gathers the conflicts of one access by the op that they are with.
class Conflicts {
public:
  void add(Check check, const Access &earlier, const Span &bytes);

  std::span<const Conflict> get() const { return conflicts; }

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
