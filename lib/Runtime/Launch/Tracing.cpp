//===- Tracing.cpp - Runs that a tracer listens to ------------------------===//

#include "Launch/Tracing.h"

#include "Explain/Conclusions.h"
#include "Launch/ResidentRun.h"
#include "System/Outputs.h"

using namespace mgpu::rt;

void mgpu::rt::startLaunch(Context &host, const Kernel &kernel,
                           std::span<Buffer *const> written) {
  Steering &steering = host.device.steering;
  host.journal.findings.launch = steering.launches++;
  for (const Buffer *buffer : written)
    steering.outputs.noteWriter(*buffer, kernel.site);
  if (!steering.tracer)
    return;
  LaunchShape shape{kernel.grid, kernel.cluster, kernel.countDevices(),
                    kernel.countClusters()};
  for (int axis = 0; axis < 3; ++axis)
    shape.grid[axis] /= kernel.cluster[axis];
  if (kernel.maySteal())
    shape.queues =
        std::min(shape.queues, ResidentRun::getCapacity(host.device, kernel));
  if (!steering.tracer->startLaunch(shape))
    throw Halt();
}

std::shared_ptr<ClusterTrace> mgpu::rt::startTrace(const Device &device,
                                                   const LaunchLink &link,
                                                   int64_t index) {
  Tracer *tracer = device.steering.tracer;
  if (!tracer)
    return nullptr;
  return tracer->startCluster(
      link.device, index, link.number,
      link.number - (link.residents ? link.residents->firstCluster : 0),
      link.residents != nullptr);
}

static void lookAhead(Cluster &cluster) {
  cluster.noteChange();
  cluster.forEachAgent([](Agent &agent) {
    if (agent.describeWait && agent.getTrace()->isWaitingOnChannel())
      agent.wake();
  });
  while (!cluster.scheduler.run() && !cluster.scheduler.wasStopped() &&
         !cluster.scheduler.isIdle()) {
  }
}

void mgpu::rt::traceDeadlock(std::span<Cluster *const> blocked) {
  constexpr size_t maxClusters = 256;
  if (std::ranges::none_of(blocked, [](const Cluster *cluster) {
        return cluster->trace && cluster->trace->explainsDeadlock();
      }))
    return;
  std::vector<const ClusterTrace *> traces;
  traces.reserve(blocked.size());
  for (Cluster *cluster : blocked) {
    // Of lanes that wait alike, the explanation needs only one.
    cluster->forEachAgent(
        [](Agent &agent) { agent.getTrace()->isLive &= !agent.id.isLane(); });
    for (auto [agent, others] : cluster->findBlockedAgents())
      agent->getTrace()->isLive = true;
    cluster->trace->finish();
    traces.push_back(cluster->trace.get());
  }
  for (Cluster *cluster : blocked.first(std::min(blocked.size(), maxClusters)))
    lookAhead(*cluster);
  blocked.front()->device.steering.tracer->deadlock = analyzeWaits(traces);
}

void mgpui_loop_enter(MgpuiContext *opaque, int64_t site, int64_t first,
                      int64_t stride) {
  Agent *agent = static_cast<Context *>(opaque)->agent;
  if (!agent)
    return;
  if (agent->id.isLane())
    agent->loops.enter(static_cast<Site>(site));
  if (AgentTrace *trace = agent->getTrace())
    trace->enterLoop(static_cast<Site>(site), first, stride);
}

void mgpui_loop_exit(MgpuiContext *opaque, int64_t) {
  Agent *agent = static_cast<Context *>(opaque)->agent;
  if (!agent)
    return;
  if (agent->id.isLane())
    agent->loops.leave();
  if (AgentTrace *trace = agent->getTrace())
    trace->exitLoop();
}
