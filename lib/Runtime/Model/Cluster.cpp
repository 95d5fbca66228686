//===- Cluster.cpp - Blocks that run together -----------------------------===//

#include "Model/Cluster.h"

#include "Explain/ClusterTrace.h"

#include <ranges>

using namespace mgpu::rt;

Cluster::Cluster(const Context &host, const Kernel &kernel, ClusterId id,
                 Policy &policy, std::shared_ptr<ClusterTrace> trace)
    : setting(host.setting), worker(host.worker), journal(host.journal),
      kernel(kernel), policy(policy), number(id.number), device(id.device),
      trace(std::move(trace)),
      memoryChecker(components, journal.getVerdicts(), policy.writable,
                    policy.findCrossChecker(), setting.system.budget),
      scheduler(worker.stacks,
                policy.order.getRandom(static_cast<uint32_t>(number))) {
  journal.otherSteps += kernel.getClusterSize() * kernel.smemBytes / 1024;
  GridPoint first = kernel.getFirstBlock(id.index);
  for (int rank = 0; rank < kernel.getClusterSize(); ++rank) {
    GridPoint position = Kernel::locate(rank, kernel.cluster);
    std::ranges::transform(position, first, position.begin(), std::plus());
    blocks.emplace_back(*this, rank, position);
  }
  if (kernel.hasLanes()) {
    // The lanes come last, so that clocks stay short if none is ever unfolded.
    for (Block &block : blocks)
      for (Warpgroup &warpgroup : block.warpgroups)
        warpgroup.makeWarps();
    for (Block &block : blocks)
      block.firstLane = components.addLanes(block.rank, kernel.getThreads());
  }
  journal.findings.locate = [this](Site site) { return locate(site); };
}

Cluster::~Cluster() {
  journal.findings.locate = nullptr;
  if (trace)
    trace->finish();
}

Side Cluster::locate(Site site) {
  const Agent *latest = nullptr;
  forEachAgent([&](const Agent &agent) {
    if (agent.site == site && (!latest || agent.op > latest->op))
      latest = &agent;
  });
  if (latest)
    return {"", latest->id, site, latest->op};
  return {"", blocks.front().warpgroups.front().id, site, journal.ops,
          Side::Latest};
}

Scheduler::Fiber &Cluster::spawnBeside(Agent &agent,
                                       std::function<void()> body) {
  if (worker.stacks.isExhausted())
    agent.halt(Check::RunLimit, "cannot simulate more than ",
               StackPool::maxStacks,
               " agents at once; use fewer devices or a lower ", Term::Sms);
  // Mapping a stack costs about this much.
  constexpr int64_t stepsPerFiber = 150;
  journal.otherSteps += stepsPerFiber;
  return scheduler.spawn(
      [this, &agent, body = std::move(body)] {
        if (!agent.run(body))
          scheduler.stop();
        agent.spins.finish(agent);
      },
      /*goesFirst=*/policy.order.isReversed);
}

void Cluster::start(const History &past) {
  for (Block &block : blocks) {
    for (Warpgroup &warpgroup : block.warpgroups) {
      if (!past.empty())
        warpgroup.getTimeline().acquire(past, number);
      spawn(warpgroup, [&] { warpgroup.runKernel(); });
    }
  }
}

/// Values decide whether two stores race or are replicas, and whether unwritten
/// bytes matter. An error may come from one that stands in.
void Cluster::checkSkippedRun(bool wasStopped) {
  const FindingLog &log = journal.findings;
  if (skipsValues() && !policy.screen->isVoid() &&
      (wasStopped || log.hasErrorsOrRaces() ||
       log.has(Check::ReplicatedStore) || !log.listUnwrittenReads().empty()))
    policy.screen->needValues();
}

Cluster::Status Cluster::resume() {
  if (scheduler.run()) {
    for (Block &block : blocks)
      block.checkExit();
    setting.system.monitor.finishedBlocks += std::ssize(blocks);
    checkSkippedRun(/*wasStopped=*/false);
    return Finished;
  }
  if (scheduler.wasStopped() || scheduler.isIdle())
    checkSkippedRun(scheduler.wasStopped());
  if (scheduler.wasStopped())
    return Stopped;
  return scheduler.isIdle() ? Blocked : Yielded;
}

bool Cluster::hasSpinner() const {
  return std::ranges::any_of(spinners.get(), [&](const Agent *agent) {
    const auto &test = agent->spins.failedTest;
    return !test || test->version != version;
  });
}

void Cluster::lookAhead() {
  noteChange();
  forEachAgent([](Agent &agent) {
    if (agent.isBlocked() && agent.trace->isWaitingOnChannel())
      agent.wake();
  });
  while (!scheduler.run() && !scheduler.wasStopped() && !scheduler.isIdle()) {
  }
}

void Cluster::awaitChange(Agent &agent, int64_t since) {
  if (since < version)
    return;
  if (const auto &test = agent.spins.failedTest;
      test && test->version == version) {
    agent.site = test->site;
    return spinners.await(agent, test->describe);
  }
  spinners.await(agent, [this]() -> std::string {
    if (policy.hasNeighbours())
      return "in a loop that nothing will end";
    return concat("in a loop that nothing in its ",
                  blocks.size() == 1 ? "block" : "cluster", " will end");
  });
}

std::vector<std::pair<Agent *, int64_t>> Cluster::findBlockedAgents() {
  std::vector<std::pair<Agent *, int64_t>> blocked;
  forEachAgent([&](Agent &agent) {
    if (!agent.isBlocked())
      return;
    int companions = agent.id.isLane() ? Lane::of(agent).companions : 0;
    for (auto &[first, others] : blocked | std::views::reverse) {
      if (!first->id.isLane() || &first->warpgroup != &agent.warpgroup)
        break;
      if (first->site == agent.site) {
        others += 1 + companions;
        return;
      }
    }
    blocked.emplace_back(&agent, companions);
  });
  return blocked;
}

std::vector<Note> Cluster::describeBlockedAgents() {
  std::vector<Note> notes;
  for (auto [agent, others] : findBlockedAgents())
    notes.push_back(
        {agent->site,
         concat(agent->id,
                others > 0 ? concat(", like ", plural(others, "more lane"), ",")
                           : "",
                " waits ", agent->describeWait())});
  return notes;
}

static std::string describeExitsIn(const Block &block) {
  Shape exited;
  for (const Warpgroup &warpgroup : block.warpgroups)
    if (warpgroup.hasExited)
      exited.push_back(warpgroup.id.warpgroup);
  if (exited.empty())
    return "";
  return concat(
      exited.size() == 1 ? "; warpgroup " : "; warpgroups ", join(exited, ", "),
      block.cluster.blocks.size() > 1 ? concat(" of rank ", block.rank) : "",
      exited.size() == 1 ? " has" : " have", " exited");
}

std::string Cluster::describeExits() const {
  std::string exits;
  for (const Block &block : blocks)
    exits += describeExitsIn(block);
  return exits;
}

void mgpu::rt::reportDeadlock(FindingLog &log, const std::vector<Note> &waits,
                              std::span<Cluster *const> blocked) {
  constexpr size_t maxClusters = 4;
  log.report({Check::Deadlock, waits.front().site}, [&](Incident &finding) {
    finding.message = concat("no agent can go on: ", waits.front().message,
                             blocked.front()->describeExits());
    finding.notes.assign(waits.begin() + 1, waits.end());
    for (Cluster *cluster : blocked)
      for (auto [agent, others] : cluster->findBlockedAgents())
        if (std::optional<Note> overwrite = agent->spins.explainPoll
                                                ? agent->spins.explainPoll()
                                                : std::nullopt) {
          finding.notes.insert(finding.notes.begin(), *overwrite);
          finding.fix =
              "overwrite the flag only once every agent that polls it has left "
              "its loop, or count upwards without ever resetting it";
          // The graph of waits would look for a signal that is missing.
          return;
        }
    for (Cluster *cluster :
         blocked.first(std::min(blocked.size(), maxClusters)))
      for (auto [agent, others] : cluster->findBlockedAgents())
        finding.sides.push_back(
            {"wait", agent->id, agent->site, agent->op, Side::Blocked});
  });
}
