//===- NamedBarrier.cpp - One of a block's hardware barriers --------------===//

#include "Units/Barriers/NamedBarrier.h"

#include <bit>

using namespace mgpu::rt;

static int64_t countLiveWarps(const Block &block) {
  int64_t count = 0;
  for (const Warpgroup &warpgroup : block.warpgroups)
    count +=
        warpsPerWarpgroup - static_cast<int64_t>(warpgroup.goneWarps.count());
  return count;
}

void NamedBarrier::complete(Block &block) {
  if (block.screen && std::ssize(waiters) == countLiveWarps(block))
    block.screen->noteBlockBarrier();
  Clock clock = checker.complete();
  for (Agent *waiter : waiters) {
    waiter->getTimeline().resumeFrom(clock);
    waiter->observer().endWait();
    waiter->wake();
  }
  waiters.clear();
  Votes all;
  for (const Votes *own : voters)
    all = {all.cast + own->cast, all.ayes + own->ayes};
  for (Votes *own : std::exchange(voters, {}))
    *own = all;
  arrived = 0;
  lastSite = noSite;
  ++round;
}

void NamedBarrier::checkSameSite(Agent &warp, uint32_t lanes, bool isAligned) {
  Site other = std::exchange(lastSite, warp.site);
  uint64_t iteration = Warp::of(warp).iterations[getFirstLane(lanes)];
  bool isSame = std::exchange(lastIteration, iteration) == iteration &&
                other == warp.site;
  bool mustBeSame = std::exchange(wasAligned, isAligned) || isAligned;
  if (other == noSite || isSame || !mustBeSame)
    return;
  warp.journal.findings.report(
      {Check::BarrierSitesDiffer, warp.site, other}, [&](Finding &finding) {
        finding.message = concat(
            warp.id,
            " comes to this barrier of the whole "
            "block, and other threads to another, or in another iteration");
        finding.notes = {{other, "the other barrier"}};
        finding.fix = "move the barrier out of the branch, or use barrier.sync "
                      "without .aligned";
      });
}

const ChannelRef &NamedBarrier::getChannel() {
  if (!channel) {
    std::string name = concat("barrier ", id);
    channel = std::make_shared<Channel>(Channel{Channel::Rounds, name, name});
  }
  return channel;
}

void NamedBarrier::releaseIfAbandoned(Block &block) {
  if (waiters.empty())
    return;
  int64_t missingWarps = countLiveWarps(block);
  if (missingWarps * threadsPerWarp > arrived)
    return;
  for (const Event &arrival : checker.getArrivals())
    if (!block.warpgroups[arrival.agent.warpgroup]
             .goneWarps[arrival.agent.firstWarp()])
      missingWarps -= arrival.agent.numWarps();
  if (missingWarps > 0)
    return;
  waiters.front()->report(threads < block.cluster.kernel.getThreads()
                              ? Check::ReleasedByExit
                              : Check::BlockBarrierSkipped,
                          "barrier ", id, " gets only ", arrived, " of its ",
                          threads, " threads, and lets ", waiters.front()->id,
                          " go only because all others have exited");
  std::vector<Agent *> released = waiters;
  complete(block);
  for (Agent *waiter : released)
    waiter->observeExits(block.getExitClock());
}

void NamedBarrier::arrive(Agent &agent, int64_t roundThreads, bool waits,
                          Votes *votes) {
  bool hasEffect = agent.observer().arrive(*this, round);
  if (waits)
    agent.observer().startWait(*this, round);
  if (!hasEffect)
    return;
  int64_t own = agent.id.numWarps() * threadsPerWarp;
  if (arrived > 0 && roundThreads != threads)
    agent.halt(Check::NamedBarrierRange, agent.id, " arrives on barrier ", id,
               " with a count of ", roundThreads,
               " threads, in a round that began with ", threads);
  if (arrived + own > roundThreads)
    agent.halt(Check::NamedBarrierRange, agent.id, " brings barrier ", id,
               " to ", arrived + own, " threads, but its count is ",
               roundThreads);
  if (arrived > 0 && voters.empty() == (votes != nullptr))
    agent.halt(Check::NamedBarrierRange, "a round of barrier ", id,
               " mixes arrivals that reduce with others, such as that of ",
               agent.id);
  if (votes)
    voters.push_back(votes);
  threads = roundThreads;
  arrived += own;
  checker.arrive(agent.getTimeline(), id, agent.journal.findings);
  if (waits) {
    waiters.push_back(&agent);
    agent.warpgroup.budgetJustChanged = false;
  }
  // A round that one agent makes alone cannot end a spin.
  if (own < threads)
    agent.cluster.noteChange();
  int64_t ownRound = round;
  if (arrived == threads)
    complete(agent.block);
  else
    releaseIfAbandoned(agent.block);
  if (!waits)
    return;
  // The last to arrive is already awake again, and only loses its turn.
  if (round != ownRound)
    return agent.await();
  agent.await([this] {
    return concat("on barrier ", id, ", which has ", arrived, " of its ",
                  threads, " threads");
  });
}

namespace {
struct NamedBarriers : UnitState {
  NamedBarriers() {
    for (int64_t id = 0; id < namedBarriers; ++id)
      all[id].id = id;
  }

  void noteExit(Agent &agent) override {
    for (NamedBarrier &barrier : all)
      barrier.releaseIfAbandoned(agent.block);
  }

  std::array<NamedBarrier, namedBarriers> all;
};
} // namespace

NamedBarrier &mgpu::rt::getNamedBarrier(Block &block, int64_t id) {
  return block.get<NamedBarriers>().all[id];
}

void mgpu::rt::arriveOnBarrier(Agent &agent, int64_t id, int64_t threads,
                               bool waits, NamedBarrier::Votes *votes) {
  checkBarrierId(agent, id);
  checkBarrierThreads(agent, threads, agent.block.cluster.kernel.getThreads());
  getNamedBarrier(agent.block, id).arrive(agent, threads, waits, votes);
}
