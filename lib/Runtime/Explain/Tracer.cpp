//===- Tracer.cpp - Listens to one run ------------------------------------===//

#include "Explain/Tracer.h"

#include "Support/Text.h"

#include <ranges>

using namespace mgpu::rt;

int64_t LaunchShape::locate(const AgentId &agent) const {
  int64_t index = 0;
  for (int axis = 2; axis >= 0; --axis)
    index = (index * grid[axis]) + (agent.block[axis] / cluster[axis]);
  return index;
}

Tracer::Tracer(const Options &options, std::span<const Incident> incidents,
               int64_t launches, bool maySkip)
    : options(options), incidents(incidents),
      launchesNeeded(options.records ? std::min(launches, firstLaunches) : 0),
      maySkip(maySkip) {
  for (const Incident &incident : incidents)
    if (!incident.sides.empty())
      launchesNeeded = std::max(launchesNeeded, incident.launch + 1);
}

bool Tracer::isFirstCluster(int64_t ordinal) const {
  constexpr int maxDevices = 8;
  return options.records && getLaunch() < firstLaunches &&
         ordinal <
             std::max<int64_t>(firstClusters,
                               std::min(shapes.back().devices, maxDevices));
}

bool Tracer::startLaunch(const LaunchShape &shape) {
  if (isLastLaunch())
    return false;
  shapes.push_back(shape);
  flags.clear();
  hasIndependentClusters = false;
  stoppedQueue = INT64_MAX;
  if (!isLastLaunch() || !maySkip)
    return true;
  for (int64_t index = 0; index < shape.queues && isFirstCluster(index);
       ++index)
    focus.push_back(index);
  for (const Incident &incident : incidents)
    for (const Side &side : incident.sides)
      if (incident.launch == getLaunch()) {
        focus.push_back(shape.locate(side.agent));
        hasRaceAcross |= side.match == Side::ByAddress;
      }
  std::ranges::sort(focus, {}, [&](int64_t index) {
    return std::pair(index % shape.queues, index);
  });
  return true;
}

bool Tracer::needs(int64_t index) const {
  return focus.empty() || hasRaceAcross ||
         std::ranges::any_of(focus, [&](int64_t traced) {
           int64_t queues = shapes.back().queues;
           return traced % queues == index % queues;
         });
}

bool Tracer::isLastNeeded(int64_t index) const {
  return !focus.empty() && index == focus.back();
}

void Tracer::noteStop(int64_t index) {
  std::scoped_lock lock(mutex);
  int64_t queues = shapes.back().queues;
  stoppedQueue = std::min(stoppedQueue, index % queues);
  std::erase_if(traces, [&](const auto &entry) {
    auto [launch, device, other] = entry.first;
    return launch == getLaunch() && other % queues > stoppedQueue &&
           entry.second->watches.empty();
  });
}

bool Tracer::logsCluster(int64_t index) const {
  const auto &blocks = options.logFilter.blocks;
  const LaunchShape &shape = shapes.back();
  GridPoint own = {index % shape.grid[0], index / shape.grid[0] % shape.grid[1],
                   index / shape.grid[0] / shape.grid[1]};
  auto isInCluster = [&](const GridPoint &block) {
    return std::ranges::all_of(std::views::iota(0, 3), [&](int axis) {
      return block[axis] / shape.cluster[axis] == own[axis];
    });
  };
  return options.log &&
         (blocks.empty() || std::ranges::any_of(blocks, isInCluster));
}

bool Tracer::logs(const AgentId &agent, std::string_view object) const {
  const LogFilter &filter = options.logFilter;
  GridPoint block = {agent.block[0], agent.block[1], agent.block[2]};
  return options.log &&
         (filter.blocks.empty() ||
          std::ranges::count(filter.blocks, block) > 0) &&
         (filter.buffers.empty() ||
          (!object.empty() && std::ranges::count(filter.buffers, object) > 0));
}

std::shared_ptr<ClusterTrace> Tracer::startCluster(int device, int64_t index,
                                                   ClusterNumber number,
                                                   int64_t ordinal,
                                                   bool isResident) {
  int64_t launch = getLaunch();
  std::vector<Watch> watches;
  for (size_t position = 0; position < incidents.size(); ++position) {
    const Incident &incident = incidents[position];
    for (size_t i = 0; i < incident.sides.size(); ++i) {
      const Side &side = incident.sides[i];
      bool isInLaunch = side.earlierCluster ? launch < incident.launch &&
                                                  side.earlierCluster == number
                                            : launch == incident.launch;
      if (isInLaunch && std::max<int>(side.agent.device, 0) == device &&
          shapes.back().locate(side.agent) == index)
        watches.emplace_back(incident, position, i);
    }
  }

  std::scoped_lock lock(mutex);
  bool isInTime = isResident || index % shapes.back().queues <= stoppedQueue;
  bool isKept = !watches.empty() || (isInTime && isFirstCluster(ordinal));
  if (std::exchange(hasIndependentClusters, !isResident) && isResident) {
    traces.erase(traces.lower_bound({launch, 0, 0}), traces.end());
    if (options.log)
      log(noSite, concat("launch ", launch,
                         " starts again, since a block polls memory "
                         "that another may write"));
  }
  // Any cluster that communicates can be the one whose signal is missing.
  if (!isKept && !logsCluster(index) && (!isResident || incidents.empty()))
    return nullptr;
  auto trace = std::make_shared<ClusterTrace>(*this, launch, number, isResident,
                                              isKept && options.records,
                                              std::move(watches));
  if (isKept)
    traces[{launch, device, index}] = trace;
  return trace;
}

void Tracer::noteAgent(const AgentId &agent, const Moment &start) {
  for (const Incident &incident : incidents)
    if (incident.launch == getLaunch() &&
        std::ranges::count(incident.sides, agent, &Side::agent) > 0) {
      starts.emplace_back(agent, start);
      return;
    }
}

std::optional<Moment> Tracer::findAgent(const AgentId &agent) const {
  for (const auto &[known, start] : std::views::reverse(starts))
    if (known == agent)
      return start;
  return std::nullopt;
}

const Watch *Tracer::findWatch(size_t position, size_t index) const {
  for (const auto &[key, trace] : std::views::reverse(traces))
    for (const Watch &watch : trace->watches)
      if (watch.position == position && watch.index == index && watch.episode)
        return &watch;
  return nullptr;
}
