//===- LaunchObserver.cpp - Who is told what a launch does ----------------===//

#include "Launch/LaunchObserver.h"

#include "Explain/Conclusions.h"
#include "Model/Occupancy.h"

using namespace mgpu::rt;

bool LaunchObserver::startLaunch(const Device &device,
                                 const Kernel &kernel) const {
  if (!tracer)
    return true;
  LaunchShape shape{kernel.grid, kernel.cluster, kernel.countDevices(),
                    kernel.countClusters()};
  for (int axis = 0; axis < 3; ++axis)
    shape.grid[axis] /= kernel.cluster[axis];
  if (kernel.maySteal())
    shape.queues = std::min(shape.queues, getCapacity(device, kernel));
  return tracer->startLaunch(shape);
}

std::shared_ptr<ClusterTrace>
LaunchObserver::startCluster(ClusterId id, int64_t ordinal,
                             bool isResident) const {
  return tracer ? tracer->startCluster(id.device, id.index, id.number, ordinal,
                                       isResident)
                : nullptr;
}

bool LaunchObserver::endCluster(int64_t index, bool hasFinished) const {
  if (tracer && !hasFinished)
    tracer->noteStop(index);
  return hasFinished && !(tracer && tracer->isLastNeeded(index));
}

void LaunchObserver::noteDeadlock(std::span<Cluster *const> blocked) const {
  constexpr size_t maxClusters = 256;
  if (std::ranges::none_of(blocked, [](const Cluster *cluster) {
        return cluster->trace && cluster->trace->explainsDeadlock();
      }))
    return;
  std::vector<const ClusterTrace *> traces;
  traces.reserve(blocked.size());
  for (Cluster *cluster : blocked) {
    // Of lanes that wait alike, the explanation needs only one.
    cluster->forEachAgent([](Agent &agent) {
      agent.observer().getTrace()->isLive &= !agent.id.isLane();
    });
    for (auto [agent, others] : cluster->findBlockedAgents())
      agent->observer().getTrace()->isLive = true;
    cluster->trace->finish();
    traces.push_back(cluster->trace.get());
  }
  for (Cluster *cluster : blocked.first(std::min(blocked.size(), maxClusters)))
    cluster->lookAhead();
  tracer->deadlock = analyzeWaits(traces);
}
