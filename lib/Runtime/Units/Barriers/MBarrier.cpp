//===- MBarrier.cpp - The state machine of one mbarrier -------------------===//

#include "Units/Barriers/MBarrier.h"

#include "Units/Atomics/FlagAccesses.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

/// The largest arrival count, and the largest tx-count (MB2).
static constexpr int64_t maxCount = (1 << 20) - 1;

static bool isSeenByAllUsers(Agent &agent, Block &block, bool managed,
                             const Stamp &stamp) {
  // Every use of a raw barrier follows its init.
  if (!managed)
    return agent.getTimeline().isAfter(stamp, Visible);
  return std::ranges::all_of(block.warpgroups, [&](Warpgroup &group) {
    return group.hasExited || group.getTimeline().isAfter(stamp, Visible);
  });
}

MBarrier::MBarrier(Agent &agent, Block &block, std::string name,
                   int64_t arrivals, bool managed, uint32_t serial)
    : block(block),
      checker(
          std::move(name), block.rank,
          managed ? std::nullopt : std::optional(agent.getTimeline().now()),
          [&](const Stamp &stamp) {
            return isSeenByAllUsers(agent, block, managed, stamp);
          },
          agent.cluster.components, agent.journal.findings),
      expected(arrivals), pending(arrivals), serial(serial),
      progress(agent.cluster.kernel.hasLanes()
                   ? agent.cluster.kernel.countLanes()
                   : agent.cluster.kernel.countWarps()) {}

std::span<MBarrier::WarpProgress> MBarrier::getProgress(const Agent &agent) {
  if (agent.id.isLane())
    return std::span(progress).subspan(agent.id.getThread(), 1);
  return std::span(progress).subspan((agent.id.warpgroup * warpsPerWarpgroup) +
                                         agent.id.firstWarp(),
                                     agent.id.numWarps());
}

const ChannelRef &MBarrier::getChannel() {
  if (!channel)
    channel =
        std::make_shared<Channel>(Channel{Channel::MBarrier, checker.getName(),
                                          std::string(checker.getArrayName())});
  return channel;
}

std::string MBarrier::describeOwed() const {
  std::string owed = plural(pending, "arrival");
  if (txCount < 0)
    return concat(owed, ", and has got ", plural(-txCount, "byte"),
                  " that nobody has announced");
  return concat(owed, " and ", plural(txCount, "byte"));
}

bool MBarrier::addExpectedBytes(Agent &agent, int64_t bytes) {
  if (bytes > 0 && expected == 0 && pending == 0 && announced == 0 &&
      checker.getCurrentPhase() > 0)
    agent.report(Check::BarrierRange, agent.id, " announces bytes to ",
                 checker.getName(), ", whose arrivals have all been dropped");
  // No copy need have landed yet, so the whole phase's sum must fit.
  if (bytes < 0 || bytes > maxCount - announced) {
    agent.report(Check::BarrierRange, agent.id, " announces ",
                 plural(bytes, "byte"), " to ", checker.getName(),
                 " on top of ", announced, ", but a phase takes 0 to ",
                 maxCount);
    if (bytes < 0 || bytes > maxElements ||
        agent.options.severities.get(Check::BarrierRange, {&agent.site, 1}) ==
            Severity::Error)
      throw Halt();
  }
  if (bytes > 0)
    lastAnnouncer = agent.site;
  announced += bytes;
  txCount += bytes;
  return bytes > 0;
}

void MBarrier::takeArrivals(Agent &agent, int64_t count) {
  if (count < 1 || count > pending)
    fault(agent, Check::BarrierRange, agent.id, " arrives on ",
          checker.getName(), " with a count of ", count, ", but phase ",
          checker.getCurrentPhase(), " is owed ", describeOwed());
  pending -= std::clamp<int64_t>(count, 0, pending);
}

Arrival MBarrier::checkScope(Agent &agent, int64_t flags) {
  if (&block == &agent.block)
    return Arrival::Releasing;
  if (flags & MgpuiSyncClusterScope)
    return Arrival::ReleasingFromPeer;
  agent.report(Check::NarrowScope, "the arrival by ", agent.id, " on ",
               checker.getName(), " releases within its own block only; add ",
               Term::ClusterScope);
  // One finding is enough for a pair of ops that both lack the scope.
  return Arrival::NarrowFromPeer;
}

void MBarrier::carryFences(Agent &agent, Arrival arrival) {
  std::span<FenceState> threads = agent.findFences();
  if (threads.empty())
    return;
  Clock released;
  threads.front().carry(&block == &agent.block ? MgpuiScopeBlock
                                               : MgpuiScopeCluster,
                        agent.cluster.number, released);
  if (!released.empty())
    checker.carry(agent.getTimeline(), released, arrival);
}

void MBarrier::offerToFences(Agent &agent, int64_t flags) const {
  for (FenceState &thread : agent.getFences()) {
    checker.offer(thread.awaitedInBlock, thread.awaitedInCluster);
    if (checker.hasPeerRelease() && !(flags & MgpuiSyncClusterScope))
      thread.narrowWait = agent.site;
  }
}

bool MBarrier::hasRoomFor(int64_t arrivals, int64_t count,
                          int64_t bytes) const {
  return count >= 1 && arrivals * count <= pending &&
         arrivals * bytes <= maxCount - announced;
}

void MBarrier::arrive(Agent &agent, int64_t count, int64_t bytes,
                      int64_t flags) {
  if (!agent.observer().arrive(*this, checker.getCurrentPhase(), bytes))
    return;
  if (count != 1 || bytes != 0 ||
      (flags & (MgpuiSyncDrop | MgpuiSyncNoComplete)))
    checker.requireFixedPhases();
  count *= agent.getTimeline().getWidth();
  bytes *= agent.getTimeline().getWidth();
  takeArrivals(agent, count);
  if (addExpectedBytes(agent, bytes))
    checker.announceOnArrival(bytes);
  Arrival arrival = checkScope(agent, flags);
  if (flags & MgpuiSyncRelaxed)
    carryFences(agent, arrival);
  checkFellows(agent,
               {flags & MgpuiSyncRelaxed ? 0 : MgpuiOrderRelease,
                &block == &agent.block ? MgpuiScopeBlock : MgpuiScopeCluster});
  checker.arrive(agent.getTimeline(),
                 flags & MgpuiSyncRelaxed ? Arrival::Relaxed : arrival,
                 flags & MgpuiSyncNoComplete);
  if (flags & MgpuiSyncDrop)
    expected -= std::clamp<int64_t>(count, 0, expected);
  settle(agent);
}

void MBarrier::expect(Agent &agent, int64_t bytes) {
  if (!agent.observer().expect(*this, checker.getCurrentPhase(), bytes) ||
      !addExpectedBytes(agent, bytes))
    return;
  checker.announce(agent.getTimeline(), bytes, Check::LateExpect);
  settle(agent);
}

void MBarrier::deliver(Agent &agent, int64_t bytes) {
  if (!agent.observer().deliver(*this, checker.getCurrentPhase(), bytes,
                                checker.getCopyStamp()))
    return;
  checker.startCopy(agent.getTimeline(), bytes);
  if (&block != &agent.block)
    checker.notePeerCopy(agent.getTimeline());
  txCount -= bytes;
  settle(agent);
}

void MBarrier::complete(Agent &agent, int64_t bytes) {
  if (bytes - txCount > maxCount)
    agent.halt(Check::BarrierRange, agent.id, " completes ", bytes,
               " bytes of ", checker.getName(), ", but at most ", maxCount,
               " can come before they are expected");
  // No phase waits for zero bytes, so they order nothing.
  if (bytes == 0 || !agent.observer().deliver(*this, checker.getCurrentPhase(),
                                              bytes, checker.getCopyStamp()))
    return;
  checker.completeBytes(agent.getTimeline(), bytes);
  txCount -= bytes;
  settle(agent);
}

void MBarrier::arriveAfter(Agent &agent, std::optional<Stamp> stamp,
                           Arrival arrival) {
  if (!agent.observer().arrive(*this, checker.getCurrentPhase()))
    return;
  takeArrivals(agent, 1);
  checker.startCopy(agent.getTimeline(), 0, stamp);
  checker.arrive(agent.getTimeline(), arrival);
  settle(agent);
}

void MBarrier::arriveAfterCpAsync(Agent &agent, bool counts) {
  std::optional<Stamp> copies = agent.getQueues().cpAsyncs.getIssued(agent.id);
  if (counts) {
    arriveAfter(agent, copies, Arrival::AfterCopies);
    return;
  }
  if (!agent.observer().arrive(*this, checker.getCurrentPhase()))
    return;
  if (pending == maxCount)
    fault(agent, Check::BarrierRange, agent.id, " raises the pending count of ",
          checker.getName(), " above ", maxCount);
  checker.announce(agent.getTimeline(), 0, Check::LateCpAsyncArrive);
  checker.startCopy(agent.getTimeline(), 0, copies);
  settle(agent);
}

void MBarrier::settle(Agent &agent) {
  agent.charge(checker.countAnnouncements());
  agent.cluster.noteChange();
  std::erase_if(earlyTests, [&](const Event &test) {
    return agent.getTimeline().isAfter(test.stamp, Visible);
  });
  if (pending > 0 || txCount > 0)
    return;
  // Only relaxed ops lie between such a test and the end, so it may pass.
  for (const Event &test : std::exchange(earlyTests, {}))
    agent.policy.noteWeakStep(test.site);
  int64_t phase = checker.getCurrentPhase();
  // Bytes land a few at a time, so the count passes through zero on its way.
  if (txCount < 0)
    checker.fault({Check::SurplusBytes, agent.site}, [&](Finding &finding) {
      finding.message = concat(
          "copies deliver ", plural(announced - txCount, "byte"), " to phase ",
          phase, " of ", checker.getName(), ", which expects ", announced,
          ", so it can complete before they have landed");
      finding.fix =
          concat("announce all ", announced - txCount, " bytes with expect_tx");
      if (announced > 0)
        finding.explanation = {
            {lastAnnouncer,
             concat("this brings the expected bytes to ", announced,
                    "; if that is right, a copy moves too many elements")}};
    });
  checker.complete();
  pending = expected;
  txCount = announced = 0;
  // Waiters take this phase now: the next may complete before they run.
  std::erase_if(waiters, [&](const Waiter &waiter) {
    if (waiter.phase != phase)
      return false;
    observe(*waiter.agent, waiter.flags, waiter.company);
    waiter.agent->wake();
    return true;
  });
}

void MBarrier::checkOpenPhase() {
  if (pending == 0 && txCount > 0 && expected > 0)
    checker.checkAnnouncements();
}

int64_t MBarrier::getPhase(PhaseName name) const {
  int64_t current = checker.getCurrentPhase();
  if (name.form != MgpuiPhaseParity)
    return name.value;
  return ((current ^ name.value) & 1) == 0 ? current : current - 1;
}

int64_t MBarrier::resolve(Agent &agent, PhaseName name) {
  int64_t current = checker.getCurrentPhase();
  int64_t phase = getPhase(name);
  if (name.form == MgpuiPhaseParity) {
    if (!isParity(name.value))
      agent.report(Check::BadParity, agent.id, " waits on ", checker.getName(),
                   " with parity ", name.value, ", which must be 0 or 1");
  } else if (name.form == MgpuiPhaseNext) {
    auto [least, most] =
        std::ranges::minmax(getProgress(agent), {}, &WarpProgress::seen);
    phase = least.seen;
    if (least.seen != most.seen)
      fault(agent, Check::SkippedPhase, agent.id,
            " waits for the next phase of ", checker.getName(),
            ", but some of its warps have waited for ",
            plural(most.seen, "phase"), " and others for ", least.seen);
  }
  if (phase > current || phase < current - 1) {
    checker.reportDistantWait(agent.getTimeline(), phase);
    return std::max(phase, current - 1);
  }
  if (name.flags & MgpuiSyncFallback)
    agent.spins.noteFallback(agent, &checker, phase);
  checker.checkNotEarly(agent.getTimeline(), phase,
                        name.form == MgpuiPhaseParity);
  return phase;
}

void MBarrier::observe(Agent &agent, int64_t flags,
                       std::span<Agent *const> company) {
  for (Agent *lane : company)
    checker.share(lane->getTimeline(), flags & MgpuiSyncRelaxed);
  if (flags & MgpuiSyncRelaxed) {
    offerToFences(agent, flags);
    for (Agent *lane : company)
      offerToFences(*lane, flags);
  }
  checker.observe(agent.getTimeline(), flags & MgpuiSyncRelaxed,
                  flags & MgpuiSyncClusterScope);
  agent.observer().endWait();
  if (!company.empty() || agent.getTimeline().getWidth() > 1)
    checker.noteCompany(agent.getTimeline());
  int64_t completed = checker.getCurrentPhase();
  agent.spins.noteObserved(&checker, completed - 1);
  agent.spins.noteAcquire(agent.cluster.getTick());
  for (WarpProgress &warp : getProgress(agent)) {
    if (std::exchange(warp.seen, completed) != completed) {
      agent.spins.noteEffect(agent.cluster.getTick());
      agent.cluster.noteChange();
    }
  }
}

std::string MBarrier::describeWait(int64_t phase) const {
  int64_t current = checker.getCurrentPhase();
  return concat("for phase ", phase, " of ", checker.getName(),
                phase == current ? ", which"
                                 : concat(", whose phase ", current),
                " is still owed ", describeOwed());
}

void MBarrier::wait(Agent &agent, PhaseName name,
                    std::span<Agent *const> company) {
  int64_t phase = resolve(agent, name);
  if (!agent.observer().startWait(*this, phase))
    return;
  if (phase < checker.getCurrentPhase()) {
    observe(agent, name.flags, company);
    return;
  }
  waiters.push_back({&agent, phase, name.flags, company});
  agent.await([this, phase] { return describeWait(phase); });
}

bool MBarrier::decideTest(Agent &agent, int64_t phase, int64_t flags) {
  // The first test fails, since that outcome is always possible.
  bool passes = getProgress(agent).front().denied >= phase;
  passes ^= agent.policy.variesTest(agent);
  if (passes && phase >= checker.getCurrentPhase()) {
    // The test comes late enough to pass, if the phase can end without it.
    waiters.push_back({&agent, phase, flags});
    bool hasWaited = agent.policy.outwaitOthers(agent);
    passes = std::erase_if(waiters, [&](const Waiter &waiter) {
               return waiter.agent == &agent;
             }) == 0;
    if (hasWaited && !passes)
      earlyTests.push_back(agent.getTimeline().now());
    return passes;
  }
  if (passes)
    observe(agent, flags);
  return passes;
}

bool MBarrier::test(Agent &agent, PhaseName name) {
  // Once it has been observed, the barrier may die before this agent runs
  // again.
  std::shared_ptr<MBarrier> self = shared_from_this();
  agent.spins.explainPoll = nullptr;
  int64_t phase = resolve(agent, name);
  if (!agent.observer().startWait(*this, phase))
    return true;
  if (checker.isSurelyComplete(agent.getTimeline(), phase)) {
    observe(agent, name.flags);
    return true;
  }
  if (name.flags & MgpuiSyncShortcut) {
    agent.spins.noteShortcut(agent, {agent.site, &checker, phase});
    return false;
  }
  bool passes = decideTest(agent, phase, name.flags);
  agent.spins.noteTest(agent, {agent.site, &checker, phase}, passes);
  if (passes)
    return true;
  getProgress(agent).front().denied = phase;
  // The next test will pass, so a loop around this one is not stuck.
  if (phase < checker.getCurrentPhase())
    agent.cluster.noteChange();
  agent.spins.failedTest = {
      agent.cluster.getVersion(), agent.site,
      [self, phase] { return self->describeWait(phase); }};
  agent.policy.noteFailedTest(agent);
  return false;
}

void mgpu::rt::checkArrivalCount(Agent &agent, int64_t arrivals) {
  if (arrivals < 1 || arrivals > maxCount)
    agent.halt(Check::BarrierRange, "an mbarrier takes 1 to ", maxCount,
               " arrivals, found ", arrivals);
}
