//===- FlagChecker.cpp - What atomics and semaphores order ----------------===//

#include "Check/FlagChecker.h"

#include <algorithm>
#include <utility>

using namespace mgpu::rt;

static void acquireWithin(const Party &party, MgpuiScope scope,
                          const ByScope &histories) {
  for (int level = scope; level >= MgpuiScopeBlock; --level)
    if (!histories[level].empty())
      party.timeline.acquire(histories[level], party.place.cluster);
}

void FenceState::carry(MgpuiScope scope, ClusterNumber cluster,
                       Clock &target) const {
  if (!released[scope].empty())
    target.join(released[scope], cluster);
  target.join(releasedShared);
}

void Bequests::add(const Timeline &timeline, const ByScope &histories) {
  Stamp stamp = timeline.now().stamp;
  std::array<Bequest, 2> &latest = byLane[stamp.component];
  latest[1] = std::exchange(latest[0], {stamp, histories});
}

/// Makes the `sc` fences of the lanes that it follows count as its own.
static void inheritFences(const Party &party) {
  if (!party.block)
    return;
  ByScope &own = party.threads.front().releasedBySc;
  party.block->releasedBySc.forEachPast(party.timeline, [&](const auto &fence) {
    for (int level = MgpuiScopeBlock; level <= MgpuiScopeSystem; ++level)
      own[level].join(fence.histories[level]);
  });
}

static void bequeathUnacquired(const Party &party) {
  const ByScope &unacquired = party.threads.front().unacquiredBySc;
  if (party.block && !unacquired.empty())
    party.block->unacquiredBySc.add(party.timeline, unacquired);
}

void mgpu::rt::runFence(const Party &party, Semantics semantics) {
  bool isSc = semantics.order & MgpuiOrderSequential;
  for (FenceState &thread : party.threads) {
    if (semantics.order & MgpuiOrderAcquire) {
      acquireWithin(party, semantics.scope, thread.unacquired);
      if (!thread.awaitedInBlock.empty())
        party.timeline.acquire(std::exchange(thread.awaitedInBlock, {}));
      if (semantics.scope >= MgpuiScopeCluster &&
          !thread.awaitedInCluster.empty())
        party.timeline.acquire(std::exchange(thread.awaitedInCluster, {}));
    }
    if (isSc)
      acquireWithin(party, semantics.scope, thread.unacquiredBySc);
  }
  if (isSc && party.block)
    party.block->unacquiredBySc.forEachPast(
        party.timeline, [&](const auto &atomic) {
          acquireWithin(party, semantics.scope, atomic.histories);
        });
  if (!(semantics.order & MgpuiOrderRelease))
    return;
  History past = party.timeline.publish(party.place.cluster);
  for (FenceState &thread : party.threads) {
    thread.released.add(semantics.scope, past);
    if (isSc)
      thread.releasedBySc.add(semantics.scope, past);
  }
  if (isSc && party.block)
    party.block->releasedBySc.add(party.timeline,
                                  party.threads.front().releasedBySc);
}

Flag::User &Flag::getUser(const Party &party) {
  users.erase(users.begin(),
              users.lower_bound({party.oldestResident, nullptr}));
  return users[{party.place.cluster, &party.threads.front()}];
}

void Flag::addScFences(const Party &party, MgpuiScope scope,
                       Mobility mobility) {
  inheritFences(party);
  const ByScope &fences = party.threads.front().releasedBySc;
  scFences.add(party.place, scope, fences);
  if (mobility == Fixed)
    scFencesOfFixed.add(party.place, scope, fences);
}

Flag::Signal Flag::release(const Party &party, Semantics semantics,
                           Mobility mobility) {
  FenceState &thread = party.threads.front();
  Signal signal{
      {party.timeline.now(), party.place, semantics.scope, MgpuiScopeNone},
      0,
      party.timeline.publish(party.place.cluster),
      {},
      {}};
  ByScope &released = getUser(party).released;
  if (semantics.order & MgpuiOrderRelease)
    released.add(semantics.scope, signal.past);
  for (int level = MgpuiScopeBlock; level <= semantics.scope; ++level)
    released[level].join(thread.released[level]);
  if (isShared && !thread.releasedShared.empty())
    released.add(std::min(semantics.scope, MgpuiScopeCluster),
                 thread.releasedShared.toHistory(party.place.cluster));
  constexpr size_t mostFirstWrites = 64;
  if (startedUnwritten && firstWrites.size() < mostFirstWrites)
    firstWrites.push_back({party.place.cluster, signal.write.event.stamp});
  for (int level = MgpuiScopeBlock; level <= semantics.scope; ++level)
    if (!released[level].empty())
      signal.write.reach = static_cast<MgpuiScope>(level);
  signal.releases.add(party.place, semantics.scope, released);

  // Whoever accessed the element before this write ran its `sc` fence before
  // this thread's next: in the other order, it would have seen the write.
  (mobility == Fixed ? scFences : scFencesOfFixed)
      .collect(party.place, semantics.scope, thread.unacquiredBySc);
  addScFences(party, semantics.scope, mobility);
  if (party.block)
    signal.scFences.add(party.place, semantics.scope, thread.releasedBySc);
  bequeathUnacquired(party);

  releases.forgetBelow(party.oldestResident);
  scFencesOfWriters.forgetBelow(party.oldestResident);
  scFences.forgetBelow(party.oldestResident);
  scFencesOfFixed.forgetBelow(party.oldestResident);
  pastOfAll.join(signal.past);
  latest = signal.write;
  return signal;
}

void Flag::acquire(const Party &party, Semantics semantics, Mobility mobility) {
  FenceState &thread = party.threads.front();
  // It observes nothing through a write that is not atomic with respect to it.
  bool observes =
      !pending.empty() || !latest ||
      latest->scope >=
          std::min(semantics.scope, getCommonScope(latest->place, party.place));
  ByScope &seen = getUser(party).seen;
  if (observes) {
    releases.collect(party.place, semantics.scope, thread.unacquired);
    releases.collect(party.place, semantics.scope, seen);
    scFencesOfWriters.collect(party.place, semantics.scope,
                              thread.unacquiredBySc);
  }
  bequeathUnacquired(party);
  addScFences(party, semantics.scope, mobility);
  if (semantics.order & MgpuiOrderAcquire)
    acquireWithin(party, semantics.scope, seen);
  party.timeline.acquire(pastOfSettled, party.place.cluster, /*relaxed=*/true);
  if (weakest && latest)
    party.components.noteHandOver(
        {.read = party.timeline.now(),
         .acquires = semantics.order & MgpuiOrderAcquire ? semantics.scope
                                                         : MgpuiScopeNone,
         .write = weakest->event,
         .releases = weakest->reach,
         .taken = pastOfSettled,
         .offered = pastOfAll});
}

void Flag::settle(std::list<Signal>::iterator signal) {
  releases.join(signal->releases);
  scFencesOfWriters.join(signal->scFences);
  pastOfSettled.join(signal->past);
  if (!weakest || signal->write.reach <= weakest->reach)
    weakest = signal->write;
  contention.settle({signal->write.place.cluster, signal->write.event.stamp},
                    signal->weight);
  pendingWeight -= signal->weight;
  pending.erase(signal);
}

void Flag::settleAll() {
  while (!pending.empty())
    settle(pending.begin());
}

void Flag::append(const Party &party, Semantics semantics, int64_t weight,
                  Mobility mobility) {
  if (latest && std::min(latest->scope, semantics.scope) <
                    getCommonScope(latest->place, party.place)) {
    // The two are not atomic with respect to each other.
    settleAll();
    releases = scFencesOfWriters = {};
  }
  writers.insert(party.place.cluster);
  isPendingAChain =
      pending.empty() ||
      (isPendingAChain && party.getViewpoint().isAfter(
                              {latest->place.cluster, latest->event.stamp}));
  pending.push_back(release(party, semantics, mobility));
  pending.back().weight = weight;
  pending.back().turn = ++writes;
  pendingWeight += weight;
  if (weight == 0)
    settleAll();
  // Nobody may ever wait for a sum, and its terms must not fill the memory.
  constexpr size_t maxPending = size_t{1} << 16;
  if (pending.size() > maxPending)
    settle(pending.begin());
}

void Flag::load(const Party &party, Semantics semantics) {
  contention.read(party.getViewpoint());
  settleAll();
  acquire(party, semantics);
}

void Flag::store(const Party &party, Semantics semantics, int64_t old) {
  contention.overwrite(party.getViewpoint(), old);
  Flag fresh;
  fresh.scFences = std::move(scFences);
  fresh.scFencesOfFixed = std::move(scFencesOfFixed);
  fresh.users = std::move(users);
  fresh.writers = std::move(writers);
  fresh.contention = std::move(contention);
  fresh.writes = writes;
  fresh.isShared = isShared;
  fresh.bytes = bytes;
  fresh.startedUnwritten = startedUnwritten;
  fresh.firstWrites = std::move(firstWrites);
  fresh.changes = std::move(changes);
  *this = std::move(fresh);
  append(party, semantics, 0);
}

void Flag::exchange(const Party &party, Semantics semantics, int64_t old) {
  settleAll();
  contention.overwrite(party.getViewpoint(), old);
  acquire(party, semantics);
  append(party, semantics, 0);
}

void Flag::reduce(const Party &party, Semantics semantics, int64_t old,
                  MgpuiReduction reduction, ElementType type, int64_t operand) {
  contention.update(party.getViewpoint(), old, reduction, type, operand);
  if (semantics.order & MgpuiOrderAcquire)
    acquireWithin(party, semantics.scope, getUser(party).seen);
  append(party, semantics, isCounted(reduction, operand) ? operand : 0,
         commutes(reduction) ? Commutes : Fixed);
}

void Flag::noteChange(const Change &change) {
  std::erase_if(changes, [&](const Change &old) {
    return old.event.site == change.event.site;
  });
  changes.push_back(change);
}

void Flag::addDma(const Party &party, std::span<const Stamp> work) {
  ClusterClock finished;
  for (const Stamp &stamp : work) {
    finished.raise(stamp, Executed);
    finished.raise(stamp, Visible);
  }
  dmasInFlight.add(party.place.cluster, finished);
}

/// Returns a signal that may have come next, and that is as unhelpful as can
/// be: one that the waiter knows of already, or else the last one sent.
std::list<Flag::Signal>::iterator Flag::chooseSignal(const Party &party) {
  // Keeps a wait's cost constant. Any prefix is a legal choice.
  constexpr size_t window = 256;
  auto end =
      std::next(pending.begin(),
                static_cast<ptrdiff_t>(std::min(pending.size(), window)));
  auto known = std::find_if(pending.begin(), end, [&](const Signal &signal) {
    const Write &write = signal.write;
    return write.place.cluster == party.place.cluster
               ? party.timeline.isAfter(write.event.stamp, Visible)
               : party.timeline.getHistory().covers(write.place.cluster,
                                                    write.event.stamp, Visible);
  });
  if (known != end)
    return known;
  // What precedes the last one must arrive before it.
  const History &past = std::prev(end)->past;
  return std::find_if(pending.begin(), end, [&](const Signal &signal) {
    return past.covers(signal.write.place.cluster, signal.write.event.stamp,
                       Visible);
  });
}

void Flag::awaitCount(const Party &party, Semantics semantics, int64_t old,
                      int64_t threshold, int64_t taken) {
  int64_t surplus = old - threshold;
  while (pendingWeight > surplus)
    settle(chooseSignal(party));
  contention.awaitCount(party.getViewpoint(), threshold,
                        surplus - pendingWeight, taken);
  for (const Signal &signal : pending) {
    contention.leaveOut(signal.past);
    if (isPendingAChain || contention.isOpen())
      break;
  }
  if (surplus == 0 && !dmasInFlight.empty()) {
    // Any signal that could come first could stand in for a DMA's bytes.
    contention.requireWritesAfter(party.getViewpoint());
    party.timeline.acquire(std::exchange(dmasInFlight, {}),
                           party.place.cluster);
  }
  acquire(party, semantics, Commutes);
}

void Flag::awaitValue(const Party &party, Semantics semantics, int64_t old) {
  contention.awaitValue(party.getViewpoint(), old);
  settleAll();
  acquire(party, semantics);
}

void FlagTable::erase(const Footprint &bytes, int atomicBytes) {
  constexpr int64_t widest = 8;
  for (const Span &span : bytes)
    for (int64_t run = 0; run < span.count && !flags.empty(); ++run) {
      int64_t start = span.address + (run * span.stride);
      auto flag = flags.lower_bound(start / widest * widest);
      while (flag != flags.end() && flag->first < start + span.bytes)
        flag = flag->first + flag->second.bytes > start &&
                       flag->second.bytes != atomicBytes
                   ? flags.erase(flag)
                   : std::next(flag);
    }
}
