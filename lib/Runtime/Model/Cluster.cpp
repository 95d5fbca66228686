//===- Cluster.cpp - Blocks that run together -----------------------------===//

#include "Model/Cluster.h"

#include "Explain/Tracer.h"
#include "Launch/ResidentRun.h"
#include "Launch/Tracing.h"
#include "Model/Warp.h"

#include <ranges>

using namespace mgpu::rt;

Cluster::Cluster(Device &device, Worker &worker, Journal &journal,
                 const Kernel &kernel, int64_t index, const LaunchLink &launch)
    : device(device), worker(worker), journal(journal), kernel(kernel),
      launch(launch), reductions(launch.reductions),
      trace(startTrace(device, launch, index)),
      memoryChecker(components, journal.findings,
                    launch.residents ? &launch.residents->fabric.checker
                                     : nullptr),
      dmas(components), barrier(kernel), index(index),
      scheduler(worker.stacks, device.steering.getRandom(
                                   static_cast<uint32_t>(launch.number))) {
  journal.otherSteps += kernel.getClusterSize() * kernel.smemBytes / 1024;
  GridPoint first = kernel.getFirstBlock(index);
  for (int rank = 0; rank < kernel.getClusterSize(); ++rank) {
    GridPoint position = Kernel::locate(rank, kernel.cluster);
    std::ranges::transform(position, first, position.begin(), std::plus());
    blocks.emplace_back(*this, rank, position);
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
  return {"", blocks.front().warpgroups.front().whole.id, site, journal.ops,
          Side::Latest};
}

void Cluster::spawn(Agent &agent, std::function<void()> body) {
  if (worker.stacks.isExhausted())
    agent.halt(Check::RunLimit, "cannot simulate more than ",
               StackPool::maxStacks,
               " agents at once; use fewer devices or a lower --sms");
  // Mapping a stack costs about this much.
  constexpr int64_t stepsPerFiber = 150;
  journal.otherSteps += stepsPerFiber;
  agent.fiber = &scheduler.spawn(
      [this, &agent, body = std::move(body)] {
        if (!agent.run(body))
          scheduler.stop();
        agent.spins.finish(agent);
      },
      /*goesFirst=*/launch.isMirrored);
  agent.fiber->workingSet = std::as_bytes(std::span(&agent, 1));
}

void Cluster::start(ClusterNumber completed) {
  for (Block &block : blocks) {
    for (Warpgroup &warpgroup : block.warpgroups) {
      warpgroup.whole.getTimeline().observeLaunches(completed);
      spawn(warpgroup.whole, [&] { block.run(warpgroup); });
    }
  }
}

Cluster::Status Cluster::resume() {
  if (scheduler.run()) {
    for (Block &block : blocks)
      block.checkExit();
    device.monitor.finishedBlocks += std::ssize(blocks);
    return Finished;
  }
  if (scheduler.wasStopped())
    return Stopped;
  return scheduler.isIdle() ? Blocked : Yielded;
}

bool Cluster::hasSpinner() const {
  return std::ranges::any_of(spinners, [&](const Agent *agent) {
    return !agent->failedTest || agent->failedTest->version != version;
  });
}

void Cluster::yield() {
  if (launch.isCancelled())
    throw Halt();
  if (launch.residents)
    scheduler.pause();
  else
    scheduler.yield();
}

void Cluster::applyReductions() {
  launch.awaitTurn();
  reductions.apply();
}

bool Cluster::noteChange() {
  version = tick();
  bool wakes = !spinners.empty();
  for (Agent *spinner : spinners)
    spinner->wake();
  spinners.clear();
  return wakes;
}

void Cluster::awaitChange(Agent &agent, int64_t since) {
  if (since < version)
    return;
  spinners.push_back(&agent);
  if (agent.failedTest && agent.failedTest->version == version) {
    agent.site = agent.failedTest->site;
    agent.sleep(agent.failedTest->describe);
    return;
  }
  agent.sleep([this]() -> std::string {
    if (launch.residents)
      return "in a loop that nothing will end";
    return concat("in a loop that nothing in its ",
                  blocks.size() == 1 ? "block" : "cluster", " will end");
  });
}

std::vector<std::pair<Agent *, int64_t>> Cluster::findBlockedAgents() {
  std::vector<std::pair<Agent *, int64_t>> blocked;
  forEachAgent([&](Agent &agent) {
    if (!agent.describeWait)
      return;
    int companions =
        agent.id.isLane() ? static_cast<Lane &>(agent).companions : 0;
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
      exited.push_back(warpgroup.whole.id.warpgroup);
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
        if (std::optional<Note> overwrite =
                agent->explainPoll ? agent->explainPoll() : std::nullopt) {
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

bool Cluster::run() {
  Tracer *tracer = device.steering.tracer;
  if (tracer && !tracer->needs(index))
    return true;
  start(0);
  Status status = resume();
  if (status == Blocked) {
    std::array blocked = {this};
    reportDeadlock(journal.findings, describeBlockedAgents(), blocked);
    // Otherwise the launch is run again, with its clusters side by side.
    if (!hasSpinner() || kernel.countClusters() == 1)
      traceDeadlock(blocked);
  }
  if (tracer && status != Finished)
    tracer->noteStop(index);
  return status == Finished && !(tracer && tracer->isLastNeeded(index));
}

int64_t mgpui_cluster_rank(MgpuiContext *context, int64_t site) {
  return Agent::enterQuery(context, site).block.rank;
}

int64_t mgpui_cluster_block_id(MgpuiContext *context, int64_t site,
                               int64_t axis) {
  Agent &agent = Agent::enter(context, site);
  return agent.id.block[axis] % agent.cluster.kernel.cluster[axis];
}

MgpuiRef mgpui_cluster_peer(MgpuiContext *context, int64_t site, MgpuiRef ref,
                            int64_t rank) {
  Agent &agent = Agent::enter(context, site);
  View view = agent.getView(ref);
  view.peer = agent.toPeer(rank);
  return agent.getRef(view);
}
