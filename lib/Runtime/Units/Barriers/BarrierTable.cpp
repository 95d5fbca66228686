//===- BarrierTable.cpp - The lives of a block's mbarriers ----------------===//

#include "Units/Barriers/BarrierTable.h"

#include "Units/Accesses/Movement.h"

using namespace mgpu::rt;

static constexpr int64_t barrierBytes = 8;

std::string BarrierTable::nameSlot(const Buffer &array, int64_t slot) const {
  return concat(array.name.nameBarrier(array.shape[0] > 1 ? std::optional(slot)
                                                          : std::nullopt),
                block.cluster.kernel.getClusterSize() > 1
                    ? concat(" in rank ", block.rank)
                    : "");
}

static int64_t getByteOfSlot(const Buffer &array, int64_t slot) {
  return array.address + (slot * barrierBytes);
}

void BarrierTable::checkRaw(Agent &agent, const Buffer &array,
                            int64_t slot) const {
  if (array.managedArrivals)
    agent.halt(Check::BarrierLifetime, nameSlot(array, slot),
               " is managed, so it takes neither init nor inval");
}

std::shared_ptr<MBarrier> &
BarrierTable::findRaw(Agent &agent, const Buffer &array, int64_t slot) {
  auto found = raw.find(getByteOfSlot(array, slot));
  if (found == raw.end()) {
    agent.journal.findings.report(
        {Check::UseBeforeInit, agent.site}, [&](Finding &finding) {
          finding.message = concat(agent.id, " uses ", nameSlot(array, slot),
                                   ", which has not been initialised");
          finding.fix = concat("run ", Term::BarrierInit, " and then ",
                               Term::BlockBarrier, " before any use");
        });
    throw Halt();
  }
  if (!found->second)
    agent.halt(Check::BarrierLifetime, agent.id, " uses ",
               nameSlot(array, slot), " after its inval");
  return found->second;
}

const MBarrier *BarrierTable::find(const Buffer &array, int64_t slot) const {
  auto found = raw.find(getByteOfSlot(array, slot));
  return found == raw.end() ? nullptr : found->second.get();
}

MBarrier &BarrierTable::use(Agent &agent, const Buffer &array, int64_t slot) {
  if (!array.managedArrivals) {
    MBarrier &barrier = *findRaw(agent, array, slot);
    barrier.checker.use(agent.getTimeline());
    return barrier;
  }
  // A peer may come before this block has entered the scope, or after it left.
  std::pair key(array.number, agent.warpgroup.getGeneration(array));
  auto scope = scopes.find(key);
  bool isLate = (&block != &agent.block && block.hasExited()) ||
                (scope == scopes.end() && key.second <= ended[array.number]);
  // The run goes on, since a wait is missing and races may show which.
  if (isLate)
    agent.journal.findings.report(
        {Check::PeerLifetime, agent.site, agent.site}, [&](Finding &finding) {
          finding.message =
              concat(agent.id, " signals ", nameSlot(array, slot), ", whose ",
                     block.hasExited() ? "block may have exited"
                                       : "scope may have ended");
        });
  std::shared_ptr<MBarrier> &barrier =
      (scope != scopes.end() ? scope->second
                             : (isLate ? abandoned : scopes)[key])
          .barriers[slot];
  if (!barrier)
    barrier =
        std::make_shared<MBarrier>(agent, block, nameSlot(array, slot),
                                   *array.managedArrivals, true, takeSerial());
  return *barrier;
}

static void retire(std::shared_ptr<MBarrier> &barrier) {
  // A finding has said why, and nothing could ever wake them.
  if (barrier->hasWaiters())
    throw Halt();
  barrier->checkOpenPhase();
  barrier->checker.retire();
  barrier = nullptr;
}

void BarrierTable::init(Agent &agent, const Buffer &array, int64_t slot,
                        int64_t arrivals) {
  checkRaw(agent, array, slot);
  checkArrivalCount(agent, arrivals);
  int64_t address = getByteOfSlot(array, slot);
  std::shared_ptr<MBarrier> &barrier = raw[address];
  if (barrier) {
    agent.report(Check::BarrierLifetime, agent.id, " initialises ",
                 nameSlot(array, slot), " while ", barrier->checker.getName(),
                 " is live in the same bytes; run ", Term::BarrierInval,
                 " first");
    // Had this one come first, the other would have left the same barrier.
    if (!barrier->checker.followsInit(agent.getTimeline(), Executed) &&
        barrier->getArrivalCount() == arrivals)
      return;
    retire(barrier);
  }
  agent.observer().act(
      Activity::Access, [&] { return "init " + nameSlot(array, slot); },
      array.name);
  noteAccess(agent, array, noPeer, {{address, barrierBytes}},
             {Engine::BarrierInit}, Effect::Write);
  barrier = std::make_shared<MBarrier>(agent, block, nameSlot(array, slot),
                                       arrivals, false, takeSerial());
}

void BarrierTable::inval(Agent &agent, const Buffer &array, int64_t slot) {
  checkRaw(agent, array, slot);
  std::shared_ptr<MBarrier> &barrier = findRaw(agent, array, slot);
  barrier->checker.use(agent.getTimeline());
  agent.observer().act(
      Activity::Access, [&] { return "inval " + nameSlot(array, slot); },
      array.name);
  barrier->checker.checkInval(agent.getTimeline());
  noteAccess(agent, array, noPeer, {{getByteOfSlot(array, slot), barrierBytes}},
             {Engine::BarrierInval}, Effect::Write);
  retire(barrier);
}

void BarrierTable::reportMissed(Holder &holder) {
  std::shared_ptr<MBarrier> stale = std::exchange(holder.stale, nullptr);
  if (!stale)
    return;
  std::erase(unobserved, stale);
  stale->checker.fault(
      {Check::SkippedPhase, holder.lastAllocation, holder.missed.site},
      [&](Finding &finding) {
        finding.message = "this barrier reuses an old one as it stands, but " +
                          holder.missed.message;
        finding.notes = {{holder.missed.site, "the old barrier"}};
        finding.fix = "an agent that waits on a barrier must wait for every "
                      "phase before the scope ends";
      });
}

void BarrierTable::allocateManaged(Agent &agent, const Buffer &array,
                                   uint32_t generation) {
  scopes[{array.number, generation}].site = agent.site;
  Holder &holder = holders[agent.id.warpgroup];
  ++holder.allocations;
  holder.lastAllocation = agent.site;
  reportMissed(holder);
}

void BarrierTable::noteScopeEnd(Agent &agent, const Buffer &array,
                                uint32_t generation) {
  if (!array.managedArrivals)
    return;
  auto scope = scopes.find({array.number, generation});
  scope->second.leavers[agent.id.warpgroup] =
      holders[agent.id.warpgroup].allocations;
  endIfDeserted(scope);
}

/// Says which phases of `barrier` the warpgroup of `id` has missed, if any.
static std::optional<std::string> findMissedPhases(const MBarrier &barrier,
                                                   AgentId id) {
  int64_t completed = barrier.checker.getCurrentPhase();
  for (id.warp = 0; id.warp < warpsPerWarpgroup; ++id.warp) {
    int64_t seen = barrier.getPhasesSeen(id.warpgroup, id.warp);
    if (seen != 0 && seen != completed)
      return concat(id, " has waited for only ", seen, " of the ", completed,
                    " phases of ", barrier.checker.getName());
  }
  if (barrier.checker.hasUnobservedPhase())
    return concat("nobody has waited for phase ", completed - 1, " of ",
                  barrier.checker.getName());
  return std::nullopt;
}

void BarrierTable::checkPhasesSeen(const Scope &scope,
                                   const std::shared_ptr<MBarrier> &barrier) {
  if (barrier->checker.hasUnobservedPhase())
    unobserved.push_back(barrier);
  for (auto [warpgroup, allocations] : scope.leavers) {
    std::optional<std::string> missed =
        findMissedPhases(*barrier, block.warpgroups[warpgroup].id);
    if (!missed)
      continue;
    Holder &holder = holders[warpgroup];
    holder.stale = barrier;
    holder.missed = {scope.site, *missed};
    if (holder.allocations > allocations)
      reportMissed(holder);
  }
}

void BarrierTable::checkAtRest(MBarrier &barrier, Site scope) {
  if (barrier.isAtRest() || scope == noSite)
    return;
  barrier.checker.fault(
      {Check::BarrierNotAtRest, scope}, [&](Finding &finding) {
        finding.message = concat(
            "the scope of ", barrier.checker.getName(),
            " ends half way through phase ", barrier.checker.getCurrentPhase(),
            ", which is still owed ", barrier.describeOwed());
      });
}

void BarrierTable::endIfDeserted(Scopes::iterator position) {
  Scope &scope = position->second;
  if (!std::ranges::all_of(block.warpgroups, [&](const Warpgroup &group) {
        return group.hasExited || scope.leavers.contains(group.id.warpgroup);
      }))
    return;
  for (auto &entry : scope.barriers) {
    MBarrier &barrier = *entry.second;
    if (!barrier.isAtRest() && block.cluster.blocks.size() > 1) {
      Scope &kept = abandoned[position->first];
      kept.site = scope.site;
      kept.barriers.insert(entry);
      checkPhasesSeen(scope, entry.second);
      continue;
    }
    checkAtRest(barrier, scope.site);
    checkPhasesSeen(scope, entry.second);
    barrier.checker.retire();
  }
  uint32_t &latest = ended[position->first.first];
  latest = std::max(latest, position->first.second);
  scopes.erase(position);
}

void BarrierTable::noteExit(Agent &) {
  for (auto scope = scopes.begin(); scope != scopes.end();)
    endIfDeserted(scope++);
}

void BarrierTable::checkExit() {
  for (auto &[key, scope] : abandoned)
    for (auto &[slot, barrier] : scope.barriers)
      checkAtRest(*barrier, scope.site);
  for (const std::shared_ptr<MBarrier> &barrier : unobserved)
    barrier->checker.checkEnd();
  for (auto &[address, barrier] : raw) {
    if (barrier) {
      barrier->checkOpenPhase();
      barrier->checker.checkEnd();
    }
  }
}

void BarrierTable::publishInits(Agent &agent, bool isImplied,
                                LaneMask skipping) {
  for (auto &[address, barrier] : raw)
    if (barrier)
      barrier->checker.publishInit(agent.getTimeline(), isImplied, skipping);
}
