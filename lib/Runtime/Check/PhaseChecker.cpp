//===- PhaseChecker.cpp - Checks the protocol of one mbarrier -------------===//

#include "Check/PhaseChecker.h"

#include "Support/Text.h"

#include <algorithm>
#include <utility>

using namespace mgpu::rt;

PhaseChecker::PhaseChecker(
    std::string name, int rank, std::optional<Event> init,
    const std::function<bool(const Stamp &)> &isSeenByAllUsers,
    Components &components, FindingLog &log)
    : name(std::move(name)), init(init), components(components), log(log),
      origin(components.addBarrier(rank, *this, isSeenByAllUsers)) {}

std::string PhaseChecker::getArrayName() const {
  MessageField barrier = splitIntoFields(name).front();
  if (barrier.type == MessageField::Type::BarrierAtByte)
    return BufferName(barrier.texts.front(), barrier.numbers.front());
  return barrier.texts.front();
}

Stamp PhaseChecker::getStamp(int64_t phase) const {
  return {origin.component, 1, static_cast<Time>(origin.time + phase + 1)};
}

void PhaseChecker::use(const Timeline &timeline) {
  if (!init)
    return;
  uses.add(timeline.now());
  auto follows = [&](const std::optional<Event> &fence) {
    return fence && timeline.isAfter(fence->stamp, Executed);
  };
  if ((initFence && timeline.hasAcquiredSince(initFence->stamp)) ||
      timeline.isAfter(init->stamp, SharedVisible))
    return;
  bool isVisible = timeline.isAfter(init->stamp, Visible);
  if (isVisible && !timeline.followsOnlyByWarpOp(
                       init->stamp, components.getAgent(init->stamp.component)))
    return;
  Check check = isVisible ? Check::OrderedByWarpOp : Check::UseBeforeInit;
  if (follows(initFence))
    check = Check::RelaxedOrder;
  else if (follows(impliedInitFence))
    check = Check::UnfencedInit;
  log.report({check, init->site}, [&](Incident &finding) {
    finding.site = timeline.site;
    finding.message = concat(timeline.agent, " uses ", name,
                             ", but is not ordered after its init");
    finding.notes = {{init->site, concat("initialised by ", init->agent)}};
    finding.setPair(timeline.now().toSide("use"), init->toSide("init"));
    finding.fix =
        concat("put ",
               timeline.agent.block == init->agent.block
                   ? concat(Term::BlockBarrier)
                   : concat("a cluster barrier that releases, or that follows ",
                            Term::InitFence, " in the thread of the init,"),
               " between the init and every other agent's first use");
  });
}

/// Returns whether the agent of `timeline` has the first thread of `event`.
static bool includesFirstThread(const Timeline &timeline, const Event &event) {
  AgentId other = event.agent;
  other.warp = static_cast<int16_t>(other.firstWarp());
  return timeline.agent.isLane() ? timeline.has(event.stamp.component)
                                 : timeline.agent.sharesWarpWith(other);
}

void PhaseChecker::publishInit(const Timeline &timeline, bool isImplied,
                               uint32_t skipping) {
  if (init && init->agent.isLane() && (skipping >> init->agent.lane & 1))
    return;
  // The first fence is the one that others are soonest after.
  std::optional<Event> &fence = isImplied ? impliedInitFence : initFence;
  if (init && !fence && includesFirstThread(timeline, *init))
    fence = timeline.now().findLane([&](const Stamp &lane) {
      return lane.component == init->stamp.component;
    });
}

template <typename Describe>
void PhaseChecker::faultIf(bool matters, Dormant &dormant, const Defect &defect,
                           const Describe &describe) {
  if (matters)
    fault(defect, describe);
  else if (!dormant)
    describe(
        dormant.emplace(defect, Incident{{defect.check, defect.site}}).second);
}

void PhaseChecker::awaken(Dormant &dormant) {
  if (Dormant found = std::exchange(dormant, std::nullopt))
    fault(found->first,
          [&](Incident &finding) { finding = std::move(found->second); });
}

void PhaseChecker::requireFixedPhases() {
  if (!std::exchange(needsFixedPhases, true))
    awaken(unfixed);
}

void PhaseChecker::noteWait() {
  requireFixedPhases();
  if (!std::exchange(isAwaited, true))
    awaken(unobserved);
}

std::optional<Event> PhaseChecker::findPending(const Timeline &timeline,
                                               int64_t phase) const {
  if (phase < 0 || timeline.isAfter(getStamp(phase), Executed))
    return std::nullopt;
  // Without a wait, only a phase made of arrivals is known to be over.
  const Phase &past = get(phase);
  return past.copy ? past.copy : timeline.findUnordered(past.arrivals.get());
}

bool PhaseChecker::isSurelyComplete(const Timeline &timeline,
                                    int64_t phase) const {
  if (phase >= current || findPending(timeline, phase))
    return false;
  checkArrivalsAreSeen(timeline, phase);
  return true;
}

void PhaseChecker::checkArrivalsAreSeen(const Timeline &timeline,
                                        int64_t phase) const {
  if (phase < 0 || timeline.isAfter(getStamp(phase), Executed))
    return;
  for (const Event &arrival : get(phase).arrivals.get())
    if (checkIsSeen(timeline, arrival))
      return;
}

bool PhaseChecker::checkIsSeen(const Timeline &timeline,
                               const Event &op) const {
  if (timeline.isAfter(op.stamp, Visible))
    return false;
  reportRelaxed(timeline.now(), timeline.findMissedLane(op, Visible));
  return true;
}

void PhaseChecker::reportRelaxed(const Event &later, const Event &op) const {
  log.report({Check::RelaxedOrder, later.site}, [&](Incident &finding) {
    finding.message =
        concat(later.agent, " counts on an op by ", op.agent, " on ", name,
               ", which it follows with no release and acquire");
    finding.notes = {{op.site, "that op"}};
    finding.fix = "wait for that phase first, or order the two by a barrier";
  });
}

void PhaseChecker::checkPhaseIsFixed(const Timeline &timeline,
                                     const char *what) {
  std::optional<Event> pending = findPending(timeline, current - 1);
  if (!pending)
    return checkArrivalsAreSeen(timeline, current - 1);
  faultIf(needsFixedPhases, unfixed,
          {Check::UnfixedPhase, timeline.site, pending->site},
          [&](Incident &finding) {
            finding.message = concat("the ", what, " by ", timeline.agent,
                                     " on ", name, " may fall in phase ",
                                     current - 1, " or in phase ", current);
            finding.notes = {
                {pending->site,
                 concat("phase ", current - 1, " needs this, by ",
                        pending->agent, ", which may not have finished")}};
            finding.setPair(
                timeline.now().toSide(what),
                pending->toSide(concat("signal to phase ", current - 1)));
            finding.fix = concat(
                "order it after a wait for phase ", current - 1,
                "; if it belongs to that phase, raise the arrival or byte "
                "count");
          });
}

void PhaseChecker::noteSuccessor(const Timeline &timeline) {
  std::erase_if(open().mayBeLast, [&](const Event &arrival) {
    if (timeline.has(arrival.stamp.component))
      return true;
    bool follows = timeline.isAfter(arrival.stamp, Executed);
    if (follows)
      checkIsSeen(timeline, arrival);
    return follows;
  });
}

void PhaseChecker::carry(const Timeline &timeline, const Clock &released,
                         Arrival arrival) {
  Phase &phase = open();
  if (arrival == Arrival::Releasing)
    return phase.clock.join(released);
  (phase.fromPeers ? *phase.fromPeers : phase.fromPeers.emplace())
      .join(released);
  if (arrival == Arrival::ReleasingFromPeer)
    phase.peerRelease = timeline.now();
}

void PhaseChecker::arrive(Timeline &timeline, Arrival arrival,
                          bool mustNotComplete) {
  checkPhaseIsFixed(timeline, "arrival");
  Phase &phase = open();
  if (current > 0 && !timeline.isAfter(getStamp(current - 1), Executed))
    phase.hastyArrival = timeline.now().ofLastLane();
  for (Announcement &announcement : phase.announcements) {
    announcement.covered |=
        timeline.isAfter(announcement.event.stamp, Executed);
    announcement.isFirm |= timeline.isAfter(announcement.event.stamp, Visible);
  }
  phase.arrivals.add(timeline.now());
  noteSuccessor(timeline);
  for (uint32_t lane = 0; mustNotComplete && lane < timeline.getWidth(); ++lane)
    phase.mayBeLast.push_back(timeline.now().ofLane(lane));
  if (arrival == Arrival::Relaxed)
    components.noteRelaxed(timeline.now().stamp);
  if (arrival == Arrival::AfterCommit)
    timeline.passOn(phase.clock);
  if (arrival == Arrival::Releasing || arrival >= Arrival::Relaxed)
    return timeline.release(phase.clock, arrival >= Arrival::Relaxed);
  carry(timeline, {}, arrival);
  timeline.release(*phase.fromPeers);
}

void PhaseChecker::announce(const Timeline &timeline, int64_t bytes,
                            Check ifLate) {
  requireFixedPhases();
  checkPhaseIsFixed(timeline, bytes > 0 ? "expect_tx" : "arrival");
  std::vector<Announcement> &announcements = open().announcements;
  // Covered ones need no more than their sum.
  std::erase_if(announcements, [&](const Announcement &announcement) {
    open().coveredBytes += announcement.isFirm ? announcement.bytes : 0;
    return announcement.isFirm;
  });
  announcements.push_back({timeline.now(), ifLate, bytes});
}

void PhaseChecker::addBytes(Timeline &timeline, int64_t bytes) {
  Phase &phase = open();
  phase.copiedBytes += bytes;
  noteSuccessor(timeline);
  for (Announcement &announcement : phase.announcements)
    if (timeline.isAfter(announcement.event.stamp, Executed))
      announcement.bytesCopiedAfter += bytes;
  // A copy publishes itself, and none of its issuer's accesses (MB9).
  timeline.release(phase.clock, /*relaxed=*/true);
}

void PhaseChecker::completeBytes(Timeline &timeline, int64_t bytes) {
  requireFixedPhases();
  checkPhaseIsFixed(timeline, "complete_tx");
  open().arrivals.add(timeline.now());
  addBytes(timeline, bytes);
}

void PhaseChecker::startCopy(Timeline &timeline, int64_t bytes,
                             std::optional<Stamp> copies) {
  if (bytes > 0)
    requireFixedPhases();
  checkPhaseIsFixed(timeline, bytes > 0 ? "copy" : "asynchronous arrival");
  Phase &phase = open();
  phase.copy = timeline.now();
  lastCopy = Event{getCopyStamp(), timeline.agent, timeline.site, timeline.op};
  addBytes(timeline, bytes);
  if (copies)
    for (Order order : {Executed, Handed, Visible})
      phase.clock.raise(*copies, order);
}

void PhaseChecker::checkAnnouncements() {
  Phase &phase = open();
  for (const Announcement &late : phase.announcements) {
    if (late.isFirm)
      continue;
    // All arrivals can come first. The phase then stays open only if the bytes
    // that are sure to be announced exceed those that can land meanwhile.
    int64_t announced = phase.coveredBytes;
    for (const Announcement &other : phase.announcements)
      if ((other.covered && &other != &late) ||
          (&other < &late &&
           other.event.stamp.component == late.event.stamp.component))
        announced += other.bytes;
    if (phase.copiedBytes - late.bytesCopiedAfter < announced)
      continue;
    const Event &arrival = phase.arrivals.back();
    if (late.covered) {
      reportRelaxed(arrival, late.event);
      continue;
    }
    fault({late.ifLate, late.event.site, arrival.site}, [&](Incident &finding) {
      finding.message =
          concat("phase ", current, " of ", name, " can complete before ",
                 late.event.agent, " gets here to hold it open");
      finding.notes = {{arrival.site, concat("the arrival by ", arrival.agent,
                                             " is not ordered after it")}};
      finding.setPair(arrival.toSide("arrival"),
                      late.event.toSide("op that holds the phase open"));
      finding.fix = "let this agent arrive afterwards, and count "
                    "that arrival in the barrier's init";
    });
  }
}

void PhaseChecker::checkObservers() {
  Phase &phase = open();
  const Phase &before = get(current - 1);
  const Event &arrival = phase.arrivals.back();
  if (hasUnobservedPhase())
    faultIf(
        isAwaited, unobserved, {Check::UnobservedPhase, arrival.site},
        [&](Incident &finding) {
          finding.message = concat(
              "the arrival by ", arrival.agent, " completes phase ", current,
              " of ", name, ", but nobody has waited for phase ", current - 1);
          finding.fix =
              "a late waiter would miss both: hold this agent back until "
              "the earlier phase has been waited for, or use one barrier "
              "for each slot";
          finding.setPair(arrival.toSide(concat("arrival in phase ", current)),
                          before.arrivals.empty()
                              ? arrival.toSide("arrival")
                              : before.arrivals.back().toSide(
                                    concat("arrival in phase ", current - 1)));
        });
  for (const Event &wait : before.waits.get()) {
    if (phase.clock.covers(wait.stamp, Executed))
      continue;
    fault({Check::LappedWait, wait.site, arrival.site}, [&](Incident &finding) {
      finding.message = concat(
          "the wait by ", wait.agent, " for phase ", current - 1, " of ", name,
          " can be lapped: phase ", current, " can complete before it runs");
      finding.notes = {
          {arrival.site, concat("the arrival by ", arrival.agent,
                                " is not ordered after the wait")}};
      finding.fix =
          concat(current == 0 ? "check the parity, since a fresh barrier "
                                "lets parity 1 pass; otherwise, "
                              : "",
                 "after its wait, the waiter must arrive on a barrier that "
                 "holds the next phase back",
                 before.copy ? ", once it has read what the copy brought" : "");
      finding.setPair(arrival.toSide(concat("arrival in phase ", current)),
                      wait.toSide(concat("wait for phase ", current - 1)));
    });
  }
}

void PhaseChecker::checkCompanions(
    int64_t phase, const std::function<bool(const Stamp &)> &isPast) {
  for (const Event &waits : get(phase).companions.get()) {
    if (isPast(waits.stamp))
      continue;
    Event wait = waits.findLane(std::not_fn(isPast));
    log.report({Check::LanesWaitTogether, wait.site}, [&](Incident &finding) {
      finding.message =
          concat("the wait by ", wait.agent, " for phase ", phase, " of ", name,
                 " can come too late, unless its warp waits as one");
      finding.fix = concat("put ", Term::WarpBarrier,
                           " between the wait and the op that lets "
                           "the next phase start, or ends the barrier's life");
      finding.sides = {wait.toSide("wait")};
    });
    return;
  }
}

void PhaseChecker::checkLastArrival() {
  for (const Event &arrival : open().mayBeLast)
    fault({Check::UnexpectedCompletion, arrival.site}, [&](Incident &finding) {
      finding.message = concat("the no_complete arrival by ", arrival.agent,
                               " can complete phase ", current, " of ", name);
      finding.sides = {arrival.toSide("arrival")};
    });
}

void PhaseChecker::reportHastyArrival(bool isEnd) {
  if (auto arrival = std::exchange(open().hastyArrival, std::nullopt);
      arrival && !hasty)
    hasty.emplace(*arrival, current);
  // If a dormant fault awakes, this is only its consequence.
  if (!hasty || (!isEnd && (unobserved || unfixed)))
    return;
  auto [arrival, phase] = *std::exchange(hasty, std::nullopt);
  log.report({unobserved || unfixed ? Check::UnwatchedBarrier
                                    : Check::ArrivalBeforeWait,
              arrival.site},
             [&](Incident &finding) {
               finding.message = concat(
                   "the arrival by ", arrival.agent, " in phase ", phase,
                   " of ", name, " is not ordered after any wait for phase ",
                   phase - 1);
               finding.sides = {arrival.toSide("arrival")};
             });
}

void PhaseChecker::Phase::clear() {
  clock.clear();
  arrivals.clear();
  waits.clear();
  companions.clear();
  fromPeers = fromOwnBlock = std::nullopt;
  mayBeLast.clear();
  announcements.clear();
  copy = peerRelease = hastyArrival = std::nullopt;
  coveredBytes = copiedBytes = 0;
}

void PhaseChecker::complete() {
  Phase &phase = open();
  phase.clock.raise(getStamp(current), Executed);
  phase.clock.raise(getStamp(current), Visible);
  if (phase.fromPeers) {
    phase.fromOwnBlock = phase.clock;
    phase.clock.join(*phase.fromPeers);
  }
  if (!phase.arrivals.empty()) {
    checkAnnouncements();
    checkObservers();
    checkCompanions(current - 1, [&](const Stamp &wait) {
      return phase.clock.covers(wait, Executed);
    });
    checkLastArrival();
    reportHastyArrival(/*isEnd=*/false);
  }
  ++current;
  open().clear();
}

void PhaseChecker::checkNotEarly(const Timeline &timeline, int64_t phase,
                                 bool byParity) {
  noteWait();
  std::optional<Event> pending = findPending(timeline, phase - 1);
  if (!pending)
    return checkArrivalsAreSeen(timeline, phase - 1);
  fault({Check::EarlyWait, timeline.site}, [&](Incident &finding) {
    finding.message =
        byParity
            ? concat("the wait by ", timeline.agent, " with parity ", phase & 1,
                     " on ", name, " can end on phase ", phase - 2,
                     " or on phase ", phase)
            : concat("the wait by ", timeline.agent, " for phase ", phase,
                     " of ", name, " can pass early, on the parity of phase ",
                     phase - 2);
    finding.notes = {
        {pending->site, concat("that depends on when phase ", phase - 1,
                               " gets this, by ", pending->agent)}};
    finding.setPair(timeline.now().toSide("wait"),
                    pending->toSide(concat("signal to phase ", phase - 1)));
    finding.fix =
        concat("check the parity; to get phase ", phase, ", wait for phase ",
               phase - 1, " first, and to get phase ", phase - 2,
               ", hold phase ", phase - 1, " back until after this wait");
  });
}

void PhaseChecker::reportDistantWait(const Timeline &timeline, int64_t phase) {
  noteWait();
  bool isEarly = phase > current;
  fault(
      {isEarly ? Check::EarlyWait : Check::LappedWait, timeline.site},
      [&](Incident &finding) {
        finding.message =
            concat("the wait by ", timeline.agent, " for phase ", phase, " of ",
                   name, isEarly ? " can pass early" : " can be lapped",
                   ": the barrier can be in phase ", current,
                   ", and only its parity tells phases apart");
        const Phase &last = get(current - 1);
        if (isEarly) {
          finding.explanation = {
              {noSite, concat("check the phase, or wait for phase ", phase - 1,
                              " first")}};
        } else if (!last.arrivals.empty()) {
          const Event &arrival = last.arrivals.back();
          finding.explanation = {
              {arrival.site,
               concat(arrival.agent, " has gone on to phase ", current - 1,
                      " here, and nothing holds it back. After its wait",
                      last.copy ? ", and once it has read what the copy brought"
                                : "",
                      ", the waiter must arrive on a barrier that this agent "
                      "waits "
                      "on before it starts the next phase")}};
          finding.setPair(
              arrival.toSide(concat("arrival in phase ", current - 1)),
              timeline.now().toSide(concat("wait for phase ", phase)));
        }
      });
}

void PhaseChecker::observe(Timeline &timeline, bool relaxed,
                           bool hasClusterScope) {
  Phase &phase = get(current - 1);
  if (phase.peerRelease && !relaxed && !hasClusterScope)
    log.report({Check::NarrowScope, timeline.site}, [&](Incident &finding) {
      finding.message =
          concat("the wait by ", timeline.agent, " on ", name,
                 " acquires within its block only, but a peer has arrived");
      finding.notes = {{phase.peerRelease->site,
                        concat("the arrival by ", phase.peerRelease->agent)}};
      finding.fix = concat("add ", Term::ClusterScope, " to the wait");
    });
  phase.waits.add(timeline.now());
  if (relaxed)
    components.noteRelaxed(timeline.now().stamp);
  timeline.acquire(phase.clock, relaxed);
}

void PhaseChecker::noteCompany(Timeline &timeline) {
  get(current - 1).companions.add(timeline.passWait());
}

void PhaseChecker::share(Timeline &timeline, bool relaxed) {
  noteCompany(timeline);
  timeline.acquire(get(current - 1).clock, relaxed);
}

void PhaseChecker::offer(Clock &inBlock, Clock &inCluster) const {
  const Phase &phase = get(current - 1);
  inBlock.join(phase.fromOwnBlock ? *phase.fromOwnBlock : phase.clock);
  if (phase.fromPeers)
    inCluster.join(*phase.fromPeers);
}

void PhaseChecker::checkInval(const Timeline &timeline) {
  std::optional<Event> use = timeline.findUnordered(uses.get());
  if (!use && lastCopy && !timeline.isAfter(lastCopy->stamp, Executed))
    use = lastCopy;
  if (!use) {
    checkCompanions(current - 1, [&](const Stamp &wait) {
      return timeline.isAfter(wait, Executed);
    });
    for (const Announcement &announcement : open().announcements)
      checkIsSeen(timeline, announcement.event);
    checkArrivalsAreSeen(timeline, current - 1);
    return checkArrivalsAreSeen(timeline, current);
  }
  fault({Check::BarrierLifetime, timeline.site, use->site},
        [&](Incident &finding) {
          finding.message = concat(timeline.agent, " ends the life of ", name,
                                   " while it may still be in use");
          finding.notes = {{use->site, concat("this use by ", use->agent,
                                              " may not have finished")}};
          finding.setPair(timeline.now().toSide("inval"), use->toSide("use"));
          finding.fix = "first wait for its copies, and synchronise with "
                        "every agent that uses it";
        });
}

void PhaseChecker::checkEnd() {
  reportHastyArrival(/*isEnd=*/true);
  const Phase &last = get(current - 1);
  // A copy that nobody waits for is reported with the memory it writes.
  if (last.arrivals.empty() || !last.waits.empty() || last.copy)
    return;
  const Event &arrival = last.arrivals.back();
  log.report({Check::UnobservedAtEnd, arrival.site}, [&](Incident &finding) {
    finding.message =
        concat("the arrival by ", arrival.agent, " completes phase ",
               current - 1, " of ", name, ", and nobody ever waits for it");
    finding.sides = {arrival.toSide("arrival")};
  });
}

void PhaseChecker::retire() {
  reportHastyArrival(/*isEnd=*/true);
  components.retireBarrier(getStamp(current),
                           lastCopy ? lastCopy->stamp.time : 0);
}

Diagnosis PhaseChecker::diagnose(const Event &work) const {
  int64_t phase = work.stamp.time - origin.time - 1;
  return {Check::UnawaitedCopy,
          concat("wait for phase ", phase, " (parity ", phase % 2, ") of ",
                 name, " before touching what the copy uses"),
          true};
}
