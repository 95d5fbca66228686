//===- Scheduler.h - Runs fibers on one host thread -------------*- C++ -*-===//
//
// This folder owns fibers, and the order in which the ready ones run. It may
// use only Support.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_SCHEDULER_SCHEDULER_H
#define MGPU_LIB_RUNTIME_SCHEDULER_SCHEDULER_H

#include "Scheduler/Coroutine.h"
#include "Support/Random.h"
#include "Support/Recycler.h"

#include <boost/circular_buffer.hpp>

#include <functional>
#include <list>
#include <optional>

namespace mgpu::rt {

/// Runs each fiber until it blocks, in the order they became ready or by seeded
/// priorities. A run therefore depends on nothing but the program and the seed.
class Scheduler {
public:
  class Fiber {
  public:
    Fiber(StackPool &stacks, std::function<void()> body)
        : coroutine(stacks, std::move(body)) {}

    /// If given, it calls this before it lets others run.
    std::function<void()> beforeSleep;

  private:
    friend class Scheduler;
    Coroutine coroutine;
    std::list<Fiber, Recycler<Fiber>>::iterator position;
    int64_t priority = 0;
  };

  Scheduler(StackPool &stacks, std::optional<Random> random = std::nullopt)
      : stacks(stacks), random(random) {}

  Fiber &spawn(std::function<void()> body, bool goesFirst = false);

  /// Runs until no fiber is ready, or one calls `stop` or `pause`. Returns true
  /// if all have finished. The others unwind when the scheduler dies.
  bool run();

  /// Makes a suspended fiber ready.
  void wake(Fiber &fiber) { makeRoom().push_back(&fiber); }

  // These act on the running fiber.
  Fiber &getRunning() const { return *running; }
  void suspend();
  void yield();
  /// Yields until all others are blocked or do the same, up to `turns` times.
  void dawdle(int turns);
  /// Yields, and makes `run` return.
  void pause();
  void stop() { stopped = true; }
  /// With a seed, sometimes gives it another priority, or pauses if it may.
  void perturb(bool mayPause);

  bool isSeeded() const { return random.has_value(); }
  bool wasStopped() const { return stopped; }
  bool isIdle() const { return ready.empty(); }

private:
  bool goesOn() const { return !ready.empty() && !stopped && !paused; }
  boost::circular_buffer<Fiber *> &makeRoom() {
    if (ready.full())
      ready.set_capacity((2 * ready.size()) + 8);
    return ready;
  }
  Fiber *takeNext();
  void prepareSleep() const {
    if (running->beforeSleep)
      running->beforeSleep();
  }
  void requeue(int64_t priority);

  StackPool &stacks;
  std::optional<Random> random;
  /// Below every priority that was drawn or given so far.
  int64_t lowest = 0;
  boost::circular_buffer<Fiber *> ready;
  Fiber *running = nullptr;
  size_t dawdlers = 0;
  /// How often only they were left.
  int64_t lulls = 0;
  bool stopped = false;
  bool paused = false;
  std::list<Fiber, Recycler<Fiber>> fibers;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SCHEDULER_SCHEDULER_H
