//===- GridRun.cpp - Runs a grid on all host threads ----------------------===//

#include "Launch/GridRun.h"

#include "Model/Cluster.h"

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

GridRun::Result GridRun::runQueue(Worker &worker, Batch &batch) {
  const int64_t queue = batch.getNext();
  Result result{Journal(device.options)};
  int64_t next = queue;
  auto pop = [&]() -> std::optional<int64_t> {
    if (next >= kernel.countClusters())
      return std::nullopt;
    return std::exchange(next, next + queues);
  };
  LaunchLink link{[&] { return firstStopped < queue; },
                  [&] { awaitTurn(batch); }, pop, result.reductions};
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

void GridRun::take(Result &result) {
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

void GridRun::handIn(Batch &batch) {
  if (batch.results.empty())
    return;
  std::scoped_lock lock(mutex);
  int64_t next = batch.getNext();
  early.emplace(std::exchange(batch.first, next),
                std::exchange(batch.results, {}));
  while (auto due = early.extract(nextToTake)) {
    for (Result &result : due.mapped())
      take(result);
    nextToTake += std::ssize(due.mapped());
  }
  taken.notify_all();
}

void GridRun::awaitTurn(Batch &batch) {
  handIn(batch);
  std::unique_lock lock(mutex);
  taken.wait(lock, [&] { return nextToTake == batch.first || outOfMemory; });
}

void GridRun::work(Worker &worker) try {
  // Taking the lock for each small cluster would cost more than running it.
  constexpr int64_t stepsPerBatch = 20'000, mostPerBatch = 64;
  for (int64_t size = 1; firstStopped == INT64_MAX;) {
    Batch batch{nextToStart.fetch_add(size)};
    int64_t end = std::min(batch.first + size, queues);
    if (batch.first >= end)
      return;
    int64_t mostSteps = 1;
    while (batch.getNext() < end) {
      Result result = firstStopped < batch.getNext()
                          ? Result{Journal(device.options)}
                          : runQueue(worker, batch);
      mostSteps = std::max(mostSteps, result.journal.otherSteps);
      if (!result.finished) {
        std::scoped_lock lock(mutex);
        firstStopped = std::min<int64_t>(firstStopped, batch.getNext());
      }
      batch.results.push_back(std::move(result));
    }
    handIn(batch);
    int64_t share = (queues - end) / (int64_t{4} * device.threads);
    size = std::max<int64_t>(
        std::min({stepsPerBatch / mostSteps, share, 2 * size, mostPerBatch}),
        1);
    // Results must not pile up behind one slow cluster.
    std::unique_lock lock(mutex);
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
