//===- ParallelRun.cpp - Runs a grid on all host threads ------------------===//

#include "Launch/ParallelRun.h"

#include <thread>

using namespace mgpu::rt;

static int64_t countQueues(const Device &device, const Kernel &kernel) {
  if (!kernel.maySteal())
    return kernel.countClusters();
  return std::min(std::max<int64_t>(device.sms / kernel.getClusterSize(), 1),
                  kernel.countClusters());
}

/// What the clusters of one queue can ask of their launch.
class ParallelRun::Queue final : public Policy {
public:
  Queue(ParallelRun &run, Batch &batch, ReductionQueue &reductions)
      : Policy(run.writable, run.host.steering.order, run.screen), run(run),
        batch(batch), reductions(reductions), first(batch.getNext()),
        next(first) {}

  std::optional<int64_t> pop() {
    if (next >= run.kernel.countClusters())
      return std::nullopt;
    return std::exchange(next, next + run.queues);
  }

  bool isCancelled() const override { return run.firstStopped < first; }
  std::optional<int64_t> steal(Agent &) override { return pop(); }

  bool deferReduction(const View &target, MgpuiReduction reduction,
                      const std::byte *tile, bool flushes) override {
    reductions.add(target, reduction, tile, flushes);
    if (reductions.isFull())
      applyReductions();
    return true;
  }

  void finishReductions(const Buffer &global) override {
    if (reductions.touches(global))
      applyReductions();
  }

private:
  void applyReductions() {
    run.awaitTurn(batch);
    reductions.apply();
  }

  ParallelRun &run;
  Batch &batch;
  ReductionQueue &reductions;
  const int64_t first;
  int64_t next;
};

ParallelRun::ParallelRun(const Host &host, const Kernel &kernel,
                         const WriteSet &writable, LaunchScreen *screen)
    : journal(host.options), checker(host.system.budget), host(host),
      kernel(kernel), writable(writable), screen(screen),
      queues(countQueues(host.system.device, kernel)) {}

/// Returns whether the run is to go on.
bool ParallelRun::runCluster(const Context &setUp, Queue &queue, int64_t index,
                             Result &result) const {
  const LaunchObserver &observer = host.steering.observer;
  setUp.worker.views.reset(&host.worker.views);
  ClusterId id{index, static_cast<ClusterNumber>(index)};
  Cluster cluster(setUp, kernel, id, queue,
                  observer.startCluster(id, index, /*isResident=*/false));
  if (!observer.needs(index))
    return true;
  cluster.start({});
  Cluster::Status status = cluster.resume();
  if (status == Cluster::Blocked) {
    std::array blocked = {&cluster};
    reportDeadlock(setUp.journal.findings, cluster.describeBlockedAgents(),
                   blocked);
    result.spun = cluster.hasSpinner();
    // Otherwise the launch is run again, with its clusters side by side.
    if (!result.spun || kernel.countClusters() == 1)
      observer.noteDeadlock(blocked);
  }
  result.shadows.push_back(cluster.memoryChecker.takeGlobalShadows());
  return observer.endCluster(index, status == Cluster::Finished);
}

ParallelRun::Result ParallelRun::runQueue(Worker &worker, Batch &batch) {
  Result result{Journal(host.options)};
  Queue queue(*this, batch, result.reductions);
  while (std::optional<int64_t> index =
             result.finished ? queue.pop() : std::nullopt) {
    Journal own(host.options);
    Context setUp(host.setting, worker, own);
    setUp.site = kernel.site;
    result.finished = false;
    setUp.run(
        [&] { result.finished = runCluster(setUp, queue, *index, result); });
    result.journal.append(std::move(own));
  }
  return result;
}

void ParallelRun::take(Result &result) {
  // A queue after a stopped one ran only by luck. It can still have raced.
  FindingLog races(host.options.severities);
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

void ParallelRun::handIn(Batch &batch) {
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

void ParallelRun::awaitTurn(Batch &batch) {
  handIn(batch);
  std::unique_lock lock(mutex);
  taken.wait(lock, [&] { return nextToTake == batch.first || outOfMemory; });
}

void ParallelRun::work(Worker &worker) try {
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
                          ? Result{Journal(host.options)}
                          : runQueue(worker, batch);
      mostSteps = std::max(mostSteps, result.journal.otherSteps);
      if (!result.finished) {
        std::scoped_lock lock(mutex);
        firstStopped = std::min<int64_t>(firstStopped, batch.getNext());
      }
      batch.results.push_back(std::move(result));
    }
    handIn(batch);
    int64_t share = (queues - end) / (int64_t{4} * host.system.threads);
    size = std::max<int64_t>(
        std::min({stepsPerBatch / mostSteps, share, 2 * size, mostPerBatch}),
        1);
    // Results must not pile up behind one slow cluster.
    std::unique_lock lock(mutex);
    taken.wait(lock, [&] {
      return std::ssize(early) <= int64_t{4} * host.system.threads ||
             outOfMemory;
    });
  }
} catch (const std::bad_alloc &) {
  std::scoped_lock lock(mutex);
  outOfMemory = std::current_exception();
  firstStopped = -1;
  taken.notify_all();
}

void ParallelRun::run(int64_t threads) {
  {
    // The last to be given back is the first to be taken again.
    std::deque<System::WorkerLease> workers;
    workers.push_front(host.system.takeWorker());
    std::vector<std::jthread> helpers;
    try {
      while (std::ssize(workers) < threads)
        helpers.emplace_back(
            [this, &worker = *workers.emplace_front(host.system.takeWorker())] {
              work(worker);
            });
    } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
      // Fewer threads give the same result.
    }
    work(*workers.back());
  }
  if (outOfMemory)
    std::rethrow_exception(outOfMemory);
}
