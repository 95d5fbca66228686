//===- GridChecker.h - Finds races between clusters -------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_GRIDCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_GRIDCHECKER_H

#include "Check/MemoryChecker.h"

namespace mgpu::rt {

/// For a launch without atomic reads or semaphores. Nothing else orders two
/// clusters, so any two conflicting accesses of theirs race.
class GridChecker {
public:
  /// Checks a finished cluster against those added before. Returns whether it
  /// races with any.
  bool addCluster(const GlobalShadows &cluster, FindingLog &log);

  /// Notes in `buffer` which of its bytes the launch wrote.
  void markWritten(Buffer &buffer) const;

private:
  /// The first access with each effect and scope. It stands for all the others,
  /// since none comes from a cluster that is yet to be added.
  using Cell = std::vector<Access>;
  std::map<int64_t, RegionMap<Cell>> shadows;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_GRIDCHECKER_H
