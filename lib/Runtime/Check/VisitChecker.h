//===- VisitChecker.h - A block must outlive its visitors -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_VISITCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_VISITCHECKER_H

#include "Check/Access.h"
#include "Memory/Buffer.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// Follows what other blocks do to one block's memory and barriers (CL2).
class VisitChecker {
public:
  VisitChecker(int rank, FindingLog &log) : rank(rank), log(log) {}

  /// Names the first moment of one of the block's warpgroups.
  void addStart(const Stamp &start) { starts.push_back(start); }

  void checkStarted(const Timeline &visitor, const Buffer &buffer);

  /// A peer's agent starts something on `buffer` that is over at `end`.
  /// `ifLate` is what it breaks if that need not precede the exit in `order`.
  void add(const Timeline &visitor, const Stamp &end, const Buffer &buffer,
           Check ifLate = Check::PeerLifetime, Order order = Executed);

  /// Says that the last visit, a commit's arrival, is itself over only at
  /// `landing`.
  void noteLanding(const Timeline &visitor, const Stamp &end,
                   const Stamp &landing) {
    visits.at({visitor.site, end.component}).landing = landing;
  }

  /// Says that the last visit is an op on a barrier, whose phase ends at
  /// `phase`.
  void notePhase(const Timeline &visitor, const Stamp &end,
                 const Stamp &phase) {
    visits.at({visitor.site, end.component}).phase = phase;
  }

  /// A peer's write of a flag is over once the block has read it.
  void addFlagWrite(const Timeline &visitor, const Access &write,
                    int64_t address);
  void noteFlagRead(const Access &read, int64_t address);

  /// `allAgents` joins the final clocks of the block's agents.
  void checkExit(const Clock &allAgents) const;

private:
  struct Visit {
    Event end;
    const Buffer *buffer;
    Check ifLate;
    Order order;
    std::optional<Stamp> landing = {}, phase = {};
  };

  void check(const Visit &visit, const Clock &allAgents) const;

  int rank;
  FindingLog &log;
  std::vector<Stamp> starts;
  /// The latest for each op and component, which vouches for the others.
  std::map<std::pair<Site, Component>, Visit> visits;
  /// By address, and again the latest for each op and component.
  std::map<int64_t, std::map<std::pair<Site, Component>, Access>> flagWrites;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_VISITCHECKER_H
