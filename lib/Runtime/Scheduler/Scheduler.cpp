//===- Scheduler.cpp - Runs fibers on one host thread ---------------------===//

#include "Scheduler/Scheduler.h"

#include <algorithm>

using namespace mgpu::rt;

Scheduler::Fiber &Scheduler::spawn(std::function<void()> body, bool goesFirst) {
  Fiber &fiber = fibers.emplace_back(stacks, std::move(body));
  fiber.position = std::prev(fibers.end());
  fiber.priority = random ? static_cast<int64_t>(random->next()) : 0;
  if (goesFirst)
    makeRoom().push_front(&fiber);
  else
    wake(fiber);
  return fiber;
}

Scheduler::Fiber *Scheduler::takeNext() {
  if (!random) {
    Fiber *fiber = ready.front();
    ready.pop_front();
    return fiber;
  }
  auto next = std::ranges::max_element(ready, {}, &Fiber::priority);
  Fiber *fiber = *next;
  ready.erase(next);
  return fiber;
}

bool Scheduler::run() {
  paused = false;
  while (goesOn()) {
    running = takeNext();
    if (running->coroutine.resume())
      fibers.erase(running->position);
  }
  return fibers.empty() && !stopped;
}

void Scheduler::suspend() {
  prepareSleep();
  running->coroutine.suspend();
}

void Scheduler::requeue(int64_t priority) {
  prepareSleep();
  running->priority = priority;
  wake(*running);
  suspend();
}

void Scheduler::yield() {
  prepareSleep();
  if (!ready.empty())
    requeue(--lowest);
}

void Scheduler::dawdle(int turns) {
  prepareSleep();
  ++dawdlers;
  for (int64_t before = lulls; lulls == before && turns > 0; --turns) {
    if (ready.size() < dawdlers)
      ++lulls;
    else
      yield();
  }
  --dawdlers;
}

void Scheduler::pause() {
  paused = true;
  requeue(--lowest);
}

void Scheduler::perturb(bool mayPause) {
  if (!random || !random->oneIn(8))
    return;
  paused = mayPause && random->oneIn(4);
  requeue(static_cast<int64_t>(random->next()));
}
