//===- Scheduler.cpp - Runs fibers on one host thread ---------------------===//

#include "Scheduler/Scheduler.h"

#include <algorithm>

using namespace mgpu::rt;

Scheduler::Fiber &Scheduler::spawn(std::function<void()> body, bool goesFirst) {
  Fiber &fiber = fibers.emplace_back(stacks, std::move(body));
  fiber.position = std::prev(fibers.end());
  fiber.priority = random ? static_cast<int64_t>(random->next()) : 0;
  ready.insert(goesFirst ? ready.begin() : ready.end(), &fiber);
  return fiber;
}

Scheduler::Fiber *Scheduler::takeNext() {
  auto next = random ? std::ranges::max_element(ready, {}, &Fiber::priority)
                     : ready.begin();
  Fiber *fiber = *next;
  if (next == ready.begin())
    ready.pop_front();
  else
    ready.erase(next);
  return fiber;
}

bool Scheduler::run() {
  paused = false;
  while (goesOn()) {
    running = takeNext();
    running->coroutine.enter();
    if (running->coroutine.collect())
      fibers.erase(running->position);
  }
  return fibers.empty() && !stopped;
}

void Scheduler::suspend() {
  Coroutine &own = running->coroutine;
  if (!Coroutine::canHandOver || !goesOn())
    return own.suspend();
  running = takeNext();
  if (&running->coroutine != &own)
    own.handOver(running->coroutine);
}

void Scheduler::requeue(int64_t priority) {
  running->priority = priority;
  wake(*running);
  suspend();
}

void Scheduler::yield() {
  if (!ready.empty())
    requeue(--lowest);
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
