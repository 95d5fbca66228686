//===- GridChecker.h - Races between unordered clusters ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_GRIDCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_GRIDCHECKER_H

#include "Check/MemoryChecker.h"

namespace mgpu::rt {

/// For a launch without atomic reads or semaphores. Nothing else orders two
/// clusters, so any two conflicting accesses of theirs race.
class GridChecker {
public:
  explicit GridChecker(Budget &budget) : ledger(budget) {}

  /// Checks a finished cluster against those added before. Returns whether it
  /// races with any.
  bool addCluster(const GlobalShadows &cluster, FindingLog &log);

  /// Calls `use` on accesses that stand for all of the launch's.
  void summarize(
      const std::function<void(const Access &, const Span &)> &use) const {
    summarize(shadows, use);
  }

private:
  template <typename Use>
  static void summarize(const GlobalShadows &all, const Use &use) {
    for (const auto &[buffer, shadow] : all)
      shadow.visitAll([&](const Span &bytes, const ClusterCell &cell) {
        forEachAccess(cell, [&](const Access &access) {
          if (&access == &cell.write ||
              !(access.isLaneStore() || access.isEcho))
            use(access, bytes);
        });
      });
  }

  GlobalShadows shadows;
  ShadowLedger ledger;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_GRIDCHECKER_H
