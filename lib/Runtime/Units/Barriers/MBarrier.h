//===- MBarrier.h - The state machine of one mbarrier -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_BARRIERS_MBARRIER_H
#define MGPU_LIB_RUNTIME_UNITS_BARRIERS_MBARRIER_H

#include "Check/PhaseChecker.h"
#include "Model/Cluster.h"

namespace mgpu::rt {

/// How a wait or a test names its phase.
struct PhaseName {
  MgpuiPhaseForm form;
  int64_t value;
  /// MgpuiSyncFlag values.
  int64_t flags;
};

/// Lives from its init to its inval, or for one run of a managed scope.
class MBarrier : public std::enable_shared_from_this<MBarrier> {
public:
  /// `agent` is the one that initialises it, or first touches a managed one.
  MBarrier(Agent &agent, Block &block, std::string name, int64_t arrivals,
           bool managed, uint32_t serial);

  /// Each lane of a cohort brings `count` and `bytes`.
  void arrive(Agent &agent, int64_t count, int64_t bytes, int64_t flags);
  /// Returns whether so many such arrivals all fit in the current phase.
  bool hasRoomFor(int64_t arrivals, int64_t count, int64_t bytes) const;
  void expect(Agent &agent, int64_t bytes);
  /// Completes a copy whose accesses have the stamp `checker.getCopyStamp()`.
  void deliver(Agent &agent, int64_t bytes);
  /// Does so for bytes that no copy has moved.
  void complete(Agent &agent, int64_t bytes);
  /// Arrives once the work up to `stamp` is over.
  void arriveAfter(Agent &agent, std::optional<Stamp> stamp, Arrival arrival);
  void arriveAfterCpAsync(Agent &agent, bool counts);

  /// The lanes in `company` sleep meanwhile, and wait together with `agent`.
  void wait(Agent &agent, PhaseName name, std::span<Agent *const> company = {});
  bool test(Agent &agent, PhaseName name);
  /// Returns whether a wait of `lane` could end on an earlier phase (MB7).
  bool canPassEarly(Agent &lane, PhaseName name) const {
    return checker.canPassEarly(lane.getTimeline(),
                                std::clamp(getPhase(name),
                                           checker.getCurrentPhase() - 1,
                                           checker.getCurrentPhase()));
  }

  /// Differs between all barriers that the cluster has had.
  uint32_t getSerial() const { return serial; }
  int64_t getArrivalCount() const { return expected; }
  int64_t getPendingCount() const { return pending; }
  bool hasWaiters() const { return !waiters.empty(); }
  /// Returns whether nothing has happened in the current phase.
  bool isAtRest() const { return pending == expected && txCount == 0; }
  /// Returns "1 arrival and 512 bytes".
  std::string describeOwed() const;
  /// Returns how many phases a warp has waited for.
  int64_t getPhasesSeen(int warpgroup, int warp) const {
    return progress[(warpgroup * warpsPerWarpgroup) + warp].seen;
  }

  /// At the end of its life: a phase that only bytes hold open could have
  /// completed, unless its arrivals follow their announcement (MB4).
  void checkOpenPhase();

  /// For observers.
  const ChannelRef &getChannel();

  Block &block;
  PhaseChecker checker;

private:
  struct Waiter {
    Agent *agent;
    int64_t phase;
    int64_t flags;
    std::span<Agent *const> company = {};
  };
  struct WarpProgress {
    int64_t seen = 0;
    /// The latest phase of which a test has failed.
    int64_t denied = -1;
  };

  template <typename... Parts>
  void fault(const Agent &agent, Check check, const Parts &...message) {
    checker.fault({check, agent.site}, [&](Finding &finding) {
      finding.message = concat(message...);
    });
  }

  std::span<WarpProgress> getProgress(const Agent &agent);
  bool addExpectedBytes(Agent &agent, int64_t bytes);
  void takeArrivals(Agent &agent, int64_t count);
  /// Completes the phase if nothing more is owed.
  void settle(Agent &agent);
  /// Takes a parity or a number.
  int64_t getPhase(PhaseName name) const;
  int64_t resolve(Agent &agent, PhaseName name);
  /// Returns what kind of arrival would release to this barrier.
  Arrival checkScope(Agent &agent, int64_t flags);
  void carryFences(Agent &agent, Arrival arrival);
  void offerToFences(Agent &agent, int64_t flags) const;
  void observe(Agent &agent, int64_t flags,
               std::span<Agent *const> company = {});
  /// Returns the outcome of a test that clocks allow both to pass and to fail.
  bool decideTest(Agent &agent, int64_t phase, int64_t flags);
  std::string describeWait(int64_t phase) const;

  int64_t expected, pending;
  uint32_t serial;
  int64_t txCount = 0;
  /// The sum of this phase's expect_tx.
  int64_t announced = 0;
  Site lastAnnouncer = noSite;
  std::vector<Waiter> waiters;
  /// The tests that this phase could not end without, and that nothing which
  /// it was owed has followed by its clock.
  std::vector<Event> earlyTests;
  /// In a launch of lanes, it has an entry for each lane.
  std::vector<WarpProgress> progress;
  ChannelRef channel;
};

/// Stops the run unless a barrier can take this many arrivals (MB2).
void checkArrivalCount(Agent &agent, int64_t arrivals);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_BARRIERS_MBARRIER_H
