//===- RoundChecker.h - Checks the rounds of one named barrier --*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_ROUNDCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_ROUNDCHECKER_H

#include "Check/Timeline.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// Checks that clocks fix which round each arrival falls in (NB3).
class RoundChecker {
public:
  void arrive(Timeline &timeline, int64_t id, FindingLog &log);

  /// Ends the round, and returns what its waiters acquire.
  Clock complete();

  const std::vector<Event> &getArrivals() const { return arrivals; }

private:
  void checkRound(const Timeline &timeline, int64_t id, FindingLog &log) const;

  Clock clock, previousClock;
  /// Has a bit for each warp that has arrived. Those of a large block share.
  uint64_t warps = 0;
  std::vector<Event> arrivals, previousArrivals;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_ROUNDCHECKER_H
