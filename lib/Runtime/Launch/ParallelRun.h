//===- ParallelRun.h - Runs a grid on all host threads ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_PARALLELRUN_H
#define MGPU_LIB_RUNTIME_LAUNCH_PARALLELRUN_H

#include "Check/GridChecker.h"
#include "Launch/Host.h"
#include "Launch/ReductionQueue.h"

#include <condition_variable>
#include <mutex>

namespace mgpu::rt {

/// One run of a grid. Its clusters are dealt into *queues*, each of which a
/// host thread runs from front to back. Queues finish in any order, but their
/// results are taken in grid order.
///
/// A cluster steals from its own queue, so what it gets never depends on
/// timing. A kernel that may steal has one queue for each cluster that the
/// device holds at once, and any other has one for each cluster.
class ParallelRun {
public:
  /// The `screen` may be null.
  ParallelRun(const Host &host, const Kernel &kernel, const WriteSet &writable,
              LaunchScreen *screen);

  void run(int64_t threads);

  Journal journal;
  GridChecker checker;
  bool raced = false;
  bool stopped = false;
  /// Whether it stopped at a loop that polls memory.
  bool spun = false;

private:
  struct Result {
    Journal journal;
    /// One for each cluster that ran.
    std::vector<GlobalShadows> shadows = {};
    ReductionQueue reductions = {};
    bool finished = true;
    bool spun = false;
  };

  /// Consecutive queues that one thread has run, and not yet handed in.
  struct Batch {
    int64_t first;
    std::vector<Result> results = {};

    int64_t getNext() const { return first + std::ssize(results); }
  };

  class Queue;

  void work(Worker &worker);
  bool runCluster(const Context &setUp, Queue &queue, int64_t index,
                  Result &result) const;
  Result runQueue(Worker &worker, Batch &batch);
  void handIn(Batch &batch);
  void take(Result &result);
  void awaitTurn(Batch &batch);

  const Host &host;
  const Kernel &kernel;
  const WriteSet &writable;
  LaunchScreen *const screen;
  const int64_t queues;
  std::atomic<int64_t> nextToStart = 0;
  std::atomic<int64_t> firstStopped = INT64_MAX;

  /// Guards what follows, and the public results.
  std::mutex mutex;
  std::condition_variable taken;
  std::exception_ptr outOfMemory;
  int64_t nextToTake = 0;
  std::map<int64_t, std::vector<Result>> early;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_PARALLELRUN_H
