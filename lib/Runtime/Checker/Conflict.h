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

/// Gathers the conflicts of one access by the op that they are with.
class Conflicts {
public:
  void add(Clash clash, const Access &earlier, const Span &bytes,
           Check check = Check::Race);

  /// Reports conflicts of `later` within a cluster.
  void report(const Access &later, const Timeline &timeline,
              const Components &components, FindingLog &log) const;

  void reportBetweenBlocks(const Access &later, FindingLog &log) const;

private:
  std::vector<Conflict> conflicts;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_CONFLICT_H
