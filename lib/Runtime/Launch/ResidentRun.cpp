//===- ResidentRun.cpp - Runs clusters that communicate -------------------===//

#include "Launch/ResidentRun.h"

#include "Explain/Tracer.h"
#include "Launch/Tracing.h"

#include <numeric>

using namespace mgpu::rt;

int64_t ResidentRun::countBlocksPerSm(const Device &device,
                                      const Kernel &kernel, bool atBest) {
  constexpr int64_t blocksPerSm = 32, fewestRegisters = 16;
  const Target &target = device.target;
  int64_t threads = kernel.getThreads();
  int64_t guess = atBest ? fewestRegisters : target.registersPerThread;
  int64_t registers =
      RegisterPool::roundUp(kernel.registers > 0 ? kernel.registers : guess);
  int64_t perSm = std::min(
      {blocksPerSm, target.threadsPerSm / threads,
       target.registersPerBlock / (registers * threads),
       target.smemBytesPerSm / (kernel.smemBytes + target.reservedSmemBytes)});
  // As in a GridRun, which cluster steals what does not depend on occupancy.
  return (kernel.maySteal() && !atBest) || perSm < 1 ? 1 : perSm;
}

int64_t ResidentRun::getCapacity(const Device &device, const Kernel &kernel,
                                 bool atBest) {
  constexpr int64_t smsPerGroup = 16;
  int64_t size = kernel.getClusterSize();
  int64_t blocks = device.getSms() * countBlocksPerSm(device, kernel, atBest);
  // A cluster lies in one group of SMs, so each group may have some to spare.
  if (!atBest && !kernel.maySteal() && size > 2)
    blocks -= device.getSms() / smsPerGroup * (size - 2);
  return std::max<int64_t>(blocks / size, 1);
}

ResidentRun::ResidentRun(Device &device, const Kernel &kernel, Fabric &fabric,
                         StartOrder mirror)
    : fabric(fabric), firstCluster(fabric.nextCluster), journal(device.options),
      turns(device.steering.chooser), device(device),
      worker(device.getWorker(0)), kernel(kernel),
      chooser(device.steering.chooser),
      random(device.steering.getRandom(UINT32_MAX)),
      isMirrored(std::ssize(mirror) == kernel.countDevices() &&
                 std::ssize(mirror.front()) == kernel.countClusters()),
      completedAtStart(fabric.completedAtTrigger),
      leastRoom(getCapacity(device, kernel)),
      mostRoom(getCapacity(device, kernel, /*atBest=*/true)),
      capacity(leastRoom), progress(kernel.countDevices()) {
  fabric.checker.startLaunch(firstCluster, kernel.countDevices(),
                             kernel.flags & MgpuiLaunchStaggered);
  for (size_t i = 0; i < progress.size(); ++i) {
    std::vector<int64_t> &order = progress[i].order;
    order.resize(kernel.countClusters());
    std::iota(order.begin(), order.end(), 0);
    if (isMirrored)
      order = std::move(mirror[i]);
    else if (chooser && !kernel.maySteal())
      chooser->shuffle(order);
    isInOrder &= std::ranges::is_sorted(order);
  }
}

ResidentRun::Resident::Resident(ResidentRun &run, int device,
                                ClusterNumber number, int64_t index)
    : journal(run.device.options),
      link{.isCancelled = [] { return false; },
           .awaitTurn = [] {},
           .steal = [&run, device] { return run.steal(device); },
           .reductions = run.reductions,
           .number = number,
           .device = device,
           .residents = &run,
           .isMirrored = run.isMirrored},
      index(index) {}

int ResidentRun::getTurn(size_t of) const {
  return static_cast<int>(isMirrored ? progress.size() - 1 - of : of);
}

StartOrder ResidentRun::getMirror() const {
  StartOrder order;
  for (const Progress &own : progress) {
    std::vector<bool> hasSignalled(kernel.countClusters());
    for (int64_t index : own.signallers)
      hasSignalled[index] = true;
    std::vector<int64_t> &clusters = order.emplace_back(own.signallers);
    for (int64_t index = 0; index < kernel.countClusters(); ++index)
      if (!hasSignalled[index])
        clusters.push_back(index);
    std::ranges::reverse(clusters);
  }
  return order;
}

std::optional<int64_t> ResidentRun::takeCluster(int from) {
  Progress &own = progress[from];
  if (own.dispatched == kernel.countClusters())
    return std::nullopt;
  return own.order[own.dispatched++];
}

std::optional<int64_t> ResidentRun::steal(int from) {
  Progress &own = progress[from];
  // Nothing says in which order clusters are handed out.
  size_t offers = std::min<int64_t>(kernel.countClusters() - own.dispatched, 3);
  if (chooser && offers > 1) {
    auto next = own.order.begin() + own.dispatched;
    std::iter_swap(next,
                   next + static_cast<ptrdiff_t>(chooser->choose(offers)));
    turns.noteAnswer();
  }
  return takeCluster(from);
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
    if (residents.empty())
      worker.views.reset(&device.host.views);
    ClusterNumber number = fabric.nextCluster++;
    Resident &resident =
        residents.try_emplace(number, *this, to, number, *index).first->second;
    ++progress[to].resident;
    fabric.checker.noteStart(to, number);
    Context setUp(device, worker, resident.journal);
    setUp.site = kernel.site;
    stopped = !setUp.run([&] {
      resident.cluster
          .emplace(device, worker, resident.journal, kernel, *index,
                   resident.link)
          .start(completedAtStart);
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
    enqueue(agent->cluster.launch.number);
  return agent != nullptr;
}

/// Finds something to run when no cluster is ready.
bool ResidentRun::advance() {
  // Clusters that cannot affect each other need no interleaving.
  if (!(kernel.flags & MgpuiLaunchCommunicates) && resumeWaiter())
    return true;
  return admit() || resumeWaiter() || overfill();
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
    if (stepsSinceChange > device.options.maxSteps)
      resident.journal.steps = device.options.maxSteps;
    if (!chooser) {
      admit();
      while (resumeWaiter()) {
      }
    }
    enqueue(number);
    return;
  case Cluster::Stopped:
    stopped = true;
    retire(number);
    return;
  case Cluster::Finished:
    for (const Block &block : resident.cluster->blocks) {
      const Clock &atExit = block.getExitClock();
      fabric.checker.noteExit(resident.link.device, number, atExit);
      fabric.completedAtTrigger = std::max(
          fabric.completedAtTrigger,
          block.completedAtTrigger.value_or(atExit.history.completedBelow));
    }
    retire(number);
  }
}

void ResidentRun::keep(Resident &resident) {
  Journal own = std::exchange(resident.journal, Journal(device.options));
  if (!own.output.empty())
    outputs[{resident.link.device, resident.index}] =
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
  --progress[resident.link.device].resident;
  stepsSinceChange = 0;
  residents.erase(number);
}

void ResidentRun::run() {
  while (!stopped) {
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
    } else if (!advance()) {
      break;
    }
  }
  if (chooser)
    chooser->endLaunch();
  // Steps can be put in any order only among clusters that are resident at
  // once.
  if (turns.hasHadSteps() && kernel.flags & MgpuiLaunchCommunicates &&
      kernel.countClusters() > leastRoom)
    device.steering.reachesAll = false;
  if (!stopped && residents.empty())
    fabric.checker.checkExit(journal.findings);
  if (!stopped)
    reportBlocked();
  for (const auto &[cluster, output] : outputs)
    journal.output += output;
  stopped |= device.steering.tracer && device.steering.tracer->isLastLaunch();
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
    traceDeadlock(blocked);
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

void ResidentRun::watch(const Cluster &cluster, const Buffer &buffer) {
  std::set<ClusterNumber> &watching = watchers[&buffer];
  watching.erase(watching.begin(), watching.lower_bound(getOldestResident()));
  watching.insert(cluster.launch.number);
}

void ResidentRun::noteChange(const Buffer &buffer) {
  stepsSinceChange = 0;
  auto watching = watchers.extract(&buffer);
  if (!watching)
    return;
  for (ClusterNumber number : watching.mapped()) {
    auto found = residents.find(number);
    if (found != residents.end() && found->second.cluster->noteChange())
      enqueue(number);
  }
}

void ResidentRun::noteSignal(const Cluster &cluster) {
  Resident &resident = residents.at(cluster.launch.number);
  if (!std::exchange(resident.hasSignalled, true))
    progress[resident.link.device].signallers.push_back(resident.index);
}

void ResidentRun::noteWait(Agent &agent) {
  agent.report(Check::ResidentTogether, agent.id,
               " waits for another cluster, which CUDA does not promise to run "
               "at the same time");
  Resident &resident = residents.at(agent.cluster.launch.number);
  int64_t &waiters = progress[resident.link.device].waiters;
  waiters += std::exchange(resident.hasWaited, true) ? 0 : 1;
  if (agent.cluster.pairing &&
      mostRoom * kernel.getClusterSize() > device.getSms() &&
      kernel.countClusters() * kernel.getClusterSize() > device.getSms())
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

void ResidentRun::awaitTurn(Agent &agent, Step step,
                            const Condition &condition) {
  // The lowest device, or on one device the lowest cluster, runs far ahead.
  const LaunchLink &link = agent.cluster.launch;
  turns.await(agent, std::move(step),
              progress.size() > 1 ? getTurn(link.device) : link.number,
              condition);
}
