//===- ResidentRun.cpp - Runs clusters that communicate -------------------===//

#include "Launch/ResidentRun.h"

#include "Model/Occupancy.h"

#include <numeric>

using namespace mgpu::rt;

/// How long a kernel on a stream runs without writing before it is taken to be
/// polling for another.
static constexpr int64_t stepsOfPatience = 1 << 20;

static bool fits(const StartOrder &mirror, const Kernel &kernel) {
  return std::ssize(mirror) == kernel.countDevices() &&
         std::ssize(mirror.front()) == kernel.countClusters();
}

ResidentRun::ResidentRun(Host &host, const Kernel &kernel, Start start)
    : Policy(start.fabric->writable,
             {host.steering.order.seed,
              host.steering.order.isReversed || fits(start.mirror, kernel)},
             start.screen),
      journal(host.options), host(host), kernel(kernel),
      leastRoom(getCapacity(host.system.device, kernel)),
      mostRoom(getCapacity(host.system.device, kernel, /*atBest=*/true)),
      progress(kernel.countDevices()), turns(host.steering.chooser),
      fabric(std::move(start.fabric)), turn(start.turn),
      isDependent(start.isDependent),
      inherited(isDependent ? fabric->legacy : Fabric::Legacy()),
      legacy{.completedAtTrigger = inherited.completedAtTrigger,
             .hasGap = isDependent},
      checker(fabric->shadow, start.span, kernel.countDevices(),
              kernel.flags & MgpuiLaunchStaggered),
      worker(host.system.takeWorker()), random(order.getRandom(UINT32_MAX)),
      capacity(leastRoom), nextNumber(start.span.first),
      patience(turn ? stepsOfPatience : INT64_MAX) {
  past.completedBelow = inherited.completedAtTrigger;
  if (turn) {
    fabric->shadow.completeLaunches(turn->past);
    past = turn->past.toHistory(clusterOfStreams);
  }
  // The launch before has run to its end, so no chooser can hold its ops back.
  if (isDependent)
    host.steering.reachesAll = false;
  bool isMirrored = fits(start.mirror, kernel);
  for (size_t i = 0; i < progress.size(); ++i) {
    std::vector<int64_t> &clusters = progress[i].order;
    clusters.resize(kernel.countClusters());
    std::iota(clusters.begin(), clusters.end(), 0);
    if (isMirrored)
      clusters = std::move(start.mirror[i]);
    else if (order.isReversed)
      std::ranges::reverse(clusters);
  }
  fabric->tenants.push_back(this);
}

int ResidentRun::getTurn(size_t of) const {
  return static_cast<int>(order.isReversed ? progress.size() - 1 - of : of);
}

StartOrder ResidentRun::getMirror() const {
  StartOrder mirror;
  for (const Progress &own : progress) {
    std::vector<bool> hasSignalled(kernel.countClusters());
    for (int64_t index : own.signallers)
      hasSignalled[index] = true;
    std::vector<int64_t> &clusters = mirror.emplace_back(own.signallers);
    for (int64_t index = 0; index < kernel.countClusters(); ++index)
      if (!hasSignalled[index])
        clusters.push_back(index);
    std::ranges::reverse(clusters);
  }
  return mirror;
}

std::optional<int64_t> ResidentRun::takeCluster(int from) {
  Progress &own = progress[from];
  if (own.dispatched == kernel.countClusters())
    return std::nullopt;
  return own.order[own.dispatched++];
}

bool ResidentRun::haveAllStarted() const {
  return std::ranges::all_of(progress, [&](const Progress &own) {
    return own.dispatched == kernel.countClusters();
  });
}

/// Starts one more cluster, if a device has one and has room for it.
bool ResidentRun::admit() {
  for (size_t tries = 0; tries < progress.size(); ++tries) {
    int to = getTurn(nextDevice++ % progress.size());
    std::optional<int64_t> index =
        progress[to].resident < capacity ? takeCluster(to) : std::nullopt;
    if (!index)
      continue;
    if (nextNumber == checker.launch.first)
      isInOrder = std::ranges::all_of(progress, [](const Progress &own) {
        return std::ranges::is_sorted(own.order);
      });
    if (residents.empty())
      worker->views.reset(&host.worker.views);
    ClusterNumber number = nextNumber++;
    Resident &resident = residents
                             .try_emplace(number, ClusterId{*index, number, to},
                                          Journal(host.options))
                             .first->second;
    ++progress[to].resident;
    checker.noteStart(to, number);
    Context setUp(host.setting, *worker, resident.journal);
    setUp.site = kernel.site;
    stopped = !setUp.run([&] {
      resident.cluster
          .emplace(setUp, kernel, resident.id, *this,
                   host.steering.observer.startCluster(
                       resident.id, number - checker.launch.first,
                       /*isResident=*/true))
          .start(past);
    });
    if (stopped)
      retire(number);
    else
      enqueue(number);
    return true;
  }
  return false;
}

bool ResidentRun::resumeWaiter() {
  Agent *agent = turns.resume();
  if (agent)
    enqueue(agent->cluster.number);
  return agent != nullptr;
}

/// Finds something to run when no cluster is ready.
bool ResidentRun::findWork() {
  // Clusters that cannot affect each other need no interleaving.
  if (!(kernel.flags & MgpuiLaunchCommunicates) && resumeWaiter())
    return true;
  return admit() || resumeWaiter();
}

void ResidentRun::letOthersIn() {
  admit();
  while (resumeWaiter()) {
  }
}

/// Gives the devices room for more clusters than they have. If the run then
/// ends, the lack of room was all that was wrong.
bool ResidentRun::overfill() {
  if (haveAllStarted())
    return false;
  if (capacity < mostRoom) {
    journal.choices.add(kernel.site, Reach::None, [&] {
      return concat("the launch hangs unless a device holds more than ",
                    leastRoom,
                    " of its clusters at once, which depends on how many "
                    "registers it gets and on how the SMs are grouped");
    });
    ++capacity;
    return true;
  }
  if (stalled.empty())
    stalled = describeBlockedAgents();
  if (!isInOrder ||
      std::ssize(residents) * kernel.getClusterSize() * kernel.warpgroups >
          StackPool::maxStacks / (1 + warpsPerWarpgroup))
    return false;
  ++capacity;
  return true;
}

void ResidentRun::enqueue(ClusterNumber number) {
  if (!std::exchange(residents.at(number).isQueued, true))
    ready.push_back(number);
}

void ResidentRun::step(ClusterNumber number) {
  Resident &resident = residents.at(number);
  resident.isQueued = false;
  int64_t before = resident.journal.steps;
  Cluster::Status status = resident.cluster->resume();
  stepsSinceChange += resident.journal.steps - before;
  switch (status) {
  case Cluster::Blocked:
    return;
  case Cluster::Yielded:
    // It may be polling in a loop that never counts as blocked. All that
    // do share one limit, or a deadlock would take the limit of each to show.
    if (stepsSinceChange > host.options.maxSteps)
      resident.journal.steps = host.options.maxSteps;
    letOthersIn();
    enqueue(number);
    return;
  case Cluster::Stopped:
    stopped = true;
    retire(number);
    return;
  case Cluster::Finished:
    for (const Block &block : resident.cluster->blocks) {
      const Clock &atExit = block.getExitClock();
      checker.noteExit(resident.id.device, number, atExit);
      legacy.completedAtTrigger = std::max(
          legacy.completedAtTrigger,
          block.completedAtTrigger.value_or(atExit.history.completedBelow));
    }
    retire(number);
  }
}

void ResidentRun::keep(Resident &resident) {
  Journal own = std::exchange(resident.journal, Journal(host.options));
  if (!own.output.empty())
    outputs[{resident.id.device, resident.id.index}] =
        std::exchange(own.output, {});
  journal.append(std::move(own));
}

void ResidentRun::retire(ClusterNumber number) {
  // The log's latest finding must be the reason for a stop.
  if (stopped)
    for (auto &[other, resident] : residents)
      if (other != number)
        keep(resident);
  Resident &resident = residents.at(number);
  keep(resident);
  --progress[resident.id.device].resident;
  stepsSinceChange = 0;
  residents.erase(number);
}

void ResidentRun::runUntilBlocked() {
  while (!stopped && stepsSinceChange <= patience) {
    // Only a cluster for which there is no room can be stolen.
    if (kernel.maySteal() && admit())
      continue;
    if (!ready.empty()) {
      if (random)
        std::swap(ready.front(), ready[random->below(ready.size())]);
      ClusterNumber number = ready.front();
      ready.pop_front();
      if (residents.contains(number))
        step(number);
    } else if (!findWork()) {
      break;
    }
  }
}

bool ResidentRun::mayBeWoken() const {
  return stepsSinceChange > patience || turns.hasWaiters() ||
         std::ranges::any_of(residents, [](const auto &entry) {
           return entry.second.cluster->hasSpinner();
         });
}

bool ResidentRun::insist() {
  if (stepsSinceChange <= patience)
    return overfill();
  patience = stepsSinceChange + stepsOfPatience;
  return true;
}

Work::Status ResidentRun::resume() {
  hasOverlapped = turn && fabric->shadow.hasLaunchBeside(*turn);
  hasChanged = false;
  do {
    runUntilBlocked();
    if (stopped)
      return Work::Finished;
    if (turn && mayBeWoken())
      return hasChanged ? Work::Moved : Work::Stuck;
  } while (overfill());
  if (residents.empty())
    checker.checkExit(journal.findings);
  reportBlocked();
  return Work::Finished;
}

void ResidentRun::keepOutputs() {
  for (const auto &[cluster, output] : std::exchange(outputs, {}))
    journal.output += output;
}

void ResidentRun::cutShort() {
  for (auto &[number, resident] : residents)
    keep(resident);
  keepOutputs();
}

void ResidentRun::finish() {
  keepOutputs();
  stopped |= host.steering.observer.isLastLaunch();
  fabric->legacy = legacy;
  // Later work follows what these clusters have acquired from other streams.
  if (hasOverlapped)
    turn->past.join(checker.getExits(), clusterOfStreams);
  if (!kernel.hasLanes() &&
      std::ranges::any_of(fabric->flags, [](const auto &table) {
        return table.second.hasDmaInFlight();
      }))
    journal.choices.add(kernel.site, Reach::None, [] {
      return "no wait covers some DMA, which may outlive this kernel";
    });
}

/// Returns a note for the first few agents that are blocked at each op.
std::vector<Note> ResidentRun::describeBlockedAgents() {
  constexpr int shownForEachOp = 4;
  std::vector<Note> notes;
  std::map<Site, int> counts;
  for (auto &[number, resident] : residents)
    for (Note &note : resident.cluster->describeBlockedAgents())
      if (++counts[note.site] <= shownForEachOp)
        notes.push_back(std::move(note));
  for (auto [site, count] : counts)
    if (count > shownForEachOp)
      notes.push_back(
          {site, concat(plural(count - shownForEachOp, "more agent"),
                        " blocked here")});
  return notes;
}

void ResidentRun::reportBlocked() {
  auto describeStall = [&] {
    return concat(
        stalled.front().message,
        ", and so for a block that may not be resident: a device holds ",
        mostRoom, " of the ", kernel.countClusters(), " clusters at once");
  };
  stopped = !residents.empty();
  for (auto &[number, resident] : residents)
    keep(resident);
  if (stopped && haveAllStarted()) {
    stalled.clear();
    std::vector<Cluster *> blocked;
    blocked.reserve(residents.size());
    for (auto &[number, resident] : residents)
      blocked.push_back(&*resident.cluster);
    reportDeadlock(journal.findings, describeBlockedAgents(), blocked);
    host.steering.observer.noteDeadlock(blocked);
  } else if (!stalled.empty() && isInOrder) {
    journal.findings.report(
        {Check::NotResident, stalled.front().site}, [&](Finding &finding) {
          finding.message =
              concat(describeStall(), ", and none of those can go on");
          finding.notes.assign(stalled.begin() + 1, stalled.end());
          finding.fix = "launch no more clusters than the device holds, and "
                        "loop over the work in each";
        });
  } else if (!stalled.empty()) {
    journal.findings.report(
        {Check::NeedsDispatchOrder, kernel.site}, [&](Finding &finding) {
          finding.site = stalled.front().site;
          finding.message =
              concat(describeStall(), ", and need not start them in order");
          finding.fix = "take each block's work from an atomic counter, or "
                        "launch no more clusters than the device holds";
        });
  }
}

void ResidentRun::noteAccess(Agent &agent, const Buffer &buffer, Effect effect,
                             bool isStrong) {
  ClusterNumber number = agent.cluster.number;
  // The next change to the buffer counts as a change in this cluster.
  if (buffer.space == Space::Global && effect != Effect::Write &&
      writable.contains(buffer)) {
    std::set<ClusterNumber> &watching = watchers[&buffer];
    watching.erase(watching.begin(), watching.lower_bound(getOldestResident()));
    watching.insert(number);
  }
  if (effect == Effect::Read || !isStrong)
    return;
  Resident &resident = residents.at(number);
  if (!std::exchange(resident.hasSignalled, true))
    progress[resident.id.device].signallers.push_back(resident.id.index);
}

void ResidentRun::noteChange(const Buffer &buffer) {
  hasChanged = true;
  stepsSinceChange = 0;
  fabric->noteChange(buffer);
}

void ResidentRun::wake(const Buffer &allocation) {
  auto watching = watchers.extract(&allocation);
  if (!watching)
    return;
  stepsSinceChange = 0;
  for (ClusterNumber number : watching.mapped()) {
    auto found = residents.find(number);
    if (found != residents.end() && found->second.cluster->noteChange())
      enqueue(number);
  }
}

void ResidentRun::awaitLaunchBefore(Agent &agent) {
  if (!isDependent)
    return;
  agent.getTimeline().observeLaunches(checker.launch.first);
  legacy.hasGap = false;
  if (inherited.allocatesLate && agent.block.columns.countUsed() > 0)
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "this block holds tensor memory while it waits for a launch that "
             "may have yet to get its own on the same SM";
    });
  if (inherited.hasGap)
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "the launch before never waited for its own predecessor, so PTX "
             "does not say that this wait covers that one";
    });
}

void ResidentRun::noteWait(Agent &agent,
                           const std::set<ClusterNumber> &writers) {
  auto hasWriter = [&](ClusterNumber first, ClusterNumber end) {
    auto writer = writers.lower_bound(first);
    return writer != writers.end() && *writer < end;
  };
  if (hasOverlapped && fabric->shadow.isAnyBeside(writers, *turn))
    agent.journal.findings.report(
        {Check::StreamsWait, agent.site}, [&](Finding &finding) {
          finding.message =
              concat(agent.id, " waits for a kernel on another stream, which "
                               "CUDA does not promise to run at the same time");
          finding.fix =
              "make the two one kernel, or split this one at the wait "
              "and let its second half depend on the other's token";
        });
  ClusterNumber own = agent.cluster.number;
  if (hasWriter(isDependent ? 0 : checker.launch.first, own) ||
      hasWriter(own + 1, checker.launch.end))
    noteWaitInLaunch(agent);
}

void ResidentRun::noteWaitInLaunch(Agent &agent) {
  agent.report(Check::ResidentTogether, agent.id,
               " waits for another cluster, which CUDA does not promise to run "
               "at the same time");
  Resident &resident = residents.at(agent.cluster.number);
  int64_t &waiters = progress[resident.id.device].waiters;
  int64_t sms = host.system.device.sms;
  waiters += std::exchange(resident.hasWaited, true) ? 0 : 1;
  if (agent.cluster.pairing && mostRoom * kernel.getClusterSize() > sms &&
      kernel.countClusters() * kernel.getClusterSize() > sms)
    resident.journal.choices.add(agent.site, Reach::None, [] {
      return "blocks that wait here may share an SM, whose tensor memory mgpu "
             "does not divide between them";
    });
  // While fewer wait than fit, every other cluster finds room.
  if (waiters >= leastRoom && kernel.countClusters() > leastRoom)
    resident.journal.choices.add(agent.site, Reach::Sampled, [&] {
      return concat("clusters that wait here can fill the device, which holds ",
                    leastRoom, " of ", kernel.countClusters(),
                    ", so the order in which they start can matter");
    });
}

void ResidentRun::awaitCondition(Agent &agent, Step step,
                                 const Condition &condition) {
  // The lowest device, or on one device the lowest cluster, runs far ahead.
  const Cluster &cluster = agent.cluster;
  turns.await(agent, std::move(step),
              progress.size() > 1 ? getTurn(cluster.device) : cluster.number,
              condition);
}
