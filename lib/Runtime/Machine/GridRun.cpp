//===- GridRun.cpp - Runs a grid on all host threads ----------------------===//

#include "Machine/GridRun.h"

#include "Machine/Cluster.h"

#include <thread>

using namespace mgpu::rt;

static int64_t countQueues(const Device &device, const Kernel &kernel) {
  if (!kernel.maySteal())
    return kernel.countClusters();
  return std::min(
      std::max<int64_t>(device.getSms() / kernel.getClusterSize(), 1),
      kernel.countClusters());
}

GridRun::GridRun(Device &device, const Kernel &kernel)
    : journal(device.options), device(device), kernel(kernel),
      queues(countQueues(device, kernel)) {}

GridRun::Result GridRun::runQueue(Worker &worker, int64_t queue) {
  Result result{Journal(device.options)};
  int64_t next = queue;
  auto pop = [&]() -> std::optional<int64_t> {
    if (next >= kernel.countClusters())
      return std::nullopt;
    return std::exchange(next, next + queues);
  };
  LaunchLink link{[&] { return firstStopped < queue; },
                  [&] { awaitTurn(queue); }, pop, result.reductions};
  for (std::optional<int64_t> index; result.finished && (index = pop());) {
    link.number = static_cast<ClusterNumber>(*index);
    Journal own(device.options);
    Context setUp(device, worker, own);
    setUp.site = kernel.site;
    result.finished = false;
    setUp.run([&] {
      worker.views.reset(&device.host.views);
      Cluster cluster(device, worker, own, kernel, *index, link);
      result.finished = cluster.run();
      result.spun = !result.finished && !cluster.scheduler.wasStopped() &&
                    cluster.hasSpinner();
      result.shadows.push_back(cluster.memoryChecker.takeGlobalShadows());
    });
    result.journal.append(std::move(own));
  }
  return result;
}

void GridRun::take(Result result) {
  // A queue after a stopped one ran only by luck. It can still have raced.
  FindingLog races(device.options.severities);
  for (const GlobalShadows &shadows : result.shadows)
    raced |= checker.addCluster(shadows, races);
  if (stopped)
    return;
  journal.findings.absorb(std::move(races));
  journal.append(std::move(result.journal));
  result.reductions.apply();
  stopped = !result.finished;
  spun = result.spun;
}

void GridRun::awaitTurn(int64_t queue) {
  std::unique_lock lock(mutex);
  taken.wait(lock, [&] { return nextToTake == queue || outOfMemory; });
}

void GridRun::work(Worker &worker) try {
  while (firstStopped == INT64_MAX) {
    int64_t queue = nextToStart++;
    if (queue >= queues)
      return;
    Result result = runQueue(worker, queue);
    std::unique_lock lock(mutex);
    if (!result.finished && queue < firstStopped)
      firstStopped = queue;
    early.emplace(queue, std::move(result));
    while (auto next = early.extract(nextToTake)) {
      take(std::move(next.mapped()));
      ++nextToTake;
    }
    taken.notify_all();
    // Results must not pile up behind one slow cluster.
    taken.wait(lock, [&] {
      return std::ssize(early) <= int64_t{4} * device.threads || outOfMemory;
    });
  }
} catch (const std::bad_alloc &) {
  std::scoped_lock lock(mutex);
  outOfMemory = true;
  firstStopped = -1;
  taken.notify_all();
}

void GridRun::run(int64_t threads) {
  {
    std::vector<std::jthread> helpers;
    try {
      for (int64_t i = 1; i < threads; ++i)
        helpers.emplace_back(
            [this, &worker = device.getWorker(i)] { work(worker); });
    } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
      // Fewer threads give the same result.
    }
    work(device.getWorker(0));
  }
  if (outOfMemory)
    throw std::bad_alloc();
}
