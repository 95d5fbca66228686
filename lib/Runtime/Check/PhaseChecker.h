//===- PhaseChecker.h - Checks the protocol of one mbarrier -----*- C++ -*-===//
//
// Each check asks whether clocks fix the phase that an operation falls in, and
// never what the schedule that ran happened to do.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_PHASECHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_PHASECHECKER_H

#include "Check/Components.h"
#include "Support/FindingLog.h"

#include <optional>

namespace mgpu::rt {

enum class Arrival : uint8_t {
  Releasing,
  /// Releasing, by an agent of another block.
  ReleasingFromPeer,
  /// The same without the cluster's scope, which has been reported.
  NarrowFromPeer,
  Relaxed,
  /// Made by the hardware when copies finish, and so as good as relaxed.
  AfterCopies,
  /// The same for a `tcgen05.commit`, which passes on what its agent acquired.
  AfterCommit,
};

/// Follows one barrier from its init to its end.
class PhaseChecker final : public Completion {
public:
  /// `name` is how findings call the barrier. `init` is absent for a managed
  /// one. See `Components::addBarrier` for `isSeenByAllUsers`.
  PhaseChecker(std::string name, int rank, std::optional<Event> init,
               const std::function<bool(const Stamp &)> &isSeenByAllUsers,
               Components &components, FindingLog &log);

  /// Must precede each of the operations below.
  void use(const Timeline &timeline);

  /// Runs a fence that lets relaxed operations publish the init (MB12). One
  /// that `isImplied` is not in the program, but ptxas adds it. The lanes with
  /// a bit in `skipping` do not run it.
  void publishInit(const Timeline &timeline, bool isImplied, uint32_t skipping);

  /// Says that some op could be harmed if an arrival fell in another phase.
  void requireFixedPhases();
  /// Makes the next, relaxed arrival carry what a fence has released.
  void carry(const Timeline &timeline, const Clock &released, Arrival arrival);

  void arrive(Timeline &timeline, Arrival arrival,
              bool mustNotComplete = false);
  /// Announces bytes that no arrival of the same op covers. A cp.async arrival
  /// announces none, but must be just as early.
  void announce(const Timeline &timeline, int64_t bytes, Check ifLate);
  /// Announces bytes together with an arrival.
  void announceOnArrival(int64_t bytes) { open().coveredBytes += bytes; }
  /// Starts a copy. Its accesses must have `getCopyStamp()`, or `copies` for
  /// those that a group queue stamps.
  void startCopy(Timeline &timeline, int64_t bytes,
                 std::optional<Stamp> copies = std::nullopt);
  /// Takes bytes that land at once, as if a copy had brought them.
  void completeBytes(Timeline &timeline, int64_t bytes);
  /// Says that the copy just started is a peer's, and so releases to the
  /// cluster.
  void notePeerCopy(const Timeline &timeline) {
    open().peerRelease = timeline.now();
  }
  Stamp getCopyStamp() const { return getStamp(current); }

  /// Ends the current phase.
  void complete();

  /// Starts a wait for `phase`, which is the current one or the one before.
  void checkNotEarly(const Timeline &timeline, int64_t phase, bool byParity);
  /// Reports a wait for any other phase.
  void reportDistantWait(const Timeline &timeline, int64_t phase);
  /// Ends a wait for the phase before the current one.
  void observe(Timeline &timeline, bool relaxed, bool hasClusterScope);

  /// Gives a lane that waits together with another what that one observes.
  void share(Timeline &timeline, bool relaxed);
  /// Says that a lane has passed its wait together with others.
  void noteCompany(Timeline &timeline);

  /// Joins into these what a fence after a relaxed wait can acquire, from the
  /// barrier's own block and from the whole cluster.
  void offer(Clock &inBlock, Clock &inCluster) const;
  /// Returns whether a peer has released to the last phase.
  bool hasPeerRelease() const {
    return get(current - 1).peerRelease.has_value();
  }

  bool canPassEarly(const Timeline &timeline, int64_t phase) const {
    return findPending(timeline, phase - 1).has_value();
  }

  bool followsInit(const Timeline &timeline, Order order = Visible) const {
    return !init || timeline.isAfter(init->stamp, order);
  }

  /// Returns whether `phase` is complete in every schedule that gets here.
  bool isSurelyComplete(const Timeline &timeline, int64_t phase) const;

  void checkInval(const Timeline &timeline);
  /// At the end of the barrier's scope or block, warns if nobody has waited for
  /// its last phase.
  void checkEnd();
  /// Reports an op that the arrivals of the open phase may overtake (MB4).
  void checkAnnouncements();
  /// Gives the clock component back. No operation may follow.
  void retire();

  /// Reports an error in the protocol. The slots of one array count as one.
  template <typename Describe>
  void fault(const Defect &defect, const Describe &describe) {
    log.reportFault(getArrayName(), defect, describe);
  }

  /// Returns whether a phase has completed that nobody has waited for.
  bool hasUnobservedPhase() const {
    return current > 0 && get(current - 1).waits.empty();
  }

  /// Each operation on the barrier takes time in proportion to this.
  int64_t countAnnouncements() const {
    return std::ssize(get(current).announcements);
  }

  int64_t getCurrentPhase() const { return current; }
  const std::string &getName() const { return name; }
  /// Returns it without quotes, slot or rank.
  std::string getArrayName() const;

  Diagnosis diagnose(const Event &work) const override;

private:
  struct Announcement {
    Event event;
    Check ifLate;
    int64_t bytes;
    /// Delivered by copies that are sure to start later.
    int64_t bytesCopiedAfter = 0;
    /// Whether some arrival of the phase is sure to come later, and whether it
    /// follows by a release and an acquire.
    bool covered = false, isFirm = false;
  };

  struct Phase {
    /// What a wait for the phase acquires.
    Clock clock;
    /// If peers release to it: what they do, and once it is complete, the rest.
    std::optional<Clock> fromPeers, fromOwnBlock;
    LatestEvents arrivals, waits;
    /// The lanes that have waited together, of which `waits` has only one.
    LatestEvents companions;
    std::optional<Event> copy, peerRelease;
    std::vector<Announcement> announcements;
    int64_t coveredBytes = 0;
    int64_t copiedBytes = 0;
    /// An arrival that no wait for the phase before is sure to precede.
    std::optional<Event> hastyArrival;
    /// Arrivals that must not complete the phase, and that nothing else of the
    /// phase is yet sure to follow.
    std::vector<Event> mayBeLast;

    /// Keeps its memory, for the phase after the next.
    void clear();
  };

  /// A fault that does no harm unless the barrier turns out to be used so.
  using Dormant = std::optional<std::pair<Defect, Incident>>;
  template <typename Describe>
  void faultIf(bool matters, Dormant &dormant, const Defect &defect,
               const Describe &describe);
  void awaken(Dormant &dormant);
  void noteWait();

  /// Only the current phase and the two before it are kept.
  Phase &get(int64_t phase) { return phases[(phase + 3) % 3]; }
  const Phase &get(int64_t phase) const { return phases[(phase + 3) % 3]; }
  Phase &open() { return get(current); }

  Stamp getStamp(int64_t phase) const;
  /// Returns an event of `phase` that may still be to come.
  std::optional<Event> findPending(const Timeline &timeline,
                                   int64_t phase) const;
  /// For an op that counts on the arrivals of `phase` having happened.
  void checkArrivalsAreSeen(const Timeline &timeline, int64_t phase) const;
  /// Returns whether `timeline` follows `op` only by relaxed means, and reports
  /// it then.
  bool checkIsSeen(const Timeline &timeline, const Event &op) const;
  void reportRelaxed(const Event &later, const Event &op) const;
  void addBytes(Timeline &timeline, int64_t bytes);
  void checkPhaseIsFixed(const Timeline &timeline, const char *what);
  void checkObservers();
  /// `isPast` tells whether a wait for `phase` precedes what would spoil it.
  void checkCompanions(int64_t phase,
                       const std::function<bool(const Stamp &)> &isPast);
  void checkLastArrival();
  void noteSuccessor(const Timeline &timeline);
  void reportHastyArrival(bool isEnd);

  std::string name;
  std::optional<Event> init;
  std::optional<Event> initFence, impliedInitFence;
  bool isAwaited = false, needsFixedPhases = false;
  Dormant unobserved, unfixed;
  /// The first hasty arrival that a dormant fault has held back, and its phase.
  std::optional<std::pair<Event, int64_t>> hasty;
  Components &components;
  FindingLog &log;
  /// The component, and its time before phase 0.
  Stamp origin;
  int64_t current = 0;
  std::array<Phase, 3> phases;
  LatestEvents uses;
  /// The latest copy, with the stamp of its completion.
  std::optional<Event> lastCopy;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_PHASECHECKER_H
